"""Ranking the moves of a position by their chance to win, from what a player can see.

A chance to win depends on who plays the rest of the game. The ranking uses the strongest of three
built-in agents whose chances can be worked out in a few seconds:

- "solver", where the stock is open. Each move then either wins or loses.
- "fair", the best play that does not know the stock's order, on the ladder or near a game's end.
- "quick" otherwise. Its chances are estimated by playing many shuffled stocks.

The order of a stock that is not open is never looked at.
"""

from typing import NamedTuple, TypedDict

import numpy as np

from p13agents.heuristics.lookahead import safe_mask
from p13agents.search.quick import Quick
from p13agents.search.sampling import MAX_EFFORT
from p13env import Move, Rules, State, decode, legal_moves, winning_actions
from p13env.toolkit.game import is_rung
from p13env.toolkit.layout import ACTIONS, LANES
from p13env.toolkit.solver import FairPlay
from p13env.toolkit.support import check_integer

SAMPLES = 4000  # the shuffled stocks that an estimate uses by default
# The positions that exact chances may visit. That is about two seconds' worth, except on the
# ladder, where every position is to have them. Few of its positions take that long.
_EXACT_BUDGET = 5_000_000
_LADDER_BUDGET = 1_000_000_000


class RankedMove(TypedDict):
    """One legal move, as `p13 advise --json` prints it.

    Attributes:
        action: The move's action.
        win_chance: The chance to win after it, from 0 to 1.
        provably_lost: Whether the game is proved to be lost after it.
        move: The move in words.
    """

    action: int
    win_chance: float
    provably_lost: bool
    move: str


class Advice(NamedTuple):
    """The ranking of a position's moves.

    Attributes:
        moves: The legal moves, best first.
        chance_of: The agent whose chances to win they give: "solver", "fair" or "quick".
    """

    moves: list[RankedMove]
    chance_of: str


class _ActionChances(NamedTuple):
    """For each action, an agent's chance to win after it, and whether a win is still possible."""

    agent: str
    win_chances: np.ndarray
    may_win: np.ndarray


def exact_budget(rules: Rules) -> int:
    """Return the most positions to visit in trying for a position's exact chances."""
    return _LADDER_BUDGET if is_rung(rules.start) else _EXACT_BUDGET


def rank_moves(state: State, samples: int, budget: int | None = None) -> Advice:
    """Rank the legal moves of a solo game.

    Args:
        state: The position.
        samples: The number of shuffled stocks to play, if the chances have to be estimated.
        budget: The most positions to visit in trying for exact chances, if not `exact_budget`.

    Raises:
        InputError: If `samples` is out of range.
    """
    check_integer("samples", samples, 1, MAX_EFFORT)
    if budget is None:
        budget = exact_budget(state.rules)
    # Under the sight "top", the advice is for a player who remembers every card that was shown.
    observation = state.observation(sight="standard")
    chances = _work_out_chances(state, observation, samples, budget)

    def sort_key(move: Move) -> tuple[float, bool, bool]:
        # Among equal chances, a proved loss goes last, and then a discard goes after a removal.
        is_provably_lost = not chances.may_win[move.action]
        is_discard = move.kind == "discard"
        return -chances.win_chances[move.action], is_provably_lost, is_discard

    ranked_moves = [
        RankedMove(
            action=move.action,
            win_chance=float(chances.win_chances[move.action]),
            provably_lost=not chances.may_win[move.action],
            move=describe_action(state, move.action),
        )
        for move in sorted(legal_moves(observation, state.mask()), key=sort_key)
    ]
    return Advice(moves=ranked_moves, chance_of=chances.agent)


def _work_out_chances(
    state: State, observation: np.ndarray, samples: int, budget: int
) -> _ActionChances:
    """Return the chances of the strongest agent for which they can be had."""
    if state.rules.sight == "open":
        wins = np.isin(np.arange(ACTIONS), winning_actions(state))
        return _ActionChances(agent="solver", win_chances=wins.astype(float), may_win=wins)

    exact_chances = FairPlay(budget).values_in_reach(state)
    if exact_chances is not None:
        return _ActionChances(agent="fair", win_chances=exact_chances, may_win=exact_chances > 0)

    may_win = safe_mask(observation, state.rules)
    win_rates = Quick(state.rules).win_rates(observation, np.flatnonzero(may_win), samples)
    return _ActionChances(agent="quick", win_chances=win_rates, may_win=may_win)


def describe_action(state: State, action: int) -> str:
    """Return a move in words that need no suits. A pyramid card is named by its row and place."""
    observation = state.observation()
    move = Move.from_action(action, observation)
    pyramid = decode(observation).pyramid

    places = []
    for lane in move.lanes:
        # Lane i is made of card i of each row from row i down. A move takes its lowest card.
        lowest_row = max(row for row in range(lane, LANES) if pyramid[row][lane])
        places.append(f"row {lowest_row + 1} card {lane + 1}")
    if not places:
        return str(move)
    return f"{move} ({', '.join(places)})"
