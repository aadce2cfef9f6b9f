"""Slow work, which must never keep a move waiting."""

import threading
from collections.abc import Callable
from typing import TypeVar

from p13env import InputError
from p13env.toolkit.support import ThreadPool

MOST_WAITING = 4  # the requests that may wait for one thread

_Answer = TypeVar("_Answer")


class BackgroundThread:
    """A thread that does one piece of work at a time, while the requests that asked for it wait.

    Only a few may wait, since each holds one of the server's own threads.

    Args:
        name: What a refusal calls it.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._pool = ThreadPool(max_threads=1)
        self._pool.submit(lambda: None)  # starts the thread, which two requests must not both do
        self._places = threading.Semaphore(MOST_WAITING)

    def run(self, work: Callable[[], _Answer]) -> _Answer:
        """Wait for the work's turn, and return what it returns or raise what it raises.

        Raises:
            InputError: If too many requests are waiting already.
        """
        if not self._places.acquire(blocking=False):
            raise InputError(f"{self._name} is still busy with earlier questions: ask again later")
        try:
            answer: _Answer = self._pool.submit(work).result()
            return answer
        finally:
            self._places.release()
