"""The setting `deals`, which restricts training to a chosen set of deals.

A deal is one order of the 52 cards, named by its number or written out in a file. The setting is
text: deal numbers and ranges such as "0-499,1000", the path of a file of deals, or "" for no
restriction. The test and validation deals are *held out*: no run may train on them.
"""

import itertools
import os
import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from p13agents.runs.checkpoint import read_checkpoint
from p13agents.support.paths import path_exists
from p13agents.support.weights import digest
from p13env import InputError
from p13env.toolkit.game import (
    HELD_OUT,
    as_decks,
    held_out_split_among,
    is_mid_game,
    numbered_decks,
    read_deals,
)
from p13env.toolkit.support import MAX_DEAL_POOL, check_integer, short_repr

_NUMBER_OR_RANGE = re.compile(r"\s*(?P<first>[0-9]{1,30})\s*(?:[-–]\s*(?P<last>[0-9]{1,30})\s*)?")
_LONE_NUMBER = re.compile(r"\s*([0-9]+|[0-9]{1,3}(,000)+)\s*")  # such as 500 or 1,000
_LEADING_ZERO = re.compile(r"\b0\d")  # as in "0-1,000", whose comma groups digits
_ADVICE = "give deals as numbers and ranges, such as 0-499,1000, or as a file of deals"


def deals_as_text(deals: Any) -> str:
    """Return the setting as text, which is how a run stores it.

    Args:
        deals: None, text, a path, a range, or a sequence or array of deal numbers.

    Raises:
        InputError: if it is none of these, or holds no deals or too many.
    """
    if deals is None:
        return ""
    if isinstance(deals, str | os.PathLike):
        return os.fspath(deals)
    if isinstance(deals, range):
        is_unbroken = deals.step == 1 and 0 <= deals.start < deals.stop
        if is_unbroken:
            return f"{deals.start}-{deals.stop - 1}"

    numbers = _checked_numbers(deals)
    if len(numbers) == 1:  # a lone number would be refused, since it could be a count
        return f"{numbers[0]}-{numbers[0]}"
    return ",".join(str(number) for number in numbers)


def _checked_numbers(deals: Any) -> list[int]:
    """Return a sequence of deal numbers as a list."""
    # Only slices are measured, since a range can be too long for `len`.
    is_sequence = isinstance(deals, Sequence | np.ndarray)
    count = len(deals[: MAX_DEAL_POOL + 1]) if is_sequence else 0
    if count == 0 or not all(isinstance(deal, Integral) for deal in deals[:MAX_DEAL_POOL]):
        raise InputError(f"{_ADVICE}, not {short_repr(deals)}")
    check_integer("the number of deals", count, 1, MAX_DEAL_POOL)
    return [check_integer("a deal number", deal, 0) for deal in deals]


def chosen_decks(setting: str, start: str | None = None) -> np.ndarray:
    """Return the cards of the deals that the setting names.

    Args:
        setting: the setting `deals`, as text.
        start: the rules' `start`, for a smaller deck or a task that begins in mid-game.

    Returns:
        An array of shape (deals, 52). It has no rows if the setting is empty.

    Raises:
        InputError: if the setting cannot be read, or includes a held-out deal.
    """
    if not setting:
        return numbered_decks([])
    deals: list[Any] = read_deals(setting) if path_exists(setting) else list(_numbers_in(setting))

    # In mid-game, a number is held out if the whole deal of that number is.
    whole_decks = as_decks(deals, None if is_mid_game(start) else start)
    split = held_out_split_among(whole_decks, start)
    if split is not None:
        raise InputError(f"deals holds {split} deals, which no run trains on: leave them out")
    return as_decks(deals, start) if is_mid_game(start) else whole_decks


def checksum_of_decks(decks: np.ndarray) -> str:
    """Return the checksum by which a checkpoint knows its chosen deals."""
    return digest({"decks": decks})


def check_same_deals(folder: Path, setting: str, decks: np.ndarray) -> None:
    """Raise an InputError if the file of the setting `deals` has changed since a run began."""
    checkpoint = read_checkpoint(folder) if setting else None
    if checkpoint is not None and checkpoint.deals_sha256 != checksum_of_decks(decks):
        raise InputError(
            f"{setting} holds other deals than when {folder} was started: put them back, "
            "or choose another --out"
        )


def _numbers_in(setting: str) -> Iterable[int]:
    """Return the deal numbers in text such as "0-499,1000"."""
    if setting in HELD_OUT:  # "test" or "validation", which the caller refuses with the reason
        return HELD_OUT[setting]
    if _LONE_NUMBER.fullmatch(setting):
        raise InputError(
            f"deals {short_repr(setting)} could be a count or a deal's number: give a range, "
            "such as 0-499 for 500 deals, or 7-7 for one"
        )

    ranges = []
    for part in setting.strip(", ").split(","):
        numbers = _parse_range(part)
        if numbers is None:
            raise InputError(
                f"deals {short_repr(setting)} is no file and no set of deals: {_ADVICE}"
            )
        ranges.append(numbers)
    count = sum(numbers.stop - numbers.start for numbers in ranges)
    check_integer("the number of deals", count, 1, MAX_DEAL_POOL)
    return itertools.chain.from_iterable(ranges)


def _parse_range(text: str) -> range | None:
    """Return the numbers that "7" or "0-499" stands for, or None if the text is neither form."""
    match = _NUMBER_OR_RANGE.fullmatch(text)
    if match is None or _LEADING_ZERO.search(text):
        return None
    first = int(match["first"])
    last = int(match["last"]) if match["last"] else first
    if first > last:
        return None
    return range(first, last + 1)
