"""Writing what a seat can see as an observation and a mask, and reading an observation back.

An observation is a flat array of zeros and ones: 13 rows, one for each rank, of 60 columns.
`layout` says what the columns mean. For speed, a row is put together as the bits of one integer,
with bit `n` for column `n`, and is then written with one vector store.

A card is *unseen* by a seat if it is in the stock or in another seat's hand.
"""

import numpy as np

from p13env.engine.bits import count_bits, spread_32, spread_64, wide
from p13env.engine.card_sets import rank_of
from p13env.engine.game import Game, cards_in_hands, stock_size
from p13env.engine.jit import entry, kernel
from p13env.engine.layout import (
    ACTIONS,
    DECK_SIZE,
    EVERY_COLUMN,
    HAND_COLUMN,
    HAND_SIZES,
    KING,
    MAX_PILE,
    NEXT_DRAW_COLUMN,
    OBSERVATION_SIZE,
    PILE_COLUMN,
    ROW_SIZE,
    SIGHT_OPEN,
    SIGHT_TOP,
    STOCK_SIZES,
    SUITS,
    TABLE_OBSERVATION_SIZE,
    TOP_SIGHT_COLUMNS,
    UNSEEN_COLUMN,
)

_STORE_SIZE = 64  # the entries that `spread_64` writes
_SPARE_ENTRIES = _STORE_SIZE - ROW_SIZE
_MASK_TAIL_START = ACTIONS - 32  # where a mask's last 32 entries begin

_CARDS_OF_EVEN_RANKS = 0x0F0F0F0F0F0F0F
_CARDS_OF_ODD_RANKS = _CARDS_OF_EVEN_RANKS << SUITS
_BYTE_BITS = 8
_LOWEST_BYTE = 0xFF

# Where `read_ranks` puts its counts, which follow the ranks of the pyramid and the pile.
_HAND_COUNTS_START = HAND_COLUMN
_UNSEEN_COUNTS_START = _HAND_COUNTS_START + KING


def _count_columns(suits: int) -> int:
    """Return the set of a row's hand and unseen columns that are 1, given the rank's suits byte.

    A *suits byte* has the rank's suits in the hand in its low four bits, and its unseen suits in
    its high four. A count of `n` cards is shown as `n` ones.
    """
    unseen_suits, hand_suits = divmod(suits, 1 << SUITS)
    hand_ones = (1 << hand_suits.bit_count()) - 1
    unseen_ones = (1 << unseen_suits.bit_count()) - 1
    return (hand_ones << HAND_COLUMN) | (unseen_ones << UNSEEN_COLUMN)


_COUNT_COLUMNS = np.array([_count_columns(suits) for suits in range(1 << _BYTE_BITS)])


@kernel
def write_observation(game: Game, seat: int, out: np.ndarray) -> None:
    """Write what the game's sight shows to a seat into the first 780 entries of `out`."""
    shown_columns = TOP_SIGHT_COLUMNS if game["sight"] == SIGHT_TOP else EVERY_COLUMN
    write_rows(game, seat, shown_columns, out)
    if game["sight"] == SIGHT_OPEN:
        _write_open_stock(game, out)


