"""Decorators that compile with numba, and a disk cache that is safe to share.

There are three kinds of compiled function:

- A `@kernel` is small, and is inlined into the compiled code that calls it.
- A `@subroutine` is large, and is called rather than copied.
- An `@entry` is the only kind that Python can call. It is cached on disk.

None of them checks bounds or can allocate an array. With `NUMBA_DISABLE_JIT=1` they all run as
plain Python.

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
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.extending import overload

from p13env.engine.callees import CalleeCompiler
from p13env.engine.fingerprint import fingerprint
from p13env.engine.first_use import announce_compiling

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    # Kernels allocate nothing, so they need no reference counts, which cost a fifth of a step.
    "_nrt": False,
    "error_model": "numpy",  # no check for division by zero
    "no_cfunc_wrapper": True,  # nothing calls them from C
}
_CALLEE_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": CalleeCompiler}
_MOST_SECONDS_TO_WAIT = 60  # for another process that is compiling the same function
_DIGEST_LENGTH = 20  # the hex digits of a fingerprint that go into a file's name


def kernel(function: Function) -> Function:
    """Compile a small function into the compiled code that calls it. Python cannot call it."""
    compiled = numba.njit(function, forceinline=True, **_CALLEE_OPTIONS)
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Compile a large function for compiled callers, without copying it into each of them."""
    compiled = numba.njit(function, **_CALLEE_OPTIONS)
    return cast(Function, compiled)


def entry(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk, and releases the GIL."""
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    if not numba.config.DISABLE_JIT:
        announce_compiling(compiled)
        with contextlib.suppress(RuntimeError, OSError):  # no folder is writable
            cache = _Cache(function, compiled)
            compiled._cache = cache
            compiled.compile = functools.partial(cache.compile_in_turn, compiled.compile)
    return cast(Function, compiled)


def compile_as(function: Callable[..., Any], compiled_form: Callable[..., Any]) -> None:
    """Have compiled callers of a plain function get `compiled_form`, inlined, in its place."""

    @overload(function, jit_options=_CALLEE_OPTIONS | {"forceinline": True}, strict=False)
    @functools.wraps(compiled_form)  # numba takes the parameters from its signature
    def choose_implementation(*argument_types: Any) -> Callable[..., Any]:
        return compiled_form

    vars(function)["compiled_form"] = compiled_form  # for its callers' fingerprints


class _Cache(caching.FunctionCache):
    """One function's cache. Of the processes that miss it together, only the first compiles."""

    def __init__(self, function: Callable[..., Any], compiled: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CacheFiles(Path(self.cache_path), compiled)
        self._turn = contextlib.ExitStack()  # holds the file lock, from a miss until it is saved

    def compile_in_turn(self, load_or_compile: Callable[[Any], Any], signature: Any) -> Any:
        """Call numba's `compile`, and then let the next process have its turn."""
        with global_compiler_lock, self._turn:
            return load_or_compile(signature)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Return a signature's compiled code, or None if the cache lacks it."""
        # numba would first import all that it knows how to compile, and SciPy with it. That takes
        # a quarter of a second in every process, and machine code needs only the runtime.
        rtsys.initialize(target_context)
        code = self._load_overload(signature, target_context)
        if code is not None:
            return code

        from filelock import FileLock

        # The lock only saves work, so neither a stuck holder nor a full disk may stop a game.
        with contextlib.suppress(OSError):
            self._turn.enter_context(FileLock(self._cache_file.lock_path, _MOST_SECONDS_TO_WAIT))
        return self._load_overload(signature, target_context)


class _CacheFiles:
    """One function's files in the cache. It stands in for numba's `IndexDataCacheFile`.

    numba calls the methods with a `key` that names one compiled signature of the function.
    """

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self._folder = folder
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._function = function
        self.lock_path = folder / f"{self._name}.lock"

    def _path(self, key: Any) -> Path:
        """Return the path of a signature's file, whose name hashes all that the code depends on."""
        signature, machine, _ = key  # the last is numba's own hash, of the function alone
        # A named tuple's type does not show the names of its fields.
        field_names = [getattr(argument, "fields", None) for argument in signature]
        tools = (numba.__version__, numba.config.BOUNDSCHECK, np.__version__, sys.version)
        digest = fingerprint((self._function, signature, field_names, machine, tools))
        return self._folder / f"{self._name}-{digest[:_DIGEST_LENGTH]}.nbc"

    def load(self, key: Any) -> Any:
        """Return the compiled code, or None if its file is missing or damaged."""
        try:
            return pickle.loads(self._path(key).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def save(self, key: Any, data: Any) -> None:
        """Store compiled code atomically, so that no other process reads half of a file."""
        partial = self._folder / f"{uuid.uuid4().hex}.tmp"
        try:
            partial.write_bytes(serialize.dumps(data))
            partial.replace(self._path(key))
        except OSError:  # a full disk must not stop a game
            with contextlib.suppress(OSError):
                partial.unlink()

    def flush(self) -> None:
        """Delete the files of all the function's signatures."""
        for path in self._folder.glob(f"{self._name}-*.nbc"):
            path.unlink(missing_ok=True)
