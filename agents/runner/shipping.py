"""Packing an agent for another process or machine, and hashing what would be sent.

Both use cloudpickle, which can store a module's functions and classes *by value*, with their code,
where `pickle` stores only their names. The modules in the user's working folder are stored that
way. A worker then needs no copy of them, and each chunk of games starts from the same module-level
state, whichever worker plays it. If those modules cannot be stored by value, they go by name.
"""

import contextlib
import hashlib
import io
import marshal
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import numpy as np

Output = TypeVar("Output")

# Ours are installed wherever a worker runs, and cloudpickle stores `__main__` by value anyway.
_EXCLUDED_PACKAGES = ("p13env", "p13agents", "__main__")
# cloudpickle gives each class that it stores by value a random id of this form.
_CLASS_ID = re.compile("[0-9a-f]{32}")


def pack(agent: Any) -> bytes | None:
    """Return the agent as a pickle, or None if some part of it cannot leave this process."""
    return _try_by_value_then_by_name(_pickle_and_check, agent)


def contents_hash(agent: Any) -> str | None:
    """Return a hash of the code and data that `pack` sends, or None if they cannot be pickled.

    Unlike the pickle's bytes, this hash is the same from one run of a program to the next. Results
    store it, so what is hashed, and in which order, must not change.
    """
    return _try_by_value_then_by_name(_hash_contents, agent)


def _try_by_value_then_by_name(serialise: Callable[[Any], Output], agent: Any) -> Output | None:
    """Return `serialise(agent)`, with the working folder's modules stored by value if possible."""
    user_modules = _modules_in_working_folder()
    with contextlib.suppress(Exception), _pickled_by_value(user_modules):
        return serialise(agent)
    with contextlib.suppress(Exception):
        return serialise(agent)
    return None


def _pickle_and_check(agent: Any) -> bytes:
    """Return the agent's pickle, after checking that it loads again."""
    buffer = io.BytesIO()
    _AgentPickler(buffer).dump(agent)
    packed = buffer.getvalue()
    pickle.loads(packed)
    return packed


def _hash_contents(agent: Any) -> str:
    """Return the hash of the plain values that pickling the agent comes across."""
    pickler = _HashingPickler()
    pickler.dump(agent)
    return pickler.digest.hexdigest()


class _AgentPickler(cloudpickle.Pickler):
    """A pickler that keeps code's file names, which cloudpickle would drop from tracebacks."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


class _HashingPickler(cloudpickle.Pickler):
    """A pickler that is used only to walk through an object, and hash the plain values in it."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.digest = hashlib.sha256()

    def persistent_id(self, value: Any) -> int | None:
        """Hash a value if it is a plain one.

        Pickle calls this for every object. Given None, it goes on into the object's parts. Given
        anything else, it does not look inside.
        """
        value_bytes = _bytes_to_hash(value)
        if value_bytes is None:
            return None
        self.digest.update(value_bytes)
        return 0


def _bytes_to_hash(value: Any) -> bytes | None:
    """Return the bytes that stand for a plain value in the hash, or None for any other object."""
    torch = sys.modules.get("torch")  # there can be no tensor unless torch has been imported
    if torch is not None and isinstance(value, torch.Tensor):
        # A tensor's pickle holds its address in memory, so its elements are hashed instead.
        elements = value.detach().cpu().contiguous().flatten()
        return bytes(elements.view(torch.uint8).numpy().tobytes())
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.tobytes()
    if isinstance(value, set | frozenset):
        # The order of a set's members changes from run to run.
        sorted_members = repr(sorted(map(repr, value)))
        return ascii(sorted_members).encode()
    if isinstance(value, bytes):
        return value
    if isinstance(value, str) and _CLASS_ID.fullmatch(value):
        return b""
    if isinstance(value, str | int | float):
        return ascii(value).encode()
    return None


def _modules_in_working_folder() -> list[ModuleType]:
    """Return the user's own imported modules: those under the working folder, and not installed."""
    working_folder = str(Path.cwd())
    modules = []
    for name, module in list(sys.modules.items()):
        # Reading `__dict__` does not make a lazy module import anything.
        module_attributes = getattr(module, "__dict__", {})
        file = str(module_attributes.get("__file__"))
        if not file.startswith(working_folder):
            continue
        is_installed = "-packages" in file or file.startswith((sys.prefix, sys.base_prefix))
        package, _, _ = name.partition(".")
        if is_installed or package in _EXCLUDED_PACKAGES:
            continue
        is_alias = module.__name__ != name
        if not is_alias:
            modules.append(module)
    return modules


@contextlib.contextmanager
def _pickled_by_value(modules: list[ModuleType]) -> Iterator[None]:
    """Have cloudpickle store these modules by value until the block ends."""
    with contextlib.ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
