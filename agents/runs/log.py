"""A run's TensorBoard log.

The log is a series of small event files, each written whole and named after its last step. A
resumed run that repeats some steps replaces their file, and so leaves no stray points.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from p13agents.runs import layout
from p13agents.runs.copying import write_files

_SUFFIX = ".p13"  # tells our event files from any that a user has put beside them


class LogEntry(NamedTuple):
    """The values to log at one point in training.

    Attributes:
        steps: the moves that the run had trained on.
        scalars: each value by its tag, such as "train/loss".
    """

    steps: int
    scalars: dict[str, float]


def write_log_entries(folder: Path, entries: Sequence[LogEntry]) -> None:
    """Add one or more entries, in the order of their steps, to a run's log. This needs torch."""
    from torch.utils.tensorboard import SummaryWriter

    # The writer picks its own file name and writes bit by bit, so it gets a scratch folder.
    with tempfile.TemporaryDirectory(prefix="p13-") as scratch:
        with SummaryWriter(scratch) as writer:
            for entry in entries:
                for tag, value in entry.scalars.items():
                    writer.add_scalar(tag, value, entry.steps)
        (event_file,) = Path(scratch).iterdir()
        events = event_file.read_bytes()

    # TensorBoard reads files in the order of their names, hence the leading zeros.
    name = f"events.out.tfevents.{entries[-1].steps:015}{_SUFFIX}"
    write_files(folder, {f"{layout.TENSORBOARD}/{name}": events})


def delete_log(folder: Path) -> None:
    """Delete the event files that a run wrote, and no others."""
    for event_file in list((folder / layout.TENSORBOARD).glob(f"*{_SUFFIX}")):
        event_file.unlink(missing_ok=True)
