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
    OBSERVATION_SIZE,
    PILE_COLUMN,
    ROW_SIZE,
    STOCK_SIZES,
    TABLE_OBSERVATION_SIZE,
    UNSEEN_COLUMN,
)

_ONE_SUIT = 0x11111111111110


@kernel
def tally(cards: int) -> int:
    """Push each rank's four bits down, so that they mean "at least 1, 2, 3, 4 of this rank"."""
    a, b = cards & _ONE_SUIT, cards >> 1 & _ONE_SUIT
    c, d = cards >> 2 & _ONE_SUIT, cards >> 3 & _ONE_SUIT
    two = a & b | c & d | (a | b) & (c | d)
    three = a & b & (c | d) | c & d & (a | b)
    return a | b | c | d | two << 1 | three << 2 | (a & b & c & d) << 3


@kernel
def observation_row(game: Game, rank: int, hand: int, unseen: int) -> int:
    return (
        wide(game["pyramid_slots"][rank])
        | wide(game["pile_depths"][rank]) << PILE_COLUMN
        | (hand >> 4 * rank & 15) << HAND_COLUMN
        | (unseen >> 4 * rank & 15) << UNSEEN_COLUMN
    )


@kernel
def write_observation(game: Game, seat: int, out: np.ndarray) -> None:
    own = wide(game["hands"][seat])
    hand = tally(own)
    unseen = tally(wide(game["in_stock"]) | cards_in_hands(game) ^ own)
    # A store writes 64 entries. Each row overwrites the 4 spare ones of the row before, and the
    # last starts 4 early, with the end of that row, so as to stay inside the array.
    for rank in range(1, KING):
        spread_64(observation_row(game, rank, hand, unseen), out, (rank - 1) * ROW_SIZE)
    last = observation_row(game, KING, hand, unseen) << 4 | unseen >> 4 * (KING - 1) & 15
    spread_64(last, out, OBSERVATION_SIZE - 64)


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
