"""Telling which folders hold runs.

Two questions are asked of a folder. Training asks whether a run has *begun* there, which shows in
its settings and its record. Evaluation asks whether there are *weights* to play, which is all that
some folders hold.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from p13agents.runs import layout
from p13agents.runs.record import is_record
from p13agents.support.paths import path_exists
from p13env import InputError
from p13env.toolkit.game import EVERY_TASK


class PlayableRun(NamedTuple):
    """A run that has weights, as found under an output folder.

    Attributes:
        task: the id of the task whose folder the run lies in, or None if it lies in no such folder.
        folder: the run's own folder.
    """

    task: str | None
    folder: Path


def holds_run(folder: Path) -> bool:
    """Return whether a resumable run has begun in this folder."""
    if not (folder / layout.SETTINGS).exists() or not (folder / layout.RECORD).exists():
        return False
    # A user's own files may have those two common names, so more evidence is needed.
    return (folder / layout.CHECKPOINT).exists() or is_record(folder / layout.RECORD)


def active_folder(folder: Path) -> Path:
    """Return where a folder's newest run is: the folder itself, or an unfinished replacement."""
    replacement = folder / layout.REPLACEMENT
    if holds_run(replacement):
        return replacement
    return folder


def playable_runs_in(out: Path) -> list[PlayableRun]:
    """Return the runs with weights in an output folder of any layout, by task and then by seed."""
    return [run for run in _possible_runs_in(out) if path_exists(run.folder / layout.BEST_WEIGHTS)]


def run_folders_in(out: Path) -> list[Path]:
    """Return the folders of the runs in an output folder, whether or not they have weights yet."""
    return [
        folder
        for _, folder in _possible_runs_in(out)
        if path_exists(folder / layout.BEST_WEIGHTS)
        or (path_exists(folder / layout.RECORD) and holds_run(folder))
    ]


def _possible_runs_in(out: Path) -> Iterator[PlayableRun]:
    """Yield every place where a run may lie in an output folder, by task and then by seed."""
    folder_by_task: dict[str | None, Path] = {None: out}
    for task in EVERY_TASK:
        folder_by_task[task.id] = out / task.name

    for task_id, task_folder in folder_by_task.items():
        seed_folders = sorted(layout.seed_folders_in(task_folder), key=_numeric_order)
        for folder in [task_folder, *seed_folders]:
            yield PlayableRun(task_id, folder)


def _numeric_order(folder: Path) -> tuple[int, str]:
    """Return a sort key under which `seed-9` comes before `seed-10`."""
    return len(folder.name), folder.name


def weights_file_of_run(folder: Path) -> Path:
    """Return the file of the weights that play when a run's folder is named as an agent.

    Raises:
        InputError: if the folder has no weights of its own, or has further runs under it.
    """
    run_folders = [run.folder for run in playable_runs_in(folder)]
    if run_folders == [folder]:
        return folder / layout.BEST_WEIGHTS

    if run_folders:
        problem = f"holds {len(run_folders)} runs, such as {run_folders[-1]}"
    else:
        problem = f"holds no {layout.BEST_WEIGHTS}"
    raise InputError(
        f"{folder} {problem}: name the folder of one training run, or its {layout.BEST_WEIGHTS}"
    )
