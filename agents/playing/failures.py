"""What an agent did wrong, in words."""

import traceback
from typing import Any

import numpy as np

from p13env.plain.actions import as_action
from p13env.support.errors import InputError, shorten

_LONGEST_REASON, _LONGEST_TRACEBACK = 300, 8000
_OUR_PACKAGE = __name__.partition(".")[0]


class NoMoveError(InputError):
    """An agent gives up on a move. The message goes on from its name."""


def describe_error(error: BaseException) -> str:
    if isinstance(error, NoMoveError):
        return str(error)[:_LONGEST_REASON]
    verb = "exited with" if isinstance(error, SystemExit) else "raised"
    try:
        message = str(error)
    except Exception:
        message = "(its message cannot be shown)"
    return f"{verb} {type(error).__name__}: {message}".rstrip(": ")[:_LONGEST_REASON]


def users_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is not ours; "" if all are."""
    frames = error.__traceback__
    while frames and str(frames.tb_frame.f_globals.get("__name__")).startswith(f"{_OUR_PACKAGE}."):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames) if frames else []
    return "".join(lines)[-_LONGEST_TRACEBACK:]


def checked_action(answer: Any, mask: np.ndarray) -> int:
    try:
        action = as_action(answer)
    except InputError:
        raise NoMoveError(f"returned {shorten(answer)}, which is not an action") from None
    if not mask[action]:
        raise NoMoveError(f"played the masked action {action}")
    return action
