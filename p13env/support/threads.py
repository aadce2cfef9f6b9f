"""A pool of threads that Ctrl-C cannot deadlock.

`concurrent.futures` and `threading.Thread.start` take their locks in Python code. An interrupt
there leaves one held, and a thread then waits on it for ever. Here the caller holds nothing that a
thread needs.
"""

import _thread
import functools
import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

# On Windows a wait for a lock or a queue hears Ctrl-C only once it returns, so no wait is longer.
WAKE_SECONDS = 0.1


class Future:
    """A call that some thread will make. Only the thread that submitted it may wait for it.

    Args:
        function: The function to call.
        arguments: Its positional arguments.

    Attributes:
        done: Whether the call has returned or raised.
    """

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.done = False
        self._call = functools.partial(function, *arguments)
        self._value: Any = None
        self._error: BaseException | None = None
        self._unfinished = threading.Lock()  # held until the call is done
        self._unfinished.acquire()

    def run(self) -> None:
        """Make the call on this thread, once, and keep what it returns or raises."""
        try:
            self._value = self._call()
        except BaseException as error:
            self._error = error
        del self._call  # its arguments may be large
        self.done = True
        self._unfinished.release()

    def wait(self) -> None:
        """Block until the call is done."""
        while not self.done:
            self._unfinished.acquire(timeout=WAKE_SECONDS)

    def result(self) -> Any:
        """Wait for the call, and return what it returned or raise what it raised."""
        self.wait()
        if self._error is not None:
            raise self._error
        return self._value


class ThreadPool:
    """Runs calls on threads, which it starts as they are needed.

    Args:
        max_threads: The most threads to start.

    Attributes:
        stop: Call it to drop the tasks that have not begun and let the threads end, without
            waiting for them. It also runs when the pool is garbage collected.
    """

    def __init__(self, max_threads: int) -> None:
        self._max_threads = max_threads
        self._threads: list[Future] = []  # each is done when its thread ends
        self._tasks: SimpleQueue[Future | None] = SimpleQueue()  # None tells a thread to end
        self.stop = weakref.finalize(self, self._tasks.put, None)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        """Queue the call `function(*arguments)`, and return its future."""
        if len(self._threads) < self._max_threads:
            thread = Future(_run_tasks, (self._tasks, self.stop))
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


def _run_tasks(tasks: SimpleQueue[Future | None], stop: weakref.finalize) -> None:
    """Run a pool's tasks until it stops. This does not hold the pool, so that can be collected."""
    while True:
        task = tasks.get()
        has_stopped = not stop.alive
        if task is None or has_stopped:
            break
        task.run()
    tasks.put(None)  # for the next thread
