"""Training several seeds at once, on worker processes or on Ray.

A job trains one stretch from a checkpoint and returns the run's files, so workers need no shared
disk, and a lost worker costs one stretch.
"""

import contextlib
import pickle
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from p13env.support.errors import InputError

from ..runner import open_runner
from ..runner.executors import call_again_if_killed
from ..runner.shipping import pack
from ..runner.worker import Caller
from ..support.console import progress_bar
from ..support.storage import read_json, sole_writer
from . import Run, new_folder
from . import folder as files
from .config import checked_settings
from .plan import Plan, plan_run


@dataclass
class _Stretch:
    packed_plan: bytes
    files: dict[str, bytes]

    def run(self, worker: Caller) -> Any:
        return call_again_if_killed(worker, self.train)

    def train(self) -> tuple[dict[str, bytes], str]:
        """The run's new files, and why it cannot go on, if it cannot."""
        from .session import run_training

        with tempfile.TemporaryDirectory(prefix="p13-") as scratch:
            folder, failure = Path(scratch), ""
            files.put_files(folder, self.files)
            try:
                run_training(pickle.loads(self.packed_plan), folder, lambda _: False, False)
            except InputError as error:
                failure = str(error).replace(scratch, "The run")
            return files.files_of(folder), failure


def train_seeds(
    settings: dict[str, Any],
    seeds: Sequence[int] | None,
    out: Path | None,
    *,
    workers: int | None,
    ray: str | None,
    resume: bool,
    overwrite: bool,
    allow_pickle: bool,
    progress: bool,
) -> list[Run]:
    """One run a seed, in `out/seed-S`. With no `seeds`, the one run goes in `out` itself."""
    if seeds and len(set(seeds)) < len(seeds):
        raise InputError("a seed is given twice: each names one run's folder")
    settings = checked_settings(settings)
    variants = {f"seed-{seed}": {"seed": seed} for seed in seeds} if seeds else {"": {}}
    begun = [name for name in variants if out is not None and files.holds_run(out / name)]
    plans = {
        # A stop can come before every seed has its folder.
        name: plan_run(
            settings | change,
            out and out / name,
            resume and (name in begun or not begun),
            allow_pickle,
        )
        for name, change in variants.items()
    }
    root = out or new_folder()
    with contextlib.ExitStack() as stack:
        for name in sorted(plans, key=lambda name: name not in begun):
            stack.enter_context(sole_writer(root / name))
            plans[name].begin(root / name, overwrite)
        runner = stack.enter_context(open_runner(workers, ray))
        total = sum(plan.config.steps for plan in plans.values())
        bar = stack.enter_context(progress_bar("training", total, progress))
        done, lock = dict.fromkeys(plans, 0), threading.Lock()

        def train_one(name: str, plan: Plan, packed: bytes) -> Run:
            folder = root / name
            while True:
                stored = folder / files.CHECKPOINT
                sent = {stored.name: stored.read_bytes()} if stored.exists() else {}
                written, failure = runner.executor.run(_Stretch(packed, sent).run)
                files.put_files(folder, written)
                if failure:
                    raise InputError(f"{folder}: {failure}")
                record = read_json(folder / files.RECORD, files.FORMAT)
                last = record["curve"][-1]
                with lock:
                    done[name] = min(last["steps"], plan.config.steps)
                    bar.update(sum(done.values()), f"{name} validation {last['win_rate']:.1%}")
                if record["status"] == "finished":
                    return Run(folder, record["best"]["win_rate"])

        started = [
            runner.start(train_one, name, plan, _packed(plan)) for name, plan in plans.items()
        ]
        for task in started:  # one seed's divergence does not stop the others
            task.wait()
        return [task.result() for task in started]


def _packed(plan: Plan) -> bytes:
    packed = pack(plan)
    if packed is None:
        raise InputError("an opponent cannot be pickled: train one seed at a time, without --ray")
    return packed
