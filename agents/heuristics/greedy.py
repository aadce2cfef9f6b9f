"""`greedy`: a removal whenever there is one, by a fixed priority."""

import numpy as np

from p13env import Move, decode
from p13env.moves import moves_in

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


def greedy(observation: np.ndarray, mask: np.ndarray) -> int:
    view = decode(observation)

    def priority(move: Move) -> tuple[int, ...]:
        if move.kind != "discard":
            return (BEST_FIRST.index(move.kind),)
        # Discard half of a pair in the hand; failing that, the card that is wanted last.
        partner = 13 - move.ranks[0]
        lowest_row = max((row for row in range(7) if partner in view.pyramid[row]), default=-1)
        return BEST_FIRST.index(move.kind), partner not in view.hand, lowest_row

    return min(moves_in(view, mask), key=priority).action
