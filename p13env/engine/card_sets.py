"""Cards, and sets of cards such as a hand or the stock.

A card is the number `rank * SUITS + suit`. A set of cards is an integer with the bit of each of
its cards set, so each rank has four adjacent bits, one for each suit.
"""

from p13env.engine.bits import count_bits, wide
from p13env.engine.jit import kernel
from p13env.engine.layout import SUITS

_SUIT_BITS = 2  # a card's lowest two bits are its suit
_EVERY_SUIT = 0b1111
_EVERY_OTHER_BIT = 0x55555555555555  # 0101 for each rank
_EVERY_OTHER_TWO_BITS = 0x33333333333333  # 0011 for each rank


@kernel
def rank_of(card: int) -> int:
    """Return a card's rank, from 1 (ace) to 13 (king)."""
    return wide(card) >> _SUIT_BITS


@kernel
def cards_of_rank(rank: int) -> int:
    """Return the set of a rank's four cards."""
    return _EVERY_SUIT << (SUITS * rank)


@kernel
def count_rank(cards: int, rank: int) -> int:
    """Return how many cards of a rank a set of cards holds."""
    return count_bits((cards >> (SUITS * rank)) & _EVERY_SUIT)


@kernel
def rank_counts(cards: int) -> int:
    """Forget a set's suits: replace each rank's four bits with the number of them that are set.

    These are the first two steps of the classic parallel bit count. Adjacent bits are added up in
    twos, and then adjacent sums.
    """
    sums_of_two = cards - ((cards >> 1) & _EVERY_OTHER_BIT)
    lower_sums = sums_of_two & _EVERY_OTHER_TWO_BITS
    upper_sums = (sums_of_two >> 2) & _EVERY_OTHER_TWO_BITS
    return lower_sums + upper_sums
