"""The deals that an evaluation plays, or that `p13 solve` solves.

A deal is one order of the 52 cards. It is given by its number, or as a `Deal` with its cards.
The held-out deals are the numbered test and validation sets. Fresh deals are shuffled from a new
random secret, so no agent can have met them.
"""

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
from p13env.toolkit.game import (
    HELD_OUT,
    HELD_OUT_POSITIONS,
    SOLVED_DEALS,
    as_deal,
    as_decks,
    is_mid_game,
    is_rung,
    read_deals,
)
from p13env.toolkit.layout import DECK, DECK_SIZE
from p13env.toolkit.support import MAX_DEAL_POOL, MAX_GAMES, check_integer, short_repr

FRESH = "fresh"
_SET_NAMES = (*HELD_OUT, FRESH)
_DEFAULT_COUNT = 10_000
_DEALS_HASHED_AT_ONCE = 10_000
_SUIT_BITS = 2  # a card's lowest bits are its suit, and the others its rank
_SECRET_BYTES = 32
_SORT_KEY = np.dtype("<u8")  # the random number by which a card is sorted in a shuffle


@dataclass(frozen=True)
class Deals:
    """A list of deals, in the order in which they are played.

    Attributes:
        name: "test", "validation", "fresh", "numbered", "given", or the name of their file.
        items: Each deal's number, or its cards. Consecutive numbers may be a `range`.
        start: The rules' `start`. On a rung, each deal is played without the ranks that its deck
            lacks. In mid-game, the numbers stand for the task's starting positions.
    """

    name: str
    items: Sequence[int | Deal]
    start: str | None = None

    def __len__(self) -> int:
        return len(self.items)

    def __str__(self) -> str:
        if self.first_number is None:
            return f"{len(self):,} deals ({self.name})"
        return f"{len(self):,} deals ({self.name}, from number {self.first_number})"

    @property
    def first_number(self) -> int | None:
        """The first deal's number if the deals are a range of numbers, and otherwise None."""
        return self.items.start if isinstance(self.items, range) else None

    @property
    def given_by_cards(self) -> list[Deal]:
        """The deals that are given by their cards, and not by a number."""
        if isinstance(self.items, range):  # which may be far too long to go through
            return []
        return [item for item in self.items if isinstance(item, Deal)]

    @functools.cached_property
    def sha256(self) -> str:
        """The hash of every deal's 52 ranks, a byte each, in order. Suits do not count."""
        digest = hashlib.sha256()
        for ranks in self.rank_chunks():
            digest.update(ranks.tobytes())
        return digest.hexdigest()

    def rank_chunks(self) -> Iterator[np.ndarray]:
        """Yield the deals' ranks, in arrays of shape (some deals, cards).

        A rung's deals are taken as they were given, so they are the same on every rung.
        """
        has_smaller_decks = any(len(deal.ranks) < DECK_SIZE for deal in self.given_by_cards)
        if has_smaller_decks:
            for item in self.items:
                yield np.array([as_deal(item).ranks], np.uint8)
            return
        as_given = self if is_mid_game(self.start) else self.for_start(None)
        for _, decks in as_given.chunks(_DEALS_HASHED_AT_ONCE):
            yield decks >> _SUIT_BITS

    def chunks(self, size: int, skipped: int = 0) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the deals' cards, a chunk of deals at a time.

        Args:
            size: The number of deals in a chunk. The last chunk may have fewer.
            skipped: How many deals to leave out at the beginning.

        Yields:
            The index of the chunk's first deal, and the chunk's decks, one in each row.
        """
        for first in range(skipped, len(self), size):
            yield first, as_decks(self.items[first : first + size], self.start)

    def label(self, index: int) -> int | str:
        """Return how the deal at `index` is shown: as its number, or else as its cards."""
        item = self.items[index]
        return item if isinstance(item, int) else str(item)

    def first(self, count: int | None) -> "Deals":
        """Return the first `count` deals, or all of them if `count` is None."""
        return replace(self, items=self.items[:count])

    def for_start(self, start: str | None) -> "Deals":
        """Return the same deals, for the rules that have this `start`."""
        return self if start == self.start else replace(self, start=start)

    def describe(self) -> dict[str, int | str | None]:
        """Return the deals' `name`, `first_number` and `count`, as `summary.json` has them."""
        return {"name": self.name, "first_number": self.first_number, "count": len(self)}


def choose_deals(
    deals: Any, games: int | None, count: int = _DEFAULT_COUNT, secret: str = ""
) -> Deals:
    """Return the deals that a user has asked for.

    Args:
        deals: "test", "validation", "fresh", a first deal number, a file, or a sequence of deals
            and deal numbers.
        games: How many of them to take, or None for all.
        count: How many to take when `games` is None and the deals have no end: fresh deals, and
            those from a first number.
        secret: The secret from which fresh deals are shuffled. By default a new one is made.

    Raises:
        InputError: If `deals` is none of those, or has fewer than `games` deals.
    """
    if games is not None:
        games = check_integer("games", games, 1, MAX_GAMES)
    if isinstance(deals, str):
        deals = _parse_text(deals)
    available = _available_deals(deals, games or count, secret)

    fewest = games or 1
    if len(available) < fewest:
        raise InputError(
            f"there are {len(available):,} {available.name} deals, too few for {fewest:,} games: "
            "ask for fewer, or give a first deal number instead"
        )
    chosen = available.first(games)
    check_integer("the number of deals", len(chosen), 1, MAX_GAMES)
    return chosen


