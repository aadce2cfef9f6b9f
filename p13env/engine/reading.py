"""Rebuilding a game from an observation, for agents that look ahead."""

import numpy as np

from p13env.engine.bits import count_bits, lowest_bit, wide
from p13env.engine.dealing import resume
from p13env.engine.game import GAME, Game
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import (
    DECK_SIZE,
    HAND_COLUMN,
    KING,
    LANES,
    LOWEST_SLOT,
    MAX_PILE,
    NEXT_DRAW_COLUMN,
    PILE_COLUMN,
    UNSEEN_COLUMN,
)
from p13env.engine.observation import open_stock_columns, read_row

_TABLE_COLUMNS = (1 << HAND_COLUMN) - 1  # the pyramid's and the pile's


@subroutine
def read_game(observation: np.ndarray, game: Game) -> bool:
    """Make `game` the solo game that an observation shows. False if none fits.

    Its stock is the unseen cards: in their order if the stock is open, and otherwise sorted.
    """
    stock_columns = open_stock_columns(observation)
    open_size = count_bits(stock_columns)
    places = hand = stock = balance = 0
    for rank in range(1, KING + 1):
        row, card = read_row(observation, rank), rank * 4
        draws = row & stock_columns  # these cards are counted among the unseen too
        row ^= draws
        if count_bits(row) > 4 or places & (row | draws):
            return False
        if stock_columns and count_bits(draws) != count_bits(row >> UNSEEN_COLUMN):
            return False
        places |= (row | draws) & _TABLE_COLUMNS
        # Four bits for each pair of partners, which cancel if their counts are the same.
        balance += (count_bits(row) << (4 * min(rank, KING - rank))) * (1 if rank < 7 else -1)
        while row:
            column = lowest_bit(row)
            if column < PILE_COLUMN:
                game["cards"][column] = card
            elif column < HAND_COLUMN:
                game["pile"][column - PILE_COLUMN] = card
            elif column < UNSEEN_COLUMN:
                hand |= 1 << card
            elif draws:
                game["cards"][DECK_SIZE - open_size + NEXT_DRAW_COLUMN - lowest_bit(draws)] = card
                stock, draws = stock + 1, draws & (draws - 1)
            else:
                stock += 1
                game["cards"][DECK_SIZE - min(stock, MAX_PILE)] = card
            row, card = row & (row - 1), card + 1
        if rank == KING - 1 and balance:
            return False

    places ^= stock_columns
    pile, pile_size = game["pile"], count_bits(places >> PILE_COLUMN)
    if places >> (PILE_COLUMN + pile_size) or pile_size + count_bits(hand) + stock > MAX_PILE:
        return False
    for depth in range(pile_size // 2):  # it was read top first
        pile[depth], pile[pile_size - 1 - depth] = pile[pile_size - 1 - depth], pile[depth]
    stacked = _stack_lanes(game, places)
    game["hands"][0], game["pile_size"], game["next_card"] = hand, pile_size, DECK_SIZE - stock
    resume(game)
    return stacked == count_bits(places) - pile_size


@kernel
def _stack_lanes(game: Game, slots: int) -> int:
    """Set the lanes' heights from a set of slots. Returns how many cards lie on something."""
    stacked, most = 0, LANES
    for lane in range(LANES):
        height, most = 0, min(most, LANES - lane)
        while height < most and (slots >> wide(LOWEST_SLOT[lane, height + 1])) & 1:
            height += 1
        game["heights"][lane] = most = height
        stacked += height
    return stacked


@entry
def read_games(observations: np.ndarray, memory: np.ndarray) -> bool:
    games = memory.view(GAME)
    for index in range(len(observations)):  # noqa: SIM110
        if not read_game(observations[index], games[index]):
            return False
    return True
