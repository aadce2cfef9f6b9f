"""Deals: `Deal`, the numbered deals, and the other forms in which users give one.

Every whole number from 0 names a deal. Two ranges of them are *held out* for testing and for
validation, and the rest are for training; these three are the *splits*. A rung of the ladder plays
a deal without the ranks that its deck lacks. On a task in mid-game, a number picks one of the
task's positions instead, and shuffles its stock.

A *deck* is a deal as the engine takes it: 52 bytes, each a card `rank * SUITS + suit`. A rung's has
52 too, since the engine leaves the other ranks out as it deals.
"""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np

from p13env.engine.bare_games import deal_games
from p13env.engine.layout import DECK, DECK_SIZE, KING
from p13env.engine.shuffling import write_late_deals, write_numbered_deals
from p13env.game.starts import ENDGAME_STOCK, endgames, start_decks
from p13env.notation.decks import parse_decks
from p13env.plain.cards import RANK_NAMES, SUITS, deck_of, nearest_deck, ranks_in_words
from p13env.plain.tasks import DECK_BY_RUNG, DeckShape, deck_shape, find_task, is_mid_game
from p13env.plain.variant import new_games, rules_from, with_sight
from p13env.render.scene import Scene
from p13env.support.errors import InputError, check_format, check_integer, short_repr
from p13env.support.files import open_text
from p13env.support.limits import MAX_TEXT_BYTES

TEST_DEALS = range(1_000_000_000, 1_000_010_000)
"""The numbers of the 10,000 deals that are kept for final results."""

VALIDATION_DEALS = range(2_000_000_000, 2_000_010_000)
"""The numbers of the 10,000 deals on which to tune and to choose checkpoints."""

HELD_OUT = {"test": TEST_DEALS, "validation": VALIDATION_DEALS}

# The engine's functions for batches take an array of games' indices. This one is for a single game.
ONLY_GAME = np.zeros(1, np.int64)

_PICKLE_FORMAT = 1
_UINT64_LIMIT = 2**64
_FOLDING_MULTIPLIER = 0x9E3779B1  # a prime near 2**32 divided by the golden ratio
# A longer sequence is not taken for a deal with the wrong number of cards, but for something else.
_MAX_RANKS_IN_A_WRONG_DEAL = 10 * DECK_SIZE


