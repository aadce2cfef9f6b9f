"""Where jobs run on this machine."""

import contextlib
import queue
from collections.abc import Callable
from typing import Any

from p13agents.runner.worker import Caller, Worker, WorkerStoppedError
from p13agents.support.console import notice
from p13env.toolkit.support import WAKE_SECONDS

_ATTEMPTS = 3


class Executor:
    slots = 1
    has_gpus = False  # to give out to jobs

    def run(self, job: Callable[[Caller], Any]) -> Any:
        """Give a job a worker, and wait for its result. Any thread may call this."""
        raise NotImplementedError

    def wait_for_gpus(self) -> None:
        """For jobs that must have a GPU, where one may still come. It updates `has_gpus`."""

    def stop(self) -> None:
        """Make every `run` in progress return."""

    def close(self) -> None:
        """Let go of what is left, once they have."""


class InProcess(Executor):
    """No isolation and no time limit, but breakpoints and unpicklable agents work."""

    def call(self, function: Callable[..., Any], *args: Any, limit: float | None = None) -> Any:
        return function(*args)

    def run(self, job: Callable[[Caller], Any]) -> Any:
        return job(self)


class Processes(Executor):
    def __init__(self, count: int) -> None:
        self.slots = count
        self._workers = [Worker() for _ in range(count)]  # each starts on its first call
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def run(self, job: Callable[[Caller], Any]) -> Any:
        worker = None
        while worker is None:
            with contextlib.suppress(queue.Empty):
                worker = self._idle.get(timeout=WAKE_SECONDS)
        try:
            return job(worker)
        finally:
            self._idle.put(worker)

    def stop(self) -> None:
        for worker in self._workers:
            worker.close()


def call_again_if_killed(worker: Caller, function: Callable[..., Any], *args: Any) -> Any:
    """For our own code, whose worker can only have been killed from outside."""
    for _ in range(_ATTEMPTS):
        try:
            return worker.call(function, *args)
        except WorkerStoppedError as stopped:
            reason = stopped.reason.removeprefix("ended its worker process ")
            notice(f"a worker process died {reason}; its work starts again")
    raise ChildProcessError(f"{_ATTEMPTS} workers in a row died {reason}: is memory short?")
