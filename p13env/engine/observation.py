"""Writing what a seat can see, and reading it back."""

import numpy as np

from p13env.engine.bits import count_bits, spread_32, spread_64, wide
from p13env.engine.game import Game, cards_in_hands, rank_of, stock_size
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
    TABLE_OBSERVATION_SIZE,
    TOP_SIGHT_COLUMNS,
    UNSEEN_COLUMN,
)

_EVEN_RANKS = 0x0F0F0F0F0F0F0F
_AT_LEAST = [(1 << suits.bit_count()) - 1 for suits in range(16)]
_COUNT_COLUMNS = np.array(
    [
        (hand << HAND_COLUMN) | (unseen << UNSEEN_COLUMN)
        for unseen in _AT_LEAST
        for hand in _AT_LEAST
    ]
)


@kernel
def write_observation(game: Game, seat: int, out: np.ndarray) -> None:
    """What the game's sight shows to a seat."""
    write_rows(game, seat, TOP_SIGHT_COLUMNS if game["sight"] == SIGHT_TOP else EVERY_COLUMN, out)
    if game["sight"] == SIGHT_OPEN:
        write_open_stock(game, out)


@kernel
def write_rows(game: Game, seat: int, shown_columns: int, out: np.ndarray) -> None:
    own = wide(game["hands"][seat])
    unseen = wide(game["in_stock"]) | (cards_in_hands(game) ^ own)
    # A byte a rank, of its cards in the hand and unseen. Even and odd ranks need a word each.
    even = (own & _EVEN_RANKS) | ((unseen & _EVEN_RANKS) << 4)
    odd = ((own >> 4) & _EVEN_RANKS) | (unseen & (_EVEN_RANKS << 4))
    pile_shift = (PILE_COLUMN - MAX_PILE + wide(game["pile_size"])) & 63  # puts the top first
    row = 0
    for rank in range(1, KING + 1):
        above = row
        counts = ((odd if rank & 1 else even) >> (rank // 2 * 8)) & 255
        row = shown_columns & (
            wide(game["pyramid_slots"][rank])
            | (wide(game["pile_places"][rank]) << pile_shift)
            | wide(_COUNT_COLUMNS[counts])
        )
        # A store writes 64 entries. Each row overwrites the 4 spare ones of the row above, and the
        # last starts 4 early, with the end of that row, so as to stay inside the array.
        if rank < KING:
            spread_64(row, out, (rank - 1) * ROW_SIZE)
    spread_64((row << 4) | (above >> (ROW_SIZE - 4)), out, OBSERVATION_SIZE - 64)


@kernel
def write_open_stock(game: Game, out: np.ndarray) -> None:
    first = wide(game["next_card"])
    for place in range(np.uint64(first), np.uint64(DECK_SIZE)):  # unsigned: no wrap-around checks
        row_start = (rank_of(game["cards"][place]) - 1) * ROW_SIZE
        out[np.uint64(row_start + NEXT_DRAW_COLUMN - (wide(place) - first))] = 1


@kernel
def write_table_sizes(game: Game, seat: int, out: np.ndarray) -> None:
    for index in range(OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE):
        out[index] = 0
    out[OBSERVATION_SIZE + stock_size(game)] = 1
    players = wide(game["players"])
    for turn in range(players):
        size = count_bits(game["hands"][(seat + turn) % players])
        out[OBSERVATION_SIZE + STOCK_SIZES + turn * HAND_SIZES + size] = 1


@kernel
def write_mask(legal: int, out: np.ndarray) -> None:
    spread_32(legal, out, 0)
    spread_32(legal >> (ACTIONS - 32), out, ACTIONS - 32)


@kernel
def read_row(observation: np.ndarray, rank: int) -> int:
    """One rank's row of an observation, as 60 bits."""
    row = observation[(rank - 1) * ROW_SIZE : rank * ROW_SIZE]
    bits = 0
    for column in range(ROW_SIZE):
        bits |= wide(row[column] != 0) << column
    return bits


@kernel
def open_stock_columns(observation: np.ndarray) -> int:
    """The set of columns that hold a face-up stock; empty if the observation shows none.

    While a stock lasts the hand holds a card, so an empty column parts the stock from the pile.
    Cards that run all the way to the top's column are a pile of 24.
    """
    columns = 0
    for column in range(NEXT_DRAW_COLUMN, PILE_COLUMN - 1, -1):
        taken = False
        for row in range(KING):
            taken |= observation[row * ROW_SIZE + column] != 0
        if not taken:
            return columns
        columns |= 1 << column
    return 0


@entry
def read_ranks(observation: np.ndarray, out: np.ndarray) -> int:
    """Fill `out` with the rank in each of the first 52 columns, then two counts a rank.

    Returns the size of the open stock, or -1 unless the observation is made of zeros and ones,
    with at most one rank a place.
    """
    sound = True
    for rank in range(1, KING + 1):
        for column in range(ROW_SIZE):
            value = observation[(rank - 1) * ROW_SIZE + column]
            if value == 0:
                continue
            if column < HAND_COLUMN:
                sound &= out[column] == 0
                out[column] = rank
            else:
                out[HAND_COLUMN + KING * (column >= UNSEEN_COLUMN) + rank - 1] += 1
            sound &= value == 1
    return count_bits(open_stock_columns(observation)) if sound else -1
