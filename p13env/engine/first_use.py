"""Telling a terminal, once, that a wait is the compiler's."""

import atexit
import contextlib
import os
import sys
import tempfile
import uuid
from pathlib import Path

from numba.core import event

# The return starts the line anew, where another process has drawn a progress bar on it.
_NOTE = "\rnote: compiling for first use. That can take a minute, and the result is cached."
# It names a file that whoever speaks first creates. Workers inherit it, and so speak once in all.
_MARKER = "P13ENV_COMPILE_NOTE"


class _Announcer(event.Listener):
    def __init__(self) -> None:
        self.entries: set[object] = set()
        self._has_heard = False

    def on_start(self, compiling: event.Event) -> None:
        if self._has_heard or compiling.data["dispatcher"] not in self.entries:
            return
        self._has_heard = True
        if os.isatty(2) and _is_first():
            print(_NOTE, file=sys.stderr, flush=True)

    def on_end(self, compiling: event.Event) -> None:
        pass


def _is_first() -> bool:
    try:
        Path(os.environ[_MARKER]).touch(exist_ok=False)
    except (KeyError, OSError) as error:
        return not isinstance(error, FileExistsError)
    return True


def announce_compiling(entry: object) -> None:
    _announcer.entries.add(entry)


_announcer = _Announcer()
event.register("numba:compile", _announcer)  # which a hit in the cache does not raise
if os.isatty(2) and _MARKER not in os.environ:
    with contextlib.suppress(OSError):  # no folder is writable
        _marker = Path(tempfile.gettempdir(), f"p13-{uuid.uuid4().hex}")
        os.environ[_MARKER] = str(_marker)
        atexit.register(_marker.unlink, missing_ok=True)
