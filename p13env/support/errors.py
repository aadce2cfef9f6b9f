"""The error for bad input, and the checks that most readers of input share."""

import contextlib
from collections.abc import Collection, Iterator
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """Something the user gave is wrong. The message names the cause and the fix."""

    __module__ = "p13env"


@contextlib.contextmanager
def prefix_errors(place: object) -> Iterator[None]:
    """Put a file, a line or the like in front of the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def short_repr(value: object, width: int = 40) -> str:
    """A value's repr for a message: control characters escaped, and cut if it is long."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a number of more than 70 digits"
    text = repr(value)
    return text if len(text) <= width else text[: width - 3] + "..."


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        allowed = ", ".join(map(repr, choices))
        raise InputError(f"{name} must be one of {allowed}, not {short_repr(value)}")


def check_integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise InputError(f"{name} must be a whole number {span}, not {short_repr(value)}")


def check_format(what: str, found: Any, supported: int) -> None:
    """Refuse stored data whose format version this release cannot read."""
    if type(found) is not int or found < 1:
        raise InputError(f"{what} has no format version: it is damaged, or not from p13env")
    if found > supported:
        raise InputError(
            f"{what} has format {found}, and this release reads up to {supported}: upgrade p13env"
        )
