"""Sharing a series of jobs between this process and its workers.

A worker takes longer to start than a small evaluation takes to run. So where the jobs need no
isolation, this process starts on them at once. Workers join in on the other cores only if jobs are
still waiting after a head start, and each job goes to whichever is ready for it first.
"""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from p13agents.runner.executors import InProcess, Processes
from p13agents.runner.worker import Caller, Worker, WorkerStoppedError
from p13agents.support.torch_threads import one_torch_thread
from p13env.toolkit.compiled import has_compiled
from p13env.toolkit.support import Future, ThreadPool

_HEAD_START_SECONDS = 0.3  # somewhat less than a worker takes to start
_TICK_SECONDS = 0.02


class _Offer:
    """A job that is on offer, and goes to the first thread that claims it.

    Attributes:
        job: The job.
        on_worker: The call of the thread that gives it to a worker, unless it is claimed by then.
            It is None on a machine with one core.
        is_done_here: Whether this process has run it.
        result_here: Its result, if so.
    """

    def __init__(self, job: Any) -> None:
        self.job = job
        self.on_worker: Future | None = None
        self.is_done_here = False
        self.result_here: Any = None
        self._claimed = threading.Lock()  # never released

    @property
    def is_open(self) -> bool:
        """Whether nobody has claimed the job."""
        return not self._claimed.locked()

    @property
    def is_done(self) -> bool:
        """Whether the job's result is ready."""
        return self.is_done_here or (self.on_worker is not None and self.on_worker.done)

    def result(self) -> Any:
        """Return the result of a job that is claimed, and wait for it if a worker has the job."""
        if self.is_done_here:
            return self.result_here
        assert self.on_worker is not None
        return self.on_worker.result()

    def claim(self) -> bool:
        """Take the job, and return False if another thread has taken it."""
        return self._claimed.acquire(blocking=False)


class SharedWork:
    """Runs jobs on the calling thread, and on one worker fewer than there are cores.

    Args:
        workers: A pool with a worker for each core.
        threads: A thread for each of those workers.

    Attributes:
        to_compile_ahead: Functions that compile what later jobs will need. If this process finds
            the cache cold, a worker calls them before it takes any job.
    """

    def __init__(self, workers: Processes, threads: ThreadPool) -> None:
        self._workers = workers
        self._threads = threads
        self._other_cores = threading.Semaphore(workers.slots - 1)
        self._head_start_left = _HEAD_START_SECONDS
        self._head_start_lock = threading.Lock()
        self.to_compile_ahead: deque[Callable[[], None]] = deque()

    def map(
        self, run: Callable[[Any, Caller], Any], jobs: Iterable[Any], max_pending: int
    ) -> Iterator[Any]:
        """Yield `run(job, worker)` for each job, in order.

        Args:
            run: A function from a job and its worker to its result. Any thread may call it.
            jobs: The jobs.
            max_pending: The most jobs to take ahead of the results.
        """
        jobs = iter(jobs)
        offers: deque[_Offer] = deque()
        try:
            while True:
                for job in islice(jobs, max_pending - len(offers)):
                    offers.append(self._offer(job, run))
                if not offers:
                    return

                # Hand over what is ready. Wait for a worker only if there is nothing else to do.
                if not offers[0].is_done:
                    has_run_one = self._run_one_here(offers, run)
                    if has_run_one:
                        continue
                yield offers.popleft().result()
        finally:
            for offer in offers:
                offer.claim()  # so that no worker begins it

    def _offer(self, job: Any, run: Callable[[Any, Caller], Any]) -> _Offer:
        """Put a job on offer, and have a thread try to give it to a worker."""
        offer = _Offer(job)
        if self._workers.slots == 1:
            return offer

        def run_on(worker: Worker) -> Any:
            self._compile_ahead(worker)
            # The job stays on offer while the worker starts. If that fails, the job will say so.
            if offer.is_open:
                with contextlib.suppress(WorkerStoppedError):
                    worker.start()
            return run(job, worker) if offer.claim() else None

        def give_to_worker() -> Any:
            with self._other_cores:
                self._wait_for_head_start(offer)
                return self._workers.run(run_on)

        offer.on_worker = self._threads.submit(give_to_worker)
        return offer

    def _wait_for_head_start(self, offer: _Offer) -> None:
        """Wait until the head start is used up, or the job is claimed."""
        with self._head_start_lock:
            while offer.is_open and self._head_start_left > 0:
                time.sleep(_TICK_SECONDS)
                self._head_start_left -= _TICK_SECONDS

    def _compile_ahead(self, worker: Worker) -> None:
        """Have a worker compile for later jobs, if the cache is cold. They do not rely on it."""
        with contextlib.suppress(IndexError, WorkerStoppedError):  # another thread took the last
            while self.to_compile_ahead and has_compiled():
                worker.call(self.to_compile_ahead.popleft())

    def _run_one_here(self, offers: Iterable[_Offer], run: Callable[[Any, Caller], Any]) -> bool:
        """Run the first job that is still on offer, and return False if there is none."""
        for offer in offers:
            if offer.claim():
                with one_torch_thread():  # as in a worker, so that a network's sums are the same
                    offer.result_here = run(offer.job, InProcess())
                offer.is_done_here = True
                return True
        return False
