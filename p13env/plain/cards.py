"""The names of ranks and suits, and checks on sets of cards.

A *rank* runs from 1 (the ace) to 13 (the king). A *card* is the integer `rank * SUITS + suit`, so
`card // SUITS` is its rank and `card % SUITS` is its suit. Suits change no rule: they only show in
text and pictures. Two ranks are *partners* if they add up to 13.
"""

from collections import Counter
from collections.abc import Iterable

from p13env.engine.layout import DECK_SIZE, KING
from p13env.support.errors import InputError

SUITS = 4
SPADES, HEARTS, DIAMONDS, CLUBS = range(SUITS)
SUIT_SYMBOLS = "♠♥♦♣"
RED_SUITS = (HEARTS, DIAMONDS)

NO_CARD = 0  # stands for an empty place, among ranks and among cards
RANKS = range(1, KING + 1)
# Indexed by rank, so the first entry is the name of NO_CARD.
RANK_NAMES = (".", "A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")

_LOWER_PARTNERS = range(1, KING // 2 + 1)
_RANK_WORDS = {1: "ace", 11: "jack", 12: "queen", 13: "king"}
_NUMBER_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight")
_MAX_RANKS_IN_A_MESSAGE = 4


def card_name(card: int) -> str:
    """Return a card's rank and suit, such as "10♥"."""
    return RANK_NAMES[card // SUITS] + SUIT_SYMBOLS[card % SUITS]


def count_in_words(count: int, rank: int) -> str:
    """Return a number of cards of one rank in words, such as "five queens" or "one 6"."""
    number = _NUMBER_WORDS[count] if count < len(_NUMBER_WORDS) else str(count)
    rank_word = _RANK_WORDS.get(rank, str(rank))
    if count == 1:
        return f"{number} {rank_word}"
    return f"{number} {rank_word}s"


def give_suits(ranks: Iterable[int]) -> list[int]:
    """Turn ranks into different cards. No rank may come more than four times."""
    count_by_rank = [0] * (KING + 1)
    cards = []
    for rank in ranks:
        # Each rank starts at another suit, so that the first cards are not all spades.
        suit = (rank + count_by_rank[rank]) % SUITS
        cards.append(rank * SUITS + suit)
        count_by_rank[rank] += 1
    return cards


def unpaired_ranks(counts: Counter[int]) -> list[int]:
    """Return the ranks from 1 to 6 whose count differs from their partner's.

    Partners leave the game together, so the cards that are left in a real game have no such rank.
    """
    return [rank for rank in _LOWER_PARTNERS if counts[rank] != counts[KING - rank]]


def deck_of(ranks: list[int]) -> bytes:
    """Return the 52 cards for these ranks, in their order.

    Raises:
        InputError: unless each rank comes exactly four times.
    """
    counts = Counter(ranks)
    wrong_ranks = [rank for rank in RANKS if counts[rank] != SUITS]
    if wrong_ranks:
        faults = _describe_wrong_deck(len(ranks), counts, wrong_ranks)
        raise InputError(f"the deal has {faults}; it needs four cards of each rank")
    return bytes(give_suits(ranks))


def _describe_wrong_deck(size: int, counts: Counter[int], wrong_ranks: list[int]) -> str:
    """Say how a set of cards differs from a deck, such as "51 cards, not 52: one 6 is missing"."""
    wrong_ranks = sorted(wrong_ranks, key=lambda rank: counts[rank], reverse=True)
    actual_counts = " and ".join(count_in_words(counts[rank], rank) for rank in wrong_ranks)
    if size == DECK_SIZE:
        return actual_counts

    noun = "card" if size == 1 else "cards"
    wrong_size = f"{size} {noun}, not {DECK_SIZE}"
    if len(wrong_ranks) > _MAX_RANKS_IN_A_MESSAGE:
        return wrong_size

    only_lacks_cards = size < DECK_SIZE and all(counts[rank] < SUITS for rank in wrong_ranks)
    if only_lacks_cards:
        missing = " and ".join(count_in_words(SUITS - counts[rank], rank) for rank in wrong_ranks)
        verb = "is" if size == DECK_SIZE - 1 else "are"
        return f"{wrong_size}: {missing} {verb} missing"
    return f"{wrong_size}: {actual_counts}"
