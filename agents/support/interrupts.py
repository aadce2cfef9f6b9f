"""Ctrl-C while the packages are still loading, before any command can catch it.

This module imports nothing of ours, so that it is ready at once.
"""

import contextlib
import sys
from collections.abc import Callable, Iterator
from types import TracebackType


@contextlib.contextmanager
def no_traceback_on_ctrl_c() -> Iterator[None]:
    """Show "Stopped." in place of a traceback, if a Ctrl-C in this block ends the program.

    The `KeyboardInterrupt` is raised as usual, so a program or a notebook can still catch it.
    """
    try:
        yield
    except KeyboardInterrupt as error:
        interrupt = error  # Python deletes the name `error` when this clause ends
        _show_in_one_line(lambda uncaught: uncaught is interrupt)
        raise


def no_traceback_in_our_programs() -> None:
    """Show "Stopped." for any Ctrl-C, if `python -m` is about to run one of our modules.

    A baseline imports torch or JAX for seconds before any of its code could catch a Ctrl-C.
    """
    # While Python imports the packages above that module, "-m" stands in for the program's name.
    is_finding_module = sys.argv[:1] == ["-m"]
    if not is_finding_module:
        return
    module_name = sys.orig_argv[-len(sys.argv)]
    if module_name.startswith("p13agents."):
        _show_in_one_line(lambda uncaught: isinstance(uncaught, KeyboardInterrupt))


def _show_in_one_line(is_chosen: Callable[[BaseException], bool]) -> None:
    """Change how Python shows the chosen exceptions if nothing catches them."""
    show_traceback = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if is_chosen(error):
            print("\nStopped.", file=sys.stderr)
        else:
            show_traceback(kind, error, trace)

    sys.excepthook = show
