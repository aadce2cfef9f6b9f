"""Numbers and moves as people type them, and as the terminal and the reports write them.

A share is a fraction of 1, and is written in percent. A difference of two shares is written in
percentage points.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from p13env import Move, State
from p13env.toolkit.game import replay_states, scene_of

_WITH_THOUSANDS_COMMAS = r"\d{1,3}(,\d{3})+"
_WITH_EXPONENT = r"\d+(\.\d*)?[eE]\+?\d{1,2}"


def whole_number(text: str) -> int:
    """Read a whole number, which may also be written as 1,000,000 or 1e6.

    Raises:
        ValueError: If the text is no whole number.
    """
    text = text.strip()
    if re.fullmatch(_WITH_THOUSANDS_COMMAS, text):
        text = text.replace(",", "")
    if re.fullmatch(_WITH_EXPONENT, text):
        numerator, denominator = Decimal(text).as_integer_ratio()  # A float would round 1e23.
        if denominator == 1:
            return numerator
    return int(text)


whole_number.__name__ = "whole number"  # argparse names it in its errors.


def percent(share: float | None) -> str:
    """Write a share, such as "12.3%", or "n/a" for None."""
    return "n/a" if share is None else f"{share:.1%}"


def chance_in_words(chance: float, decimals: int = 1) -> str:
    """Write a chance in percent, so that rounding never makes it look certain or impossible.

    A chance that is very near to 0 or 1 is written as "<0.1%" or ">99.9%".
    """
    least = 0.01 / 10**decimals
    most = 1 - least
    if 0 < chance < least:
        return f"<{least:.{decimals}%}"
    if most < chance < 1:
        return f">{most:.{decimals}%}"
    return f"{chance:.{decimals}%}"


def points(difference: float) -> str:
    """Write a difference of two shares in points, such as "+1.5"."""
    return with_sign(100 * difference)


def with_sign(number: float) -> str:
    """Write a number with one decimal and a plus or a true minus sign. "0.0" has no sign."""
    text = f"{number:+.1f}"
    if text in ("+0.0", "-0.0"):
        return "0.0"
    return text.replace("-", "−")


def span(interval: Sequence[float], signed: bool = False) -> str:
    """Write the interval of a share as "10.0–12.5", or if `signed` as "−1.0 to +2.5"."""
    low, high = interval
    if signed:
        return f"{points(low)} to {points(high)}"
    return f"{100 * low:.1f}–{100 * high:.1f}"


def share(statistics: dict[str, Any], name: str, interval: str = "") -> str:
    """Write a share from `summary.json` with its interval, such as "11.2% (10.0–12.5)".

    Args:
        statistics: An object of `summary.json`, such as one agent's.
        name: The key of the share.
        interval: The key of its interval. By default it is "<name>_interval".
    """
    interval_key = interval or f"{name}_interval"
    return f"{percent(statistics[name])} ({span(statistics[interval_key])})"


def gap(value: float, interval: Sequence[float]) -> str:
    """Write a difference of two shares with its interval, such as "+0.8 (−1.0 to +2.5)"."""
    return f"{points(value)} ({span(interval, signed=True)})"


def duration(seconds: float | None) -> str:
    """Write a time in microseconds, milliseconds or seconds, or "n/a" for None."""
    if seconds is None:
        return "n/a"
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    if seconds < 1:
        return f"{seconds * 1e3:.1f} ms"
    return f"{seconds:.1f} s"


def move_in_words(state: State, action: int) -> str:
    """Describe a legal action in a state by the cards that it takes."""
    move = Move.from_action(action, state.observation())
    return scene_of(state).describe(move)


def moves_in_words(start: State, actions: Sequence[int]) -> list[str]:
    """Describe each of the actions, as they are played in turn from `start`."""
    states = replay_states(start, actions)  # The last one has no action.
    return [move_in_words(state, action) for state, action in zip(states, actions, strict=False)]
