"""A run's folder.

`checkpoint.safetensors` is the one source of truth. The weights follow from it, so a run that was
killed between two writes is made whole by writing them again. The record, `run.json`, is written
last, so it never tells of what is not there.
"""

import json
import math
import os
import shutil
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from p13agents.migrations.runs import unpickle_validation, whole_notes, whole_settings
from p13agents.support.storage import (
    LOCK_NAME,
    parse_json,
    report_damage_in,
    write_bytes,
    write_json,
)
from p13agents.support.weights import Tensors, read_run_file, read_tensors, write_tensors
from p13agents.training.config import Config, as_toml, parse_settings, read_settings
from p13env import InputError, __version__
from p13env.toolkit.layout import TABLE_OBSERVATION_SIZE
from p13env.toolkit.support import check_integer, decode_text, prefix_errors

FORMAT = 1
CONFIG, RECORD, CHECKPOINT = "config.toml", "run.json", "checkpoint.safetensors"
BEST, MODEL, TENSORBOARD = "best.safetensors", "model.zip", "tensorboard"
DESCRIPTION = "best.json"
REPLACEMENT = ".replacement"  # where a run trains until it can take the place of an older one
_FILES = (CONFIG, CHECKPOINT, BEST, DESCRIPTION, MODEL, RECORD)  # in the order of their writing


@dataclass(frozen=True)
class Validation:
    """One point of the learning curve."""

    steps: int
    seconds: float  # of training so far, validation included
    games: int
    wins: int
    win_rate: float
    mean_score: float
    # PPO's figures, such as "loss" and "value_loss", as means since the last validation.
    losses: dict[str, float] = field(default_factory=dict, hash=False)
    chosen_win_rate: float | None = None  # on the first `games` of the setting `deals`
    cpu_seconds: float | None = None  # like `seconds`, summed over the threads
    task: str | None = None
    seed: int = 0

    __setstate__ = unpickle_validation

    def as_stored(self) -> dict[str, Any]:
        """Without what only tells a callback whose it is."""
        stored = asdict(self)
        del stored["task"], stored["seed"]
        return {name: value for name, value in stored.items() if value not in (None, {})}


@dataclass
class Checkpoint:
    network: dict[str, Any]  # the architecture, its settings and its inputs
    policy: Tensors
    optimizer: Tensors = field(default_factory=dict)
    best_policy: Tensors = field(default_factory=dict)
    curve: list[Validation] = field(default_factory=list)
    games: Tensors = field(default_factory=dict)  # those in progress, and the memory of them
    settings: dict[str, Any] | None = None
    deals_sha256: str = ""
    mean_policy: Tensors = field(default_factory=dict)  # of the setting `averaging`

    @property
    def steps(self) -> int:
        return self.curve[-1].steps if self.curve else 0

    @property
    def best(self) -> Validation:
        """The latest of the validations with the most wins."""
        return max(reversed(self.curve), key=lambda point: point.wins)


_PARTS = ("policy", "optimizer", "best_policy", "games", "mean_policy")


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    tensors = {
        f"{part}/{name}": array
        for part in _PARTS
        for name, array in getattr(checkpoint, part).items()
    }
    notes = {
        "network": checkpoint.network,
        "curve": [point.as_stored() for point in checkpoint.curve],
        "settings": checkpoint.settings,
        "deals_sha256": checkpoint.deals_sha256,
    }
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
    with report_damage_in(path):
        notes = whole_notes(notes)
        checkpoint = Checkpoint(notes["network"], {})
        checkpoint.curve = [Validation(**point) for point in notes["curve"]]
        checkpoint.settings, checkpoint.deals_sha256 = notes["settings"], notes["deals_sha256"]
        _check_notes(checkpoint)
        for key, array in tensors.items():
            part, name = key.split("/", 1)
            getattr(checkpoint, _PARTS[_PARTS.index(part)])[name] = array
    return checkpoint


def _check_notes(checkpoint: Checkpoint) -> None:
    """The checksum covers the tensors alone."""
    from p13agents.ppo.architectures import policy_arguments

    network = checkpoint.network
    policy_arguments(network["architecture"], network["settings"])
    check_integer("the number of inputs", network["inputs"], 1, TABLE_OBSERVATION_SIZE)
    for point in (checkpoint.best, *checkpoint.curve):
        check_integer("steps", point.steps, 0)
        figures = point.as_stored()
        if not all(map(math.isfinite, [*figures.pop("losses", {}).values(), *figures.values()])):
            raise ValueError("its curve holds NaN")


