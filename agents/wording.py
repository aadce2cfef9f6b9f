"""Figures as the terminal, the report and the docs all write them."""

from collections.abc import Sequence


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def points(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "−")


def span(interval: Sequence[float], signed: bool = False) -> str:
    low, high = interval
    return f"{points(low)} to {points(high)}" if signed else f"{100 * low:.1f}–{100 * high:.1f}"


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.1f} s"
