"""Storing tensors, and a network's weights, in safetensors files.

A file of tensors also holds *notes*: a JSON object with the format's version, a checksum of the
tensors and whatever its writer adds. A network's weights are such a file, with a *description* in
a JSON file of the same name beside it.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy

from p13agents.support.memory import require_memory
from p13agents.support.storage import parse_json, write_bytes, write_json
from p13env import InputError, Rules
from p13env.toolkit.support import MAX_SMALL_FILE_BYTES, read_bytes

FORMAT = 1
REFERENCE_VERSION = 1  # the version of the reference network, `p13agents.nn`
REFERENCE = f"reference-{REFERENCE_VERSION}"  # the architecture that its stored weights name
WEIGHTS_SUFFIXES = (".safetensors", ".json")  # of the tensors, and of their description

Tensors: TypeAlias = dict[str, np.ndarray]

_NOTES_KEY = "p13env"  # in the header's metadata, or as the name of a tensor
_MAX_NOTES_IN_HEADER = 2**24  # characters; safetensors refuses a header of over 100 MB
_HEADER_LENGTH_BYTES = 8  # a safetensors file begins with its header's length
_COPIES_WHILE_READING = 3  # reading a file takes about this many times its size in memory


@dataclass(frozen=True)
class Weights:
    """A network's weights, with what it takes to build the network again.

    Attributes:
        tensors: the weights, by their names in the network's `state_dict`.
        description: the network's "architecture", its "settings" and, for some architectures, its
            number of "inputs". That of a trained network also has its "rules", its "training"
            settings and its learning "curve".
    """

    tensors: Tensors
    description: dict[str, Any]

    @property
    def rules(self) -> Rules:
        """The rules that the network trained on. Only a trained network has them."""
        return Rules(**self.description["rules"])


def as_array(tensor: Any) -> np.ndarray:
    """Copy a torch tensor on any device, or an array of JAX's or NumPy's, into a NumPy array.

    NumPy has no bfloat16, so that becomes float32, which holds it exactly.
    """
    is_bfloat16 = "bfloat16" in str(getattr(tensor, "dtype", ""))
    if hasattr(tensor, "detach"):
        tensor = tensor.detach().cpu()
        tensor = tensor.float().numpy() if is_bfloat16 else tensor.numpy()
    return np.array(tensor, np.float32 if is_bfloat16 else None, order="C")


def as_arrays(state_dict: Mapping[str, Any]) -> Tensors:
    """Copy each of a `state_dict`'s tensors, as `as_array` does."""
    return {name: as_array(tensor) for name, tensor in state_dict.items()}


def digest(tensors: Tensors) -> str:
    """Return the SHA-256 of the tensors' names and contents, in hexadecimal."""
    checksum = hashlib.sha256()
    for name in sorted(tensors):
        checksum.update(name.encode() + tensors[name].tobytes())
    return checksum.hexdigest()


def write_tensors(path: Path, tensors: Tensors, notes: dict[str, Any]) -> None:
    """Write tensors atomically, with their checksum and any notes that JSON can hold."""
    notes_text = json.dumps({"format": FORMAT, "sha256": digest(tensors), **notes})
    if len(notes_text) > _MAX_NOTES_IN_HEADER:
        # Notes that are too long for the header are stored as one more tensor, of bytes.
        tensors = tensors | {_NOTES_KEY: np.frombuffer(notes_text.encode(), np.uint8)}
        notes_text = "{}"
    write_bytes(path, safetensors.numpy.save(tensors, metadata={_NOTES_KEY: notes_text}))


def read_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    """Read a file that `write_tensors` wrote.

    Returns:
        The tensors and the notes.

    Raises:
        InputError: if the file is damaged, holds NaN or infinity, or is from a newer release.
    """
    data = read_run_file(path)
    try:
        tensors = safetensors.numpy.load(data)
        header = _parse_header(data)
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is no safetensors file: {error}") from None
    check_finite(tensors, path)

    if _NOTES_KEY in tensors:
        notes_text = tensors.pop(_NOTES_KEY).tobytes()
    else:
        metadata = header.get("__metadata__") or {}
        notes_text = metadata.get(_NOTES_KEY, "{}")
    notes = parse_json(notes_text, str(path), FORMAT)
    if notes.get("sha256") != digest(tensors):
        raise InputError(f"{path} is damaged: its numbers do not match their checksum")
    return tensors, notes


def _parse_header(data: bytes) -> dict[str, Any]:
    """Return a safetensors file's header. The library gives its metadata only for a path."""
    start = _HEADER_LENGTH_BYTES
    length = int.from_bytes(data[:start], "little")
    return json.loads(data[start : start + length])


def read_run_file(path: Path) -> bytes:
    """Read a file that grows with a run's network and curve, so that only memory limits its size.

    Raises:
        InputError: if the file would not fit in memory.
    """
    size = path.stat().st_size if path.is_file() else 0
    if size > MAX_SMALL_FILE_BYTES:
        require_memory(_COPIES_WHILE_READING * size, f"reading {path}", "is it the right file?")
    return read_bytes(path, max(size, MAX_SMALL_FILE_BYTES))


def check_finite(tensors: Tensors, path: Path) -> None:
    """Raise an InputError, which names the tensors' file, if any holds NaN or infinity."""
    for name, tensor in tensors.items():
        if not np.isfinite(tensor).all():
            raise InputError(f"{path} holds NaN or infinity in {name!r}: use an earlier checkpoint")


def write_weights(path: Path, weights: Weights) -> None:
    """Write the tensors to `path`, and their description to a JSON file beside it."""
    # The description goes last, so that it never tells of more training than the tensors have had.
    write_tensors(path, weights.tensors, notes={})
    write_json(path.with_suffix(".json"), {"format": FORMAT, **weights.description})


def read_weights(path: Path) -> Weights:
    """Read a network's weights, given the path of either its tensors or its description.

    Raises:
        InputError: if either file is damaged, or the description is missing.
    """
    tensors, _ = read_tensors(path.with_suffix(".safetensors"))
    description_path = path.with_suffix(".json")
    if not description_path.exists():
        raise InputError(
            f"{path} needs {description_path.name} beside it, which names its architecture"
        )
    return Weights(tensors, read_description(description_path))


def read_description(path: Path) -> dict[str, Any]:
    """Read the description of a network's weights from its JSON file."""
    description = parse_json(read_run_file(path), str(path), FORMAT)
    del description["format"]
    return description
