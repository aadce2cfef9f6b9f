"""Reading where the cards of an observation lie.

An observation has one *row* of flags for each rank. Its columns say in which slots of the pyramid
and at which depths of the pile the rank lies, and how many of its cards are in the hand and unseen.

A card's *place* is a number: a slot of the pyramid (0 to 27), a depth in the pile (28 to 51), or a
position in the hand (52 to 61). All the hand's cards of one rank share a place. The *table* is the
pyramid and the pile. A card in an open stock has no place but a *draw*: 0 if it is drawn next, 1 if
it comes after that, and so on. A card's *partners* are those whose rank adds to 13 with its own.

Rows, sets of places and sets of draws are all held as integers, with one bit for each member.
"""

import numpy as np

from p13env.toolkit.compiled import count_bits, kernel, lowest_bit, read_row, wide
from p13env.toolkit.layout import (
    COVERING_SLOTS,
    HAND_COLUMN,
    KING,
    MAX_PILE,
    NEXT_DRAW_COLUMN,
    OBSERVATION_SIZE,
    PILE_COLUMN,
    ROW_SIZE,
    SIGHT_OPEN,
    SIGHT_TOP,
    SLOT_PLACES,
    UNSEEN_COLUMN,
)

_SUITS = 4
_HAND_PLACES = 10
N_PLACES = HAND_COLUMN + _HAND_PLACES
NO_PLACE = -1  # the place of a card in the stock
NO_DRAW = -1  # the draw of a card that is not in the stock

# Sets of places. Those on the table are also sets of a row's columns.
PYRAMID = (1 << PILE_COLUMN) - 1
PILE = (1 << HAND_COLUMN) - (1 << PILE_COLUMN)
HAND = (1 << N_PLACES) - (1 << HAND_COLUMN)
PILE_TOP = 1 << PILE_COLUMN
TABLE = PYRAMID | PILE

# Sets of a row's columns.
_HAND_COLUMNS = (1 << UNSEEN_COLUMN) - (1 << HAND_COLUMN)
_TOP_SIGHT_COLUMNS = PYRAMID | PILE_TOP | _HAND_COLUMNS

# A game's `cards` are an array that holds three sets for each rank:
ROWS = 0  # `cards[ROWS, rank]` is its row of the observation, without the order of the stock
PLACES = 1  # `cards[PLACES, rank]` is the places of its cards
DRAWS = 2  # `cards[DRAWS, rank]` is the draws of its cards in an open stock
# In place of a rank, this gives the union over all ranks. Rank 0, a king's partner, stays empty.
ALL_RANKS = KING + 1
CARDS_SHAPE = (3, ALL_RANKS + 1)

SIGHTS_NARROWEST_FIRST = ("top", "standard", "open")  # stored weights hold an index into this


def _covering_places() -> tuple[np.ndarray, np.ndarray]:
    """Return, for each place, the places anywhere over it and the places directly on it."""
    over = np.zeros(N_PLACES, np.int64)
    directly_on = np.zeros(N_PLACES, np.int64)
    for slot, (row, _) in enumerate(SLOT_PLACES):
        two_slots_in_next_row = 0b11 << (slot + row + 1)
        over[slot] = COVERING_SLOTS[slot]
        directly_on[slot] = COVERING_SLOTS[slot] & two_slots_in_next_row
    for place in range(PILE_COLUMN + 1, HAND_COLUMN):
        over[place] = PILE & ((1 << place) - 1)
        directly_on[place] = 1 << (place - 1)
    return over, directly_on


def _converse(related: np.ndarray) -> np.ndarray:
    """Return the table in which a is in the set of b wherever b is in `related[a]`."""
    converse = np.zeros(N_PLACES, np.int64)
    for place, others in enumerate(related.tolist()):
        for other in range(N_PLACES):
            if others & (1 << other):
                converse[other] |= 1 << place
    return converse


# By place, a set of places. A card that is over another must go before the other is free.
PLACES_OVER, PLACES_ON = _covering_places()
PLACES_UNDER = _converse(PLACES_OVER)  # those that it covers, directly or not
PLACES_BENEATH = _converse(PLACES_ON)  # those that it lies directly on

PYRAMID_ROW = np.array([row for row, _ in SLOT_PLACES], np.uint8)  # by slot; the peak's is 0
LANE = np.array([lane for _, lane in SLOT_PLACES], np.uint8)  # by slot


def widest_sight_shown(observations: np.ndarray) -> str:
    """Return the narrowest sight that hides nothing of what a batch of observations shows."""
    rows = observations[:, :OBSERVATION_SIZE].reshape(-1, KING, ROW_SIZE)
    has_unseen_cards = rows[..., UNSEEN_COLUMN:].any((1, 2))
    # The next draw shares a column with the bottom of a full pile, but no pile is that deep while
    # a stock lasts.
    shows_stock = rows[has_unseen_cards, :, NEXT_DRAW_COLUMN].any()
    if shows_stock:
        return "open"
    shows_buried_cards = rows[..., PILE_COLUMN + 1].any()
    if has_unseen_cards.any() or shows_buried_cards:
        return "standard"
    return "top"


