"""Keeping Python's collector of cycles from slowing a process that the package has to itself."""

import atexit
import gc

_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # Python 3.11 collects after every 700 new ones


def collect_garbage_rarely() -> None:
    """Look for cycles less often, and not at all at exit.

    Importing and compiling make millions of objects that last. Going over them again and again
    takes a tenth of that time, and Python goes over them all once more as it exits.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