@kernel
def write_rows(game: Game, seat: int, shown_columns: int, out: np.ndarray) -> None:
    """Write a seat's standard observation, with zeros outside the set `shown_columns`."""
    hand = wide(game["hands"][seat])
    other_hands = cards_in_hands(game) ^ hand
    unseen = wide(game["in_stock"]) | other_hands

    # Make every rank's suits byte at once (see `_count_columns`). Thirteen bytes need two words:
    # one for the even ranks, and one for the odd.
    even_bytes = (hand & _CARDS_OF_EVEN_RANKS) | ((unseen & _CARDS_OF_EVEN_RANKS) << SUITS)
    odd_bytes = ((hand >> SUITS) & _CARDS_OF_EVEN_RANKS) | (unseen & _CARDS_OF_ODD_RANKS)

    # This shift moves the top's bit in `pile_places` to the pile's first column. It is always
    # below 64, and the mask tells the compiler so.
    pile_shift = (PILE_COLUMN - MAX_PILE + wide(game["pile_size"])) & 63

    row = 0
    for rank in range(1, KING + 1):
        previous_row = row
        is_odd = rank & 1
        suits_bytes = odd_bytes if is_odd else even_bytes
        suits = (suits_bytes >> (rank // 2 * _BYTE_BITS)) & _LOWEST_BYTE
        row = shown_columns & (
            wide(game["pyramid_slots"][rank])
            | (wide(game["pile_places"][rank]) << pile_shift)
            | wide(_COUNT_COLUMNS[suits])
        )
        # A store writes 4 entries more than a row has. The next row overwrites them.
        if rank < KING:
            spread_64(row, out, (rank - 1) * ROW_SIZE)

    # To stay inside the array, the kings' store starts 4 entries early, in the queens' row.
    end_of_previous_row = previous_row >> (ROW_SIZE - _SPARE_ENTRIES)
    last_entries = (row << _SPARE_ENTRIES) | end_of_previous_row
    spread_64(last_entries, out, OBSERVATION_SIZE - _STORE_SIZE)


@kernel
def _write_open_stock(game: Game, out: np.ndarray) -> None:
    """Add the stock's order to an observation, from `NEXT_DRAW_COLUMN` towards the pile."""
    next_card = wide(game["next_card"])
    # The indexes are unsigned, which spares numba's check for negative ones.
    for place in range(np.uint64(next_card), np.uint64(DECK_SIZE)):
        row_start = (rank_of(game["cards"][place]) - 1) * ROW_SIZE
        draws_before = wide(place) - next_card
        out[np.uint64(row_start + NEXT_DRAW_COLUMN - draws_before)] = 1


@kernel
def write_table_sizes(game: Game, seat: int, out: np.ndarray) -> None:
    """Write the one-hot sizes that follow the rows: the stock's, and the hands' from `seat` on."""
    for index in range(OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE):
        out[index] = 0
    out[OBSERVATION_SIZE + stock_size(game)] = 1

    players = wide(game["players"])
    for turns_later in range(players):
        hand = game["hands"][(seat + turns_later) % players]
        start = OBSERVATION_SIZE + STOCK_SIZES + turns_later * HAND_SIZES
        out[start + count_bits(hand)] = 1


@kernel
def write_mask(legal: int, out: np.ndarray) -> None:
    """Write a set of actions as 58 zeros and ones, with two stores that overlap."""
    spread_32(legal, out, 0)
    spread_32(legal >> _MASK_TAIL_START, out, _MASK_TAIL_START)


@kernel
def read_row(observation: np.ndarray, rank: int) -> int:
    """Return one rank's row of an observation, as the set of its columns that are not 0."""
    row = observation[(rank - 1) * ROW_SIZE : rank * ROW_SIZE]
    columns = 0
    for column in range(ROW_SIZE):
        is_set = row[column] != 0
        columns |= wide(is_set) << column  # without a branch, so that the loop is vectorised
    return columns


@kernel
def open_stock_columns(observation: np.ndarray) -> int:
    """Return the set of columns that hold a face-up stock, which is empty if none is shown.

    The stock and the pile share their columns, and fill them from opposite ends. While a stock
    lasts the hand holds a card, so an empty column parts the two. Cards that run all the way to
    the top's column are therefore a pile of 24.
    """
    columns = 0
    for column in range(NEXT_DRAW_COLUMN, PILE_COLUMN - 1, -1):
        has_card = False
        for row in range(KING):
            has_card |= observation[row * ROW_SIZE + column] != 0
        if not has_card:
            return columns
        columns |= 1 << column
    return 0


@entry
def read_ranks(observation: np.ndarray, out: np.ndarray) -> int:
    """Turn an observation into ranks and counts.

    Args:
        observation: At least 780 entries.
        out: 78 zeros. It receives the rank in each of the first 52 columns, then each rank's number
            of cards in the hand, and then each rank's number of unseen cards.

    Returns:
        The size of the open stock, or 0 if none is shown. It is -1 if the observation has a value
        other than 0 and 1, or has two ranks in one place.
    """
    is_valid = True
    for rank in range(1, KING + 1):
        for column in range(ROW_SIZE):
            value = observation[(rank - 1) * ROW_SIZE + column]
            if value == 0:
                continue
            is_valid &= value == 1
            if column < HAND_COLUMN:
                is_valid &= out[column] == 0
                out[column] = rank
            elif column < UNSEEN_COLUMN:
                out[_HAND_COUNTS_START + rank - 1] += 1
            else:
                out[_UNSEEN_COUNTS_START + rank - 1] += 1
    if not is_valid:
        return -1
    return count_bits(open_stock_columns(observation))
