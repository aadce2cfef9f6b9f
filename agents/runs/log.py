"""A run's log of scalars, which is written twice: for TensorBoard, and as the table `log.csv`.

TensorBoard's log is a series of small event files, each written whole and named after its last
step. A resumed run that repeats some steps replaces their file and their rows of the table, and so
leaves no stray points.
"""

import csv
import io
import math
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from p13agents.runs import layout
from p13agents.runs.copying import write_files
from p13agents.runs.validation import Validation
from p13agents.support.storage import report_damage_in

SPEED_TAG = "time/moves_per_second"
TRAINING_SECTION = "train/"  # begins the tags of losses and the like

_SUFFIX = ".p13"  # tells our event files from any that a user has put beside them
_STEPS_COLUMN = "steps"


class LogEntry(NamedTuple):
    """The values to log at one point in training.

    Attributes:
        steps: the moves that the run had trained on.
        scalars: each value by its tag, such as "train/loss".
    """

    steps: int
    scalars: dict[str, float]


def mean_scalars(rows: Iterable[dict[str, Any]]) -> dict[str, float]:
    """Return each tag's mean over the rows that have it."""
    values_by_tag = defaultdict(list)
    for row in rows:
        for tag, value in row.items():
            values_by_tag[tag].append(float(value))
    return {tag: statistics.mean(values) for tag, values in values_by_tag.items()}


def mean_losses(entries: Sequence[LogEntry]) -> dict[str, float]:
    """Return the mean of each scalar "train/NAME" by that name, unless it is not finite."""
    means = mean_scalars(entry.scalars for entry in entries)
    return {
        tag.removeprefix(TRAINING_SECTION): mean
        for tag, mean in means.items()
        if tag.startswith(TRAINING_SECTION) and math.isfinite(mean)
    }


def write_log_entries(folder: Path, entries: Sequence[LogEntry], validation: Validation) -> None:
    """Add to a run's log what has happened since its previous validation.

    Args:
        folder: the run's folder.
        entries: what training has logged, in the order of the steps.
        validation: the validation that followed.

    Raises:
        InputError: if the table so far cannot be read.
    """
    entries = [*entries, _as_log_entry(validation)]
    # TensorBoard reads files in the order of their names, hence the leading zeros.
    events_name = f"{layout.TENSORBOARD}/events.out.tfevents.{validation.steps:015}{_SUFFIX}"
    table = _extended_table(folder / layout.LOG_TABLE, entries)
    write_files(folder, {events_name: _event_file(entries), layout.LOG_TABLE: table})


def _as_log_entry(validation: Validation) -> LogEntry:
    """Return what the log shows of a validation."""
    scalars = {
        "validation/win_rate": validation.win_rate,
        "validation/mean_score": validation.mean_score,
    }
    if validation.chosen_win_rate is not None:
        scalars["validation/chosen_win_rate"] = validation.chosen_win_rate
    return LogEntry(validation.steps, scalars)


def _event_file(entries: Sequence[LogEntry]) -> bytes:
    """Return the contents of a TensorBoard event file."""
    from tensorboardX import SummaryWriter

    # The writer picks its own file name and writes bit by bit, so it gets a scratch folder.
    with tempfile.TemporaryDirectory(prefix="p13-") as scratch:
        with SummaryWriter(scratch) as writer:
            for entry in entries:
                for tag, value in entry.scalars.items():
                    writer.add_scalar(tag, value, entry.steps)
        (event_file,) = Path(scratch).iterdir()
        return event_file.read_bytes()


def _extended_table(path: Path, entries: Sequence[LogEntry]) -> bytes:
    """Return a CSV file with the rows of `path` that come before the entries, and then theirs."""
    row_by_steps: dict[int, dict[str, Any]] = {}
    if path.exists():
        with report_damage_in(path), path.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                steps = int(row[_STEPS_COLUMN])
                if steps < entries[0].steps:
                    row_by_steps[steps] = row
    for entry in entries:
        row = row_by_steps.setdefault(entry.steps, {_STEPS_COLUMN: entry.steps})
        row.update(entry.scalars)

    tags = set().union(*row_by_steps.values()) - {_STEPS_COLUMN}
    text = io.StringIO()
    writer = csv.DictWriter(text, [_STEPS_COLUMN, *sorted(tags)])
    writer.writeheader()
    writer.writerows(row_by_steps.values())
    return text.getvalue().encode()


def delete_log(folder: Path) -> None:
    """Delete the table and the event files that a run wrote, and no others."""
    (folder / layout.LOG_TABLE).unlink(missing_ok=True)
    for event_file in list((folder / layout.TENSORBOARD).glob(f"*{_SUFFIX}")):
        event_file.unlink(missing_ok=True)
