"""Checking one setting of SB3's PPO against its type and its allowed range."""

import math
from typing import Any, NamedTuple

from p13agents.runs.flags import typed_value
from p13agents.runs.settings import MAX_FACTOR, MAX_SEED
from p13env import InputError
from p13env.toolkit.game import MAX_HAND_SIZE, MAX_PLAYERS
from p13env.toolkit.support import MAX_BATCH, MAX_WORKERS, check_integer

MAX_ROLLOUT = 2**22  # moves

_MAX_STEPS = 10**13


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
    "seed": _Range(0, MAX_SEED),
    "n_envs": _Range(1, MAX_BATCH),
    "n_steps": _Range(1, MAX_ROLLOUT),
    "batch_size": _Range(2, 2**16),
    "n_epochs": _Range(1, 1000),
    "learn_from": _FRACTION,
    "learning_rate": _Range(0, MAX_FACTOR),
    "warmup": _FRACTION,
    "averaging": _FRACTION,
    "weight_decay": _Range(0, MAX_FACTOR),
    "gamma": _FRACTION,
    "gae_lambda": _FRACTION,
    "value_lambda": _FRACTION,
    "clip_range": _Range(0, MAX_FACTOR**2),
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

    Raises:
        InputError: if the value has another type, or lies outside the setting's range.
    """
    value = typed_value(name, annotation, value)
    items = value if isinstance(value, tuple) else (value,)
    for item in items:
        if type(item) is int:
            check_integer(name, item, int(_RANGES[name].low), int(_RANGES[name].high))
        elif type(item) is float:
            _check_float(name, item)
    return value


def _check_float(name: str, number: float) -> None:
    """Refuse a number unless it is finite, and in the setting's range."""
    allowed = _RANGES.get(name, _NOT_NEGATIVE)
    may_be_zero = name not in _MUST_NOT_BE_ZERO
    is_in_range = math.isfinite(number) and allowed.low <= number <= allowed.high
    if is_in_range and (number != 0 or may_be_zero):
        return

    requirement = "of at least 0" if may_be_zero else "above 0"
    if allowed.high != math.inf:
        requirement += f" and at most {allowed.high:g}"
    raise InputError(f"{name} must be a number {requirement}, not {number}")
