"""Checking, before a run resumes, that its files all come from that run.

The settings file, the record and the checkpoint each hold the run's settings. If they disagree,
someone has edited the settings file or copied in a file of another run.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from p13agents.migrations.runs import curve_matches_record, upgrade_record_settings
from p13agents.runs import layout
from p13agents.runs.checkpoint import Checkpoint, report_damage_in_checkpoint
from p13agents.runs.record import RunRecord
from p13agents.runs.validation import curve_as_stored
from p13agents.support.storage import report_damage_in
from p13env import InputError

# Takes the settings that another file holds, and says how those of the settings file differ from
# them. It returns "" if they do not. Only the method knows the default of a setting that is absent.
ChangesSince = Callable[[Any], str]


def check_files_agree(
    folder: Path, record: RunRecord, checkpoint: Checkpoint | None, changes_since: ChangesSince
) -> None:
    """Refuse a run whose settings file disagrees with its record or its checkpoint.

    Args:
        folder: the run's folder.
        record: its record.
        checkpoint: its checkpoint, or None if it has none yet.
        changes_since: compares stored settings with those of the settings file.

    Raises:
        InputError: naming the file that does not fit, and the settings in which it differs.
    """
    _check_settings_file(folder, record, changes_since)
    if checkpoint is not None:
        _check_checkpoint(folder, record, checkpoint, changes_since)


def _check_settings_file(folder: Path, record: RunRecord, changes_since: ChangesSince) -> None:
    """Refuse a settings file that differs from the settings that the run began with."""
    initial = upgrade_record_settings(
        record.contents,
        record_path=folder / layout.RECORD,
        description_path=folder / layout.DESCRIPTION,
    )
    if initial.settings is None:
        return
    with report_damage_in(initial.source):
        changes = changes_since(initial.settings)
    if changes:
        raise InputError(
            f"{folder / layout.SETTINGS} has changed since the run began: {changes}. Put that back "
            f"to resume, or choose another --out"
        )


def _check_checkpoint(
    folder: Path, record: RunRecord, checkpoint: Checkpoint, changes_since: ChangesSince
) -> None:
    """Refuse a checkpoint with other settings or, if it stores none, with another curve."""
    changes = ""
    if checkpoint.settings is not None:
        with report_damage_in_checkpoint(folder):
            changes = changes_since(checkpoint.settings)
    else:
        with report_damage_in(folder / layout.RECORD):
            if not curve_matches_record(curve_as_stored(checkpoint.curve), record.contents):
                changes = f"its learning curve is not the one in {layout.RECORD}"
    if changes:
        raise InputError(
            f"{folder / layout.CHECKPOINT} comes from another run: {changes}. Put this run's own "
            "back, or choose another --out"
        )
