"""Training planned runs, in this process, on workers or on Ray, with one progress display.

One run that fails does not stop the others. Its error is raised once they have all ended.
"""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from p13agents.runner import Runner, open_runner
from p13agents.runner.executors import Executor
from p13agents.runs.finding import active_folder
from p13agents.runs.folder import begin_run, check_folder_is_free, end_run, lock_run_folder
from p13agents.runs.layout import make_numbered_out_folder
from p13agents.runs.record import read_record
from p13agents.runs.settings import stored_form
from p13agents.runs.sweeps import write_point
from p13agents.runs.validation import Validation
from p13agents.support.console import ProgressBar, notice, progress_bar
from p13agents.support.torch_threads import preserve_torch_threads
from p13agents.training.groups import check_group
from p13agents.training.interfaces import Report
from p13agents.training.places import Place
from p13agents.training.plan import PlannedRun
from p13agents.training.spreading import pickle_plan, train_on_worker
from p13env import InputError
from p13env.toolkit.support import short_repr

Callback: TypeAlias = Callable[[Validation], Any]  # None, or any true value, lets the run go on

_GPU_SHARE_PER_RUN = 1 / 8  # a run keeps a core busy, and leaves a GPU idle most of the time


def launch(
    runs: list[PlannedRun],
    out: Path | None,
    callback: Callback | None,
    *,
    workers: int | None,
    ray: str | None,
    overwrite: bool,
    progress: bool,
) -> Path:
    """Train the runs, and return the output folder. The other arguments are those of `train`.

    Raises:
        InputError: if the runs do not fit the output folder or the machine, or one fails for a
            cause that the user can mend.
    """
    if out is not None:
        check_group(out, runs)
    devices = {run.plan.settings.get("device", "auto") for run in runs}
    gpus = 0.0 if devices == {"cpu"} else _GPU_SHARE_PER_RUN

    # The locks are released last, once no worker is left that could write.
    with contextlib.ExitStack() as locks, contextlib.ExitStack() as stack:
        runner = stack.enter_context(open_runner(workers, ray, gpus=gpus))

        # Every refusal comes before the first folder is made.
        runs_at_once = min(len(runs), runner.executor.slots)
        for run in runs:
            if ray is None:
                run.plan.check_this_machine(runs_at_once)
            else:
                _check_cluster(run.plan.settings.get("device", "auto"), runner.executor)
            if out is not None and not run.resumes:
                check_folder_is_free(out / run.place.path, overwrite)
        trains_in_this_process = ray is None and (workers == 0 or len(runs) == 1)
        pickled_plans = None
        if not trains_in_this_process:
            pickled_plans = {run.place: pickle_plan(run.plan) for run in runs}

        # All runs begin before any trains, so that `--resume` finds every one of them after a stop.
        out = out or make_numbered_out_folder()
        for run in runs:
            locks.enter_context(lock_run_folder(out / run.place.path))
        for run in runs:
            _begin(run, out, overwrite)

        total_steps = sum(run.plan.settings["steps"] for run in runs)
        steps_done = {run.place: _steps_done(run, out) for run in runs}
        bar = stack.enter_context(
            progress_bar("training", total_steps, progress, done=sum(steps_done.values()))
        )
        training = _Training(out, callback, bar, steps_done)
        if pickled_plans is None:
            training.train_here(runs)
        else:
            training.train_on_workers(runs, runner, pickled_plans)
    training.raise_first_failure()
    return out


def _check_cluster(device: str, cluster: Executor) -> None:
    """Refuse a device that a Ray cluster cannot give to a job."""
    if device in ("auto", "cpu"):
        return
    if device == "cuda":
        cluster.wait_for_gpus()
        if cluster.has_gpus:
            return
    cause = "Ray picks each job's GPU" if cluster.has_gpus else "this Ray cluster has no GPU"
    raise InputError(f"{cause}: use the device auto, not {short_repr(device)}")


