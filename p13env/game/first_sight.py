"""The move that looks best with no looking ahead. `greedy` plays it, and puzzles must defeat it."""

import numpy as np

from p13env.plain.moves import Move, moves_in
from p13env.plain.view import decode

# Cards on the table go first: the hand can wait, since its cards stay in reach.
BEST_FIRST = [
    "pyramid-king",
    "top-king",
    "hand-king",
    "pyramid-pyramid",
    "top-pyramid",
    "hand-pyramid",
    "hand-top",
    "discard",
]


def best_at_first_sight(observation: np.ndarray, mask: np.ndarray) -> int:
    view = decode(observation)

    def lowest_row(rank: int) -> int:
        return max((row for row in range(7) if rank in view.pyramid[row]), default=-1)

    def depth(lane: int) -> int:
        return max(row for row in range(lane, 7) if view.pyramid[row][lane])

    def priority(move: Move) -> tuple[int, int]:
        if move.kind == "discard":  # the card that the pyramid wants last
            return BEST_FIRST.index(move.kind), lowest_row(13 - move.ranks[0])
        return BEST_FIRST.index(move.kind), -sum(map(depth, move.lanes))  # the lowest rows first

    return min(moves_in(view, mask), key=priority).action
