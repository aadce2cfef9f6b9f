"""Checking that the runs under one output folder are one experiment.

Evaluating a folder pools its runs as seeds of one agent. So they must all have the same layout
(see `layout`), and the runs of a task must have the same network and the same settings, apart from
the seed and the machine. And all of them must have ended.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from p13agents.runs import layout
from p13agents.runs.best_weights import (
    has_trained_to_the_end,
    read_network_design,
    read_training_settings,
)
from p13agents.runs.finding import PlayableRun, holds_run, run_folders_in
from p13agents.runs.record import read_record
from p13agents.runs.settings import MACHINE_SETTINGS, read_run_settings
from p13agents.support.console import command_line, notice
from p13agents.support.paths import path_exists
from p13env import InputError

_SETTINGS_THAT_MAY_DIFFER = {"seed", *MACHINE_SETTINGS}


def check_one_experiment(out: Path, runs: Sequence[PlayableRun]) -> None:
    """Refuse to pool runs that one command could not have made.

    Args:
        out: the folder that was named as an agent.
        runs: the runs that were found in it.

    Raises:
        InputError: if the runs have two layouts, or two runs of a task differ in a setting or in
            their network.
    """
    if len(runs) > 1:
        _check_one_layout(out, runs)
        _check_same_settings(out, runs)
        _check_same_network(out, runs)


def check_runs_have_ended(out: Path, experiments: Sequence[Path]) -> None:
    """Refuse to pool or compare a run that has not ended with others. Alone, it gets a notice.

    Args:
        out: the folder that was named as an agent.
        experiments: the folders of its sweep's points, or else `out` itself.

    Raises:
        InputError: if `out` has several runs, and one was killed, diverged or is still training.
    """
    folders = [folder for experiment in experiments for folder in run_folders_in(experiment)]
    unfinished = [folder for folder in folders if not _has_ended(folder)]
    if not unfinished:
        return
    first = unfinished[0]
    if len(folders) == 1:
        if path_exists(first / layout.BEST_WEIGHTS):
            notice(f"{first} has not finished training, so its weights so far are played")
        return

    others = f" (nor have {len(unfinished) - 1} more)" if len(unfinished) > 1 else ""
    raise InputError(
        f"{first} has not finished training{others}, and would be scored with the other runs. "
        f"{_how_to_finish(first, out)}, or leave it out: move it away, or name the others, as in "
        "mine=RUN,RUN"
    )


def _has_ended(folder: Path) -> bool:
    """Return whether a run has trained for all its steps, or was stopped by its callback."""
    if holds_run(folder):
        return read_record(folder).status in ("finished", "stopped")
    return has_trained_to_the_end(folder)


def _how_to_finish(folder: Path, out: Path) -> str:
    """Say how to get a run that has not ended to its end."""
    if not holds_run(folder):
        return "It cannot resume, so train it again"
    if read_record(folder).status == "diverged":
        return "It diverged, so train the runs again with other settings"
    method = read_run_settings(folder).get("method")
    method_flag = [] if method is None else ["--method", method]
    command = command_line(["p13", "train", *method_flag, "--out", out, "--resume"])
    return f"Finish it by adding --resume to its command, as in `{command}`"


class _FolderLayout(NamedTuple):
    """Which levels of folders lie between the output folder and a run."""

    by_task: bool
    by_seed: bool


def _check_one_layout(out: Path, runs: Sequence[PlayableRun]) -> None:
    """Raise an InputError that names a run of each of two layouts, if there are two."""
    example_by_layout = {}
    for run in runs:
        by_seed = run.folder != out and layout.is_seed_folder(run.folder)
        run_layout = _FolderLayout(by_task=run.task is not None, by_seed=by_seed)
        example_by_layout[run_layout] = run.folder

    if len(example_by_layout) > 1:
        first, second, *_ = example_by_layout.values()
        raise InputError(
            f"{out} holds the runs of two experiments, {first} and {second}: move one away, or "
            f"name each run's own {layout.BEST_WEIGHTS}"
        )


def _check_same_settings(out: Path, runs: Sequence[PlayableRun]) -> None:
    """Compare each run's settings with those of the first run of its task."""
    first_folder_by_task: dict[str | None, Path] = {}
    first_settings_by_task: dict[str | None, dict[str, Any]] = {}
    for run in runs:
        settings = read_training_settings(run.folder)
        first_folder = first_folder_by_task.setdefault(run.task, run.folder)
        first_settings = first_settings_by_task.setdefault(run.task, settings)

        shared_names = first_settings.keys() & settings.keys()
        for name in sorted(shared_names - _SETTINGS_THAT_MAY_DIFFER):
            if settings[name] != first_settings[name]:
                raise InputError(
                    f"the runs in {out} are no seeds of one experiment: {name} is "
                    f"{first_settings[name]!r} in {first_folder} and {settings[name]!r} in "
                    f"{run.folder}. Name those that belong together, as in mine=RUN,RUN"
                )


def _check_same_network(out: Path, runs: Sequence[PlayableRun]) -> None:
    """Compare each run's architecture and kept code with those of the first run of its task."""
    first_folder_by_task: dict[str | None, Path] = {}
    for run in runs:
        first_folder = first_folder_by_task.setdefault(run.task, run.folder)
        if read_network_design(run.folder) != read_network_design(first_folder):
            raise InputError(
                f"the runs in {out} are no seeds of one experiment: the networks of {first_folder} "
                f"and {run.folder} are built by different code. Name those that belong together, "
                "as in mine=RUN,RUN"
            )
