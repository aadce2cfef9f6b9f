"""The deals that an evaluation or a solve is about."""

import contextlib
import functools
import hashlib
import os
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from p13agents.support.wording import whole_number
from p13env import Deal, InputError
from p13env.toolkit.game import HELD_OUT, HELD_OUT_POSITIONS, as_deal, as_decks, read_deals
from p13env.toolkit.layout import DECK, DECK_SIZE
from p13env.toolkit.support import MAX_DEAL_POOL, MAX_GAMES, check_integer, short_repr

FRESH = "fresh"


@dataclass(frozen=True)
class Deals:
    name: str
    items: Sequence[int | Deal]
    start: str | None = None  # the task in mid-game whose positions the numbers name

    def __len__(self) -> int:
        return len(self.items)

    def chunks(self, size: int, skipped: int = 0) -> Iterator[tuple[int, np.ndarray]]:
        for first in range(skipped, len(self), size):
            yield first, as_decks(self.items[first : first + size], self.start)

    def label(self, index: int) -> int | str:
        """A deal's number, or else its text."""
        item = self.items[index]
        return item if isinstance(item, int) else str(item)

    def first(self, count: int | None) -> "Deals":
        return replace(self, items=self.items[:count])

    @property
    def first_number(self) -> int | None:
        return self.items.start if isinstance(self.items, range) else None

    @functools.cached_property
    def sha256(self) -> str:
        """Of every deal's 52 ranks, a byte each, in order."""
        digest = hashlib.sha256()
        for _, decks in self.chunks(10_000):
            digest.update((decks >> 2).tobytes())
        return digest.hexdigest()

    def __str__(self) -> str:
        first = "" if self.first_number is None else f", from number {self.first_number}"
        return f"{len(self):,} deals ({self.name}{first})"

    def describe(self) -> dict[str, int | str | None]:
        return {"name": self.name, "first_number": self.first_number, "count": len(self)}


def choose_deals(deals: Any, games: int | None, count: int = 10_000, secret: str = "") -> Deals:
    """`deals` is a set's name, a first number, a file, or deals and their numbers.

    `count` is for deals that have no end. `secret` gives the same fresh deals again.
    """
    games = None if games is None else check_integer("games", games, 1, MAX_GAMES)
    items: Sequence[int | Deal]
    if isinstance(typed := deals, str):
        with contextlib.suppress(ValueError):
            deals = whole_number(re.sub("[_,]", "", deals))
        if (deals != typed or typed in (*HELD_OUT, FRESH)) and os.path.isfile(typed):  # noqa: PTH113
            raise InputError(
                f"{typed} names both our deals and a file: write ./{typed}, or rename it"
            )
    if isinstance(deals, str) and deals in HELD_OUT:
        name, items = deals, HELD_OUT[deals]
    elif isinstance(deals, str) and deals == FRESH:
        count = check_integer("the number of fresh deals", games or count, 1, MAX_DEAL_POOL)
        name, items = FRESH, _fresh(secret or new_secret(), count)
    elif isinstance(deals, Integral):
        first = check_integer("the first deal's number", deals, 0)
        name, items = "numbered", range(first, first + (games or count))
    elif isinstance(deals, str | os.PathLike):
        name, items = os.path.basename(deals), read_deals(deals)  # noqa: PTH119
        name = f"./{name}" if name in (*HELD_OUT, FRESH) else name
    elif isinstance(deals, range) and deals.step == 1 and deals.start >= 0:
        name = next((key for key, known in HELD_OUT.items() if known == deals), "numbered")
        items = deals[: MAX_GAMES + 1]
    elif isinstance(deals, Sequence | np.ndarray):
        name, items = "given", [_item(deal) for deal in deals]
    else:
        raise InputError(
            'deals must be "test", "validation", "fresh", a number, a file or a list, '
            f"not {short_repr(deals)}"
        )
    if (games or 1) > len(items):
        raise InputError(
            f"there are {len(items):,} {name} deals, too few for {games or 1:,} games: "
            "ask for fewer, or give a first deal number instead"
        )
    check_integer("the number of deals", len(items[:games]), 1, MAX_GAMES)
    return Deals(name, items[:games])


def of_positions(deals: Deals, start: str, games: int | None) -> Deals:
    """The same numbers, for a task in mid-game. By default, each held-out position once."""
    if not all(isinstance(item, int) for item in deals.items):
        raise InputError(
            f"{start} starts from its own positions, so it has no deals of cards: "
            "use test, validation or numbers"
        )
    count = HELD_OUT_POSITIONS if games is None and deals.name in HELD_OUT else None
    return replace(deals.first(count), start=start)


def new_secret() -> str:
    return secrets.token_hex(32)


def _fresh(secret: str, count: int) -> list[Deal]:
    """From a cryptographic stream: the cards of numbered deals could give their numbers away."""
    streams = (hashlib.shake_256(f"{secret} {game}".encode()) for game in range(count))
    keys = (np.frombuffer(stream.digest(8 * DECK_SIZE), "<u8") for stream in streams)
    return [Deal._from_cards(DECK[key.argsort()].tobytes()) for key in keys]


def _item(deal: Any) -> int | Deal:
    return check_integer("a deal number", deal, 0) if isinstance(deal, Integral) else as_deal(deal)