def holds_run(folder: Path) -> bool:
    """A user's own files may have a run's names."""
    has_both = (folder / CONFIG).exists() and (folder / RECORD).exists()
    return has_both and ((folder / CHECKPOINT).exists() or _is_record(folder / RECORD))


def current(folder: Path) -> Path:
    """Where the newest run of this folder is."""
    return folder / REPLACEMENT if holds_run(folder / REPLACEMENT) else folder


def _is_record(path: Path) -> bool:
    try:
        record = json.loads(read_run_file(path))
    except (ValueError, RecursionError):
        return False
    return isinstance(record, dict) and record.keys() >= {"package_version", "status", "curve"}


def stored_settings(folder: Path) -> dict[str, Any]:
    data = read_run_file(folder / CONFIG)
    with prefix_errors(folder / CONFIG):
        return whole_settings(parse_settings(decode_text(data)))


def settings_in(file: str | os.PathLike[str]) -> dict[str, Any]:
    """A run's own file means that run. Any other leaves what it lacks to today's defaults."""
    folder = Path(file).parent
    is_a_runs = Path(file).name == CONFIG and holds_run(folder)
    return stored_settings(folder) if is_a_runs else read_settings(file)


def read_record(folder: Path) -> dict[str, Any]:
    return parse_json(read_run_file(folder / RECORD), str(folder / RECORD), FORMAT)


def check_free(folder: Path, overwrite: bool) -> None:
    """Refuse a folder in which a new run would destroy something unasked."""
    if holds_run(folder):
        if not overwrite:
            raise InputError(
                f"{folder} already holds a run: go on with --resume, replace it with --overwrite, "
                "or choose another --out"
            )
        return
    taken = [name for name in _FILES if (folder / name).exists()]
    if taken == [RECORD] and _is_record(folder / RECORD):  # a start that was killed leaves this
        taken = []
    taken += [TENSORBOARD] * (folder / TENSORBOARD).is_file()
    if taken:
        raise InputError(
            f"{folder} holds no run, but has files that one would overwrite ({', '.join(taken)}): "
            "choose another --out"
        )


def begin_run(folder: Path, config: Config) -> None:
    folder.mkdir(exist_ok=True)
    write_record(folder, config, "running", None)
    write_bytes(folder / CONFIG, as_toml(config).encode())


def drop_replacement(folder: Path) -> None:
    if (folder / REPLACEMENT).exists():
        (folder / REPLACEMENT / CONFIG).unlink(missing_ok=True)  # now it is no run, all at once
        shutil.rmtree(folder / REPLACEMENT)


def take_replacement(folder: Path, config: Config) -> None:
    """It is copied, not moved, so that after a kill in here it is whole, and is copied again."""
    write_record(folder, config, "running", None)  # nothing may tell of the old run from here on
    for path in (folder / DESCRIPTION, folder / MODEL, *(folder / TENSORBOARD).glob("*.p13")):
        path.unlink(missing_ok=True)
    put_files(folder, files_of(folder / REPLACEMENT))
    drop_replacement(folder)


def write_record(folder: Path, config: Config, status: str, checkpoint: Checkpoint | None) -> None:
    record = {
        "format": FORMAT,
        "package_version": __version__,
        "status": status,
        "best": checkpoint.best.as_stored() if checkpoint else None,
        "curve": [point.as_stored() for point in checkpoint.curve] if checkpoint else [],
        "settings": config.as_settings(),
    }
    write_json(folder / RECORD, record)


def stop_if_running(folder: Path) -> None:
    record = read_record(folder)
    if record["status"] == "running":
        write_json(folder / RECORD, record | {"status": "stopped"})


def write_scalars(folder: Path, scalars: list[tuple[int, dict[str, float]]]) -> None:
    """One whole file, named after its last step, so that a resume leaves no stray points."""
    from torch.utils.tensorboard import SummaryWriter

    with tempfile.TemporaryDirectory(prefix="p13-") as scratch:
        with SummaryWriter(scratch) as writer:
            for steps, values in scalars:
                for tag, value in values.items():
                    writer.add_scalar(tag, value, steps)
        (events,) = Path(scratch).iterdir()
        name = f"{TENSORBOARD}/events.out.tfevents.{scalars[-1][0]:015}.p13"
        put_files(folder, {name: events.read_bytes()})


def files_of(folder: Path) -> dict[str, bytes]:
    """A run's files by relative path, in the order in which to write them elsewhere."""
    order = {name: place for place, name in enumerate(_FILES)}
    paths = sorted(folder.rglob("*"), key=lambda path: order.get(path.name, -1))
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in paths
        if path.is_file() and path.name != LOCK_NAME
    }


def put_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_bytes(folder / name, data)
