"""Letting pickles find classes and functions under the names that earlier releases gave them.

A pickle names each of its classes by module and name, and unpickling imports that module and looks
the name up. So an import hook gives the listed modules their former names back, and stands in for
those that are gone. The modules themselves hold nothing of their past.
"""

import pkgutil
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# By module, each former name with its target today, as "module:name".
_FORMER_NAMES: dict[str, Mapping[str, str]] = {}


def keep_former_names(former_names: Mapping[str, Mapping[str, str]]) -> None:
    """Make former names resolve. A target is imported only when a pickle asks for it.

    Args:
        former_names: by former module, each former name with its target, as "module:name".
    """
    _FORMER_NAMES.update(former_names)
    for name in former_names.keys() & sys.modules.keys():
        _add_former_names(sys.modules[name])
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def _add_former_names(module: ModuleType) -> None:
    targets = _FORMER_NAMES[module.__name__]

    def look_up(name: str) -> Any:
        if name not in targets:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return pkgutil.resolve_name(targets[name])

    vars(module)["__getattr__"] = look_up


class _Finder:
    """The import hook. It takes only the modules that have former names."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _FORMER_NAMES:
            return None
        spec = PathFinder.find_spec(name, path)
        # An upgrade can leave a folder with nothing but a cache, which has no origin.
        if spec is None or spec.origin is None:
            return ModuleSpec(name, _FormerModuleLoader(), is_package=True)  # type: ignore[arg-type]
        spec.loader = _ExistingModuleLoader(name, spec.origin)
        return spec


class _ExistingModuleLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_former_names(module)


class _FormerModuleLoader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None  # Python then makes an empty module

    def exec_module(self, module: ModuleType) -> None:
        _add_former_names(module)
