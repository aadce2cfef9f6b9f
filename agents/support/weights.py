"""A network on disk: tensors as safetensors, with a JSON description beside them."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from p13env.support.errors import InputError
from p13env.support.files import read_bytes
from p13env.support.limits import MAX_MODEL_BYTES

from .storage import parse_json, read_json, write_bytes, write_json

FORMAT = 1
Tensors = dict[str, np.ndarray]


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
    header = json.dumps({"format": FORMAT, "sha256": digest(tensors), **notes})
    write_bytes(path, safetensors.numpy.save(tensors, {"p13env": header}))


def read_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    data = read_bytes(path, MAX_MODEL_BYTES)
    try:
        tensors = safetensors.numpy.load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is no safetensors file: {error}") from None
    check_finite(tensors, path)
    notes = parse_json((header.get("__metadata__") or {}).get("p13env", "{}"), str(path), FORMAT)
    if notes.get("sha256") != digest(tensors):
        raise InputError(f"{path} is damaged: its numbers do not match their checksum")
    return tensors, notes


def check_finite(tensors: Tensors, path: Path) -> None:
    for name, tensor in tensors.items():
        if not np.isfinite(tensor).all():
            raise InputError(f"{path} holds NaN or infinity in {name!r}: use an earlier checkpoint")


def write_weights(path: Path, weights: Weights) -> None:
    # The description goes first: within a run it fits the older tensors as well as the newer.
    write_json(path.with_suffix(".json"), {"format": FORMAT, **weights.description})
    write_tensors(path, weights.tensors, {})


def read_weights(path: Path) -> Weights:
    beside = path.with_suffix(".json")
    tensors, _ = read_tensors(path.with_suffix(".safetensors"))
    if not beside.exists():
        raise InputError(f"{path} needs {beside.name} beside it, which names its architecture")
    description = read_json(beside, FORMAT)
    del description["format"]
    return Weights(tensors, description)