def for_tasks(deals: Deals, starts: Sequence[str | None], games: int | None) -> Deals:
    """Return the chosen deals as some tasks play them, with the `start` of the first.

    Unless a number of `games` was asked for, a held-out set is cut short: in mid-game to one game
    for each of its positions, and with a rung to the deals whose optimum ships.

    Args:
        deals: The deals that `choose_deals` gave.
        starts: The `start` of each task's rules. A task in mid-game is always the only task.
        games: How many deals were asked for, or None.

    Raises:
        InputError: If a deal is given by its cards, and one of the tasks cannot play it.
    """
    deals_of_cards = deals.given_by_cards
    if deals_of_cards and is_mid_game(starts[0]):
        raise InputError(
            f"{starts[0]} starts from its own positions, so it has no deals of cards: "
            "use test, validation or numbers"
        )
    if deals_of_cards:
        smallest = min(deals_of_cards, key=lambda deal: len(deal.ranks))
        for start in starts:
            as_decks([smallest], start)  # refuses a deck that is too small

    if games is None and deals.name in HELD_OUT:
        if is_mid_game(starts[0]):
            deals = deals.first(HELD_OUT_POSITIONS)
        elif any(map(is_rung, starts)):
            deals = deals.first(len(SOLVED_DEALS[deals.name]))
    return deals.for_start(starts[0])


def new_secret() -> str:
    """Return a new random secret, from which fresh deals can be shuffled."""
    return secrets.token_hex(_SECRET_BYTES)


def _parse_text(text: str) -> int | str:
    """Return the number that `text` spells, or else the text. Refuse one with two meanings."""
    parsed: int | str
    try:
        parsed = whole_number(re.sub("[_,]", "", text))
    except ValueError:
        parsed = text
    names_our_deals = isinstance(parsed, int) or text in _SET_NAMES
    if names_our_deals and os.path.isfile(text):  # noqa: PTH113 (Path raises on a long name)
        raise InputError(f"{text} names both our deals and a file: write ./{text}, or rename it")
    return parsed


def _available_deals(deals: Any, count: int, secret: str) -> Deals:
    """Return all the deals that `deals` stands for, or `count` of them if they have no end."""
    if isinstance(deals, str) and deals in HELD_OUT:
        return Deals(deals, HELD_OUT[deals])
    if isinstance(deals, str) and deals == FRESH:
        count = check_integer("the number of fresh deals", count, 1, MAX_DEAL_POOL)
        return Deals(FRESH, _shuffle_fresh_deals(secret or new_secret(), count))
    if isinstance(deals, Integral):
        first = check_integer("the first deal's number", deals, 0)
        return Deals("numbered", range(first, first + count))
    if isinstance(deals, str | os.PathLike):
        return _deals_in_file(deals)
    if isinstance(deals, range) and deals.step == 1 and deals.start >= 0:
        return _deals_in_range(deals)
    if isinstance(deals, Sequence | np.ndarray):
        return Deals("given", [_checked_deal(deal) for deal in deals])
    raise InputError(
        'deals must be "test", "validation", "fresh", a number, a file or a list, '
        f"not {short_repr(deals)}"
    )


def _deals_in_file(path: str | os.PathLike[str]) -> Deals:
    """Read a file of deals, and name them after it."""
    name = os.path.basename(path)  # noqa: PTH119
    if name in _SET_NAMES:
        name = f"./{name}"  # so that they do not pass for the set of that name
    return Deals(name, read_deals(path))


def _deals_in_range(numbers: range) -> Deals:
    """Return consecutive numbered deals, named as a held-out set if they are exactly one."""
    for name, held_out in HELD_OUT.items():
        if numbers == held_out:
            return Deals(name, numbers)
    # `len` overflows on a huge range. One deal too many is enough to have it refused.
    return Deals("numbered", numbers[: MAX_GAMES + 1])


def _shuffle_fresh_deals(secret: str, count: int) -> list[Deal]:
    """Shuffle `count` deals, which depend on the secret alone.

    They come from a cryptographic stream, and not from random deal numbers, because the cards of
    a numbered deal could give its number away.
    """
    deals = []
    for game in range(count):
        stream = hashlib.shake_256(f"{secret} {game}".encode())
        sort_keys = np.frombuffer(stream.digest(DECK_SIZE * _SORT_KEY.itemsize), _SORT_KEY)
        cards = DECK[sort_keys.argsort()]
        deals.append(Deal._from_cards(cards.tobytes()))
    return deals


def _checked_deal(deal: Any) -> int | Deal:
    """Return one item of a user's list as a deal number or a `Deal`."""
    if isinstance(deal, Integral):
        return check_integer("a deal number", deal, 0)
    return as_deal(deal)
