"""A run's record, `run.json`: its status, its learning curve and the settings that it began with.

The record is written after the other files, so it never tells of weights that are not there.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from p13agents.runs import layout
from p13agents.runs.validation import Validation, curve_as_stored
from p13agents.support.storage import parse_json, write_json
from p13agents.support.weights import read_run_file
from p13env import __version__

FORMAT = 1

# "stopped" means by its callback. A run that was killed or interrupted stays "running".
RunStatus: TypeAlias = Literal["running", "finished", "stopped", "diverged"]

_KEYS_OF_EVERY_RECORD = {"package_version", "status", "curve"}


@dataclass(frozen=True)
class RunRecord:
    """A record as it was read from a run's folder.

    Attributes:
        contents: the file's JSON object.
    """

    contents: dict[str, Any]

    @property
    def status(self) -> RunStatus:
        """Whether the run is still going, or how it ended."""
        return self.contents["status"]

    @property
    def latest(self) -> Validation:
        """The run's latest validation. The run must have had one."""
        return Validation(**self.contents["curve"][-1])

    @property
    def best(self) -> Validation:
        """The validation of the run's best weights. The run must have had one."""
        return Validation(**self.contents["best"])


def write_record(
    folder: Path,
    settings: Mapping[str, Any],
    status: RunStatus,
    curve: Sequence[Validation] = (),
    best: Validation | None = None,
) -> None:
    """Write a run's record.

    Args:
        folder: the run's folder.
        settings: the run's settings, in their stored form.
        status: whether the run is still going, or how it ended.
        curve: the validations so far. There are none at first.
        best: the one among them whose weights the run keeps.
    """
    contents = {
        "format": FORMAT,
        "package_version": __version__,
        "status": status,
        "best": None if best is None else best.as_stored(),
        "curve": curve_as_stored(curve),
        "settings": settings,
    }
    write_json(folder / layout.RECORD, contents)


def read_record(folder: Path) -> RunRecord:
    """Read a run's record.

    Raises:
        InputError: if the file is damaged, or a newer release wrote it.
    """
    path = folder / layout.RECORD
    return RunRecord(parse_json(read_run_file(path), str(path), FORMAT))


def change_status(folder: Path, status: RunStatus) -> None:
    """Change the status in a run's record, and nothing else."""
    write_json(folder / layout.RECORD, read_record(folder).contents | {"status": status})


def is_record(path: Path) -> bool:
    """Return whether a file is a run's record, rather than a user's file of the same name."""
    try:
        contents = json.loads(read_run_file(path))
    except (ValueError, RecursionError):
        return False
    return isinstance(contents, dict) and _KEYS_OF_EVERY_RECORD.issubset(contents)
