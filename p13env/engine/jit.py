"""Decorators that compile with numba, and a disk cache that is safe to share.

numba's own cache raises where no folder is writable, misses changes to callees in other files,
and lets processes that start together overwrite each other's numbered files. Here each compiled
signature is one file, named after everything that it depends on.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, serialize

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent.parent
# Kernels allocate nothing, so they can do without reference counts, which cost a fifth of a step.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a small function into the compiled code that calls it."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def subroutine(function: Function) -> Function:
    """Compile a large function for compiled callers, without copying it into each."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def entry(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        # Without a writable folder, or on a numba whose internals differ, compile each time.
        with contextlib.suppress(RuntimeError, OSError, AttributeError):
            cache = caching.FunctionCache(function)
            cache._cache_file = _CacheFiles(Path(cache.cache_path), function)
            compiled._cache = cache
    return cast(Function, compiled)


@functools.cache
def _digest_of_sources(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class _CacheFiles:
    """Stands in for numba's index and data files."""

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self._folder = folder
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._sources = [_PACKAGE / "engine", Path(function.__code__.co_filename).parent]
        if not function.__module__.startswith("p13env.engine"):
            self._sources.append(_PACKAGE / "solver")

    def _path(self, key: Any) -> Path:
        sources = [_digest_of_sources(folder) for folder in self._sources]
        checks = numba.config.BOUNDSCHECK
        identity = repr((key, sources, checks, numba.__version__, sys.version))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:20]
        return self._folder / f"{self._name}-{digest}.nbc"

    def load(self, key: Any) -> Any:
        try:
            return pickle.loads(self._path(key).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def save(self, key: Any, data: Any) -> None:
        partial = self._folder / f"{uuid.uuid4().hex}.tmp"
        try:
            partial.write_bytes(serialize.dumps(data))
            partial.replace(self._path(key))
        except OSError:  # a full disk must not stop a game
            with contextlib.suppress(OSError):
                partial.unlink()

    def flush(self) -> None:
        for path in self._folder.glob(f"{self._name}-*.nbc"):
            path.unlink(missing_ok=True)