class Deal:
    """The 52 cards in dealing order: the pyramid, the pile's first card, the hands and the stock.

    `Deal.from_seed` gives a numbered deal, and `Deal.parse` reads one from text, such as
    `str(deal)`. Deals are equal when their ranks are, since suits change no rule. In a notebook, a
    deal shows as a picture of all its cards.

    The tasks "deck24", "deck32" and "deck40" play a deal without the ranks that their decks lack.
    They also take a deal of their own 24, 32 or 40 cards.

    Args:
        ranks: 52 ranks from 1 (the ace) to 13 (the king), with four of each, or the ranks of one of
            those smaller decks.

    Raises:
        InputError: if the ranks are not those of one deck.
    """

    __module__ = "p13env"
    __slots__ = ("_cards",)
    _cards: bytes

    def __init__(self, ranks: Iterable[int]) -> None:
        self._cards = deck_of([check_integer("a rank", rank, 1, KING) for rank in ranks])

    @classmethod
    def from_seed(cls, number: int) -> Self:
        """Make a numbered deal, which is the same on every platform and in every release.

        Args:
            number: a whole number of at least 0.

        Returns:
            The deal that `env.reset(seed=number)` plays.

        Raises:
            InputError: if the number is negative, or not whole.
        """
        deck = numbered_decks([number])[0]
        return cls._from_cards(deck.tobytes())

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read one deal from text, as people type it.

        Args:
            text: 52 cards in dealing order, with or without suits, such as "K 10 3 A ...".

        Returns:
            The deal.

        Raises:
            InputError: if the text is not exactly one deal.
        """
        decks = parse_decks(text)
        if len(decks) > 1:
            raise InputError(f"expected one deal, and the text has {len(decks)}")
        return cls._from_cards(decks[0])

    @classmethod
    def _from_cards(cls, cards: bytes) -> Self:
        """Make a deal of a deck that is known to be valid, and keep its suits."""
        deal = cls.__new__(cls)
        deal._cards = cards
        return deal

    @property
    def ranks(self) -> tuple[int, ...]:
        """The ranks in dealing order, from 1 (the ace) to 13 (the king)."""
        return tuple(card // SUITS for card in self._cards)

    def __str__(self) -> str:
        return " ".join(RANK_NAMES[rank] for rank in self.ranks)

    def __repr__(self) -> str:
        return f"Deal.parse({str(self)!r})"

    def _repr_png_(self) -> bytes:
        """Draw all the cards for a notebook, as the default game or their rung lays them out."""
        from p13env.render.picture import as_png  # loads Pillow

        rules = rules_from({"task": _rung_of(self)})
        memory = new_games(with_sight(rules, "open"))
        deal_games(memory, ONLY_GAME, as_decks([self], rules.start))
        return as_png(Scene.of_game(memory))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Deal) and self.ranks == other.ranks

    def __hash__(self) -> int:
        return hash(self.ranks)

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, "cards": self._cards}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_format("The saved deal", stored.get("format"), _PICKLE_FORMAT)
        cards = stored.get("cards")
        if not isinstance(cards, bytes) or not _is_one_deck(cards):
            raise InputError("The saved deal is damaged: its cards are not one full deck")
        self._cards = cards


def _is_one_deck(cards: bytes) -> bool:
    """Return whether these are the cards of the full deck or of a rung's, each once."""
    deck = nearest_deck([card // SUITS for card in cards])
    return bool(sorted(cards) == cards_in_deck(DECK, deck).tolist())


def _rung_of(deal: Deal) -> str | None:
    """Return the name of the rung whose cards a deal has, or None if it has all 52."""
    for name, deck in DECK_BY_RUNG.items():
        if deck.size == len(deal._cards):
            return name
    return None


def cards_in_deck(decks: np.ndarray, deck: DeckShape) -> np.ndarray:
    """Drop the ranks that a deck lacks, from cards of shape (..., 52) to (..., deck.size)."""
    ranks = decks // SUITS
    is_in_deck = (ranks >= deck.ranks.start) & (ranks < deck.ranks.stop)
    return decks[is_in_deck].reshape(*decks.shape[:-1], deck.size)


DealLike: TypeAlias = Deal | int | str | Sequence[int] | np.ndarray
"""A deal in any form that users may give: a `Deal`, its number, its text or its 52 ranks."""


def read_deals(path: str | os.PathLike[str]) -> list[Deal]:
    """Read all the deals in a text file. An `InputError` about its contents names the file."""
    with open_text(path, MAX_TEXT_BYTES) as text:
        return [Deal._from_cards(deck) for deck in parse_decks(text)]


def as_deal(deal: Any) -> Deal:
    """Convert a deal from any form of `DealLike`, and raise an `InputError` for anything else."""
    if isinstance(deal, Deal):
        return deal
    if isinstance(deal, str):
        return Deal.parse(deal)
    if isinstance(deal, np.ndarray):
        deal = deal.tolist()
    if isinstance(deal, Integral):
        # A bool counts as an Integral. It is passed on as it is, to be refused by name.
        number = deal if isinstance(deal, bool) else int(deal)
        return Deal.from_seed(number)
    if isinstance(deal, Sequence) and len(deal) <= _MAX_RANKS_IN_A_WRONG_DEAL:
        return Deal(deal)
    raise InputError(f"a deal is a Deal, its number, its text or 52 ranks, not {short_repr(deal)}")


def as_decks(deals: Sequence[Any] | np.ndarray, start: str | None = None) -> np.ndarray:
    """Convert several deals to decks.

    Args:
        deals: deals in any form of `DealLike`.
        start: the rules' `start`. In mid-game, the deals must be numbers.

    Returns:
        A uint8 array of shape (len(deals), 52).

    Raises:
        InputError: if one of them is not a deal, or has fewer cards than the rules' deck.
    """
    are_all_numbers = all(isinstance(deal, Integral) for deal in deals)
    if are_all_numbers:
        return numbered_decks(deals, start)
    if is_mid_game(start):
        raise InputError(
            f"{start} starts from its own positions, so its deals are numbers, not cards: "
            "give numbers, or choose another task"
        )
    # NumPy's view of `bytes` would be read-only, which compiled code takes for another type.
    cards = bytearray().join(_as_52_cards(as_deal(deal), deck_shape(start)) for deal in deals)
    return np.frombuffer(cards, np.uint8).reshape(-1, DECK_SIZE)


def _as_52_cards(deal: Deal, deck: DeckShape) -> bytes:
    """Return a deal's cards and then any others, for a game with this deck."""
    cards = deal._cards
    if len(cards) == DECK_SIZE:
        return cards
    if len(cards) < deck.size:
        raise InputError(
            f"the deal has {len(cards)} cards, not {deck.size}: give four of each rank from "
            f"{ranks_in_words(deck)}, or play it on the task {_rung_of(deal)}"
        )
    return cards + bytes(card for card in DECK.tolist() if card not in cards)


def as_uint64_seed(number: Any, name: str = "a deal number") -> int:
    """Check a seed or a deal's number, and fit it into the generator's 64 bits.

    Args:
        number: a whole number of at least 0.
        name: what an error calls it.

    Returns:
        The number itself if it is below 2**64. The higher bits of a larger one are folded in.

    Raises:
        InputError: if the number is negative, or not whole.
    """
    seed = check_integer(name, number, 0)
    while seed >= _UINT64_LIMIT:
        high_bits, low_bits = divmod(seed, _UINT64_LIMIT)
        seed = high_bits * _FOLDING_MULTIPLIER + low_bits
    return seed


def numbered_decks(numbers: Iterable[Any], start: str | None = None) -> np.ndarray:
    """Return the decks of numbered deals.

    Args:
        numbers: the deals' numbers.
        start: the rules' `start`. In mid-game, each number picks a position of its own split.

    Returns:
        A uint8 array with a row of 52 for each number.

    Raises:
        InputError: if a number is negative, or not whole.
    """
    seeds = np.fromiter(map(as_uint64_seed, numbers), np.uint64)
    decks = np.empty((len(seeds), DECK_SIZE), np.uint8)
    if start is None or not is_mid_game(start):
        write_numbered_deals(seeds, decks)
        return decks

    hand_size = find_task(start).options["hand_size"]
    splits = splits_of(seeds)
    for split in set(splits.tolist()):
        in_split = splits == split
        split_decks = decks[in_split]  # a copy, so it is written back below
        write_late_deals(seeds[in_split], start_decks(start, split), hand_size, split_decks)
        decks[in_split] = split_decks
    return decks


def splits_of(numbers: np.ndarray) -> np.ndarray:
    """Return "test", "validation" or "train" for each deal number in an array."""
    conditions = [(numbers >= deals.start) & (numbers < deals.stop) for deals in HELD_OUT.values()]
    return np.select(conditions, list(HELD_OUT), default="train")


def held_out_split_among(decks: np.ndarray, start: str | None = None) -> str | None:
    """Look for held-out deals by their cards, so that a file cannot bring one in unnoticed.

    Args:
        decks: the decks of whole deals, of shape (deals, 52).
        start: the rules' `start`. On a rung, only the ranks of its own deck are compared.

    Returns:
        "test" or "validation" if a deck is the same game as a deal of that split, or else None.
    """

    def rank_sequences(decks: np.ndarray) -> Iterator[bytes]:
        return map(bytes, cards_in_deck(decks, deck_shape(start)) // SUITS)

    for split, numbers in HELD_OUT.items():
        held_out = set(rank_sequences(numbered_decks(numbers)))
        if not held_out.isdisjoint(rank_sequences(decks)):
            return split
    return None


def endgame_chance(number: Any) -> float:
    """Return the best play's chance to win a numbered deal of `endgame`, from the shipped table."""
    seed = as_uint64_seed(number)
    split = str(splits_of(np.array(seed, np.uint64)))
    wins_by_position = endgames(split).wins
    position = seed % len(wins_by_position)  # as the engine picks it
    stock_orders = math.factorial(ENDGAME_STOCK)
    return wins_by_position[position] / stock_orders
