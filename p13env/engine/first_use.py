"""Telling a terminal, once, that a wait is the compiler's.

A job's worker processes may all start to compile at the same time, and only one of them should say
so. The first process to import this module therefore names a *marker* file in an environment
variable, which its workers inherit. Whichever process manages to create that file prints the note.
"""

import atexit
import contextlib
import os
import sys
import tempfile
import uuid
from pathlib import Path

from numba.core import event

# The carriage return starts the line anew, where another process has drawn a progress bar on it.
_NOTE = "\rnote: compiling for first use. That can take a minute, and the result is cached."
_MARKER_VARIABLE = "P13ENV_COMPILE_NOTE"
_STDERR = 2  # the file descriptor


class _Announcer(event.Listener):
    """Prints the note when numba first compiles one of our entry points.

    Attributes:
        entries: The compiled functions to announce. Other libraries' functions are ignored.
        has_compiled: Whether this process has begun to compile one of them.
    """

    def __init__(self) -> None:
        self.entries: set[object] = set()
        self.has_compiled = False

    def on_start(self, compiling: event.Event) -> None:
        is_ours = compiling.data["dispatcher"] in self.entries
        if self.has_compiled or not is_ours:
            return
        self.has_compiled = True
        if os.isatty(_STDERR) and _claim_the_note():
            print(_NOTE, file=sys.stderr, flush=True)

    def on_end(self, compiling: event.Event) -> None:
        """Do nothing. numba requires the method."""


def _claim_the_note() -> bool:
    """Create the marker file, and return False if another process has already done so."""
    try:
        Path(os.environ[_MARKER_VARIABLE]).touch(exist_ok=False)
    except FileExistsError:
        return False
    except (KeyError, OSError):
        return True  # with no marker, each process speaks for itself
    return True


def _name_the_marker() -> None:
    """Choose the marker file's path for this process and its workers, and remove it at exit."""
    with contextlib.suppress(OSError):  # no folder is writable
        marker = Path(tempfile.gettempdir(), f"p13-{uuid.uuid4().hex}")
        os.environ[_MARKER_VARIABLE] = str(marker)
        atexit.register(marker.unlink, missing_ok=True)


def announce_compiling(entry: object) -> None:
    """Have the note printed if this compiled function is the first that is not in the cache."""
    _announcer.entries.add(entry)


def has_compiled() -> bool:
    """Return whether this process has had to compile an entry that the cache lacked."""
    return _announcer.has_compiled


_announcer = _Announcer()
event.register("numba:compile", _announcer)  # a hit in the cache does not raise this event
if os.isatty(_STDERR) and _MARKER_VARIABLE not in os.environ:
    _name_the_marker()
