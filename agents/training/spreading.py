"""Training a run on a worker process or on Ray.

A run is trained as a series of jobs. Each job covers one *interval*, from a checkpoint to the next
validation. It is sent the checkpoint and returns the run's new files, so workers need no shared
disk, and a lost worker costs only that interval.

Between two jobs the run stays *paused* on its worker, in a thread. If its next job comes to the
same worker, as it always does without Ray, it goes straight on with nothing to build or compile.
"""

import pickle
import queue
import tempfile
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from p13agents.runner.executors import Executor, Processes, call_again_if_killed
from p13agents.runner.shipping import pack
from p13agents.runner.worker import Caller
from p13agents.runs.checkpoint import read_checkpoint
from p13agents.runs.copying import RunFiles, read_all_files, read_files_to_resume, write_files
from p13agents.runs.record import read_record
from p13agents.runs.validation import Validation
from p13agents.training.interfaces import Report, RunPlan
from p13env import InputError


def pickle_plan(plan: RunPlan) -> bytes:
    """Pickle a plan, together with the code of its method, or of opponents from the working folder.

    Raises:
        InputError: if it cannot be pickled.
    """
    pickled_plan = pack(plan)
    if pickled_plan is None:
        raise InputError("an opponent or a setting cannot be pickled: train with --workers 0")
    return pickled_plan


def train_on_worker(executor: Executor, pickled_plan: bytes, folder: Path, report: Report) -> None:
    """Have workers train a run until it has finished or is told to stop, and write its files here.

    Args:
        executor: the workers, or the Ray cluster.
        pickled_plan: what `pickle_plan` returned.
        folder: the folder to train in.
        report: takes each validation, and says whether to go on.
    """
    keeps_worker = isinstance(executor, Processes)

    def send_jobs(run_job: Callable[[Callable[[Caller], Any]], Any]) -> None:
        pause_id = None
        while True:
            job = _IntervalJob(pickled_plan, read_files_to_resume(folder), pause_id, keeps_worker)
            outcome: _IntervalOutcome = run_job(job.run)
            write_files(folder, outcome.files)
            if outcome.failure:
                raise InputError(outcome.failure.replace(outcome.scratch_folder, str(folder)))
            pause_id = outcome.pause_id
            should_continue = report(read_record(folder).latest)
            if pause_id is None:
                return
            if not should_continue:
                run_job(lambda worker: call_again_if_killed(worker, _drop_paused_run))
                return

    if keeps_worker:
        executor.run(lambda worker: send_jobs(lambda job: job(worker)))
    else:
        send_jobs(executor.run)


class _IntervalOutcome(NamedTuple):
    """What a worker sends back.

    Attributes:
        files: the run's new files. A run that has failed may have some too.
        pause_id: names the pause in which the run waits, or is None if the run has ended.
        failure: the message of the InputError that ended it, or "".
        scratch_folder: the folder on the worker, which that message may name.
    """

    files: RunFiles
    pause_id: str | None
    failure: str
    scratch_folder: str


@dataclass
class _IntervalJob:
    """The training of one interval, in a form that can be sent to a worker.

    Attributes:
        pickled_plan: the run's plan.
        files: the files from which the run continues, if it is not paused on that worker.
        pause_id: that of the previous job's outcome, or None for a run's first job.
        keeps_worker: whether the next job is sure to come to the same worker.
    """

    pickled_plan: bytes
    files: RunFiles
    pause_id: str | None
    keeps_worker: bool

    def run(self, worker: Caller) -> Any:
        """Call `train` on a worker, and again if the worker is killed meanwhile."""
        return call_again_if_killed(worker, self.train)

    def train(self) -> _IntervalOutcome:
        """Train up to the next validation. This runs on the worker."""
        run = _PAUSED_RUNS.pop(self.pause_id, None)
        if run is None:
            _drop_paused_run()
            run = _RunOnWorker(self)
        outcome = run.go_on()
        if outcome.pause_id is not None:
            _PAUSED_RUNS[outcome.pause_id] = run
        return outcome


class _RunOnWorker:
    """A run that trains in a scratch folder, on a thread that waits after each validation."""

    def __init__(self, job: _IntervalJob) -> None:
        self._job = job
        self._sent_files = job.files
        self._orders: queue.SimpleQueue[bool] = queue.SimpleQueue()  # whether to go on
        self._outcomes: queue.SimpleQueue[_IntervalOutcome | Exception] = queue.SimpleQueue()
        threading.Thread(target=self._train_when_told, daemon=True).start()

    def go_on(self) -> _IntervalOutcome:
        """Let the run train until it pauses or ends. Any error but an InputError is raised."""
        self._orders.put(True)
        outcome = self._outcomes.get()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def stop(self) -> None:
        """End the run, which is paused."""
        self._orders.put(False)
        self._outcomes.get()

    def _train_when_told(self) -> None:
        """Train the whole run, and hand over how it ended. This is the thread."""
        self._orders.get()
        outcome: _IntervalOutcome | Exception
        try:
            with tempfile.TemporaryDirectory(prefix="p13-") as scratch:
                outcome = self._train(Path(scratch))
        except Exception as error:
            outcome = error
        except BaseException as error:  # such as SystemExit, which must not end the worker
            outcome = RuntimeError(f"training raised {error!r}")
        self._outcomes.put(outcome)

    def _train(self, folder: Path) -> _IntervalOutcome:
        """Train the whole run in this folder, and return the last outcome."""

        def pause(_validation: Validation) -> bool:
            if read_record(folder).status == "finished" or not self._can_pause(folder):
                return True
            self._outcomes.put(self._outcome(folder, pause_id=uuid.uuid4().hex))
            return self._orders.get()

        write_files(folder, self._job.files)
        try:
            plan: RunPlan = pickle.loads(self._job.pickled_plan)
            plan.train(folder, pause, lambda steps, status: None)
        except InputError as error:
            return self._outcome(folder, failure=str(error))
        return self._outcome(folder)

    def _can_pause(self, folder: Path) -> bool:
        """Return whether the run could go on, wherever its next job comes."""
        if self._job.keeps_worker:
            return True
        checkpoint = read_checkpoint(folder)
        return checkpoint is not None and checkpoint.is_resumable

    def _outcome(
        self, folder: Path, pause_id: str | None = None, failure: str = ""
    ) -> _IntervalOutcome:
        """Return an outcome with the files that have changed since the previous one."""
        files = read_all_files(folder)
        new_files = {
            name: data for name, data in files.items() if data != self._sent_files.get(name)
        }
        self._sent_files = files
        return _IntervalOutcome(new_files, pause_id, failure, str(folder))


# On a worker, the run that is paused there, by the id of its pause. There is one at most.
_PAUSED_RUNS: dict[str | None, _RunOnWorker] = {}


def _drop_paused_run() -> None:
    """End the run that is paused on this worker, if there is one. Its checkpoint has been sent."""
    while _PAUSED_RUNS:
        _, run = _PAUSED_RUNS.popitem()
        run.stop()
