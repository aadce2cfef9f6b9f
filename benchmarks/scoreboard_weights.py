"""Keeping the weights of the scoreboard's trained rows, so that no row has to be trained twice.

They go into `scoreboard_data/weights/LABEL/TASK/seed-N`, by the task that each run trained on.
`p13 evaluate` takes the folder of a label as it takes one that `p13 train` wrote.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

import scoreboard_moves

from p13agents.evaluation.records import TaskGames
from p13agents.loading.names import built_in_name
from p13agents.runs import layout
from p13agents.support.weights import digest, read_weights
from p13env import InputError
from p13env.toolkit.game import find_task

# What it takes to play a run, and to train it again.
_KEPT_OF_A_RUN = (layout.BEST_WEIGHTS, layout.DESCRIPTION, layout.SETTINGS, layout.CODE)


def all_weights() -> Path:
    """Return the folder that has a folder of kept runs for each label."""
    return scoreboard_moves.FOLDER / "weights"


def kept_run(label: str, task: str, seed: int | str) -> Path:
    """Return the folder in which a run is kept, given the short name of the task it trained on."""
    return all_weights() / label / task / f"seed-{seed}"


def find_weights(label: str, tasks: Sequence[TaskGames]) -> dict[Path, Path]:
    """Return the folder of each of a label's runs that this package trained, by where it is kept.

    Raises:
        InputError: If a run's folder is gone, or no longer has the weights that played.
    """
    run_folders = {}
    for task in tasks:
        for match in task.by_label()[label]:
            about = match.entrant.about
            was_trained_here = about.training is not None and about.training.basis == "record"
            if not was_trained_here or not about.source or built_in_name(about.source):
                continue
            run_folder = Path(about.source).expanduser()
            weights = run_folder / layout.BEST_WEIGHTS
            if (
                not weights.exists()
                or digest(read_weights(weights).tensors) != about.weights_sha256
            ):
                raise InputError(
                    f"{run_folder} is no run's folder with the weights that {label} played: name "
                    "the runs' folders to `p13 evaluate`, and add the row from where you ran that"
                )
            task_name = find_task((about.trained_on or task.rules).task or task.rules.task).name
            run_folders[kept_run(label, task_name, match.entrant.run + 1)] = run_folder
    return run_folders


def keep_weights(run_folders: dict[Path, Path]) -> None:
    """Copy the runs that `find_weights` found, in place of those kept for the same tasks."""
    sources = {folder.resolve() for folder in run_folders.values()}
    for task_folder in {place.parent for place in run_folders}:
        for earlier in task_folder.glob("seed-*"):
            if earlier.resolve() not in sources:
                shutil.rmtree(earlier)

    for place, run_folder in run_folders.items():
        if run_folder.resolve().is_relative_to(all_weights().resolve()):
            continue  # The row was played from weights that are kept, its own or another row's.
        copy_run(run_folder, place)


def copy_run(run_folder: Path, place: Path) -> None:
    """Copy what is kept of a run into a new folder."""
    place.mkdir(parents=True)
    for name in _KEPT_OF_A_RUN:
        if (run_folder / name).is_dir():
            shutil.copytree(run_folder / name, place / name)
        elif (run_folder / name).exists():
            shutil.copy(run_folder / name, place / name)
