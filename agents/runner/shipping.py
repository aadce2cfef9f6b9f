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
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import numpy as np

Output = TypeVar("Output")

# Ours are installed wherever a worker runs, and cloudpickle stores `__main__` by value anyway.
_EXCLUDED_PACKAGES = ("p13env", "p13agents", "__main__")
# The packages whose functions and classes wrap a user's agent. They say nothing of how it plays.
_ADAPTER_PACKAGES = ("p13agents.core.", "p13agents.loading.")
# cloudpickle gives each class that it stores by value a random id of this form.
_CLASS_ID = re.compile("[0-9a-f]{32}")
_HASHED_PROTOCOL = 5  # fixed, so that a new protocol of pickle's changes no hash


def pack(agent: Any) -> bytes | None:
    """Return the agent as a pickle, or None if some part of it cannot leave this process."""
    return _try_by_value_then_by_name(_pickle_and_check, agent)


def contents_hash(agent: Any) -> str | None:
    """Return a hash of the code and data that `pack` sends, or None if they cannot be pickled.

    Unlike the pickle's bytes, this hash is the same from one run of a program to the next. Results
    store it, so it leaves out the names of this package's adapters, which a release may change.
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
    """Return the hash of the agent's plain values, and of the structure that holds them."""
    structure = io.BytesIO()
    pickler = _HashingPickler(structure)
    pickler.dump(agent)
    return hashlib.sha256(pickler.digest.digest() + structure.getvalue()).hexdigest()


class _AgentPickler(cloudpickle.Pickler):
    """A pickler that keeps code's file names, which cloudpickle would drop from tracebacks."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


class _HashingPickler(cloudpickle.Pickler):
    """A pickler that writes only what is the same in every run, and whose pickles cannot load.

    Values whose pickles vary, as with their place in memory, go into `digest` instead.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=_HASHED_PROTOCOL)
        self.digest = hashlib.sha256()

    def persistent_id(self, value: Any) -> int | None:
        """Hash a value if it is a plain one, and have a placeholder written for it.

        Pickle calls this for every object. Given None, it goes on into the object's parts. Given
        anything else, it writes that and does not look inside.
        """
        value_bytes = _bytes_to_hash(value)
        if value_bytes is None:
            return None
        # Each value is hashed apart, so that "a", "bc" differs from "ab", "c".
        self.digest.update(hashlib.sha256(value_bytes).digest())
        return 0

    def reducer_override(self, value: Any) -> Any:
        """Return how to pickle a value, without the random id of a class."""
        reduction = super().reducer_override(value)
        if not isinstance(value, type) or reduction is NotImplemented:
            return reduction
        constructor, arguments, *state = reduction
        without_id = tuple(argument for argument in arguments if not _is_class_id(argument))
        return constructor, without_id, *state


def _is_class_id(argument: Any) -> bool:
    """Return whether one of the arguments from which a class is rebuilt is its random id."""
    return isinstance(argument, str) and _CLASS_ID.fullmatch(argument) is not None


def _bytes_to_hash(value: Any) -> bytes | None:
    """Return the bytes that stand for a plain value in the hash, or None for any other object."""
    torch = sys.modules.get("torch")  # there can be no tensor unless torch has been imported
    if torch is not None and isinstance(value, torch.Tensor):
        # A tensor's pickle holds its address in memory, so its elements are hashed instead.
        elements = value.detach().cpu().contiguous().flatten().view(torch.uint8)
        layout = f"tensor {value.dtype} {tuple(value.shape)}"
        return layout.encode() + bytes(elements.numpy().tobytes())
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return f"array {value.dtype} {value.shape}".encode() + value.tobytes()
    if isinstance(value, set | frozenset):
        # The order of a set's members changes from run to run.
        return f"set {sorted(map(repr, value))!a}".encode()
    # A pickle shows which equal texts are one object in memory, and that varies too.
    if type(value) is bytes:
        return b"bytes " + value
    if type(value) is str:
        return f"text {value!a}".encode()
    if isinstance(value, TypeVar):  # it would get a random id, as a class does
        return f"type variable {value.__name__}".encode()
    if isinstance(value, FunctionType | type):
        is_adapter = str(value.__module__).startswith(_ADAPTER_PACKAGES)
        return b"adapter" if is_adapter else None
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
