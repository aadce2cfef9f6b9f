"""Figures and moves as people type them, and as the terminal and the pages write them."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from p13env import Move, State
from p13env.toolkit.game import positions_of, scene_of


def whole_number(text: str) -> int:
    """Also as 1,000,000 or 1e6. Raises ValueError."""
    text = text.strip()
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        text = text.replace(",", "")
    if re.fullmatch(r"\d+(\.\d*)?[eE]\+?\d{1,2}", text):
        numerator, denominator = Decimal(text).as_integer_ratio()  # a float would round 1e23
        if denominator == 1:
            return numerator
    return int(text)


whole_number.__name__ = "whole number"  # argparse names it in its errors


def percent(part: float | None) -> str:
    return "n/a" if part is None else f"{part:.1%}"


def chance_in_words(chance: float, decimals: int = 1) -> str:
    """Rounding makes no chance look certain."""
    step = 0.01 / 10**decimals
    shown = min(max(chance, step), 1 - step) if 0 < chance < 1 else chance
    sign = "<" if shown > chance else ">" if shown < chance else ""
    return f"{sign}{shown:.{decimals}%}"


def points(difference: float) -> str:
    return with_sign(100 * difference)


def with_sign(number: float) -> str:
    text = f"{number:+.1f}".replace("-", "−")
    return "0.0" if text[1:] == "0.0" else text


def span(interval: Sequence[float], signed: bool = False) -> str:
    low, high = interval
    return f"{points(low)} to {points(high)}" if signed else f"{100 * low:.1f}–{100 * high:.1f}"


def share(figures: dict[str, Any], name: str, interval: str = "") -> str:
    """A summary's share with its interval, whose key is by default `name` + "_interval"."""
    return f"{percent(figures[name])} ({span(figures[interval or f'{name}_interval'])})"


def gap(value: float, interval: Sequence[float]) -> str:
    return f"{points(value)} ({span(interval, signed=True)})"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "n/a"
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.1f} s"


def move_in_words(state: State, action: int) -> str:
    return scene_of(state).describe(Move.from_action(action, state.observation()))


def moves_in_words(start: State, actions: Sequence[int]) -> list[str]:
    return list(map(move_in_words, positions_of(start, actions), actions))
