"""Advice on a position, from what a player at the table can see."""

from typing import Any

from p13env import Move, State, decode, legal_moves
from p13env.support.errors import check_integer

from ..heuristics.lookahead import safe_masks
from ..search import MAX_EFFORT, Search

SAMPLES = 400


def rank_moves(state: State, samples: int) -> list[dict[str, Any]]:
    """The legal moves, best first. The state's own stock order is never looked at."""
    observation, mask = state.observation(), state.mask()
    search = Search(state.rules, check_integer("samples", samples, 1, MAX_EFFORT))
    chances = search.win_chances(observation, mask)
    safe = safe_masks(observation[None], state.rules)[0]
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
