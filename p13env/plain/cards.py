"""Names of ranks and suits, and what a set of cards must satisfy."""

from collections import Counter
from collections.abc import Iterable

from p13env.engine.layout import DECK_SIZE, KING
from p13env.support.errors import InputError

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


def deck_of(ranks: list[int]) -> bytes:
    """The 52 cards for these ranks, in their order."""
    _check_full_deck(ranks)
    return bytes(give_suits(ranks))


def _check_full_deck(ranks: list[int]) -> None:
    counts = Counter(ranks)
    wrong = sorted((rank for rank in RANKS if counts[rank] != 4), key=lambda rank: -counts[rank])
    if not wrong:
        return
    size = f"{len(ranks)} card{'s' * (len(ranks) != 1)}, not {DECK_SIZE}"
    causes = [] if len(ranks) == DECK_SIZE else [size]
    if len(wrong) <= 4 and len(ranks) < DECK_SIZE and counts[wrong[0]] < 4:
        missing = " and ".join(count_in_words(4 - counts[rank], rank) for rank in wrong)
        causes.append(f"{missing} {'is' if len(ranks) == DECK_SIZE - 1 else 'are'} missing")
    elif len(wrong) <= 4 or not causes:
        causes.append(" and ".join(count_in_words(counts[rank], rank) for rank in wrong))
    raise InputError(f"the deal has {': '.join(causes)}; it needs four cards of each rank")
