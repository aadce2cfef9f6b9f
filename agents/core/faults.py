"""Faults: the record of an agent's failure to make a move.

Results are made to be shared, and an exception's message or a line of source may hold a secret
such as an API key. So a fault is described twice. Its public fields give only the exception's type
and where it was raised, and its `private` field gives the whole text.
"""

import re
import traceback
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any

_MAX_TEXT_LENGTH = 8000  # characters of a message or a traceback
_OUR_PACKAGE = __name__.partition(".")[0]
# A traceback's line `File "folder/name.py", line 3, in f`. The group starts at the file's name.
_FRAME_LINE = re.compile(r'^ *File "(?:.*[/\\])?(.*", line \d+, in .*)$', re.MULTILINE)


class NoMoveError(ValueError):
    """An agent gave no legal move.

    The message is written to follow the agent's name, as in "played the masked action 3". It is
    made public, so it must hold no text that came from the agent.
    """


@dataclass(frozen=True)
class Fault:
    """An agent's failure to move, which ends its game.

    Attributes:
        game: The game's number.
        move: The move that was not made, counted from 1.
        seat: The agent's seat.
        reason: What happened, written to follow the agent's name, as in "raised ValueError".
        traceback: The files, line numbers and functions of the traceback, with no source lines.
        private: The whole message and traceback, for the terminal and the error log. It is left
            out of the repr, of comparisons and of pickles.
    """

    game: int
    move: int
    seat: int
    reason: str
    traceback: str = ""
    private: str = field(default="", repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"private": ""}


def fault_of(error: BaseException, game: int, move: int, seat: int) -> Fault:
    """Return the fault for an exception that an agent raised at this move."""
    agents_frames = _skip_our_frames(error.__traceback__)
    full_traceback = ""
    if agents_frames is not None:
        full_traceback = "".join(traceback.format_exception(type(error), error, agents_frames))
    return Fault(
        game=game,
        move=move,
        seat=seat,
        reason=_public_reason(error),
        traceback=traceback_locations("".join(traceback.format_tb(agents_frames))),
        private=f"{describe_error(error)}\n{full_traceback[-_MAX_TEXT_LENGTH:]}",
    )


def traceback_locations(frames: str) -> str:
    """Cut a formatted traceback down to its files, line numbers and functions.

    The files' folders are dropped too, since they may hold a person's name.
    """
    lines = [f'File "{location}' for location in _FRAME_LINE.findall(frames)]
    return "\n".join(lines)[-_MAX_TEXT_LENGTH:]


def describe_error(error: BaseException) -> str:
    """Describe an exception in one line that follows the agent's name.

    The line holds the exception's message, so it is for the terminal and must not be shared.
    """
    # The message of a NoMoveError is already in the reason. Its cause may add some detail.
    detail = error.__cause__ if isinstance(error, NoMoveError) else error
    try:
        message = " ".join(str(detail or "").split())
    except Exception:  # a user's exception may have a broken `__str__`
        message = "(its message cannot be shown)"
    return f"{_public_reason(error)}: {message[:_MAX_TEXT_LENGTH]}".rstrip(": ")


def _public_reason(error: BaseException) -> str:
    """Say what happened without quoting the agent."""
    if isinstance(error, NoMoveError):
        return str(error)
    if isinstance(error, SystemExit):
        return f"exited with {type(error).__name__}"
    return f"raised {type(error).__name__}"


def _skip_our_frames(frames: TracebackType | None) -> TracebackType | None:
    """Return a traceback from its first frame outside this package, or None if it has none."""
    while frames is not None:
        module_name = str(frames.tb_frame.f_globals.get("__name__"))
        if not module_name.startswith(f"{_OUR_PACKAGE}."):
            break
        frames = frames.tb_next
    return frames
