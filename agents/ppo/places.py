"""Where the cards of an observation lie, as sets of places."""

import numpy as np

from p13env.engine.bits import count_bits, wide
from p13env.engine.jit import kernel
from p13env.engine.layout import (
    HAND_COLUMN,
    KING,
    OVER,
    PILE_COLUMN,
    SLOT_PLACES,
)
from p13env.engine.observation import read_row

# A card's place is a bit: a pyramid slot, a depth in the pile, or one of ten places in the hand.
_PLACES = HAND_COLUMN + 10
PYRAMID = (1 << PILE_COLUMN) - 1
PILE = (1 << HAND_COLUMN) - 1 - PYRAMID
HAND = (1 << _PLACES) - 1 - PILE - PYRAMID

# By place: the places anywhere over it, and those that lie directly on it. Then their converses.
PLACES_OVER, PLACES_ON = np.zeros(_PLACES, np.int64), np.zeros(_PLACES, np.int64)
for _slot, (_row, _) in enumerate(SLOT_PLACES):
    PLACES_OVER[_slot], PLACES_ON[_slot] = OVER[_slot], OVER[_slot] & 3 << _slot + _row + 1
for _place in range(PILE_COLUMN + 1, HAND_COLUMN):
    PLACES_OVER[_place], PLACES_ON[_place] = PILE & (1 << _place) - 1, 1 << _place - 1
PLACES_UNDER, PLACES_BENEATH = (
    np.array([(table >> place & 1) @ (1 << np.arange(_PLACES)) for place in range(_PLACES)])
    for table in (PLACES_OVER, PLACES_ON)
)
ROW, LANE = (np.array(column, np.uint8) for column in zip(*SLOT_PLACES, strict=True))


@kernel
def read_places(observation: np.ndarray, places: np.ndarray, rows: np.ndarray) -> int:
    """Fill in each rank's row and set of places. Returns all places, or -1 for no real game."""
    present = in_hand = 0
    places[0] = rows[0] = 0
    for rank in range(1, KING + 1):
        row = rows[rank] = read_row(observation, rank)
        places[rank] = row & (PYRAMID | PILE)
        if row >> HAND_COLUMN & 15:
            places[rank] |= 1 << HAND_COLUMN + min(in_hand, 9)
            in_hand += 1
        if present & places[rank] or count_bits(row) > 4:
            return -1
        present |= wide(places[rank])
    for low in range(1, 7):
        if count_bits(rows[low]) != count_bits(rows[KING - low]):
            return -1
    return present


@kernel
def rank_at(place: int, places: np.ndarray) -> int:
    rank = 0
    for other in range(1, KING + 1):
        rank += other * (wide(places[other]) >> place & 1)
    return rank
