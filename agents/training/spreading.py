"""Training several runs at once, on worker processes or on Ray.

A job trains from a checkpoint to the next validation and returns the run's files, so workers need
no shared disk, and a lost worker costs that one interval.
"""

import pickle
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from p13agents.runner import Runner
from p13agents.runner.executors import call_again_if_killed
from p13agents.runner.shipping import pack
from p13agents.runner.worker import Caller
from p13agents.runs import folder as files
from p13agents.runs.folder import Validation
from p13agents.support.console import progress_bar
from p13agents.training.plan import RunPlan
from p13env import InputError


@dataclass
class _Interval:
    packed_plan: bytes
    files: dict[str, bytes]

    def run(self, worker: Caller) -> Any:
        return call_again_if_killed(worker, self.train)

    def train(self) -> tuple[dict[str, bytes], str]:
        """The run's new files, and why it cannot go on, if it cannot."""
        from p13agents.training.session import run_training

        with tempfile.TemporaryDirectory(prefix="p13-") as scratch:
            folder, failure = Path(scratch), ""
            files.put_files(folder, self.files)
            try:
                run_training(pickle.loads(self.packed_plan), folder, lambda _: False, False)
            except InputError as error:
                failure = str(error).replace(scratch, "The run")
            return files.files_of(folder), failure


def train_spread(
    runner: Runner,
    plans: dict[Path, RunPlan],
    overwrite: bool,
    callback: Callable[[Validation], Any] | None,
    progress: bool,
) -> list[float]:
    """Train each plan in its folder. Returns their best validation win rates."""
    packed = {folder: _packed(plan) for folder, plan in plans.items()}
    current = {folder: plan.begin(folder, overwrite) for folder, plan in plans.items()}
    done, lock = dict.fromkeys(plans, 0), threading.Lock()

    def goes_on(folder: Path, point: Validation) -> bool:
        with lock:  # so the callback need not be safe for threads
            done[folder] = min(point.steps, plans[folder].config.steps)
            bar.update(sum(done.values()), f"{folder} validation {point.win_rate:.1%}")
            answer = None if callback is None else callback(point)
        return answer is None or bool(answer)

    def train_one(folder: Path) -> float:
        config, where = plans[folder].config, current[folder]
        while True:
            record = _train_interval(runner, packed[folder], where)
            point = Validation(**record["curve"][-1], task=config.rules.task, seed=config.seed)
            if not goes_on(folder, point) or record["status"] == "finished":
                plans[folder].finish(folder)
                return float(record["best"]["win_rate"])

    with progress_bar("training", sum(p.config.steps for p in plans.values()), progress) as bar:
        started = [runner.start(train_one, folder) for folder in plans]
        for task in started:  # one run's divergence does not stop the others
            task.wait()
    return [task.result() for task in started]


def _train_interval(runner: Runner, packed_plan: bytes, folder: Path) -> dict[str, Any]:
    """Returns the run's new record."""
    stored = folder / files.CHECKPOINT
    sent = {stored.name: stored.read_bytes()} if stored.exists() else {}
    written, failure = runner.executor.run(_Interval(packed_plan, sent).run)
    files.put_files(folder, written)
    if failure:
        raise InputError(f"{folder}: {failure}")
    return files.read_record(folder)


def _packed(plan: RunPlan) -> bytes:
    packed = pack(plan)
    if packed is None:
        raise InputError("an opponent cannot be pickled: train one seed at a time, without --ray")
    return packed
