"""Training several runs at once, on worker processes or on Ray.

A run is trained as a series of jobs. Each job covers one *interval*, from a checkpoint to the next
validation. It is sent the checkpoint and returns the run's files, so workers need no shared disk,
and a lost worker costs only that interval. In this process, a thread for each run sends its jobs,
writes its files and calls the user's callback.
"""

import pickle
import tempfile
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from p13agents.runner import Runner
from p13agents.runner.executors import call_again_if_killed
from p13agents.runner.shipping import pack
from p13agents.runner.worker import Caller
from p13agents.runs.copying import RunFiles, read_all_files, read_files_to_resume, write_files
from p13agents.runs.record import RunRecord, read_record
from p13agents.support.console import progress_bar
from p13agents.training.callback import Callback, report_validation
from p13agents.training.plan import RunPlan
from p13env import InputError


def train_on_workers(
    runner: Runner,
    plans: dict[Path, RunPlan],
    overwrite: bool,
    callback: Callback | None,
    progress: bool,
) -> dict[Path, float]:
    """Train all runs side by side. One run that fails does not stop the others.

    Args:
        runner: the workers, or the Ray cluster.
        plans: each run's plan, by its folder. The folders must be locked.
        overwrite: whether a new run may replace one that its folder holds.
        callback: is called after each validation of any run, by one thread at a time.
        progress: whether to show a progress bar, which all runs share.

    Returns:
        The win rate of each run's best validation, by its folder.

    Raises:
        InputError: if a plan cannot be pickled, or, once all runs have ended, if one has failed.
    """
    pickled_plans = {folder: _pickle_plan(plan) for folder, plan in plans.items()}
    active_folders = {folder: plan.begin(folder, overwrite) for folder, plan in plans.items()}
    total_steps = sum(plan.config.steps for plan in plans.values())
    steps_done = dict.fromkeys(plans, 0)
    reporting_lock = threading.Lock()  # so that the callback need not be thread-safe

    with progress_bar("training", total_steps, progress) as bar:

        def report(folder: Path, record: RunRecord) -> bool:
            """Show a run's latest validation, and return whether the callback lets it continue."""
            config = plans[folder].config
            validation = replace(record.latest, task=config.rules.task, seed=config.seed)
            with reporting_lock:
                steps_done[folder] = min(validation.steps, config.steps)
                status = f"{folder} validation {validation.win_rate:.1%}"
                bar.update(sum(steps_done.values()), status)
                return report_validation(callback, validation)

        def train_run(folder: Path) -> float:
            """Send one run's jobs until it ends, and return its best win rate."""
            while True:
                record = _run_interval_job(runner, pickled_plans[folder], active_folders[folder])
                should_continue = report(folder, record)
                if not should_continue or record.status == "finished":
                    plans[folder].end(folder)
                    return float(record.best.win_rate)

        futures = {folder: runner.start(train_run, folder) for folder in plans}
        for future in futures.values():
            future.wait()  # unlike `result`, this does not raise a run's error
    return {folder: future.result() for folder, future in futures.items()}


def _pickle_plan(plan: RunPlan) -> bytes:
    """Pickle a plan, together with the code of any opponent from the working folder."""
    pickled_plan = pack(plan)
    if pickled_plan is None:
        raise InputError("an opponent cannot be pickled: train one seed at a time, without --ray")
    return pickled_plan


def _run_interval_job(runner: Runner, pickled_plan: bytes, folder: Path) -> RunRecord:
    """Have a worker train a run's next interval, store its files, and return the new record."""
    job = _IntervalJob(pickled_plan, read_files_to_resume(folder))
    outcome: _IntervalOutcome = runner.executor.run(job.run)
    write_files(folder, outcome.files)
    if outcome.failure:
        raise InputError(f"{folder}: {outcome.failure}")
    return read_record(folder)


class _IntervalOutcome(NamedTuple):
    """What a worker sends back.

    Attributes:
        files: the run's new files. A run that has failed has them too, with a record that says so.
        failure: why the run cannot continue, or "" if it can.
    """

    files: RunFiles
    failure: str


@dataclass
class _IntervalJob:
    """The training of one interval, in a form that can be sent to a worker.

    Attributes:
        pickled_plan: the run's plan.
        files: the files from which the run continues. There are none for its first interval.
    """

    pickled_plan: bytes
    files: RunFiles

    def run(self, worker: Caller) -> Any:
        """Call `train` on a worker, and again if the worker is killed meanwhile."""
        return call_again_if_killed(worker, self.train)

    def train(self) -> _IntervalOutcome:
        """Train up to the next validation in a scratch folder. This runs on the worker."""
        from p13agents.training.session import run_training  # imports torch

        with tempfile.TemporaryDirectory(prefix="p13-") as scratch:
            folder = Path(scratch)
            write_files(folder, self.files)
            failure = ""
            try:
                plan = pickle.loads(self.pickled_plan)
                run_training(plan, folder, callback=_stop_at_first_validation, progress=False)
            except InputError as error:
                failure = str(error).replace(scratch, "The run")
            return _IntervalOutcome(read_all_files(folder), failure)


def _stop_at_first_validation(_validation: object) -> bool:
    """Return False, which as a callback's answer stops the run."""
    return False
