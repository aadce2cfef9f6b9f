"""Rebuilding a game from an observation, for agents that look ahead."""

import numpy as np

from .bits import count_bits, lowest_bit, wide
from .dealing import resume
from .game import GAME, Game
from .jit import entry, subroutine
from .layout import (
    DECK_SIZE,
    HAND_COLUMN,
    KING,
    LANES,
    LOWEST_SLOT,
    MAX_PILE,
    PILE_COLUMN,
    UNSEEN_COLUMN,
)
from .observation import read_row


@subroutine
def read_game(observation: np.ndarray, game: Game) -> bool:
    """Make `game` a solo game whose stock is the unseen cards, sorted. False if none fits."""
    places = hand = stock = balance = 0
    for rank in range(1, KING + 1):
        row, card = read_row(observation, rank), rank * 4
        if count_bits(row) > 4 or places & row:
            return False
        places |= row & (1 << HAND_COLUMN) - 1
        balance += (count_bits(row) << 4 * min(rank, KING - rank)) * (1 if rank < 7 else -1)
        while row:
            column = lowest_bit(row)
            if column < PILE_COLUMN:
                game["cards"][column] = card
            elif column < HAND_COLUMN:
                game["pile"][column - PILE_COLUMN] = card
            elif column < UNSEEN_COLUMN:
                hand |= 1 << card
            else:
                stock += 1
                game["cards"][DECK_SIZE - min(stock, MAX_PILE)] = card
            row, card = row & row - 1, card + 1
        if rank == KING - 1 and balance:
            return False

    pile, pile_size = game["pile"], count_bits(places >> PILE_COLUMN)
    if places >> PILE_COLUMN + pile_size or pile_size + count_bits(hand) + stock > MAX_PILE:
        return False
    for depth in range(pile_size // 2):  # it was read top first
        pile[depth], pile[pile_size - 1 - depth] = pile[pile_size - 1 - depth], pile[depth]
    stacked, most = 0, LANES
    for lane in range(LANES):
        height = 0
        while (
            height < min(most, LANES - lane) and places >> wide(LOWEST_SLOT[lane, height + 1]) & 1
        ):
            height += 1
        game["heights"][lane] = most = height
        stacked += height
    game["hands"][0], game["pile_size"], game["next_card"] = hand, pile_size, DECK_SIZE - stock
    resume(game)
    return stacked == count_bits(places) - pile_size


@entry
def read_games(observations: np.ndarray, memory: np.ndarray) -> bool:
    games = memory.view(GAME)
    for index in range(len(observations)):  # noqa: SIM110
        if not read_game(observations[index], games[index]):
            return False
    return True
