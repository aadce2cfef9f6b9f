"""A deal: the 52 cards in dealing order."""

import math
import os
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np

from p13env.engine.bare_games import deal_games
from p13env.engine.dealing import write_late_deals, write_numbered_deals
from p13env.engine.layout import DECK, DECK_SIZE, KING
from p13env.game.starts import ENDGAME_STOCK, endgames, late_decks
from p13env.notation.decks import parse_decks
from p13env.plain.cards import RANK_NAMES, deck_of
from p13env.plain.tasks import find_task
from p13env.plain.variant import Rules, new_games
from p13env.render.scene import Scene
from p13env.support.errors import InputError, check_format, check_integer, prefix_errors, short_repr
from p13env.support.files import read_text
from p13env.support.limits import MAX_TEXT_BYTES

TEST_DEALS = range(1_000_000_000, 1_000_010_000)
VALIDATION_DEALS = range(2_000_000_000, 2_000_010_000)
HELD_OUT = {"test": TEST_DEALS, "validation": VALIDATION_DEALS}

_FORMAT = 1
_WORD = 2**64


class Deal:
    """The 52 cards in dealing order: pyramid, pile, hands, stock.

    Deals are equal when their ranks are. Suits only show in pictures.
    """

    __module__ = "p13env"
    __slots__ = ("_cards",)
    _cards: bytes

    def __init__(self, ranks: Iterable[int]) -> None:
        self._cards = deck_of([check_integer("a rank", rank, 1, KING) for rank in ranks])

    @classmethod
    def from_seed(cls, number: int) -> Self:
        """Deal number `number`: the same on every platform and in every release."""
        return cls._from_cards(numbered_decks([number])[0].tobytes())

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read one deal from text, as people type it."""
        first, *others = parse_decks(text)
        if others:
            raise InputError(f"expected one deal, and the text has {1 + len(others)}")
        return cls._from_cards(first)

    @classmethod
    def _from_cards(cls, cards: bytes) -> Self:
        deal = cls.__new__(cls)
        deal._cards = cards
        return deal

    @property
    def ranks(self) -> tuple[int, ...]:
        return tuple(card >> 2 for card in self._cards)

    def __str__(self) -> str:
        return " ".join(RANK_NAMES[rank] for rank in self.ranks)

    def __repr__(self) -> str:
        return f"Deal.parse({str(self)!r})"

    def _repr_png_(self) -> bytes:
        """All 52 cards, as the default game lays them out."""
        from p13env.render.picture import as_png

        memory = new_games(Rules(sight="open"))
        deal_games(memory, np.zeros(1, np.int64), as_decks([self]))
        return as_png(Scene.of_game(memory))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Deal) and self.ranks == other.ranks

    def __hash__(self) -> int:
        return hash(self.ranks)

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _FORMAT, "cards": self._cards}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_format("The saved deal", stored.get("format"), _FORMAT)
        cards = stored.get("cards")
        if not isinstance(cards, bytes) or bytes(sorted(cards)) != DECK.tobytes():
            raise InputError("The saved deal is damaged: its cards are not one full deck")
        self._cards = cards


DealLike: TypeAlias = Deal | int | str | Sequence[int] | np.ndarray


def read_deals(path: str | os.PathLike[str]) -> list[Deal]:
    text = read_text(path, MAX_TEXT_BYTES)
    with prefix_errors(path):
        return [Deal._from_cards(cards) for cards in parse_decks(text)]


def seed_word(number: Any, name: str = "a deal number") -> int:
    """A seed or deal number as the generator's 64-bit word. Larger ones are folded in."""
    word = check_integer(name, number, 0)
    while word >= _WORD:
        word = word // _WORD * 0x9E3779B1 + word % _WORD
    return word


def numbered_decks(numbers: Iterable[Any], start: str | None = None) -> np.ndarray:
    words = np.fromiter(map(seed_word, numbers), np.uint64)
    decks = np.empty((len(words), DECK_SIZE), np.uint8)
    if start is None:
        write_numbered_deals(words, decks)
        return decks
    hand_size, sets = find_task(start).options["hand_size"], sets_of(words)
    for name in set(sets.tolist()):
        own = decks[sets == name]
        write_late_deals(words[sets == name], late_decks(start, name), hand_size, own)
        decks[sets == name] = own
    return decks


def sets_of(words: np.ndarray) -> np.ndarray:
    """For each deal number, "test", "validation" or "train"."""
    are_in = [(words >= held.start) & (words < held.stop) for held in HELD_OUT.values()]
    return np.select(are_in, list(HELD_OUT), "train")


def endgame_chance(number: Any) -> float:
    """The best chance of a deal of `endgame`, as it ships."""
    word = seed_word(number)
    wins = endgames(str(sets_of(np.array(word, np.uint64)))).wins
    return wins[word % len(wins)] / math.factorial(ENDGAME_STOCK)


def as_deal(deal: Any) -> Deal:
    if isinstance(deal, Deal):
        return deal
    if isinstance(deal, str):
        return Deal.parse(deal)
    if isinstance(deal, np.ndarray):
        deal = deal.tolist()
    if isinstance(deal, Integral):
        return Deal.from_seed(int(deal) if not isinstance(deal, bool) else deal)
    if isinstance(deal, Sequence) and len(deal) <= 10 * DECK_SIZE:
        return Deal(deal)
    raise InputError(f"a deal is a Deal, its number, its text or 52 ranks, not {short_repr(deal)}")


def as_decks(deals: Sequence[Any] | np.ndarray, start: str | None = None) -> np.ndarray:
    """The cards of several deals, a row each, as the engine takes them. `start` is the rules'."""
    if all(isinstance(deal, Integral) for deal in deals):
        return numbered_decks(deals, start)
    if start:
        raise InputError(
            f"{start} starts from its own positions, so its deals are numbers, not cards: "
            "give numbers, or choose another task"
        )
    cards = bytearray().join(as_deal(deal)._cards for deal in deals)
    return np.frombuffer(cards, np.uint8).reshape(-1, DECK_SIZE)
