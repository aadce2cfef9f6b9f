"""The setting `deals`: a chosen set of deals to train on."""

import os
import re
from collections.abc import Sequence
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np

from p13env import InputError
from p13env.toolkit.game import HELD_OUT, as_decks, numbered_decks, read_deals
from p13env.toolkit.support import MAX_DEAL_POOL, check_integer, short_repr

_SPAN = re.compile(r"\s*([0-9]{1,30})\s*(?:[-–]\s*([0-9]{1,30})\s*)?")
_FORMS = "give deals as numbers and ranges, such as 0-499,1000, or as a file of deals"


def as_setting(deals: Any) -> str:
    """The setting as text, which a run can store."""
    if deals is None or isinstance(deals, str | os.PathLike):
        return os.fspath(deals or "")
    if isinstance(deals, range) and deals and deals.step == 1 and deals.start >= 0:
        return f"{deals.start}-{deals.stop - 1}"
    listed = isinstance(deals, Sequence | np.ndarray) and len(deals[: MAX_DEAL_POOL + 1]) > 0
    if not listed or not all(isinstance(deal, Integral) for deal in deals[:MAX_DEAL_POOL]):
        raise InputError(f"{_FORMS}, not {short_repr(deals)}")
    check_integer("the number of deals", len(deals[: MAX_DEAL_POOL + 1]), 1, MAX_DEAL_POOL)
    numbers = [check_integer("a deal number", deal, 0) for deal in deals]
    return f"{numbers[0]}-{numbers[0]}" if len(numbers) == 1 else ",".join(map(str, numbers))


def chosen_decks(setting: str, start: str | None = None) -> np.ndarray:
    """The cards of the deals, a row each. There are none where training takes any deal."""
    if not setting:
        return numbered_decks([])
    if os.path.exists(setting):  # noqa: PTH110 (Path.exists raises on an over-long name)
        deals: list[Any] = read_deals(setting)
    else:
        deals = list(_numbers(setting))
    decks = as_decks(deals)
    for name, numbers in HELD_OUT.items():
        held_out = set(map(bytes, numbered_decks(numbers) // 4))  # ranks: suits change nothing
        if not held_out.isdisjoint(map(bytes, decks // 4)):
            raise InputError(f"deals holds {name} deals, which no run trains on: leave them out")
    return as_decks(deals, start) if start else decks


def _numbers(setting: str) -> Any:
    if setting in HELD_OUT:
        return HELD_OUT[setting]
    if re.fullmatch(r"\s*([0-9]+|[0-9]{1,3}(,000)+)\s*", setting):
        raise InputError(
            f"deals {short_repr(setting)} could be a count or a deal's number: give a range, "
            "such as 0-499 for 500 deals, or 7-7 for one"
        )
    spans = []
    for part in setting.strip(", ").split(","):
        found = _SPAN.fullmatch(part)
        if not found or int(found[1]) > int(found[2] or found[1]) or re.search(r"\b0\d", part):
            raise InputError(
                f"deals {short_repr(setting)} is no file and no set of deals: {_FORMS}"
            )
        spans.append(range(int(found[1]), int(found[2] or found[1]) + 1))
    check_integer("the number of deals", sum(s.stop - s.start for s in spans), 1, MAX_DEAL_POOL)
    return chain(*spans)
