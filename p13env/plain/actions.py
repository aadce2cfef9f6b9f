"""Checking an action before compiled code sees it."""

import operator
from typing import Any

import numpy as np

from p13env.engine.layout import ACTIONS
from p13env.support.errors import InputError, short_repr

_INT64 = np.dtype(np.int64)


def as_action(action: Any) -> int:
    """A Python or NumPy integer, or an array or tensor that holds one, as an int in range."""
    value = action
    if type(value) is not int and not isinstance(value, np.integer) and hasattr(value, "item"):
        try:
            value = value.item()
        except (ValueError, RuntimeError):  # it holds several numbers, or none
            value = None
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        number = operator.index(value)
        if 0 <= number < ACTIONS:
            return number
    raise InputError(f"an action is one integer from 0 to {ACTIONS - 1}, not {short_repr(action)}")


def as_actions(actions: Any, count: int) -> np.ndarray:
    """A batch of actions as int64. Their range is the caller's to check."""
    if type(actions) is np.ndarray:
        if actions.dtype is _INT64 and actions.shape == (count,) and actions.flags.carray:
            return actions
    else:
        try:
            actions = np.asarray(actions.cpu() if hasattr(actions, "cpu") else actions)
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"expected {count} integer actions, one a game: {error}") from None
    if actions.dtype.kind not in "iu" or actions.shape not in ((count,), (count, 1)):
        raise InputError(
            f"expected {count} integer actions, one a game, "
            f"not an array of {actions.dtype} with shape {actions.shape}"
        )
    return actions.astype(np.int64).reshape(count)


def masked_action_error(action: int, legal: int) -> InputError:
    allowed = [other for other in range(ACTIONS) if legal >> other & 1]
    return InputError(f"action {action} is masked here: the legal actions are {allowed}")
