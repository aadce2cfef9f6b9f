"""Collecting a method's code: its file, and the modules that it imports from its folder.

Imports are read from the text, so those inside functions are found too, and nothing is run.
"""

import ast
import hashlib
import importlib.util
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from p13env import InputError

_OUR_PACKAGES = ("p13env", "p13agents")  # these are installed wherever a method runs


@dataclass(frozen=True)
class MethodCode:
    """The source of a method. JSON can hold it, as `dataclasses.asdict` gives it.

    Attributes:
        main: the path of the method's own file, which is one of `files`.
        files: each file's text, by its path with forward slashes, relative to the method's folder.
    """

    main: str
    files: dict[str, str]

    def digest(self) -> str:
        """Return the SHA-256 of the files' paths and texts, in hexadecimal."""
        text = json.dumps([self.main, self.files], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()


def collect_code(file: Path, folder: Path) -> MethodCode:
    """Read a method's file, and every module under `folder` that it imports, directly or not.

    Raises:
        InputError: if one of those files is not valid Python.
    """
    main = file.relative_to(folder).as_posix()
    files: dict[str, str] = {}
    waiting = [main, *_files_of_module(package_of(main), folder)]
    while waiting:
        path = waiting.pop()
        if path in files:
            continue
        try:
            files[path] = importlib.util.decode_source((folder / path).read_bytes())
            tree = ast.parse(files[path], path)
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{folder / path} is not valid Python: {error}") from None
        for module_name in _imported_names(tree, package_of(path)):
            waiting += _files_of_module(module_name, folder)
    return MethodCode(main, dict(sorted(files.items())))


def package_of(path: str) -> list[str]:
    """Return the parts of the name of the package that a file lies in. They may be none."""
    return list(PurePosixPath(path).parent.parts)


def _imported_names(tree: ast.Module, package: list[str]) -> Iterator[list[str]]:
    """Yield the parts of each dotted name that a file imports, and that may be a module's."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.name.split(".")
        elif isinstance(node, ast.ImportFrom):
            origin = node.module.split(".") if node.module else []
            if node.level > 0:  # each dot after the first goes up by one package
                origin = package[: len(package) - node.level + 1] + origin
            for alias in node.names:
                yield [*origin, alias.name]


def _files_of_module(name_parts: list[str], folder: Path) -> list[str]:
    """Return the files under `folder` that importing a dotted name runs, with its packages'."""
    if name_parts and name_parts[0] in _OUR_PACKAGES:
        return []
    candidates = []
    for length in range(1, len(name_parts) + 1):
        stem = "/".join(name_parts[:length])
        candidates += [f"{stem}/__init__.py", f"{stem}.py"]
    return [path for path in candidates if (folder / path).is_file()]
