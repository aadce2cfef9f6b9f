"""Checks on the actions that users give.

Compiled code checks no bounds, so every action passes through here before the engine sees it.
"""

import operator
from typing import Any

import numpy as np

from p13env.engine.layout import ACTIONS
from p13env.support.errors import InputError, short_repr

_INT64 = np.dtype(np.int64)
_INTEGER_KINDS = "iu"  # NumPy's codes for signed and unsigned integers


def as_action(action: Any) -> int:
    """Convert one action to an int.

    Args:
        action: a Python or NumPy integer, or an array or tensor that holds exactly one.

    Returns:
        The action, from 0 to 57.

    Raises:
        InputError: if it is not one integer, or is out of range.
    """
    value = action
    is_scalar = type(value) is int or isinstance(value, np.integer)
    if not is_scalar and hasattr(value, "item"):
        try:
            value = value.item()
        except (ValueError, RuntimeError):  # it holds several numbers, or none
            value = None

    is_integer = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if is_integer:
        number = operator.index(value)
        if 0 <= number < ACTIONS:
            return number
    raise InputError(f"an action is one integer from 0 to {ACTIONS - 1}, not {short_repr(action)}")


def as_actions(actions: Any, count: int) -> np.ndarray:
    """Convert a batch of actions to an array that the engine can read.

    Their range is for the caller to check, since a finished game ignores its action.

    Args:
        actions: a sequence, array or tensor of integers, of shape (count,) or (count, 1).
        count: the number of games.

    Returns:
        A contiguous int64 array of shape (count,). It is `actions` itself if that is one already.

    Raises:
        InputError: if the shape is wrong, or the entries are not integers.
    """
    if type(actions) is np.ndarray:
        is_ready = actions.dtype is _INT64 and actions.shape == (count,) and actions.flags.carray
        if is_ready:
            return actions
    else:
        try:
            if hasattr(actions, "cpu"):  # a torch tensor, which may be on a GPU
                actions = actions.cpu()
            actions = np.asarray(actions)
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"expected {count} integer actions, one a game: {error}") from None

    are_integers = actions.dtype.kind in _INTEGER_KINDS
    has_one_per_game = actions.shape in ((count,), (count, 1))
    if not (are_integers and has_one_per_game):
        raise InputError(
            f"expected {count} integer actions, one a game, "
            f"not an array of {actions.dtype} with shape {actions.shape}"
        )
    return actions.astype(np.int64).reshape(count)


def masked_action_error(action: int, legal: int) -> InputError:
    """Make the error for an action that the mask forbids.

    Args:
        action: the masked action.
        legal: the legal actions as the engine keeps them, with bit `a` set if action `a` is legal.

    Returns:
        The error, for the caller to raise.
    """
    legal_actions = [other for other in range(ACTIONS) if (legal >> other) & 1]
    return InputError(f"action {action} is masked here: the legal actions are {legal_actions}")
