"""Importing a method's code from its text, apart from every other module of the same name.

Two runs may each have kept a `layers.py`, and the working folder may hold a third. So each method's
files become the modules of a package of their own, whose name is a hash of the code. In those
modules, `import layers` is redirected to that package.
"""

import builtins
import hashlib
import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from p13agents.methods.sources import MethodCode, package_of

_HASH_LENGTH = 16  # characters, in a package's name


def import_code(code: MethodCode, folder: Path | None) -> ModuleType:
    """Run a method's code, once in a process, and return the module of its main file.

    Args:
        code: the code.
        folder: where the files were read from, for their `__file__`. None if they are not on disk.
    """
    identity = hashlib.sha256(f"{code.digest()} {folder!r}".encode()).hexdigest()
    package = f"p13_method_{identity[:_HASH_LENGTH]}"
    importer = CodeImporter(package, code, folder)
    if package not in sys.modules:
        sys.meta_path.insert(0, importer)
    return importlib.import_module(importer.module_name(code.main))


class CodeImporter(importlib.abc.MetaPathFinder, importlib.abc.ExecutionLoader):
    """Finds and loads the modules of one method's package. It is their `__loader__`.

    Attributes:
        code: the method's code.
        folder: as for `import_code`.
    """

    def __init__(self, package: str, code: MethodCode, folder: Path | None) -> None:
        self.code = code
        self.folder = folder
        self._package = package
        self._path_by_module = {self.module_name(path): path for path in code.files}
        # A folder is a package even if it has no `__init__.py`.
        self._packages = {package}
        for path in code.files:
            for parent in PurePosixPath(path).parents:
                self._packages.add(".".join([package, *parent.parts]))

    def module_name(self, path: str) -> str:
        """Return the full name of the module that one of the code's files becomes."""
        parts = [self._package, *package_of(path)]
        stem = PurePosixPath(path).stem
        if stem != "__init__":
            parts.append(stem.replace(".", "_"))
        return ".".join(parts)

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        """Return the spec of a module of this package, or None for any other name."""
        if not self._has_module(fullname):
            return None
        return importlib.util.spec_from_loader(fullname, self)

    def is_package(self, fullname: str) -> bool:
        """Return whether a module is a folder."""
        return fullname in self._packages

    def get_source(self, fullname: str) -> str:
        """Return a module's text, which is empty for a folder with no `__init__.py`."""
        if fullname not in self._path_by_module:
            return ""
        return self.code.files[self._path_by_module[fullname]]

    def get_filename(self, fullname: str) -> str:
        """Return a module's `__file__`. Without a folder, no such file exists."""
        if self.folder is None or fullname not in self._path_by_module:
            return fullname.replace(".", "/") + ".py"
        return str(self.folder / self._path_by_module[fullname])

    def exec_module(self, module: ModuleType) -> None:
        """Run a module, with its `import` statements redirected."""
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": self._import}
        super().exec_module(module)

    def _has_module(self, fullname: str) -> bool:
        """Return whether a name is that of one of the code's files or folders."""
        return fullname in self._path_by_module or fullname in self._packages

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """Do as `__import__` does, but look among the method's own modules first."""
        first_part, _, _ = name.partition(".")
        top_module = f"{self._package}.{first_part}"
        if level > 0 or not self._has_module(top_module):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self._package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[top_module]
