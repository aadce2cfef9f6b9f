"""Decorators that compile with numba, and a disk cache that is safe to share.

numba's own cache raises where no folder is writable, misses changes to callees in other files,
and lets processes that start together overwrite each other's numbered files. Here each compiled
signature is one file, named after everything that it depends on.

This uses numba's private names, and `pyproject.toml` caps its version for them.
"""

import contextlib
import functools
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, serialize
from numba.extending import overload

from p13env.engine.fingerprint import fingerprint
from p13env.engine.first_use import announce_compiling

Function = TypeVar("Function", bound=Callable[..., Any])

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
        announce_compiling(compiled)
        with contextlib.suppress(RuntimeError, OSError):  # no folder is writable
            cache = caching.FunctionCache(function)
            cache._cache_file = _CacheFiles(Path(cache.cache_path), compiled)
            compiled._cache = cache
    return cast(Function, compiled)


def compile_as(function: Callable[..., Any], compiled_form: Callable[..., Any]) -> None:
    """Have compiled callers of a plain function get `compiled_form`, inlined, in its place."""
    options = {"forceinline": True, "_nrt": False}
    typing = functools.wraps(compiled_form)(lambda *types: compiled_form)
    overload(function, jit_options=options, strict=False)(typing)
    vars(function)["compiled_form"] = compiled_form  # for its callers' fingerprints


class _CacheFiles:
    """Stands in for numba's index and data files."""

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self._folder = folder
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._function = function

    def _path(self, key: Any) -> Path:
        signature, machine, _ = key  # the last is numba's own hash, of the function alone
        fields = [getattr(argument, "fields", None) for argument in signature]
        tools = numba.__version__, numba.config.BOUNDSCHECK, np.__version__, sys.version
        digest = fingerprint((self._function, signature, fields, machine, tools))
        return self._folder / f"{self._name}-{digest[:20]}.nbc"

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
