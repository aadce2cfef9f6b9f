"""What the caller of a method's `train` tells the `Run` that it makes.

`train` takes nothing but the settings. So all else reaches its `Run` through a context variable.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from p13agents.methods.method import Method
from p13agents.runs.generators import seed_global_generators
from p13agents.runs.validation import Validation


class RunStopped(BaseException):
    """Leaves a method's loop when the callback stops its run. `except Exception` lets it pass."""


@dataclass
class Launch:
    """How a method was started. The defaults stand for a plain call of its `train`.

    Attributes:
        method: the method. None stands for the module that makes the `Run`.
        seed: the setting `seed`.
        resume: whether a run continues one that has begun in its folder.
        overwrite: whether it may replace one instead.
        locks: holds the folders' locks until `train` has ended, however it ends.
        folder: the folder to train in, if `p13 train` has prepared it and will close it.
        decks: the cards of the setting `deals`, if they have been read already.
        report: takes each validation, in place of a printed line, and says whether to go on.
        show_progress: takes the steps so far after each update, and a text to show beside them.
    """

    method: Method | None = None
    seed: int = 0
    resume: bool = False
    overwrite: bool = False
    locks: contextlib.ExitStack | None = None
    folder: Path | None = None
    decks: np.ndarray | None = None
    report: Callable[[Validation], bool] | None = None
    show_progress: Callable[[int, str], None] | None = None


_CURRENT: contextvars.ContextVar[Launch] = contextvars.ContextVar("launch")


def current_launch() -> Launch:
    """Return how the method that is running on this thread was started."""
    return _CURRENT.get(Launch())


@contextlib.contextmanager
def launched(launch: Launch) -> Iterator[None]:
    """Seed the global random generators, and make this the current launch until the block ends."""
    seed_global_generators(launch.seed)
    token = _CURRENT.set(launch)
    try:
        yield
    finally:
        _CURRENT.reset(token)
