"""Names of ranks and suits, and what a set of cards must satisfy."""

from collections import Counter
from collections.abc import Iterable

from .engine.layout import KING

RANKS = range(1, KING + 1)
RANK_NAMES = (".", "A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
SUIT_SYMBOLS = "♠♥♦♣"

_RANK_WORDS = {1: "ace", 11: "jack", 12: "queen", 13: "king"}
_NUMBER_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight")


def card_name(card: int) -> str:
    return RANK_NAMES[card >> 2] + SUIT_SYMBOLS[card & 3]


def count_in_words(count: int, rank: int) -> str:
    """For example "five queens" or "one 6"."""
    number = _NUMBER_WORDS[count] if count < len(_NUMBER_WORDS) else str(count)
    return f"{number} {_RANK_WORDS.get(rank, rank)}{'' if count == 1 else 's'}"


def give_suits(ranks: Iterable[int]) -> list[int]:
    """Cards for ranks of which none comes more than four times."""
    seen = [0] * (KING + 1)
    cards = []
    for rank in ranks:
        cards.append(rank * 4 + (rank + seen[rank]) % 4)
        seen[rank] += 1
    return cards


def unpaired_ranks(counts: Counter[int]) -> list[int]:
    """The low ranks whose count differs from their partner's. Play never leaves any."""
    return [rank for rank in range(1, 7) if counts[rank] != counts[KING - rank]]
