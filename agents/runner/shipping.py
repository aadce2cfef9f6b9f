"""Packing an agent for another process, or another machine."""

import contextlib
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle


def pack(agent: Any) -> bytes | None:
    """The agent as bytes, or None if it holds something that cannot leave this process.

    Code from the working folder goes along in full. A worker then needs no copy of it, and each
    chunk starts from the same module-level state, whichever worker plays it.
    """
    for modules in (_modules_in_working_folder(), []):
        with contextlib.suppress(Exception), _by_value(modules):
            packed: bytes = cloudpickle.dumps(agent)
            pickle.loads(packed)
            return packed
    return None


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
