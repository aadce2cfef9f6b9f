"""The life of a run's folder, from the check that it is free to the end of the run.

Every run takes these steps:

1. `check_folder_is_free`, so that a refusal comes before anything is written.
2. `lock_run_folder`, which it holds to the end.
3. `begin_run`, which returns the folder to train in.
4. At each validation, `log.write_log_entries`, `checkpoint.write_checkpoint` and then
   `publish_checkpoint`.
5. `end_run`.

A run that overwrites another trains in a hidden folder inside the old one, as its *replacement*.
The old run stays intact until the new one has ended.
"""

import shutil
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NoReturn

from p13agents.runs import layout
from p13agents.runs.best_weights import write_best_weights
from p13agents.runs.checkpoint import Checkpoint
from p13agents.runs.copying import read_all_files, write_files
from p13agents.runs.finding import active_folder, holds_run
from p13agents.runs.log import delete_log
from p13agents.runs.record import RunStatus, change_status, is_record, read_record, write_record
from p13agents.runs.settings import stored_form, write_run_settings
from p13agents.runs.validation import curve_as_stored
from p13agents.support.console import notice
from p13agents.support.locks import lock_folder
from p13agents.support.storage import write_bytes
from p13env import InputError, Rules, __version__

MAX_WEIGHT = 1e4  # a larger one means that training has diverged


def check_folder_is_free(folder: Path, overwrite: bool) -> None:
    """Refuse a folder in which a new run would destroy something without having been asked to.

    A run that never reached a checkpoint has nothing to lose, so its folder is free.

    Raises:
        InputError: if the folder holds a run and `overwrite` is false, or if it holds no run but
            a user's files that have the names of a run's.
    """
    if holds_run(folder):
        if has_results(folder) and not overwrite:
            raise InputError(
                f"{folder} already holds a run: go on with --resume, replace it with --overwrite, "
                "or choose another --out"
            )
        return

    if (folder / layout.BEST_WEIGHTS).exists():
        raise InputError(
            f"{folder} holds a run's weights: give another --seed or --out, or move it"
        )
    names_in_the_way = _names_in_the_way(folder)
    if names_in_the_way:
        raise InputError(
            f"{folder} holds no run, but has files that one would overwrite "
            f"({', '.join(names_in_the_way)}): choose another --out"
        )


def has_results(folder: Path) -> bool:
    """Return whether the run in a folder has stored any weights."""
    return (folder / layout.CHECKPOINT).exists() or (folder / layout.BEST_WEIGHTS).exists()


def _names_in_the_way(folder: Path) -> list[str]:
    """Return the files that a run would overwrite, in a folder that holds no run."""
    names = [name for name in layout.FILES_IN_WRITING_ORDER if (folder / name).exists()]
    # A run that was killed between its first two writes leaves a record and nothing else.
    is_aborted_start = names == [layout.RECORD] and is_record(folder / layout.RECORD)
    if is_aborted_start:
        names = []
    if (folder / layout.TENSORBOARD).is_file():
        names.append(layout.TENSORBOARD)
    return names


def lock_run_folder(folder: Path) -> AbstractContextManager[None]:
    """Return a context that creates a run's folder and keeps other processes from writing to it.

    Entering the context raises an InputError if another process holds the folder.
    """
    return lock_folder(folder)


def begin_run(folder: Path, settings: Mapping[str, Any], *, resumes: bool, overwrite: bool) -> Path:
    """Prepare a locked folder for training.

    Args:
        folder: the run's folder.
        settings: all of the run's settings.
        resumes: whether the run continues one that has begun in this folder.
        overwrite: whether a new run may replace one that the folder holds.

    Returns:
        The folder to train in: `folder` itself, or the folder of a replacement inside it.

    Raises:
        InputError: if the run is new and the folder is not free.
    """
    if not resumes:
        _write_first_files(folder, settings, overwrite)
    active = active_folder(folder)
    if active != folder:
        notice(f"the old run in {folder} stays until this one, in {active}, has ended")
    return active


def _write_first_files(folder: Path, settings: Mapping[str, Any], overwrite: bool) -> None:
    """Write a new run's record and settings, as a replacement if the folder holds a run."""
    check_folder_is_free(folder, overwrite)  # again, since an earlier check did not hold the lock
    _delete_replacement(folder)
    target = folder / layout.REPLACEMENT if has_results(folder) else folder
    target.mkdir(exist_ok=True)
    delete_log(target)  # of a run that was killed just before its first checkpoint
    write_record(target, stored_form(settings), "running")
    write_run_settings(target, settings)


def publish_checkpoint(
    folder: Path,
    checkpoint: Checkpoint,
    *,
    rules: Rules,
    settings: Mapping[str, Any],
    exported_model: bytes | None = None,
) -> None:
    """Write the files that follow from a checkpoint: the best weights and then the record.

    Args:
        folder: the folder that the run trains in. The checkpoint must have been written there.
        checkpoint: the run's latest checkpoint.
        rules: the rules that the run trains on.
        settings: all of the run's settings.
        exported_model: the best weights, as a file of the method's own library, if it has one.
    """
    settings = stored_form(settings)
    write_best_weights(
        folder,
        checkpoint.best_policy,
        network=checkpoint.network,
        rules=rules,
        settings=settings,
        curve=curve_as_stored(checkpoint.curve),
        best=checkpoint.best.as_stored(),
        package_version=__version__,
    )
    if exported_model is not None:
        write_bytes(folder / layout.EXPORTED_MODEL, exported_model)
    status: RunStatus = "finished" if checkpoint.steps >= settings["steps"] else "running"
    write_record(folder, settings, status, checkpoint.curve, checkpoint.best)


def stop_diverged_run(folder: Path, checkpoint: Checkpoint, steps: int) -> NoReturn:
    """Record that a run's weights have become NaN or huge at this step.

    Raises:
        InputError: always. It says what is left of the run.
    """
    change_status(folder, "diverged")
    kept = ""
    if checkpoint.curve:
        best = checkpoint.best
        kept = f" {folder} keeps its checkpoint of step {best.steps:,} ({best.win_rate:.1%} wins)."
    raise InputError(f"training diverged at step {steps:,}.{kept} Try a lower learning_rate")


def end_run(folder: Path, settings: Mapping[str, Any]) -> None:
    """Close a run that has finished or been stopped. A replacement takes the old run's place."""
    active = active_folder(folder)
    if read_record(active).status == "running":
        change_status(active, "stopped")
    if active != folder:
        _install_replacement(folder, settings)


def _install_replacement(folder: Path, settings: Mapping[str, Any]) -> None:
    """Put the files of a replacement in place of the old run's."""
    # First remove all that describes the old run, since its weights are about to go.
    write_record(folder, stored_form(settings), "running")
    (folder / layout.DESCRIPTION).unlink(missing_ok=True)
    (folder / layout.EXPORTED_MODEL).unlink(missing_ok=True)
    delete_log(folder)

    # The files are copied, not moved. After a kill in here the replacement is still complete, and
    # resuming copies it again.
    write_files(folder, read_all_files(folder / layout.REPLACEMENT))
    _delete_replacement(folder)


def _delete_replacement(folder: Path) -> None:
    """Delete the folder of a replacement, if there is one."""
    replacement = folder / layout.REPLACEMENT
    if replacement.exists():
        # Without its settings it is no run, so a half-deleted replacement is never resumed.
        (replacement / layout.SETTINGS).unlink(missing_ok=True)
        shutil.rmtree(replacement)
