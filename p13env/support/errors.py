"""The error for bad input, and the checks that most readers of input share."""

import contextlib
from collections.abc import Collection, Iterator
from numbers import Integral
from typing import Any

_MAX_SHOWN_BITS = 256  # Python refuses to write out an integer that is very long
_ELLIPSIS = "..."


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause and the fix."""

    __module__ = "p13env"


@contextlib.contextmanager
def prefix_errors(place: object) -> Iterator[None]:
    """Put a place in front of the message of any `InputError` that the block raises.

    Args:
        place: Where the input came from, such as a file's path or "line 3".
    """
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def short_repr(value: object, width: int = 40) -> str:
    """Return a value's `repr` for a message, with control characters escaped.

    Args:
        value: Anything that a user gave.
        width: The most characters to show. A longer text is cut, and ends in "...".
    """
    if isinstance(value, int) and value.bit_length() > _MAX_SHOWN_BITS:
        return "a number of more than 70 digits"
    text = repr(value)
    if len(text) <= width:
        return text
    return text[: width - len(_ELLIPSIS)] + _ELLIPSIS


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Check that a value is one of some choices, and has that choice's type.

    Args:
        name: What the message calls the value.
        value: The value to check.
        choices: The values that are allowed.

    Raises:
        InputError: If it is none of them. The message lists them.
    """
    for choice in choices:
        # The type comes first, since `==` on an array would not give one answer.
        if isinstance(value, type(choice)) and value == choice:
            return
    allowed = ", ".join(repr(choice) for choice in choices)
    raise InputError(f"{name} must be one of {allowed}, not {short_repr(value)}")


def check_integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Check that a value is an integer within a range. NumPy's integers count, and bools do not.

    Args:
        name: What the message calls the value.
        value: The value to check.
        low: The lowest value that is allowed.
        high: The highest value that is allowed, or None for no limit.

    Returns:
        The value, as a Python int.

    Raises:
        InputError: If it is no integer, or is out of range.
    """
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if is_integer:
        number = int(value)
        is_too_high = high is not None and number > high
        if number >= low and not is_too_high:
            return number
    allowed = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise InputError(f"{name} must be a whole number {allowed}, not {short_repr(value)}")


def check_format(what: str, version: Any, supported: int) -> None:
    """Check that this release can read some stored data.

    Args:
        what: What the message calls the data.
        version: The format version that the data holds, or whatever was found in its place.
        supported: The newest version that this release reads.

    Raises:
        InputError: If `version` is no positive int, or is newer than `supported`.
    """
    if type(version) is not int or version < 1:
        raise InputError(f"{what} has no format version: it is damaged, or not from p13env")
    if version > supported:
        raise InputError(
            f"{what} has format {version}, and this release reads up to {supported}: upgrade p13env"
        )
