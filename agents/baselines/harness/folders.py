"""What a method's run has in its folder beyond any run's files: a copy of its code."""

from pathlib import Path
from typing import Any

from p13agents.methods.method import Method
from p13agents.runs import layout
from p13agents.runs.checkpoint import read_checkpoint
from p13agents.runs.consistency import check_files_agree
from p13agents.runs.copying import write_files
from p13agents.runs.folder import has_results
from p13agents.runs.record import read_record
from p13agents.runs.settings import describe_changes, read_run_settings
from p13env import InputError


def stored_name(method: Method) -> str:
    """Return the setting "method" of its runs: a baseline's name, or else a file's with ".py"."""
    return method.name if method.is_baseline else f"{method.name}.py"


def keep_code(folder: Path, method: Method) -> None:
    """Copy a method's file, and the modules that it imports from its folder, into a run's."""
    write_files(folder, _code_files(method))


def _code_files(method: Method) -> dict[str, bytes]:
    """Return the copies' contents, by their paths in a run's folder."""
    if method.code is None:
        return {}
    return {f"{layout.CODE}/{path}": text.encode() for path, text in method.code.files.items()}


def changed_code_file(folder: Path, method: Method) -> Path | None:
    """Return a kept file of a run that differs from the method's present one, if there is any."""
    # Another job may be beginning that run at this moment, and not have copied its code yet.
    must_have_all_files = has_results(folder)
    for name, contents in _code_files(method).items():
        kept = folder / name
        if kept.is_file():
            if kept.read_bytes() != contents:
                return kept
        elif must_have_all_files:
            return kept
    return None


def check_can_resume(folder: Path, settings: dict[str, Any], method: Method) -> None:
    """Refuse to continue a run in a way that would make another run of it.

    Args:
        folder: the folder that the run trains in.
        settings: all the settings that it would continue with, as a run's files hold them.
        method: the method that would continue it.

    Raises:
        InputError: if the settings or the code are not the run's, or its files disagree.
    """
    stored = read_run_settings(folder)
    if "method" not in stored:
        raise InputError(
            f"{folder} is a run of SB3's PPO: resume it by p13 train, with no --method"
        )
    record = read_record(folder)
    checkpoint = read_checkpoint(folder)
    check_files_agree(folder, record, checkpoint, lambda earlier: describe_changes(stored, earlier))

    changes = describe_changes(settings, stored)
    if changes:
        raise InputError(
            f"{folder} was started with other settings: {changes}. Give its own to resume, or "
            "choose another --out"
        )

    if checkpoint is None or record.status == "finished" or method.code is None:
        return
    # A later release may go on with a baseline's run. Only a copy's run names no state.
    is_own_baseline = method.is_baseline and checkpoint.is_resumable
    changed_file = None if is_own_baseline else changed_code_file(folder, method)
    if changed_file is not None:
        raise InputError(
            f"the method has changed since {folder} began, and differs from {changed_file}. Resume "
            f"with the code that the run has kept in {folder / layout.CODE}, or start anew with "
            "--overwrite"
        )
