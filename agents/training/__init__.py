"""Training: settings, then MaskablePPO, validation and checkpoints."""

import contextlib
import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from p13agents.runner import open_runner
from p13agents.runs.folder import Validation, check_free, settings_in
from p13agents.support.extras import require_torch
from p13agents.support.storage import lock_folder
from p13agents.training.config import checked_settings
from p13agents.training.footprint import require_room
from p13agents.training.groups import check_group
from p13agents.training.plan import RunPlan, plan_runs
from p13agents.training.spreading import train_spread
from p13env import InputError
from p13env.toolkit.support import short_repr

Callback = Callable[[Validation], Any]

_SHARE_OF_A_GPU = 1 / 8  # a run keeps a core busy, and leaves a GPU idle most of the time


class TrainedRun(NamedTuple):
    path: Path
    win_rate: float  # the best checkpoint's, on validation deals


def train(
    config: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    callback: Callback | None = None,
    *,
    seeds: Sequence[int] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    allow_pickle: bool = False,
    progress: bool = False,
) -> Any:
    """Train an agent into the folder `out`, by default a new one under `runs/`. Returns a `TrainedRun`.

    `config` is a dict of settings, or a TOML file's path. `callback` gets each validation
    (`steps`, `win_rate`, `losses`, ...), and stops that run by returning False or raising.

    With `seeds` there is a list of runs, in `out/seed-N`. If the setting `task` names several,
    there is a dict of either by the task's id, in `out/<short name>`. Several runs share
    `workers` processes, by default one a core, or a Ray cluster.
    """
    require_torch("training", "tensorboard")
    settings = {} if config is None else config
    if not isinstance(settings, Mapping | str | os.PathLike):
        raise InputError(f"config is a dict of settings or a TOML file, not {short_repr(config)}")
    settings = (
        checked_settings(settings) if isinstance(settings, Mapping) else settings_in(settings)
    )
    plans = plan_runs(settings, seeds, None if out is None else Path(out), resume, allow_pickle)
    if out is not None:
        check_group(Path(out), plans)
    in_this_process = ray is None and (workers == 0 or len(plans) == 1)
    with contextlib.ExitStack() as stack:
        on_cpu = all(plan.config.device == "cpu" for plan in plans.values())
        gpus = 0.0 if on_cpu else _SHARE_OF_A_GPU
        runner = stack.enter_context(open_runner(workers, ray, gpus=gpus))
        for place, plan in plans.items():
            if ray is None:
                _check_machine(plan, min(len(plans), runner.executor.slots))
            else:
                if plan.config.device == "cuda":
                    runner.executor.wait_for_gpus()
                _check_cluster(plan.config.device, runner.executor.has_gpus)
            if out is not None and not plan.resumes:
                check_free(Path(out, place), overwrite)
        root = new_folder() if out is None else Path(out)
        plans = {root / place: plan for place, plan in plans.items()}
        for folder in plans:
            stack.enter_context(lock_folder(folder))
        if in_this_process:
            win_rates = _train_in_turn(plans, overwrite, callback, progress)
        else:
            win_rates = train_spread(runner, plans, overwrite, callback, progress)

    by_task: dict[str | None, list[TrainedRun]] = {}
    for (folder, plan), win_rate in zip(plans.items(), win_rates, strict=True):
        by_task.setdefault(plan.config.rules.task, []).append(TrainedRun(folder, win_rate))
    found = {task: runs[0] if seeds is None else runs for task, runs in by_task.items()}
    return found if len(found) > 1 else found.popitem()[1]


def _check_machine(plan: RunPlan, runs_at_once: int) -> None:
    from p13agents.training.model import choose_device, trains_in_bfloat16

    choose_device(plan.config.device)
    require_room(plan.config, runs_at_once, trains_in_bfloat16(plan.config))


def _check_cluster(device: str, has_gpus: bool) -> None:
    if device not in ("auto", "cpu", *["cuda"] * has_gpus):
        cause = "Ray picks each job's GPU" if has_gpus else "this Ray cluster has no GPU"
        raise InputError(f"{cause}: use the device auto, not {short_repr(device)}")


def _train_in_turn(
    plans: dict[Path, RunPlan], overwrite: bool, callback: Callback | None, progress: bool
) -> list[float]:
    from p13agents.training.session import run_training  # loads torch

    current = {folder: plan.begin(folder, overwrite) for folder, plan in plans.items()}
    win_rates = []
    for folder, plan in plans.items():
        win_rates.append(run_training(plan, current[folder], callback, progress))
        plan.finish(folder)
    return win_rates


def new_folder() -> Path:
    for number in itertools.count(1):
        folder = Path("runs", f"run-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        return folder
    raise AssertionError
