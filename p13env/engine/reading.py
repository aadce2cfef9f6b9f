"""Rebuilding a game from an observation, for agents that look ahead.

An observation has a row for each rank, whose columns say where the rank's cards lie: `layout`
lists them. A row is handled here as a set of columns. Observations show no suits, so a rank's cards
get theirs in the order in which they are met.
"""

import numpy as np

from p13env.engine.bits import count_bits, has_bit, lowest_bit, wide, without_lowest_bit
from p13env.engine.dealing import resume
from p13env.engine.game import GAME, Game
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import (
    DECK_SIZE,
    HAND_COLUMN,
    HIGHEST_LOW_RANK,
    KING,
    LANES,
    LOWEST_SLOT,
    MAX_PILE,
    NEXT_DRAW_COLUMN,
    PILE_COLUMN,
    SUITS,
    UNSEEN_COLUMN,
)
from p13env.engine.observation import open_stock_columns, read_row

_PLACE_COLUMNS = (1 << HAND_COLUMN) - 1  # the columns that each stand for one card's place
_BITS_PER_COUNT = 4


@entry
def read_games(observations: np.ndarray, memory: np.ndarray) -> bool:
    """Rebuild the solo game that each observation shows.

    Args:
        observations: An array of shape (n, 780).
        memory: The bytes of n games, whose rule options are set. It receives their positions. A
            stock has its real order if it is open, and is sorted otherwise.

    Returns:
        False if some observation fits no game. The games are then unusable.
    """
    games = memory.view(GAME)
    for index in range(len(observations)):
        fits_a_game = read_game(observations[index], games[index])
        if not fits_a_game:
            return False
    return True


@subroutine
def read_game(observation: np.ndarray, game: Game) -> bool:
    """Make `game` the solo game that an observation shows, and return False if none fits.

    Its stock is the unseen cards: in their order if the stock is open, and otherwise sorted.
    """
    stock_columns = open_stock_columns(observation)
    open_stock_size = count_bits(stock_columns)
    filled_columns = 0
    hand = 0
    stock_size = 0
    # Cards leave in pairs, so partners must be equally many. This holds a count for each pair of
    # partner ranks, to which the low rank adds and from which the high rank subtracts.
    imbalance = 0

    for rank in range(1, KING + 1):
        row = read_row(observation, rank)
        if row & filled_columns:
            return False  # two ranks lie in one place
        filled_columns |= row & _PLACE_COLUMNS

        # An open stock's cards are counted among the unseen too, so they are shown twice.
        draw_columns = row & stock_columns
        row ^= draw_columns
        count = count_bits(row)
        unseen_count = count_bits(row >> UNSEEN_COLUMN)
        if count > SUITS:
            return False
        if stock_columns and count_bits(draw_columns) != unseen_count:
            return False

        if rank <= HIGHEST_LOW_RANK:
            imbalance += count << (_BITS_PER_COUNT * rank)
        elif rank < KING:
            imbalance -= count << (_BITS_PER_COUNT * (KING - rank))

        # Put each card of the rank in its place.
        card = rank * SUITS
        while row:
            column = lowest_bit(row)
            row = without_lowest_bit(row)
            if column < PILE_COLUMN:
                game["cards"][column] = card
            elif column < HAND_COLUMN:
                game["pile"][column - PILE_COLUMN] = card  # top first, until it is reversed
            elif column < UNSEEN_COLUMN:
                hand |= 1 << card
            elif draw_columns:
                draws_before = NEXT_DRAW_COLUMN - lowest_bit(draw_columns)
                draw_columns = without_lowest_bit(draw_columns)
                game["cards"][DECK_SIZE - open_stock_size + draws_before] = card
                stock_size += 1
            else:
                stock_size += 1
                # Too large a stock is refused below. Until then it must not reach the pyramid.
                game["cards"][DECK_SIZE - min(stock_size, MAX_PILE)] = card
            card += 1

    filled_columns ^= stock_columns  # which leaves the pyramid's and the pile's
    pile_size = count_bits(filled_columns >> PILE_COLUMN)
    pile_has_gap = (filled_columns >> (PILE_COLUMN + pile_size)) != 0
    cards_outside_pyramid = pile_size + count_bits(hand) + stock_size
    if imbalance or pile_has_gap or cards_outside_pyramid > MAX_PILE:
        return False

    pile = game["pile"]
    for place in range(pile_size // 2):
        opposite = pile_size - 1 - place
        pile[place], pile[opposite] = pile[opposite], pile[place]
    cards_in_lanes = _set_heights(game, filled_columns)
    game["hands"][0] = hand
    game["pile_size"] = pile_size
    game["next_card"] = DECK_SIZE - stock_size
    resume(game)

    pyramid_cards = count_bits(filled_columns) - pile_size
    return cards_in_lanes == pyramid_cards


@kernel
def _set_heights(game: Game, filled_slots: int) -> int:
    """Set the lanes' heights from a set of slots, and return the number of cards in the lanes.

    A card is left out if one that it covers is missing, which no real game allows.
    """
    cards_in_lanes = 0
    previous_height = LANES
    for lane in range(LANES):
        max_height = min(previous_height, LANES - lane)
        height = 0
        while height < max_height and has_bit(filled_slots, wide(LOWEST_SLOT[lane, height + 1])):
            height += 1
        game["heights"][lane] = height
        cards_in_lanes += height
        previous_height = height
    return cards_in_lanes