def _begin(run: PlannedRun, out: Path, overwrite: bool) -> None:
    """Prepare a run's folder, which is locked."""
    if run.place.point is not None:
        write_point(out / run.place.point, stored_form(run.swept_settings))
    folder = begin_run(
        out / run.place.path, run.plan.settings, resumes=run.resumes, overwrite=overwrite
    )
    if read_record(folder).status != "finished":
        run.plan.keep_code(folder)


def _steps_done(run: PlannedRun, out: Path) -> int:
    """Return how many of a run's steps its folder has had."""
    record = read_record(active_folder(out / run.place.path))
    if not record.contents["curve"]:
        return 0
    return int(min(record.latest.steps, run.plan.settings["steps"]))


class _Training:
    """The runs of one command while they train.

    Args:
        out: the output folder.
        callback: the user's. One thread at a time calls it.
        bar: the progress display that all runs share.
        steps_done: each run's steps so far, by its place.
    """

    def __init__(
        self, out: Path, callback: Callback | None, bar: ProgressBar, steps_done: dict[Place, int]
    ) -> None:
        self._out = out
        self._callback = callback
        self._bar = bar
        self._steps_done = steps_done
        self._has_several_runs = len(steps_done) > 1
        self._failures: dict[Path, Exception] = {}
        self._lock = threading.RLock()

    def train_here(self, runs: list[PlannedRun]) -> None:
        """Train the runs one after another, in this process."""
        with preserve_torch_threads():  # a run may set their number
            for run in runs:
                show_progress = partial(self._show, run)
                self._train(run, partial(run.plan.train, show_progress=show_progress))

    def train_on_workers(
        self, runs: list[PlannedRun], runner: Runner, pickled_plans: dict[Place, bytes]
    ) -> None:
        """Train the runs side by side. A thread of this process looks after each."""
        futures = []
        for run in runs:
            train = partial(train_on_worker, runner.executor, pickled_plans[run.place])
            futures.append(runner.start(self._train, run, train))
        for future in futures:
            future.result()

    def raise_first_failure(self) -> None:
        """Raise the error of the first run that failed, if any has."""
        if not self._failures:
            return
        folder, error = next(iter(self._failures.items()))
        if not self._has_several_runs:
            raise error

        count = f"{len(self._failures)} of {len(self._steps_done)} runs failed"
        # The command line shows these two in one line, without their notes.
        for kind in (InputError, ChildProcessError):
            if isinstance(error, kind):
                raise kind(f"{count}, the first in {folder}: {error}")
        error.add_note(f"{count}. This was the first, in {folder}.")
        raise error

    def _train(self, run: PlannedRun, train: Callable[[Path, Report], None]) -> None:
        """Train one run with this function unless it has finished, and close its folder."""
        folder = self._out / run.place.path
        try:
            active = active_folder(folder)
            if read_record(active).status != "finished":
                train(active, partial(self._report, run))
            end_run(folder, run.plan.settings)
        except Exception as error:
            self._failures[folder] = error
            if self._has_several_runs:
                notice(f"{folder} has failed, and any other runs go on: {_describe(error)}")

    def _show(self, run: PlannedRun, steps: int, status: str) -> None:
        """Show how far one run has come."""
        if self._has_several_runs:
            status = f"{run.place.path} {status}"
        with self._lock:
            self._steps_done[run.place] = min(steps, run.plan.settings["steps"])
            self._bar.update(sum(self._steps_done.values()), status)

    def _report(self, run: PlannedRun, validation: Validation) -> bool:
        """Show a run's latest validation, and return whether the callback lets the run go on."""
        with self._lock:
            self._show(run, validation.steps, f"validation {validation.win_rate:.1%}")
            if self._callback is None:
                return True
            seed = run.plan.settings["seed"]
            answer = self._callback(
                replace(validation, task=run.plan.rules.task, seed=seed, point=run.place.point)
            )
        return answer is None or bool(answer)


def _describe(error: Exception) -> str:
    """Return an error in one line."""
    if isinstance(error, InputError):
        return str(error)
    return f"{type(error).__name__}: {error}"
