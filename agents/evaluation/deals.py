"""The deals that an evaluation or a solve is about."""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from p13env import TEST_DEALS, VALIDATION_DEALS, Deal
from p13env.game.deal import as_deal, as_decks, read_deals
from p13env.support.errors import InputError, check_integer, shorten
from p13env.support.limits import MAX_GAMES

from ..playing.loading import path_exists
from ..support.wording import whole_number

_NAMED = {"test": TEST_DEALS, "validation": VALIDATION_DEALS}


@dataclass(frozen=True)
class Deals:
    name: str
    items: Sequence[int | Deal]

    def __len__(self) -> int:
        return len(self.items)

    def chunks(self, size: int) -> Iterator[tuple[int, np.ndarray]]:
        for start in range(0, len(self), size):
            yield start, as_decks(self.items[start : start + size])

    def label(self, index: int) -> int | str:
        """A deal's number, or else its text."""
        item = self.items[index]
        return item if isinstance(item, int) else str(item)

    def first(self, count: int | None) -> "Deals":
        return Deals(self.name, self.items[:count])

    @functools.cached_property
    def sha256(self) -> str:
        """Of every deal's 52 ranks, a byte each, in order."""
        digest = hashlib.sha256()
        for _, decks in self.chunks(10_000):
            digest.update((decks >> 2).tobytes())
        return digest.hexdigest()

    def __str__(self) -> str:
        first = f", from number {self.items.start}" if isinstance(self.items, range) else ""
        return f"{len(self):,} deals ({self.name}{first})"

    def describe(self) -> dict[str, Any]:
        first = self.items.start if isinstance(self.items, range) else None
        return {"name": self.name, "first_number": first, "count": len(self)}


def choose_deals(deals: Any, games: int | None, from_a_number: int = 10_000) -> Deals:
    """`deals` is "test", "validation", a first number, a file, or deals and their numbers."""
    games = None if games is None else check_integer("games", games, 1, MAX_GAMES)
    items: Sequence[int | Deal]
    if isinstance(deals, str) and not path_exists(deals):
        with contextlib.suppress(ValueError):
            deals = whole_number(re.sub("[_,]", "", deals))
    if isinstance(deals, str) and deals in _NAMED:
        name, items = deals, _NAMED[deals]
    elif isinstance(deals, Integral):
        first = check_integer("the first deal's number", deals, 0)
        name, items = "numbered", range(first, first + (games or from_a_number))
    elif isinstance(deals, str | os.PathLike):
        name, items = os.path.basename(deals), read_deals(deals)  # noqa: PTH119
    elif isinstance(deals, range) and deals.step == 1 and deals.start >= 0:
        name = next((key for key, known in _NAMED.items() if known == deals), "numbered")
        items = deals[: MAX_GAMES + 1]
    elif isinstance(deals, Sequence | np.ndarray):
        name, items = "given", [_item(deal) for deal in deals]
    else:
        raise InputError(
            f'deals must be "test", "validation", a number, a file or a list, not {shorten(deals)}'
        )
    if (games or 1) > len(items):
        raise InputError(
            f"there are {len(items):,} {name} deals, too few for {games or 1:,} games: "
            "ask for fewer, or give a first deal number instead"
        )
    check_integer("the number of deals", len(items[:games]), 1, MAX_GAMES)
    return Deals(name, items[:games])


def _item(deal: Any) -> int | Deal:
    return check_integer("a deal number", deal, 0) if isinstance(deal, Integral) else as_deal(deal)
