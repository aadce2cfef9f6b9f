"""Proofs of what can be won, with the stock's order known."""

import itertools
import threading
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..game.deal import DealLike
from ..game.state import State
from ..plain.variant import Rules
from ..support.errors import InputError, check_integer
from .depth_first import SEARCH, UNKNOWN, WINNABLE, descend_from, new_search, new_table

Verdict = Literal["winnable", "unwinnable", "unknown"]

DEFAULT_BUDGET = 1_000_000
_VERDICTS: tuple[Verdict, ...] = ("unwinnable", "winnable", "unknown")  # by the kernels' codes
_TABLE_BITS = 22  # 128 MB at most; pages are touched only as it fills
# A search that starts badly stays lost for long, so many short descents beat one long one.
# Short descents also return to Python, where Ctrl-C is heard.
_DESCENT = 150
_NOISES = (0, 10, 30, 60, 20, 120)

_per_thread = threading.local()


@dataclass(frozen=True)
class Solution:
    """`actions` is the winning line, and is empty unless the verdict is "winnable"."""

    verdict: Verdict
    actions: tuple[int, ...]
    nodes: int


def solve(
    deal: DealLike | State,
    goal: str | None = None,
    hand_size: int | None = None,
    budget: int = DEFAULT_BUDGET,
) -> Solution:
    """Find a winning line, or prove that there is none, from a deal or a solo `State`.

    `goal` and `hand_size` default to the state's, or to the standard rules. The verdict is
    "unknown" if `budget` positions were visited without either.
    """
    budget = check_integer("budget", budget, 0)
    state = _start(deal, goal=goal, hand_size=hand_size)
    workspace, refuted = _fresh_workspace()
    nodes = 0
    for attempt in itertools.count():
        allowed = min(_DESCENT * _stretch(attempt), budget - nodes)
        noise = _NOISES[attempt % len(_NOISES)]
        code, visited = descend_from(workspace, refuted, state._memory, allowed, noise, attempt)
        nodes += visited
        if code != UNKNOWN or nodes >= budget:
            break
    search = workspace.view(SEARCH)[0]
    line = search["line"][: search["line_length"]].tolist() if code == WINNABLE else []
    return Solution(_VERDICTS[code], tuple(line), nodes)


def _stretch(attempt: int) -> int:
    """1, 1, 1, 2, 1, 1, 1, 4, ...: now and then a longer descent."""
    return min(max((attempt + 1 & -(attempt + 1)) // 2, 1), 64)


def _start(deal: DealLike | State, **options: Any) -> State:
    given = {name: value for name, value in options.items() if value is not None}
    if not isinstance(deal, State):
        return State(deal, **given)
    if deal.rules.players > 1:
        raise InputError("solve() is for solo games, and this state is a table's")
    if Rules(**deal.rules.as_dict() | given) != deal.rules:
        raise InputError(f"the state has its own rules ({deal.rules}): leave the options out")
    return deal


def _fresh_workspace() -> tuple[np.ndarray, np.ndarray]:
    if not hasattr(_per_thread, "memory"):
        _per_thread.memory = new_search(), new_table(_TABLE_BITS)
    workspace, refuted = _per_thread.memory
    workspace.view(SEARCH)["era"] += 1
    return workspace, refuted
