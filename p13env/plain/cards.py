"""The names of ranks and suits, and checks on sets of cards.

A *rank* runs from 1 (the ace) to 13 (the king). A *card* is the integer `rank * SUITS + suit`, so
`card // SUITS` is its rank and `card % SUITS` is its suit. Suits change no rule: they only show in
text and pictures. Two ranks are *partners* if they add up to 13.
"""

from collections import Counter
from collections.abc import Collection, Iterable

from p13env.engine.layout import KING
from p13env.plain.tasks import DECK_BY_RUNG, FULL_DECK, DeckShape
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


def ranks_in_words(deck: DeckShape) -> str:
    """Return a deck's lowest and highest rank, as in "2 to J"."""
    return f"{RANK_NAMES[deck.ranks[0]]} to {RANK_NAMES[deck.ranks[-1]]}"


def nearest_deck(ranks: Collection[int]) -> DeckShape:
    """Return the deck that some cards are, or were meant to be: a rung's, or else the full one."""
    for deck in DECK_BY_RUNG.values():
        has_about_its_size = abs(len(ranks) - deck.size) < SUITS
        if has_about_its_size and set(ranks) == set(deck.ranks):
            return deck
    return FULL_DECK


def deck_of(ranks: list[int]) -> bytes:
    """Return the cards for the ranks of the full deck or of a rung's, in their order.

    Raises:
        InputError: unless each rank of such a deck comes exactly four times.
    """
    deck = nearest_deck(ranks)
    counts = Counter(ranks)
    wrong_ranks = [rank for rank in deck.ranks if counts[rank] != SUITS]
    if wrong_ranks:
        faults = _describe_wrong_deck(counts, wrong_ranks, deck.size)
        raise InputError(f"the deal has {faults}; it needs four cards of each rank")
    return bytes(give_suits(ranks))


def _describe_wrong_deck(counts: Counter[int], wrong_ranks: list[int], deck_size: int) -> str:
    """Say how a set of cards differs from a deck, such as "51 cards, not 52: one 6 is missing"."""
    size = counts.total()
    wrong_ranks = sorted(wrong_ranks, key=lambda rank: counts[rank], reverse=True)
    actual_counts = " and ".join(count_in_words(counts[rank], rank) for rank in wrong_ranks)
    if size == deck_size:
        return actual_counts

    noun = "card" if size == 1 else "cards"
    wrong_size = f"{size} {noun}, not {deck_size}"
    if len(wrong_ranks) > _MAX_RANKS_IN_A_MESSAGE:
        return wrong_size

    only_lacks_cards = size < deck_size and all(counts[rank] < SUITS for rank in wrong_ranks)
    if only_lacks_cards:
        missing = " and ".join(count_in_words(SUITS - counts[rank], rank) for rank in wrong_ranks)
        verb = "is" if size == deck_size - 1 else "are"
        return f"{wrong_size}: {missing} {verb} missing"
    return f"{wrong_size}: {actual_counts}"
