"""What an agent did wrong: in words that can be shared, and whole."""

import re
import traceback
from dataclasses import dataclass, field
from typing import Any

_LONGEST_TEXT = 8000
_OUR_PACKAGE = __name__.partition(".")[0]


class NoMoveError(ValueError):
    """An agent gave no move. The message goes on from its name, and holds nothing of its own."""


@dataclass(frozen=True)
class Fault:
    """An agent failed to move. Its game stops there."""

    game: int
    move: int  # counted from 1
    seat: int
    reason: str
    traceback: str = ""  # places alone: a line of source may hold a secret, as a message may
    private: str = field(default="", repr=False, compare=False)  # for the terminal and the log

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"private": ""}


def fault_of(error: BaseException, game: int, move: int, seat: int) -> Fault:
    frames = error.__traceback__
    while frames and str(frames.tb_frame.f_globals.get("__name__")).startswith(f"{_OUR_PACKAGE}."):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames) if frames else []
    private = f"{describe_error(error)}\n{''.join(lines)[-_LONGEST_TEXT:]}"
    places = traceback_locations("".join(traceback.format_tb(frames)))
    return Fault(game, move, seat, _reason(error), places, private)


def traceback_locations(frames: str) -> str:
    """The files, lines and functions of a traceback, without folders, which may name people."""
    places = re.findall(r'^ *File "(?:.*[/\\])?(.*", line \d+, in .*)$', frames, re.MULTILINE)
    return "\n".join(f'File "{place}' for place in places)[-_LONGEST_TEXT:]


def _reason(error: BaseException) -> str:
    if isinstance(error, NoMoveError):
        return str(error)
    return f"{'exited with' if isinstance(error, SystemExit) else 'raised'} {type(error).__name__}"


def describe_error(error: BaseException) -> str:
    """One line that goes on from the agent's name, for the terminal alone."""
    said = error.__cause__ if isinstance(error, NoMoveError) else error
    try:
        message = " ".join(str(said or "").split())
    except Exception:
        message = "(its message cannot be shown)"
    return f"{_reason(error)}: {message[:_LONGEST_TEXT]}".rstrip(": ")
