"""The move that looks best with no lookahead.

The agent `greedy` plays it. It lives with the game because puzzles are chosen to defeat it.
"""

import numpy as np

from p13env.engine.layout import KING, LANES
from p13env.plain.cards import NO_CARD
from p13env.plain.moves import Move, moves_in
from p13env.plain.view import PlayerView, decode

# Cards on the table go first: the hand can wait, since its cards stay in reach.
KINDS_BEST_FIRST = [
    "pyramid-king",
    "top-king",
    "hand-king",
    "pyramid-pyramid",
    "top-pyramid",
    "hand-pyramid",
    "hand-top",
    "discard",
]
_NOT_IN_THE_PYRAMID = -1  # as a row, above the apex


def greedy_action(observation: np.ndarray, mask: np.ndarray) -> int:
    """Choose the legal action that looks best, first by its kind and then by its cards' rows.

    Args:
        observation: one observation, under any sight.
        mask: its action mask, of shape (58,), with at least one legal action.

    Returns:
        The action. Of equally good ones it is the lowest.
    """
    view = decode(observation)

    def sort_key(move: Move) -> tuple[int, int]:
        """Return a key that is smaller for a better move."""
        kind_order = KINDS_BEST_FIRST.index(move.kind)
        if move.kind == "discard":
            # The pyramid is cleared from the bottom, so it needs a high card's partner last.
            (rank,) = move.ranks
            return kind_order, _lowest_row_with_rank(view, KING - rank)
        # Cards in low rows block the most, so they go first.
        row_sum = 0
        for lane in move.lanes:
            row_sum += _lowest_row_of_lane(view, lane)
        return kind_order, -row_sum

    return min(moves_in(view, mask), key=sort_key).action


def _lowest_row_with_rank(view: PlayerView, rank: int) -> int:
    """Return the lowest row that holds a rank. Row 0 is the apex, and row 6 is the bottom."""
    rows = [row for row in range(LANES) if rank in view.pyramid[row]]
    return max(rows, default=_NOT_IN_THE_PYRAMID)


def _lowest_row_of_lane(view: PlayerView, lane: int) -> int:
    """Return the row of a lane's lowest card. Lane c holds position c of each row from row c on."""
    return max(row for row in range(lane, LANES) if view.pyramid[row][lane] != NO_CARD)
