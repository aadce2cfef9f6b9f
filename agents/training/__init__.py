"""The one launcher of training runs, behind `p13agents.train` and `p13 train`.

A run is one training, on one task and with one seed. Its *trainer* is a method (a baseline or a
user's file), or else sb3-contrib's MaskablePPO. `train` takes these steps:

1. `plan` makes a plan for each run that `places` lists, with the trainer's planner: `method_plans`
   or `ppo_plans`. `interfaces` says what those two have in common.
2. `groups` refuses runs that do not fit the output folder.
3. `launcher` trains the runs here, or `spreading` sends them to workers or to Ray.

The other modules are SB3's PPO: `config` has its settings, and `session` drives its `trainer`.
The package `p13agents.runs` reads and writes all of a run's files.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from p13agents.runs.record import read_record
from p13agents.training.launcher import Callback, launch
from p13agents.training.plan import PlannedRun, choose_planner, plan_runs, resumed_out_folder
from p13agents.training.stored import settings_in_file
from p13env import InputError
from p13env.toolkit.support import short_repr


class TrainedRun(NamedTuple):
    """A run that `p13agents.train` has finished, or that its callback has stopped.

    Attributes:
        path: the run's folder. Give it to `p13agents.load` or `p13agents.evaluate` to play the
            run's checkpoint: the best one of SB3's PPO, and the latest one of a method.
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
    method: str | os.PathLike[str] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    seeds: Sequence[int] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    allow_pickle: bool = False,
    progress: bool = False,
) -> Any:
    """Train an agent, in one run or in a run for each task, seed and point of a sweep.

    A run that fails does not stop the others. Its error is raised once they have all ended.

    Args:
        config: a dictionary of settings, or the path of a TOML file of them. `p13 train --help`
            lists the settings. Those that are left out take their defaults.
        out: the output folder. The default is a new one under `runs/`. With several tasks, or with
            a method, each task gets a folder in it that has the task's short name.
        callback: is called with a `Validation` after each validation. It stops that run by
            returning False, or by raising an exception, which `train` then raises.
        method: a baseline's name or a method's file. The default is SB3's MaskablePPO.
        sweep: the values to try for each of some settings, as in `{"gamma": [0.9, 0.99]}`. Each
            combination is a point, with a folder such as `gamma-0.9`.
        seeds: train one run for each of these seeds, in folders named `seed-N`.
        workers: the number of processes that several runs share. The default is one for each
            core. With 0 the runs train in this process, one after another.
        ray: the address of a Ray cluster to train on instead, or "local" to start one.
        resume: continue the runs in `out` from their checkpoints, and start those that are missing.
            Tasks, seeds, a sweep and settings that are left out are taken from those runs.
        overwrite: replace the runs in `out`. Each stays until its replacement has ended.
        allow_pickle: load opponents from files even if that runs code in those files.
        progress: show a progress bar.

    Returns:
        A `TrainedRun`, or with several seeds or `seeds` a list of them. With several tasks, a
        dictionary that holds one of those results for each task's id. For a sweep, a dictionary
        that holds one of all those results for each point's name.

    Raises:
        InputError: if a setting is invalid, `out` holds other runs, there is nothing to resume,
            the runs do not fit in memory, or training diverges.
    """
    out_folder = None if out is None else Path(out)
    says_what_to_train = any((config, method, sweep, seeds is not None))
    resumed_out = resumed_out_folder(out_folder, resume, says_what_to_train)
    planner = choose_planner(method, resumed_out, allow_pickle)
    settings = planner.checked_settings(_settings_of(config))
    runs = plan_runs(planner, settings, seeds, sweep, resumed_out)
    out_folder = launch(
        runs, out_folder, callback, workers=workers, ray=ray, overwrite=overwrite, progress=progress
    )

    runs_by_point: dict[str | None, list[PlannedRun]] = {}
    for run in runs:
        runs_by_point.setdefault(run.place.point, []).append(run)
    result_by_point = {
        point: _result_of(runs_of_point, out_folder, has_seeds=seeds is not None)
        for point, runs_of_point in runs_by_point.items()
    }
    is_sweep = None not in result_by_point
    return result_by_point if is_sweep else result_by_point[None]


def _settings_of(config: object) -> Mapping[str, Any]:
    """Return the settings that the argument `config` stands for."""
    if config is None:
        return {}
    if isinstance(config, Mapping):
        return config
    if isinstance(config, str | os.PathLike):
        return settings_in_file(config)
    raise InputError(f"config is a dict of settings or a TOML file, not {short_repr(config)}")


def _result_of(runs: list[PlannedRun], out: Path, has_seeds: bool) -> Any:
    """Return the runs of one point, or of no sweep, in the shape that `train` promises."""
    runs_by_task: dict[str | None, list[TrainedRun]] = {}
    for run in runs:
        folder = out / run.place.path
        trained_run = TrainedRun(folder, read_record(folder).best.win_rate)
        runs_by_task.setdefault(run.plan.rules.task, []).append(trained_run)

    has_lists = has_seeds or len(runs) > len(runs_by_task)
    result_by_task = {
        task: trained_runs if has_lists else trained_runs[0]
        for task, trained_runs in runs_by_task.items()
    }
    if len(result_by_task) > 1:
        return result_by_task
    (only_result,) = result_by_task.values()
    return only_result
