"""Figures as the terminal, the report and the docs all write them."""

from collections.abc import Sequence
from typing import Any


def percent(part: float | None) -> str:
    return "n/a" if part is None else f"{part:.1%}"


def points(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "−")


def span(interval: Sequence[float], signed: bool = False) -> str:
    low, high = interval
    return f"{points(low)} to {points(high)}" if signed else f"{100 * low:.1f}–{100 * high:.1f}"


def share(figures: dict[str, Any], name: str, interval: str = "") -> str:
    """A summary's share with its interval, whose key is by default `name` + "_interval"."""
    return f"{percent(figures[name])} ({span(figures[interval or f'{name}_interval'])})"


def gap(value: float, interval: Sequence[float]) -> str:
    return f"{points(value)} ({span(interval, signed=True)})"


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.1f} s"
