"""Advice on a position, from what a player at the table can see."""

from typing import Any, NamedTuple

import numpy as np

from p13agents.heuristics.lookahead import safe_masks
from p13agents.search import MAX_EFFORT
from p13agents.search.quick import Quick
from p13env import Move, State, decode, legal_moves, winning_actions
from p13env.toolkit.layout import ACTIONS
from p13env.toolkit.solver import FairPlay
from p13env.toolkit.support import check_integer

SAMPLES = 4000
EXACT_BUDGET = 5_000_000  # positions: about two seconds


class Advice(NamedTuple):
    moves: list[dict[str, Any]]  # the legal ones, best first
    chance_of: str  # the agent whose chances to win they have


def rank_moves(state: State, samples: int, budget: int = EXACT_BUDGET) -> Advice:
    """The order of a stock that is not open is never looked at."""
    check_integer("samples", samples, 1, MAX_EFFORT)
    observation, mask = state.observation(sight="standard"), state.mask()
    if state.rules.sight == "open":
        agent, safe = "solver", np.isin(np.arange(ACTIONS), winning_actions(state))
        chances = safe.astype(float)
    elif (exact := FairPlay(budget).values_in_reach(state)) is not None:
        agent, safe, chances = "fair", exact > 0, exact
    else:
        agent, safe = "quick", safe_masks(observation[None], state.rules)[0]
        chances = Quick(state.rules).win_rates(observation, np.flatnonzero(safe), samples)
    moves = legal_moves(observation, mask)
    moves.sort(
        key=lambda move: (-chances[move.action], not safe[move.action], move.kind == "discard")
    )
    listed = [
        {
            "action": move.action,
            "win_chance": float(chances[move.action]),
            "provably_lost": not safe[move.action],
            "move": describe_action(state, move.action),
        }
        for move in moves
    ]
    return Advice(listed, agent)


def describe_action(state: State, action: int) -> str:
    """A move in words that need no suits: pyramid cards are named by row and place."""
    observation = state.observation()
    move, pyramid = Move.from_action(action, observation), decode(observation).pyramid
    rows = [max(row for row in range(lane, 7) if pyramid[row][lane]) for lane in move.lanes]
    places = [f"row {row + 1} card {lane + 1}" for row, lane in zip(rows, move.lanes, strict=True)]
    return f"{move} ({', '.join(places)})" if places else str(move)
