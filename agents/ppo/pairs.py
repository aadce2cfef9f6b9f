"""Which cards on the table could still be taken together, for the rank network's inputs.

A pair is *crossed* if the cards over it need a partner that lies under it. Messages between cards
cannot tell that a chain has come back to its start, so the network is slow to learn this by itself.
Each pair is looked at alone, and no move is tried.
"""

import numpy as np

from p13agents.ppo.places import PILE, PLACES, PLACES_OVER, PLACES_UNDER, ROWS, TABLE
from p13env.toolkit.compiled import count_bits, kernel, lowest_bit, subroutine, wide
from p13env.toolkit.layout import HAND_COLUMN, KING


@subroutine
def find_pairs(cards: np.ndarray, pairs: np.ndarray) -> None:
    """For each place, its uncrossed partners on the table. A hand card's are those of a discard."""
    pairs[:] = 0
    for rank in range(1, KING):
        places = wide(cards[PLACES, rank])
        while places:
            place = lowest_bit(places)
            places &= places - 1
            under = PILE if place >= HAND_COLUMN else wide(PLACES_UNDER[place]) | 1 << place
            over = wide(PLACES_OVER[place])
            partners = wide(cards[ROWS, KING - rank]) & TABLE & ~(over | under) & ((1 << place) - 1)
            while partners:
                other = lowest_bit(partners)
                partners &= partners - 1
                beneath = under | wide(PLACES_UNDER[other]) | 1 << other
                if not _is_crossed(cards[ROWS], over | wide(PLACES_OVER[other]), beneath):
                    pairs[place] |= 1 << other
                    pairs[other] |= (1 << place) & TABLE


@kernel
def _is_crossed(rows: np.ndarray, over: int, under: int) -> bool:
    """Whether the cards of some rank in `over` have too few partners that are not in `under`."""
    for rank in range(1, KING):
        covers, partners = wide(rows[rank]) & over, wide(rows[KING - rank]) & ~under
        count, in_line_with_all = count_bits(covers), TABLE
        if count > count_bits(partners & ~TABLE):
            while covers:
                cover = lowest_bit(covers)
                covers &= covers - 1
                in_line_with_all &= wide(PLACES_OVER[cover]) | wide(PLACES_UNDER[cover])
            if count > count_bits(partners & ~in_line_with_all):
                return True
    return False


@kernel
def most_pairs(places: int, pairs: np.ndarray) -> int:
    """The fewer of these cards that have a pair, and of the partners in those pairs."""
    paired = partners = 0
    while places:
        own = wide(pairs[lowest_bit(places)])
        places &= places - 1
        paired, partners = paired + (own != 0), partners | own
    return min(paired, count_bits(partners))
