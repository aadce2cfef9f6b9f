"""Running fixed chunks of work: here, in worker processes, or on Ray, with the same results."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from p13agents.runner.executors import Executor, InProcess, Processes, call_again_if_killed
from p13agents.runner.journal import Journal, key_of
from p13agents.runner.worker import Caller
from p13env import InputError
from p13env.toolkit.support import MAX_WORKERS, Future, ThreadPool, check_integer

_QUEUED_A_SLOT = 32  # enough that one slow chunk does not leave the other workers idle


class Job(Protocol):
    @property
    def key(self) -> str:
        """Names all that the result depends on."""

    def run(self, worker: Caller) -> Any:
        """Returns a result that JSON can hold."""


class FunctionJob(NamedTuple):
    """A job that calls a function of ours. The arguments' reprs must tell all of them."""

    function: Callable[..., Any]
    arguments: tuple[object, ...]

    @property
    def key(self) -> str:
        return key_of(self.function.__name__, *self.arguments)

    def run(self, worker: Caller) -> Any:
        return call_again_if_killed(worker, self.function, *self.arguments)


class Runner:
    def __init__(self, executor: Executor, threads: ThreadPool, journal: Journal) -> None:
        self.executor, self._threads, self.journal = executor, threads, journal

    def map(
        self, jobs: Iterable[Job], executor: Executor | None = None
    ) -> Generator[Any, None, None]:
        """The jobs' results, in order. Those in the journal are not run again.

        Closing the generator drops the jobs that have not begun.
        """
        executor = executor or self.executor
        if isinstance(executor, InProcess):  # on this thread, for debuggers and Ctrl-C
            yield from (self._result(job, executor) for job in jobs)
            return
        queued: deque[Future] = deque()
        wanted = True

        def result_if_wanted(job: Job) -> Any:
            return self._result(job, executor) if wanted else None

        try:
            for job in jobs:
                queued.append(self._threads.submit(result_if_wanted, job))
                while queued and (queued[0].done or len(queued) > _QUEUED_A_SLOT * executor.slots):
                    yield queued.popleft().result()
            while queued:
                yield queued.popleft().result()
        finally:
            wanted = False

    def _result(self, job: Job, executor: Executor) -> Any:
        result = self.journal.take(job.key)
        if result is None:
            result = executor.run(job.run)
            self.journal.add(job.key, result)
        return result

    def start(self, function: Callable[..., Any], *arguments: Any) -> Future:
        """Run a function that hands a series of jobs to the executor, beside the others."""
        return self._threads.submit(function, *arguments)


@contextlib.contextmanager
def open_runner(
    workers: int | None, ray: str | None, journal: Journal | None = None, gpus: float = 0.0
) -> Iterator[Runner]:
    """`workers` is None for all cores, and 0 for this process alone.

    `gpus` is the share of a GPU that each job asks Ray for.
    """
    executor: Executor
    if ray is not None:
        if workers is not None:
            raise InputError("give workers or ray, not both")
        from p13agents.runner.ray_cluster import RayCluster

        executor = RayCluster(ray, gpus)
    else:
        count = _cores() if workers is None else check_integer("workers", workers, 0, MAX_WORKERS)
        executor = Processes(count) if count else InProcess()
    threads = ThreadPool(executor.slots)
    try:
        yield Runner(executor, threads, journal or Journal(None))
    finally:
        threads.stop()
        executor.stop()
        threads.close()
        executor.close()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
