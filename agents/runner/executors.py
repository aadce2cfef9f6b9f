"""Executors, which decide where a job runs, and the two that run jobs on this machine.

To an executor, a job is a function that takes a worker. The job does its heavy or unsafe work
through the worker's `call`, so it can go on if the worker's process dies.
"""

import contextlib
import queue
from collections.abc import Callable
from typing import Any

from p13agents.runner.worker import ENDED_ITS_WORKER, Caller, Worker, WorkerStoppedError
from p13agents.support.console import notice
from p13env.toolkit.support import WAKE_SECONDS

_ATTEMPTS = 3  # of a call whose worker keeps being killed


class Executor:
    """The base class of the places where jobs run.

    Attributes:
        slots: The number of jobs that it should be given at once.
        has_gpus: Whether it has GPUs to give out to jobs.
    """

    slots = 1
    has_gpus = False

    def run(self, job: Callable[[Caller], Any]) -> Any:
        """Give a job a worker, and wait for its result. Any thread may call this."""
        raise NotImplementedError

    def wait_for_gpus(self) -> None:
        """Wait for a GPU if one may still be added, and update `has_gpus`."""

    def stop(self) -> None:
        """Make every `run` that is in progress end."""

    def close(self) -> None:
        """Release what is left, after every `run` has ended."""


class InProcess(Executor):
    """Runs jobs in this process, by acting as their worker itself.

    There is no isolation and no time limit, but breakpoints and unpicklable agents work.
    """

    def run(self, job: Callable[[Caller], Any]) -> Any:
        """Run a job on the calling thread."""
        return job(self)

    def call(self, function: Callable[..., Any], *args: Any, limit: float | None = None) -> Any:
        """Call a function directly. The time limit is ignored."""
        return function(*args)


class Processes(Executor):
    """Runs jobs on a pool of `count` worker processes, each of which starts when first needed."""

    def __init__(self, count: int) -> None:
        self.slots = count
        self._workers = [Worker() for _ in range(count)]
        # The last worker to finish is the next to be used, so that no more start than are needed.
        self._idle_workers: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._idle_workers.put(worker)

    def run(self, job: Callable[[Worker], Any]) -> Any:
        """Run a job on the first worker that is idle."""
        worker = self._wait_for_idle_worker()
        try:
            return job(worker)
        finally:
            self._idle_workers.put(worker)

    def stop(self) -> None:
        """Kill the workers."""
        for worker in self._workers:
            worker.close()

    def _wait_for_idle_worker(self) -> Worker:
        """Take a worker from the pool. The waits are short, so that Windows hears Ctrl-C."""
        while True:
            with contextlib.suppress(queue.Empty):
                return self._idle_workers.get(timeout=WAKE_SECONDS)


def call_again_if_killed(worker: Caller, function: Callable[..., Any], *args: Any) -> Any:
    """Call one of this package's functions in a worker, and try again if the worker dies.

    Unlike a user's agent, such a function does not end its process. So the worker was killed from
    outside, most likely for want of memory.

    Raises:
        ChildProcessError: If the worker dies in every attempt.
    """
    for _ in range(_ATTEMPTS):
        try:
            return worker.call(function, *args)
        except WorkerStoppedError as error:
            cause = error.reason.removeprefix(f"{ENDED_ITS_WORKER} ")
            notice(f"a worker process died {cause}; its work starts again")
    raise ChildProcessError(f"{_ATTEMPTS} workers in a row died {cause}: is memory short?")
