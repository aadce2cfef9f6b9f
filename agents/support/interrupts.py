"""Ctrl-C while the packages are still loading, before any command can catch it.

This module imports nothing of ours, so that it is ready at once.
"""

import contextlib
import sys
from collections.abc import Iterator
from types import TracebackType


@contextlib.contextmanager
def no_traceback_on_ctrl_c() -> Iterator[None]:
    """Show "Stopped." in place of a traceback, if a Ctrl-C in this block ends the program.

    The `KeyboardInterrupt` is raised as usual, so a program or a notebook can still catch it.
    """
    try:
        yield
    except KeyboardInterrupt as interrupt:
        _show_in_one_line(interrupt)
        raise


def _show_in_one_line(interrupt: KeyboardInterrupt) -> None:
    """Change how Python shows this one exception if nothing catches it."""
    show_traceback = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if error is interrupt:
            print("\nStopped.", file=sys.stderr)
        else:
            show_traceback(kind, error, trace)

    sys.excepthook = show
