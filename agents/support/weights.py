"""A network on disk: tensors as safetensors, with a JSON description beside them."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from p13agents.support.memory import require_memory
from p13agents.support.storage import parse_json, write_bytes, write_json
from p13env import InputError
from p13env.toolkit.support import MAX_SMALL_FILE_BYTES, read_bytes

FORMAT = 1
REFERENCE_VERSION = 1  # of `p13agents.nn`
REFERENCE = f"reference-{REFERENCE_VERSION}"  # its architecture
Tensors = dict[str, np.ndarray]

_NOTES = "p13env"
_LONGEST_IN_HEADER = 2**24  # safetensors refuses a header of over 100 MB
_COPIES_IN_READING = 3


@dataclass(frozen=True)
class Weights:
    """`description` has the architecture, its settings and the observation's size; for a trained
    network also the rules, the training settings and the learning curve."""

    tensors: Tensors
    description: dict[str, Any]


def digest(tensors: Tensors) -> str:
    total = hashlib.sha256()
    for name in sorted(tensors):
        total.update(name.encode() + tensors[name].tobytes())
    return total.hexdigest()


def write_tensors(path: Path, tensors: Tensors, notes: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, "sha256": digest(tensors), **notes})
    if len(text) > _LONGEST_IN_HEADER:
        tensors, text = tensors | {_NOTES: np.frombuffer(text.encode(), np.uint8)}, "{}"
    write_bytes(path, safetensors.numpy.save(tensors, {_NOTES: text}))


def read_run_file(path: Path) -> bytes:
    """A run's files grow with its network and its curve, so only memory limits them."""
    size = path.stat().st_size if path.is_file() else 0
    if size > MAX_SMALL_FILE_BYTES:
        require_memory(_COPIES_IN_READING * size, f"reading {path}", "is it the right file?")
    return read_bytes(path, max(size, MAX_SMALL_FILE_BYTES))


def read_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    data = read_run_file(path)
    try:
        tensors = safetensors.numpy.load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is no safetensors file: {error}") from None
    check_finite(tensors, path)
    text = (header.get("__metadata__") or {}).get(_NOTES, "{}")
    text = tensors.pop(_NOTES).tobytes() if _NOTES in tensors else text
    notes = parse_json(text, str(path), FORMAT)
    if notes.get("sha256") != digest(tensors):
        raise InputError(f"{path} is damaged: its numbers do not match their checksum")
    return tensors, notes


def check_finite(tensors: Tensors, path: Path) -> None:
    for name, tensor in tensors.items():
        if not np.isfinite(tensor).all():
            raise InputError(f"{path} holds NaN or infinity in {name!r}: use an earlier checkpoint")


def write_weights(path: Path, weights: Weights) -> None:
    # The description goes last, so that it never tells of more training than the tensors have had.
    write_tensors(path, weights.tensors, {})
    write_json(path.with_suffix(".json"), {"format": FORMAT, **weights.description})


def read_description(path: Path) -> dict[str, Any]:
    description = parse_json(read_run_file(path), str(path), FORMAT)
    del description["format"]
    return description


def read_weights(path: Path) -> Weights:
    beside = path.with_suffix(".json")
    tensors, _ = read_tensors(path.with_suffix(".safetensors"))
    if not beside.exists():
        raise InputError(f"{path} needs {beside.name} beside it, which names its architecture")
    return Weights(tensors, read_description(beside))
