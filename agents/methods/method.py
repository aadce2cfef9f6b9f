"""Finding a method: by a baseline's name, in a file, in a running module or in kept code."""

import importlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from p13agents.core.faults import describe_error
from p13agents.methods.isolation import CodeImporter, import_code
from p13agents.methods.sources import MethodCode, collect_code
from p13env import InputError
from p13env.toolkit.support import short_repr

_BASELINES_FOLDER = Path(__file__).resolve().parent.parent / "baselines"
_NOT_METHODS = ("__init__", "runs")
BASELINES = tuple(
    sorted(file.stem for file in _BASELINES_FOLDER.glob("*.py") if file.stem not in _NOT_METHODS)
)

_REQUIRED_NAMES = {
    "Settings": "a frozen dataclass on RunSettings",
    "make_network": "a function that takes the settings and returns a new network",
    "train": "a function that takes the settings and trains one run",
}


@dataclass(frozen=True)
class Method:
    """An imported method. A pickle of it holds its code, so it can travel to another machine.

    Attributes:
        name: its file's name, without ".py".
        module: its module.
        code: its source, or None if it is in no file, as in a notebook.
        is_baseline: whether it is one of the files of `p13agents.baselines`.
    """

    name: str
    module: ModuleType
    code: MethodCode | None
    is_baseline: bool = False

    @property
    def make_agent(self) -> Callable[..., Any] | None:
        """Its function `make_agent`, or None if it has none."""
        return getattr(self.module, "make_agent", None)

    def check(self) -> None:
        """Raise an InputError unless it defines all that a method must."""
        for name, meaning in _REQUIRED_NAMES.items():
            if not callable(getattr(self.module, name, None)):
                raise InputError(f"the method {self.name} has no {name}: define it as {meaning}")

    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_baseline:
            return import_baseline, (self.name,)
        if self.code is None:
            raise InputError(f"the method {self.name} is in no file: put it in one")
        loader = getattr(self.module, "__loader__", None)
        folder = loader.folder if isinstance(loader, CodeImporter) else None
        return method_from_code, (self.code, folder)


def import_method(spec: str | os.PathLike[str]) -> Method:
    """Import a method from a baseline's name or a file, and check what it defines.

    Raises:
        InputError: if there is no such method, its code fails, or it lacks a required name.
    """
    if isinstance(spec, str):
        module_name = spec.replace("-", "_")
        if module_name in BASELINES:
            return import_baseline(module_name)

    file = Path(spec).expanduser().resolve()
    if not file.is_file():
        raise InputError(
            f"there is no method {short_repr(os.fspath(spec))}: name a Python file, or one of "
            f"{', '.join(BASELINES)}"
        )
    if file.parent == _BASELINES_FOLDER:
        return import_baseline(file.stem)
    method = method_from_code(collect_code(file, file.parent), file.parent)
    method.check()
    return method


def import_baseline(name: str) -> Method:
    """Import one of `BASELINES`.

    Raises:
        InputError: if there is no such baseline, or a library that it needs is not installed.
    """
    if name not in BASELINES:
        raise InputError(f"there is no baseline {short_repr(name)}: upgrade p13env")
    try:
        return method_in(importlib.import_module(f"p13agents.baselines.{name}"))
    except ModuleNotFoundError as error:
        raise InputError(f"the baseline {name} needs {error.name}: install it") from error


def method_from_code(code: MethodCode, folder: Path | None = None) -> Method:
    """Run a method's code, apart from all other modules. The arguments are `import_code`'s.

    Raises:
        InputError: if the code fails.
    """
    try:
        return method_in(import_code(code, folder))
    except (Exception, SystemExit) as error:
        raise InputError(f"{code.main} cannot be imported: it {describe_error(error)}") from error


def method_in(module: ModuleType | str) -> Method:
    """Return the method in a module that is already imported, such as "__main__", unchecked.

    Its files are read at this call, so make it before a user has had time to edit them.
    """
    if isinstance(module, str):
        module = sys.modules[module]
    loader = getattr(module, "__loader__", None)
    if isinstance(loader, CodeImporter):
        return Method(PurePosixPath(loader.code.main).stem, module, loader.code)

    file = Path(getattr(module, "__file__", None) or "").resolve()
    if not file.is_file():
        return Method(module.__name__, module, code=None)
    if file.parent == _BASELINES_FOLDER:
        code = MethodCode(file.name, {file.name: file.read_text(encoding="utf-8")})
        return Method(file.stem, module, code, is_baseline=True)

    # A module in a package imports its neighbours through the folder above that package.
    depth = len(module.__package__.split(".")) if module.__package__ else 0
    return Method(file.stem, module, collect_code(file, file.parents[depth]))
