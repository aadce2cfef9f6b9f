"""A run's folder.

`checkpoint.safetensors` is the one source of truth, and is written first. The other files follow
from it, so a run that was killed between two writes is made whole by writing them again.
"""

import io
import math
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from p13env import __version__
from p13env.engine.layout import TABLE_OBSERVATION_SIZE
from p13env.support.errors import InputError, check_integer

from ..support.storage import LOCK_NAME, damage_in, write_bytes, write_json
from ..support.weights import Tensors, read_tensors, write_tensors
from .config import Config, as_toml, read_settings

FORMAT = 1
CONFIG, RECORD, CHECKPOINT = "config.toml", "run.json", "checkpoint.safetensors"
BEST, MODEL, TENSORBOARD = "best.safetensors", "model.zip", "tensorboard"
_FILES = (CONFIG, RECORD, CHECKPOINT, BEST, "best.json", MODEL)


@dataclass(frozen=True)
class Validation:
    """One point of the learning curve."""

    steps: int
    seconds: float  # of training so far, validation included
    games: int
    wins: int
    win_rate: float
    mean_score: float


@dataclass
class Checkpoint:
    network: dict[str, Any]  # the architecture, its settings and its inputs
    policy: Tensors
    optimizer: Tensors = field(default_factory=dict)
    best_policy: Tensors = field(default_factory=dict)
    curve: list[Validation] = field(default_factory=list)

    @property
    def steps(self) -> int:
        return self.curve[-1].steps if self.curve else 0

    @property
    def best(self) -> Validation:
        """The latest of the validations with the most wins."""
        return max(reversed(self.curve), key=lambda point: point.wins)


_PARTS = ("policy", "optimizer", "best_policy")


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    tensors = {
        f"{part}/{name}": array
        for part in _PARTS
        for name, array in getattr(checkpoint, part).items()
    }
    notes = {"network": checkpoint.network, "curve": [asdict(point) for point in checkpoint.curve]}
    write_tensors(folder / CHECKPOINT, tensors, notes)


def read_checkpoint(folder: Path) -> Checkpoint | None:
    path = folder / CHECKPOINT
    if not path.exists():
        if (folder / BEST).exists():
            raise InputError(
                f"{folder} has no {CHECKPOINT} to resume from: start a new run with --init {folder}"
            )
        return None
    tensors, notes = read_tensors(path)
    with damage_in(path):
        checkpoint = Checkpoint(notes["network"], {})
        checkpoint.curve = [Validation(**point) for point in notes["curve"]]
        _check_notes(checkpoint)
        for key, array in tensors.items():
            part, name = key.split("/", 1)
            getattr(checkpoint, _PARTS[_PARTS.index(part)])[name] = array
    return checkpoint


def _check_notes(checkpoint: Checkpoint) -> None:
    """The checksum covers the tensors alone."""
    from ..ppo.architectures import policy_arguments

    network = checkpoint.network
    policy_arguments(network["architecture"], network["settings"])
    check_integer("the number of inputs", network["inputs"], 1, TABLE_OBSERVATION_SIZE)
    for point in (checkpoint.best, *checkpoint.curve):
        check_integer("steps", point.steps, 0)
        if not all(map(math.isfinite, asdict(point).values())):
            raise ValueError("its curve holds NaN")


def holds_run(folder: Path) -> bool:
    return (folder / CONFIG).exists() and (folder / RECORD).exists()


def stored_settings(folder: Path) -> dict[str, Any]:
    return read_settings(folder / CONFIG)


def begin_run(folder: Path, config: Config, overwrite: bool) -> None:
    if holds_run(folder) and overwrite:
        for path in [*(folder / name for name in _FILES), *(folder / TENSORBOARD).glob("*.p13")]:
            path.unlink(missing_ok=True)
    elif holds_run(folder):
        raise InputError(
            f"{folder} already holds a run: go on with --resume, replace it with --overwrite, "
            "or choose another --out"
        )
    # Only a start that was killed leaves the record alone.
    elif any((folder / name).exists() for name in _FILES if name != RECORD):
        raise InputError(f"{folder} has files that a run would overwrite: choose another --out")
    write_record(folder, "running", None)
    write_bytes(folder / CONFIG, as_toml(config).encode())


def write_record(folder: Path, status: str, checkpoint: Checkpoint | None) -> None:
    record = {
        "format": FORMAT,
        "package_version": __version__,
        "status": status,
        "best": asdict(checkpoint.best) if checkpoint else None,
        "curve": [asdict(point) for point in checkpoint.curve] if checkpoint else [],
    }
    write_json(folder / RECORD, record)


def write_scalars(folder: Path, scalars: list[tuple[int, dict[str, float]]]) -> None:
    """One whole TensorBoard file a stretch, so that a resume leaves no stray points."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    buffer = io.BytesIO()
    writer = RecordWriter(buffer)
    writer.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
    for steps, values in scalars:
        event = Event(wall_time=time.time(), step=steps)
        for tag, value in values.items():
            event.summary.value.add(tag=tag, simple_value=value)
        writer.write(event.SerializeToString())
    (folder / TENSORBOARD).mkdir(exist_ok=True)
    name = f"events.out.tfevents.{scalars[-1][0]:015}.p13"
    write_bytes(folder / TENSORBOARD / name, buffer.getvalue())


def files_of(folder: Path) -> dict[str, bytes]:
    """A run's files by relative path, the checkpoint first, to send to another machine."""
    paths = sorted(folder.rglob("*"), key=lambda path: path.name != CHECKPOINT)
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in paths
        if path.is_file() and path.name != LOCK_NAME
    }


def put_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_bytes(folder / name, data)