@kernel
def without_lowest_bit(bits: int) -> int:
    """Return a set without its lowest member."""
    return bits & (bits - 1)


@kernel
def bits_below(bit: int) -> int:
    """Return the set of all the numbers below `bit`."""
    return (1 << bit) - 1


@kernel
def only(member: int) -> int:
    """Return the set of one place or draw, or the empty set for NO_PLACE and NO_DRAW."""
    return 1 << member if member >= 0 else 0


@kernel
def count_in_hand(row: int) -> int:
    """Return how many cards of a rank are in the hand."""
    return count_bits(row & _HAND_COLUMNS)


@kernel
def count_unseen(row: int) -> int:
    """Return how many cards of a rank are unseen."""
    return count_bits(row >> UNSEEN_COLUMN)


@kernel
def read_cards(observation: np.ndarray, sight: int, cards: np.ndarray) -> bool:
    """Fill in `cards` with what `sight` shows of an observation, and no more.

    Returns:
        Whether a real game could look like this.
    """
    for rank in range(ALL_RANKS + 1):
        cards[ROWS, rank] = 0
        cards[PLACES, rank] = 0
        cards[DRAWS, rank] = 0
    n_unseen = 0
    for rank in range(1, KING + 1):
        cards[ROWS, rank] = read_row(observation, rank)
        n_unseen += count_unseen(cards[ROWS, rank])

    # An open stock takes the pile's last columns, which the pile cannot reach while it lasts.
    stock_columns = PILE & ~bits_below(HAND_COLUMN - min(n_unseen, MAX_PILE))
    shown_columns = ~stock_columns
    if sight == SIGHT_TOP:
        shown_columns &= _TOP_SIGHT_COLUMNS

    is_possible = True
    for rank in range(1, KING + 1):
        row = wide(cards[ROWS, rank])
        cards[ROWS, rank] = row & shown_columns
        is_possible &= _read_places(rank, cards)
        if sight == SIGHT_OPEN:
            is_possible &= _read_draws(rank, row & stock_columns, cards)
    return is_possible


@kernel
def _read_places(rank: int, cards: np.ndarray) -> bool:
    """Fill in a rank's places from its row, and return whether they are possible."""
    row = wide(cards[ROWS, rank])
    taken = wide(cards[PLACES, ALL_RANKS])
    places = row & TABLE
    if row & _HAND_COLUMNS:
        position_in_hand = min(count_bits(taken & HAND), _HAND_PLACES - 1)
        places |= 1 << (HAND_COLUMN + position_in_hand)
    cards[PLACES, rank] = places
    cards[PLACES, ALL_RANKS] = taken | places
    places_were_empty = (taken & places) == 0
    return places_were_empty and count_bits(row) <= _SUITS


@kernel
def _read_draws(rank: int, columns: int, cards: np.ndarray) -> bool:
    """Fill in a rank's draws from its stock columns, and return whether they are possible."""
    taken = wide(cards[DRAWS, ALL_RANKS])
    draws = 0
    while columns:
        draws |= 1 << (NEXT_DRAW_COLUMN - lowest_bit(columns))
        columns = without_lowest_bit(columns)
    cards[DRAWS, rank] = draws
    cards[DRAWS, ALL_RANKS] = taken | draws
    draws_were_empty = (taken & draws) == 0
    return draws_were_empty and count_bits(draws) <= count_unseen(cards[ROWS, rank])


@kernel
def ranks_pair_up(cards: np.ndarray) -> bool:
    """Return whether each rank has as many cards as its partner, as it does if none is hidden."""
    are_paired = True
    for rank in range(1, KING // 2 + 1):
        are_paired &= count_bits(cards[ROWS, rank]) == count_bits(cards[ROWS, KING - rank])
    return are_paired


@kernel
def rank_at(member: int, sets_by_rank: np.ndarray) -> int:
    """Return the rank whose set holds a place or a draw."""
    matching_rank = 0
    for rank in range(1, KING + 1):
        # Multiplying by this mask of 0 or 1 avoids a branch that could not be predicted.
        holds_member = (wide(sets_by_rank[rank]) >> member) & 1
        matching_rank += rank * holds_member
    return matching_rank


@kernel
def node_at(member: int, occupied: int, first_node: int) -> int:
    """Return the graph's node for the card at a place or a draw.

    The cards of the set `occupied` are numbered in order, starting from `first_node`.
    """
    return first_node + count_bits(occupied & bits_below(member))
