"""Training with sb3-contrib's MaskablePPO, behind `p13agents.train` and `p13 train`.

A run is one training, on one task and with one seed. `train` takes these steps:

1. `config` checks the settings, and `plan` makes a plan for each run.
2. `groups` and `footprint` refuse runs that do not fit the output folder or the machine.
3. The runs train here, one after another, or `spreading` sends them to workers or to Ray.
4. Either way, `session` drives a `trainer.Trainer`, which trains, validates and checkpoints.

The package `p13agents.runs` reads and writes all of a run's files.
"""

import contextlib
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from p13agents.runner import open_runner
from p13agents.runner.executors import Executor
from p13agents.runs.folder import check_folder_is_free, lock_run_folder
from p13agents.runs.layout import make_numbered_out_folder
from p13agents.support.extras import require_torch
from p13agents.training.callback import Callback
from p13agents.training.config import Config, checked_settings
from p13agents.training.footprint import require_memory_for_runs
from p13agents.training.groups import check_group
from p13agents.training.plan import RunPlan, plan_runs
from p13agents.training.spreading import train_on_workers
from p13agents.training.stored import settings_in_file
from p13env import InputError
from p13env.toolkit.support import short_repr

_GPU_SHARE_PER_RUN = 1 / 8  # a run keeps a core busy, and leaves a GPU idle most of the time


class TrainedRun(NamedTuple):
    """A run that `p13agents.train` has finished, or that its callback has stopped.

    Attributes:
        path: the run's folder. Give it to `p13agents.load` or `p13agents.evaluate` to play the
            run's best checkpoint.
        win_rate: that checkpoint's win rate on the validation deals, from 0 to 1.
    """

    path: Path
    win_rate: float


TrainedRun.__module__ = "p13agents"  # the name that a pickle stores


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
    """Train an agent with masked PPO, in one run or in a run for each task and seed.

    Args:
        config: a dictionary of settings, or the path of a TOML file of them. `p13 train --help`
            lists the settings. Those that are left out take their defaults.
        out: the output folder. The default is a new one under `runs/`. With several tasks, each
            gets a folder in it that has the task's short name.
        callback: is called with a `Validation` after each validation. It stops that run by
            returning False, or by raising an exception, which `train` then raises.
        seeds: train one run for each of these seeds, in folders named `seed-N`.
        workers: the number of processes that several runs share. The default is one for each
            core. With 0 the runs train in this process, one after another.
        ray: the address of a Ray cluster to train on instead, or "local" to start one.
        resume: continue the runs in `out` from their checkpoints.
        overwrite: replace the runs in `out`. Each stays until its replacement has ended.
        allow_pickle: load opponents from SB3 files even if that runs code in those files.
        progress: show a progress bar.

    Returns:
        A `TrainedRun`, or with `seeds` a list of them. If the setting `task` names several tasks,
        a dictionary that holds one of those results for each task's id.

    Raises:
        InputError: if a setting is invalid, `out` holds other runs, there is nothing to resume,
            the runs do not fit in memory, or training diverges.
    """
    require_torch("training", "tensorboard")
    settings = _settings_of(config)
    out_folder = None if out is None else Path(out)
    plan_by_place = plan_runs(settings, seeds, out_folder, resume, allow_pickle)
    if out_folder is not None:
        check_group(out_folder, plan_by_place)

    with contextlib.ExitStack() as stack:
        gpus = _gpus_per_job(plan_by_place.values())
        runner = stack.enter_context(open_runner(workers, ray, gpus=gpus))

        # Every refusal comes before the first folder is made.
        for place, plan in plan_by_place.items():
            if ray is None:
                runs_at_once = min(len(plan_by_place), runner.executor.slots)
                _check_this_machine(plan.config, runs_at_once)
            else:
                _check_cluster(plan.config.device, runner.executor)
            if out_folder is not None and not plan.resumes:
                check_folder_is_free(out_folder / place, overwrite)

        if out_folder is None:
            out_folder = make_numbered_out_folder()
        plans = {out_folder / place: plan for place, plan in plan_by_place.items()}
        for folder in plans:
            stack.enter_context(lock_run_folder(folder))

        trains_in_this_process = ray is None and (workers == 0 or len(plans) == 1)
        if trains_in_this_process:
            win_rates = _train_in_this_process(plans, overwrite, callback, progress)
        else:
            win_rates = train_on_workers(runner, plans, overwrite, callback, progress)

    return _result_of(plans, win_rates, has_seeds=seeds is not None)


def _settings_of(config: object) -> dict[str, Any]:
    """Return the checked settings that the argument `config` stands for."""
    if config is None:
        return {}
    if isinstance(config, Mapping):
        return checked_settings(config)
    if isinstance(config, str | os.PathLike):
        return settings_in_file(config)
    raise InputError(f"config is a dict of settings or a TOML file, not {short_repr(config)}")


def _gpus_per_job(plans: Collection[RunPlan]) -> float:
    """Return the share of a GPU that each job asks Ray for."""
    if all(plan.config.device == "cpu" for plan in plans):
        return 0.0
    return _GPU_SHARE_PER_RUN


def _check_this_machine(config: Config, runs_at_once: int) -> None:
    """Refuse a run whose device this machine lacks, or that would not fit in its memory."""
    from p13agents.training.model import choose_device, trains_in_bfloat16  # imports torch

    choose_device(config.device)
    require_memory_for_runs(config, runs_at_once, trains_in_bfloat16(config))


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


def _train_in_this_process(
    plans: dict[Path, RunPlan], overwrite: bool, callback: Callback | None, progress: bool
) -> dict[Path, float]:
    """Train the runs one after another, and return each one's best win rate by its folder."""
    from p13agents.training.session import run_training  # imports torch

    # All runs begin before any trains, so that `--resume` finds every one of them after a stop.
    active_folders = {folder: plan.begin(folder, overwrite) for folder, plan in plans.items()}
    win_rates = {}
    for folder, plan in plans.items():
        win_rates[folder] = run_training(plan, active_folders[folder], callback, progress)
        plan.end(folder)
    return win_rates


def _result_of(plans: dict[Path, RunPlan], win_rates: dict[Path, float], has_seeds: bool) -> Any:
    """Return the runs in the shape that `train` promises."""
    result_by_task: dict[str | None, Any] = {}
    for folder, plan in plans.items():
        task = plan.config.rules.task
        run = TrainedRun(folder, win_rates[folder])
        if has_seeds:
            result_by_task.setdefault(task, []).append(run)
        else:
            result_by_task.setdefault(task, run)

    if len(result_by_task) > 1:
        return result_by_task
    (only_result,) = result_by_task.values()
    return only_result
