"""Where the cards of an observation lie, as sets of places."""

import numpy as np

from p13env.toolkit.compiled import count_bits, kernel, lowest_bit, read_row, wide
from p13env.toolkit.layout import (
    HAND_COLUMN,
    KING,
    MAX_PILE,
    NEXT_DRAW_COLUMN,
    OBSERVATION_SIZE,
    OVER,
    PILE_COLUMN,
    ROW_SIZE,
    SIGHT_OPEN,
    SIGHT_TOP,
    SLOT_PLACES,
    UNSEEN_COLUMN,
)

# A card's place is a bit: a pyramid slot, a depth in the pile, or one of ten places in the hand.
_PLACES = HAND_COLUMN + 10
PYRAMID = (1 << PILE_COLUMN) - 1
PILE = (1 << HAND_COLUMN) - 1 - PYRAMID
HAND = (1 << _PLACES) - 1 - PILE - PYRAMID
TOP, TABLE = 1 << PILE_COLUMN, PYRAMID | PILE
_SHOWN_UNDER_TOP = ((1 << UNSEEN_COLUMN) - 1 - PILE) | TOP

# By place: the places anywhere over it, and those that lie directly on it. Then their converses.
PLACES_OVER, PLACES_ON = np.zeros(_PLACES, np.int64), np.zeros(_PLACES, np.int64)
for _slot, (_row, _) in enumerate(SLOT_PLACES):
    PLACES_OVER[_slot], PLACES_ON[_slot] = OVER[_slot], OVER[_slot] & (3 << (_slot + _row + 1))
for _place in range(PILE_COLUMN + 1, HAND_COLUMN):
    PLACES_OVER[_place], PLACES_ON[_place] = PILE & ((1 << _place) - 1), 1 << (_place - 1)
PLACES_UNDER, PLACES_BENEATH = (
    np.array([((table >> place) & 1) @ (1 << np.arange(_PLACES)) for place in range(_PLACES)])
    for table in (PLACES_OVER, PLACES_ON)
)
ROW, LANE = (np.array(column, np.uint8) for column in zip(*SLOT_PLACES, strict=True))

# A game's `cards` are three sets for each rank: its row of the observation, less the stock's
# order; its places; and its draws from an open stock, where bit 0 is the next.
ROWS, PLACES, DRAWS = range(3)
ALL_RANKS = KING + 1  # the column of their unions. Column 0, a king's partner, stays empty
CARDS_SHAPE = (3, ALL_RANKS + 1)
NARROWEST_FIRST = ("top", "standard", "open")  # stored weights hold an index of this


def widest_sight_shown(observations: np.ndarray) -> str:
    """The narrowest sight that hides nothing of this batch."""
    rows = observations[:, :OBSERVATION_SIZE].reshape(-1, KING, ROW_SIZE)
    has_unseen = rows[..., UNSEEN_COLUMN:].any((1, 2))
    if rows[has_unseen, :, NEXT_DRAW_COLUMN].any():  # no pile is that deep while a stock lasts
        return "open"
    return "standard" if has_unseen.any() or rows[..., PILE_COLUMN + 1].any() else "top"


@kernel
def read_cards(observation: np.ndarray, sight: int, cards: np.ndarray) -> bool:
    """Fill in what `sight` shows, and no more. Returns whether a game could look like this."""
    for column in range(ALL_RANKS + 1):
        cards[ROWS, column] = cards[PLACES, column] = cards[DRAWS, column] = 0
    unseen = 0
    for rank in range(1, KING + 1):
        cards[ROWS, rank] = read_row(observation, rank)
        unseen += count_bits(cards[ROWS, rank] >> UNSEEN_COLUMN)
    # An open stock takes the pile's last columns, which the pile cannot reach while it lasts.
    stock = PILE & ~((1 << (HAND_COLUMN - min(unseen, MAX_PILE))) - 1)
    sound = True
    for rank in range(1, KING + 1):
        row = wide(cards[ROWS, rank])
        cards[ROWS, rank] = row & ~stock & (_SHOWN_UNDER_TOP if sight == SIGHT_TOP else -1)
        sound &= _place_rank(rank, cards)
        if sight == SIGHT_OPEN:
            sound &= _place_draws(rank, row & stock, cards)
    return sound


@kernel
def _place_rank(rank: int, cards: np.ndarray) -> bool:
    row, taken = wide(cards[ROWS, rank]), wide(cards[PLACES, ALL_RANKS])
    places = row & TABLE
    if (row >> HAND_COLUMN) & 15:
        places |= 1 << (HAND_COLUMN + min(count_bits(taken & HAND), 9))
    cards[PLACES, rank], cards[PLACES, ALL_RANKS] = places, taken | places
    return (taken & places) == 0 and count_bits(row) <= 4


@kernel
def _place_draws(rank: int, columns: int, cards: np.ndarray) -> bool:
    draws, taken = 0, wide(cards[DRAWS, ALL_RANKS])
    while columns:
        draws |= 1 << (HAND_COLUMN - 1 - lowest_bit(columns))
        columns &= columns - 1
    cards[DRAWS, rank], cards[DRAWS, ALL_RANKS] = draws, taken | draws
    unseen = count_bits(cards[ROWS, rank] >> UNSEEN_COLUMN)
    return (taken & draws) == 0 and count_bits(draws) <= unseen


@kernel
def pair_up(cards: np.ndarray) -> bool:
    """Whether each rank has as many cards as its partner, as it does when none is blanked."""
    paired = True
    for low in range(1, 7):
        paired &= count_bits(cards[ROWS, low]) == count_bits(cards[ROWS, KING - low])
    return paired


@kernel
def rank_at(place: int, by_rank: np.ndarray) -> int:
    rank = 0
    for other in range(1, KING + 1):
        rank += other * ((wide(by_rank[other]) >> place) & 1)
    return rank
