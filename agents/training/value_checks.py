"""Checking one setting's value against its type annotation and its allowed range."""

import math
import os
import typing
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

from p13env import InputError
from p13env.toolkit.game import MAX_HAND_SIZE, MAX_PLAYERS
from p13env.toolkit.support import MAX_BATCH, MAX_WORKERS, check_choice, check_integer, short_repr

MAX_ROLLOUT = 2**22  # moves

_MAX_STEPS = 10**13
_MAX_FACTOR = 1e18  # the product of two such numbers must fit in a float32
_MAX_INTEGER_AS_FLOAT = 2**63  # `float` raises for a huge integer, so those are refused first


class _Range(NamedTuple):
    """The values that a number may have, both ends included."""

    low: float
    high: float


_FRACTION = _Range(0, 1)
_NOT_NEGATIVE = _Range(0, math.inf)

# Every integer setting needs a line here. A float setting without one must not be negative.
_RANGES = {
    "hand_size": _Range(1, MAX_HAND_SIZE),
    "players": _Range(1, MAX_PLAYERS),
    "steps": _Range(1, _MAX_STEPS),
    "seed": _Range(0, 2**63 - 1),
    "n_envs": _Range(1, MAX_BATCH),
    "n_steps": _Range(1, MAX_ROLLOUT),
    "batch_size": _Range(2, 2**16),
    "n_epochs": _Range(1, 1000),
    "learn_from": _FRACTION,
    "learning_rate": _Range(0, _MAX_FACTOR),
    "warmup": _FRACTION,
    "averaging": _FRACTION,
    "weight_decay": _Range(0, _MAX_FACTOR),
    "gamma": _FRACTION,
    "gae_lambda": _FRACTION,
    "value_lambda": _FRACTION,
    "clip_range": _Range(0, _MAX_FACTOR**2),
    "width": _Range(1, 1024),
    "rounds": _Range(0, 32),
    "message_width": _Range(1, 256),
    "memory_width": _Range(1, 1024),
    "net_arch": _Range(1, 8192),  # for each layer's width
    "validate_every": _Range(1, _MAX_STEPS),
    "validation_games": _Range(1, 10_000),
    "threads": _Range(1, MAX_WORKERS),
}
_MUST_NOT_BE_ZERO = ("learning_rate", "clip_range", "max_grad_norm", "learn_from")


def checked_value(name: str, value: Any, annotation: Any) -> Any:
    """Return a setting's value, converted to the type of its annotation.

    Args:
        name: the setting's name.
        value: what the user gave for it.
        annotation: a `Literal`, a `tuple[ITEM, ...]`, bool, int or float. Any other means text.

    Raises:
        InputError: if the value has another type, or lies outside the setting's range.
    """
    if typing.get_origin(annotation) is Literal:
        check_choice(name, value, typing.get_args(annotation))
        return value
    if typing.get_origin(annotation) is tuple:
        item_annotation, _ = typing.get_args(annotation)
        return _checked_tuple(name, value, item_annotation)
    if annotation is bool:
        check_choice(name, value, (True, False))
        return value
    if annotation is int:
        return _checked_integer(name, value)
    if annotation is float:
        return _checked_float(name, value)
    return _checked_text(name, value)


def _checked_tuple(name: str, value: Any, item_annotation: Any) -> tuple[Any, ...]:
    """Return a list or tuple as a tuple of checked items."""
    if not isinstance(value, list | tuple):
        raise InputError(f"{name} must be a list, not {short_repr(value)}")
    return tuple(checked_value(name, item, item_annotation) for item in value)


def _checked_integer(name: str, value: Any) -> int:
    """Return an integer in the setting's range. A float such as 1e6 counts as one."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    allowed = _RANGES[name]
    return check_integer(name, value, int(allowed.low), int(allowed.high))


def _checked_float(name: str, value: Any) -> float:
    """Return a finite number in the setting's range."""
    allowed = _RANGES.get(name, _NOT_NEGATIVE)
    may_be_zero = name not in _MUST_NOT_BE_ZERO

    is_number = isinstance(value, Real) and not isinstance(value, bool)
    is_huge_integer = isinstance(value, Integral) and abs(int(value)) > _MAX_INTEGER_AS_FLOAT
    if is_number and not is_huge_integer:
        number = float(value)
        is_in_range = math.isfinite(number) and allowed.low <= number <= allowed.high
        if is_in_range and (number != 0 or may_be_zero):
            return number

    requirement = "of at least 0" if may_be_zero else "above 0"
    if allowed.high != math.inf:
        requirement += f" and at most {allowed.high:g}"
    raise InputError(f"{name} must be a number {requirement}, not {short_repr(value)}")


def _checked_text(name: str, value: Any) -> str:
    """Return a string or a path as a string."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be text, not {short_repr(value)}")
    return os.fspath(value)
