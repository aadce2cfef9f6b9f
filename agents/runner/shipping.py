"""Packing an agent for another process, or another machine."""

import contextlib
import hashlib
import io
import marshal
import pickle
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle
import numpy as np


def pack(agent: Any) -> bytes | None:
    """The agent as bytes, or None if it holds something that cannot leave this process.

    Code from the working folder goes along in full. A worker then needs no copy of it, and each
    chunk starts from the same module-level state, whichever worker plays it.
    """
    for modules in (_modules_in_working_folder(), []):
        with contextlib.suppress(Exception), _by_value(modules):
            _Packer(packed := io.BytesIO()).dump(agent)
            pickle.loads(packed.getvalue())
            return packed.getvalue()
    return None


def contents_hash(agent: Any) -> str | None:
    """A hash of the code and data that `pack` sends. Unlike the bytes, it repeats between runs."""
    for modules in (_modules_in_working_folder(), []):
        with contextlib.suppress(Exception), _by_value(modules):
            hasher = _Hasher()
            hasher.dump(agent)
            return hasher.digest.hexdigest()
    return None


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop the file's name from tracebacks
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


class _Hasher(cloudpickle.Pickler):
    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.digest = hashlib.sha256()

    def persistent_id(self, value: Any) -> int | None:
        """Pickle shows it every object. An answer keeps pickle from looking inside."""
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor):  # its pickle holds its address
            value = value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            value = value.tobytes()
        elif isinstance(value, set | frozenset):
            value = repr(sorted(map(repr, value)))
        elif not isinstance(value, str | bytes | int | float):
            return None
        # cloudpickle gives each class a random id.
        if not (isinstance(value, str) and re.fullmatch("[0-9a-f]{32}", value)):
            self.digest.update(value if isinstance(value, bytes) else ascii(value).encode())
        return 0


def _modules_in_working_folder() -> list[ModuleType]:
    here = str(Path.cwd())
    modules = []
    for name, module in list(sys.modules.items()):
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        installed = "-packages" in file or file.startswith((sys.prefix, sys.base_prefix))
        ours = name.partition(".")[0] in ("p13env", "p13agents", "__main__")
        if file.startswith(here) and not installed and not ours and module.__name__ == name:
            modules.append(module)
    return modules


@contextlib.contextmanager
def _by_value(modules: list[ModuleType]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
