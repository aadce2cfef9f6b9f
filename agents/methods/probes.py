"""Checking that a network which was built again plays as the one that was saved.

A *probe* is the first few moves of a fixed deal, as the saved agent played them. It holds the
deal's number and the actions, which give the positions. For a network that plays its best legal
action, it also holds the scores of the legal actions in each position.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from p13agents.core.agent import Agent
from p13agents.core.network_adapter import NetworkAdapter, Scorer
from p13agents.support.torch_threads import one_torch_thread
from p13agents.support.weights import Weights, as_array
from p13env import InputError, Rules, State

Probe: TypeAlias = dict[str, Any]  # with the keys "deal", "actions" and perhaps "scores"

_DEALS = (0, 1, 2, 3)
_MOVES = 4  # in each deal
# Other processors round otherwise. A score may be off by this share of the largest score, and an
# agent that has no scores may leave this many of its games, as it does after a near tie.
_TOLERANCE = 0.01
_GAMES_THAT_MAY_DIFFER = 1
# An agent that draws its own random numbers may have repeated its games by luck when it was saved.
_TRIES_TO_REPEAT = 8


def record_probes(agent: Agent, rules: Rules) -> list[Probe]:
    """Return an agent's probes. There are none if it does not play them alike a second time."""
    probes: list[Probe] = [
        {"deal": deal, "actions": _opening_moves(agent, rules, deal)} for deal in _DEALS
    ]
    scorer = _scorer_of(agent, rules)
    if scorer is None:
        is_repeatable = all(_repeats(agent, rules, probe, tries=1) for probe in probes)
        return probes if is_repeatable else []
    for probe in probes:
        probe["scores"] = _scores_along(scorer, rules, probe)
    return probes


def mismatch_error(weights: Weights, name: object) -> InputError:
    """Return the error for a network that does not match its probes. It starts with `name`."""
    versions = weights.description.get("versions", {})
    return InputError(
        f"{name} does not play here as it did when it was saved: use the code and the versions "
        f"that it was trained with, {versions}"
    )


# On a busy machine, torch's threads wait far longer for each other than one position takes.
@one_torch_thread()
def matches_probes(agent: Agent, weights: Weights) -> bool:
    """Return whether an agent matches the probes in its weights' description."""
    probes = weights.description.get("probes")
    if not probes:
        return True
    rules = weights.rules
    scorer = _scorer_of(agent, rules)
    if scorer is None or "scores" not in probes[0]:
        repeated = [_repeats(agent, rules, probe, _TRIES_TO_REPEAT) for probe in probes]
        return repeated.count(False) <= _GAMES_THAT_MAY_DIFFER

    for probe in probes:
        expected = np.concatenate(probe["scores"])
        scores = np.concatenate(_scores_along(scorer, rules, probe))
        if not np.allclose(scores, expected, rtol=0, atol=tolerance_for(expected)):
            return False
    return True


def tolerance_for(scores: np.ndarray) -> float:
    """Return by how much scores of this size may differ through rounding alone."""
    return _TOLERANCE * float(np.abs(scores).max())


def scoring_function(
    scorer: Scorer, n_games: int
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """Return a function that scores each move of some new games in turn, with any memory."""
    memory = scorer.new_memory(n_games) if scorer.remembers else None

    def score(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        nonlocal memory
        if not scorer.remembers:
            return as_array(scorer.score(observations, masks))
        scores, memory = scorer.score_with_memory(observations, masks, memory)
        return as_array(scores)

    return score


def _scorer_of(agent: Agent, rules: Rules) -> Scorer | None:
    """Return the scorer of an agent that plays its best legal action in solo games, or None."""
    if isinstance(agent.network, NetworkAdapter) and not agent.tracked and rules.players == 1:
        return agent.network.scorer.for_rules(rules)
    return None


def _opening_moves(agent: Agent, rules: Rules, deal: int) -> list[int]:
    """Return an agent's first actions in a deal."""
    state = State(deal, **rules.as_dict())
    policy = agent.new_game(np.random.default_rng(deal))
    actions: list[int] = []
    while len(actions) < _MOVES and not state.over:
        actions.append(policy(state.observation(), state.mask()))
        state.step(actions[-1])
    return actions


def _repeats(agent: Agent, rules: Rules, probe: Probe, tries: int) -> bool:
    """Return whether an agent takes a probe's actions in any of so many tries."""
    games = (_opening_moves(agent, rules, probe["deal"]) for _ in range(tries))
    return probe["actions"] in games


def _scores_along(scorer: Scorer, rules: Rules, probe: Probe) -> list[list[float]]:
    """Return the scores of the legal actions in each of a probe's positions."""
    state = State(probe["deal"], **rules.as_dict())
    score = scoring_function(scorer, n_games=1)
    scores_by_position = []
    for action in probe["actions"]:
        mask = state.mask()
        (scores,) = score(state.observation()[None], mask[None])
        # JSON has no infinity, with which a network may rule out a legal action.
        legal_scores = np.nan_to_num(scores[mask != 0], posinf=0, neginf=0)
        scores_by_position.append(legal_scores.tolist())
        state.step(action)
    return scores_by_position
