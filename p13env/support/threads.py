"""A pool of threads that Ctrl-C cannot deadlock.

`concurrent.futures` and `threading.Thread.start` take their locks in Python code. An interrupt
there leaves one held, and a thread then waits on it for ever. Here the caller holds nothing that a
thread needs.
"""

import _thread
import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

# On Windows a wait for a lock or a queue hears Ctrl-C only once it returns.
WAKE_SECONDS = 0.1


class Future:
    """A call that a thread will make. Only its submitter waits for it."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.done = False
        self._call: Any = function, arguments
        self._value: Any = None
        self._error: BaseException | None = None
        self._running = threading.Lock()
        self._running.acquire()

    def run(self) -> None:
        try:
            self._value = self._call[0](*self._call[1])
        except BaseException as error:
            self._error = error
        self._call = None  # its arguments may be large
        self.done = True
        self._running.release()

    def wait(self) -> None:
        while not self.done:
            self._running.acquire(timeout=WAKE_SECONDS)

    def result(self) -> Any:
        self.wait()
        if self._error is not None:
            raise self._error
        return self._value


class ThreadPool:
    def __init__(self, most: int) -> None:
        self._most = most
        self._threads: list[Future] = []
        self._tasks: SimpleQueue[Future | None] = SimpleQueue()
        # `stop` drops the tasks that have not begun. It also runs when the pool is collected.
        self.stop = weakref.finalize(self, self._tasks.put, None)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        if len(self._threads) < self._most:
            thread = Future(_serve, (self._tasks, self.stop))
            _thread.start_new_thread(thread.run, ())
            self._threads.append(thread)
        task = Future(function, arguments)
        self._tasks.put(task)
        return task

    def close(self) -> None:
        """Stop, and wait for the tasks that have begun."""
        self.stop()
        for thread in self._threads:
            thread.wait()


def _serve(tasks: SimpleQueue[Future | None], stop: weakref.finalize) -> None:
    while (task := tasks.get()) and stop.alive:
        task.run()
    tasks.put(None)  # for the next thread
