"""Writing what a seat can see, and reading it back."""

import numpy as np

from .bits import count_bits, spread_32, spread_64, wide
from .game import Game, cards_in_hands, stock_size
from .jit import entry, kernel
from .layout import (
    ACTIONS,
    HAND_COLUMN,
    HAND_SIZES,
    KING,
    MAX_PILE,
    OBSERVATION_SIZE,
    PILE_COLUMN,
    ROW_SIZE,
    STOCK_SIZES,
    TABLE_OBSERVATION_SIZE,
    UNSEEN_COLUMN,
)

_EVEN_RANKS = 0x0F0F0F0F0F0F0F
_AT_LEAST = [(1 << suits.bit_count()) - 1 for suits in range(16)]
_COUNT_COLUMNS = np.array(
    [hand << HAND_COLUMN | unseen << UNSEEN_COLUMN for unseen in _AT_LEAST for hand in _AT_LEAST]
)


@kernel
def write_observation(game: Game, seat: int, out: np.ndarray) -> None:
    own = wide(game["hands"][seat])
    unseen = wide(game["in_stock"]) | cards_in_hands(game) ^ own
    # A byte a rank, of its cards in the hand and unseen. Even and odd ranks need a word each.
    even = own & _EVEN_RANKS | (unseen & _EVEN_RANKS) << 4
    odd = own >> 4 & _EVEN_RANKS | unseen & _EVEN_RANKS << 4
    pile_shift = PILE_COLUMN - MAX_PILE + wide(game["pile_size"]) & 63  # puts the top first
    row = 0
    for rank in range(1, KING + 1):
        above = row
        row = (
            wide(game["pyramid_slots"][rank])
            | wide(game["pile_places"][rank]) << pile_shift
            | wide(_COUNT_COLUMNS[(odd if rank & 1 else even) >> rank // 2 * 8 & 255])
        )
        # A store writes 64 entries. Each row overwrites the 4 spare ones of the row above, and the
        # last starts 4 early, with the end of that row, so as to stay inside the array.
        if rank < KING:
            spread_64(row, out, (rank - 1) * ROW_SIZE)
    spread_64(row << 4 | above >> ROW_SIZE - 4, out, OBSERVATION_SIZE - 64)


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


@entry
def read_ranks(observation: np.ndarray, out: np.ndarray) -> bool:
    """Fill `out` with the rank in each of the 52 slots and depths, then two counts a rank.

    Returns whether the observation is made of zeros and ones, with at most one rank a place.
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
    return sound
