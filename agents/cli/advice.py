"""Advice on a position, from what a player at the table can see."""

from typing import Any

import numpy as np

from p13env import Move, State, decode, legal_moves, winning_actions
from p13env.engine.layout import ACTIONS
from p13env.support.errors import check_integer

from ..heuristics.lookahead import safe_masks
from ..search import MAX_EFFORT
from ..search.quick import Quick

SAMPLES = 4000


def whose_chance(state: State) -> str:
    """The agent whose chance to win the advice gives."""
    return "solver" if state.rules.sight == "open" else "quick"


def rank_moves(state: State, samples: int) -> list[dict[str, Any]]:
    """The legal moves, best first. The order of a stock that is not open is never looked at."""
    check_integer("samples", samples, 1, MAX_EFFORT)
    observation, mask = state.observation(sight="standard"), state.mask()
    if whose_chance(state) == "solver":
        safe = np.isin(np.arange(ACTIONS), winning_actions(state))
        chances = safe.astype(float)
    else:
        safe = safe_masks(observation[None], state.rules)[0]
        chances = Quick(state.rules).win_rates(observation, np.flatnonzero(safe), samples)
    moves = legal_moves(observation, mask)
    moves.sort(
        key=lambda move: (-chances[move.action], not safe[move.action], move.kind == "discard")
    )
    return [
        {
            "action": move.action,
            "win_chance": float(chances[move.action]),
            "provably_lost": not safe[move.action],
            "move": describe_action(state, move.action),
        }
        for move in moves
    ]


def describe_action(state: State, action: int) -> str:
    """A move in words that need no suits: pyramid cards are named by row and place."""
    observation = state.observation()
    move, pyramid = Move.from_action(action, observation), decode(observation).pyramid
    rows = [max(row for row in range(lane, 7) if pyramid[row][lane]) for lane in move.lanes]
    places = [f"row {row + 1} card {lane + 1}" for row, lane in zip(rows, move.lanes, strict=True)]
    return f"{move} ({', '.join(places)})" if places else str(move)
