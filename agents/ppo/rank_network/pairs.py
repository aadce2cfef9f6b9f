"""Finding which cards on the table could still be taken together, for the rank network's inputs.

A pair is *crossed* if the cards over it need a partner that lies under it, so that it can never be
made. Messages between cards cannot tell that a chain has come back to its start, so the network is
slow to learn this by itself. Each pair is looked at alone, and no move is tried.

Two cards are *in line* if one is over the other, and then they cannot pair. `places.py` defines
places, rows and `cards`. Every set here is an integer with a bit for each member.
"""

import numpy as np

from p13agents.ppo.rank_network.places import (
    PILE,
    PLACES,
    PLACES_OVER,
    PLACES_UNDER,
    ROWS,
    TABLE,
    bits_below,
    without_lowest_bit,
)
from p13env.toolkit.compiled import count_bits, kernel, lowest_bit, subroutine, wide
from p13env.toolkit.layout import HAND_COLUMN, KING


@subroutine
def find_pairs(cards: np.ndarray, pairs: np.ndarray) -> None:
    """Set `pairs[place]` to the partners on the table with which that card is not crossed.

    A card in the hand is treated as if it had been discarded onto the pile.
    """
    pairs[:] = 0
    for rank in range(1, KING):
        places = wide(cards[PLACES, rank])
        while places:
            _add_pairs_of_card(lowest_bit(places), rank, cards[ROWS], pairs)
            places = without_lowest_bit(places)


@kernel
def _add_pairs_of_card(place: int, rank: int, rows: np.ndarray, pairs: np.ndarray) -> None:
    """Record a card's pairs with the partners at lower places, so that each pair is tried once."""
    over_card = wide(PLACES_OVER[place])
    is_in_hand = place >= HAND_COLUMN
    card_and_under = PILE if is_in_hand else wide(PLACES_UNDER[place]) | (1 << place)
    in_line = over_card | card_and_under
    partners = wide(rows[KING - rank]) & TABLE & ~in_line & bits_below(place)
    while partners:
        partner = lowest_bit(partners)
        partners = without_lowest_bit(partners)
        over_pair = over_card | wide(PLACES_OVER[partner])
        pair_and_under = card_and_under | wide(PLACES_UNDER[partner]) | (1 << partner)
        if not _is_crossed(rows, over_pair, pair_and_under):
            pairs[place] |= 1 << partner
            pairs[partner] |= (1 << place) & TABLE


@kernel
def _is_crossed(rows: np.ndarray, over_pair: int, pair_and_under: int) -> bool:
    """Return whether the cards of some rank over a pair have too few partners within reach."""
    for rank in range(1, KING):
        covering = wide(rows[rank]) & over_pair
        partners = wide(rows[KING - rank]) & ~pair_and_under
        n_covering = count_bits(covering)
        needs_partners_on_table = n_covering > count_bits(partners & ~TABLE)
        if needs_partners_on_table:
            usable_partners = partners & ~_in_line_with_all(covering)
            if n_covering > count_bits(usable_partners):
                return True
    return False


@kernel
def _in_line_with_all(places: int) -> int:
    """Return the places on the table that are in line with every one of `places`."""
    in_line = TABLE
    while places:
        place = lowest_bit(places)
        places = without_lowest_bit(places)
        in_line &= wide(PLACES_OVER[place]) | wide(PLACES_UNDER[place])
    return in_line


@kernel
def max_pairs(places: int, pairs: np.ndarray) -> int:
    """Return an upper bound on the pairs that the cards at `places` can make on the table.

    It is the number of these cards that have a pair, or of the partners in those pairs if fewer.
    """
    n_cards_with_pair = 0
    all_partners = 0
    while places:
        partners = wide(pairs[lowest_bit(places)])
        places = without_lowest_bit(places)
        all_partners |= partners
        if partners:
            n_cards_with_pair += 1
    return min(n_cards_with_pair, count_bits(all_partners))
