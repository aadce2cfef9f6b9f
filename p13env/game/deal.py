"""Deals: `Deal`, the numbered deals, and the other forms in which users give one.

Every whole number from 0 names a deal. Two ranges of them are *held out* for testing and for
validation, and the rest are for training; these three are the *splits*. Under rules with a `start`,
a number picks one of that task's positions in mid-game instead, and shuffles its stock.

A *deck* is a deal as the engine takes it: 52 bytes, each a card `rank * SUITS + suit`.
"""

import math
import os
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np

from p13env.engine.bare_games import deal_games
from p13env.engine.layout import DECK, DECK_SIZE, KING
from p13env.engine.shuffling import write_late_deals, write_numbered_deals
from p13env.game.starts import ENDGAME_STOCK, endgames, start_decks
from p13env.notation.decks import parse_decks
from p13env.plain.cards import RANK_NAMES, SUITS, deck_of
from p13env.plain.tasks import find_task
from p13env.plain.variant import Rules, new_games
from p13env.render.scene import Scene
from p13env.support.errors import InputError, check_format, check_integer, prefix_errors, short_repr
from p13env.support.files import read_text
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

    Args:
        ranks: 52 ranks from 1 (the ace) to 13 (the king), with four of each.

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
        """The 52 ranks in dealing order, from 1 (the ace) to 13 (the king)."""
        return tuple(card // SUITS for card in self._cards)

    def __str__(self) -> str:
        return " ".join(RANK_NAMES[rank] for rank in self.ranks)

    def __repr__(self) -> str:
        return f"Deal.parse({str(self)!r})"

    def _repr_png_(self) -> bytes:
        """Draw all 52 cards for a notebook, as the default game lays them out."""
        from p13env.render.picture import as_png  # loads Pillow

        memory = new_games(Rules(sight="open"))
        deal_games(memory, ONLY_GAME, as_decks([self]))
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
        if not isinstance(cards, bytes) or sorted(cards) != DECK.tolist():
            raise InputError("The saved deal is damaged: its cards are not one full deck")
        self._cards = cards


DealLike: TypeAlias = Deal | int | str | Sequence[int] | np.ndarray
"""A deal in any form that users may give: a `Deal`, its number, its text or its 52 ranks."""


def read_deals(path: str | os.PathLike[str]) -> list[Deal]:
    """Read all the deals in a text file. An `InputError` about its contents names the file."""
    text = read_text(path, MAX_TEXT_BYTES)
    with prefix_errors(path):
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
        start: the rules' `start`. With one, the deals must be numbers.

    Returns:
        A uint8 array of shape (len(deals), 52).

    Raises:
        InputError: if one of them is not a deal.
    """
    are_all_numbers = all(isinstance(deal, Integral) for deal in deals)
    if are_all_numbers:
        return numbered_decks(deals, start)
    if start:
        raise InputError(
            f"{start} starts from its own positions, so its deals are numbers, not cards: "
            "give numbers, or choose another task"
        )
    # NumPy's view of `bytes` would be read-only, which compiled code takes for another type.
    cards = bytearray().join(as_deal(deal)._cards for deal in deals)
    return np.frombuffer(cards, np.uint8).reshape(-1, DECK_SIZE)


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
        start: the rules' `start`. With one, each number picks a position of its own split.

    Returns:
        A uint8 array with a row of 52 for each number.

    Raises:
        InputError: if a number is negative, or not whole.
    """
    seeds = np.fromiter(map(as_uint64_seed, numbers), np.uint64)
    decks = np.empty((len(seeds), DECK_SIZE), np.uint8)
    if start is None:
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


def endgame_chance(number: Any) -> float:
    """Return the best play's chance to win a numbered deal of `endgame`, from the shipped table."""
    seed = as_uint64_seed(number)
    split = str(splits_of(np.array(seed, np.uint64)))
    wins_by_position = endgames(split).wins
    position = seed % len(wins_by_position)  # as the engine picks it
    stock_orders = math.factorial(ENDGAME_STOCK)
    return wins_by_position[position] / stock_orders
