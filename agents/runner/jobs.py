"""Jobs, and the `Runner` that runs a series of them and returns their results in order.

A job is a fixed piece of work with a key. An executor decides where it runs. Its result is written
in a journal under its key, and a job whose result is already there is not run again.
"""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from p13agents.runner.executors import Executor, InProcess, Processes, call_again_if_killed
from p13agents.runner.journal import Journal, key_of
from p13agents.runner.sharing import SharedWork
from p13agents.runner.worker import Caller
from p13env import InputError
from p13env.toolkit.support import MAX_WORKERS, Future, ThreadPool, check_integer

_QUEUED_JOBS_PER_SLOT = 32  # enough that one slow job does not leave the other workers idle


class Job(Protocol):
    """A piece of work whose result can be stored, and used in place of running it again."""

    @property
    def key(self) -> str:
        """A hash of everything that the result depends on."""

    def run(self, worker: Caller) -> Any:
        """Do the work through `worker`, and return a result that JSON can hold, other than None."""


class FunctionJob(NamedTuple):
    """A job that calls one of this package's functions.

    Attributes:
        function: The function to call in a worker.
        arguments: Its arguments. The key is made from their reprs, which must leave nothing out.
    """

    function: Callable[..., Any]
    arguments: tuple[object, ...]

    @property
    def key(self) -> str:
        """A hash of the function's name and its arguments."""
        return key_of(self.function.__name__, *self.arguments)

    def run(self, worker: Caller) -> Any:
        """Call the function in the worker, and return its result."""
        return call_again_if_killed(worker, self.function, *self.arguments)


class Runner:
    """Runs jobs side by side. `open_runner` makes one.

    Args:
        executor: Where the jobs run.
        threads: A thread for each of the executor's slots, each of which waits for one job.
        journal: Where the results are kept.
        shared_work: How this process takes a share of the jobs that need no isolation, if it does.
    """

    def __init__(
        self,
        executor: Executor,
        threads: ThreadPool,
        journal: Journal,
        shared_work: SharedWork | None = None,
    ) -> None:
        self._shared_work = shared_work
        self.executor = executor
        self.journal = journal
        self._threads = threads

    def map(
        self,
        jobs: Iterable[Job],
        executor: Executor | None = None,
        to_journal: Callable[[Any], Any] | None = None,
        needs_isolation: bool = False,
    ) -> Generator[Any, None, None]:
        """Run the jobs, and yield their results in order.

        Closing the generator drops the jobs that have not begun.

        Args:
            jobs: The jobs. They are taken only a limited way ahead of the results.
            executor: Where to run them, if not on the runner's own executor.
            to_journal: A function from a new result to what the journal may keep of it. Any thread
                may call it. By default the whole result is kept.
            needs_isolation: Whether the jobs run a user's code, which may hang or crash. This
                process then takes no share of them.
        """
        executor = executor or self.executor
        max_pending = _QUEUED_JOBS_PER_SLOT * executor.slots

        def result_of(job: Job, worker: Caller | None = None) -> Any:
            """Take a job's result from the journal, or else run the job and write it there."""
            result = self.journal.take(job.key)
            if result is None:
                result = executor.run(job.run) if worker is None else job.run(worker)
                self.journal.add(job.key, to_journal(result) if to_journal else result)
            return result

        if isinstance(executor, InProcess):
            # These stay on the calling thread, so that debuggers and Ctrl-C work.
            for job in jobs:
                yield result_of(job)
        elif self._shared_work is not None and not needs_isolation:
            yield from self._shared_work.map(result_of, jobs, max_pending)
        else:
            yield from self._map_in_threads(result_of, jobs, max_pending)

    def compile_ahead(self, function: Callable[[], None]) -> None:
        """Name a function that compiles what later jobs will need, for a spare core to call."""
        if self._shared_work is not None:
            self._shared_work.to_compile_ahead.append(function)

    def start(self, function: Callable[..., Any], *arguments: Any) -> Future:
        """Call a function on a thread, from which it can hand a series of jobs to the executor."""
        return self._threads.submit(function, *arguments)

    def _map_in_threads(
        self, result_of: Callable[[Job], Any], jobs: Iterable[Job], max_pending: int
    ) -> Iterator[Any]:
        """Yield the jobs' results in order, while later jobs are already running."""
        pending: deque[Future] = deque()
        is_cancelled = False

        def run_unless_cancelled(job: Job) -> Any:
            if is_cancelled:
                return None
            return result_of(job)

        try:
            for job in jobs:
                pending.append(self._threads.submit(run_unless_cancelled, job))
                # Hand over what is ready, and wait for the oldest job if the queue is full.
                while pending and (pending[0].done or len(pending) > max_pending):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            is_cancelled = True


@contextlib.contextmanager
def open_runner(
    workers: int | None, ray: str | None, journal: Journal | None = None, gpus: float = 0.0
) -> Iterator[Runner]:
    """Make a runner, and stop its workers when the block ends.

    Args:
        workers: The number of worker processes. None uses every core, and lets this process take a
            share of the jobs. 0 runs them all in this process.
        ray: The address of a Ray cluster to use instead, or "local" to start one.
        journal: Where the results are kept. By default they are not kept.
        gpus: The share of a GPU that each job asks Ray for.

    Raises:
        InputError: If both `workers` and `ray` are given, if `workers` is out of range, or if Ray
            cannot be used.
    """
    executor = _make_executor(workers, ray, gpus)
    threads = ThreadPool(executor.slots)
    shared_work = None
    if workers is None and isinstance(executor, Processes):
        shared_work = SharedWork(executor, threads)
    try:
        yield Runner(executor, threads, journal or Journal(None), shared_work)
    finally:
        # In this order, no new job begins, and the threads are not left waiting for running ones.
        threads.stop()
        executor.stop()
        threads.close()
        executor.close()


def _make_executor(workers: int | None, ray: str | None, gpus: float) -> Executor:
    """Return the executor that the arguments of `open_runner` ask for."""
    if ray is not None:
        if workers is not None:
            raise InputError("give workers or ray, not both")
        from p13agents.runner.ray_cluster import RayCluster

        return RayCluster(ray, gpus)
    if workers is None:
        return Processes(_count_usable_cores())
    workers = check_integer("workers", workers, 0, MAX_WORKERS)
    if workers == 0:
        return InProcess()
    return Processes(workers)


def _count_usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
