"""A hash of all that the compiler reads for a function, wherever its sources lie.

It follows the names in the code as it was imported, so a file that changes on disk afterwards
cannot put old machine code under a new hash.
"""

import hashlib
import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = ("numpy", "numba", "llvmlite")  # the cache names their versions instead


def fingerprint(value: Any) -> str:
    digest = hashlib.sha256()
    for part in _parts(value, set()):
        digest.update((part if isinstance(part, bytes) else repr(part).encode()) + b"\0")
    return digest.hexdigest()


def _parts(value: Any, seen: set[int]) -> Iterator[Any]:
    function = inspect.unwrap(value) if callable(value) else value
    if isinstance(function, FunctionType):
        yield function.__module__, function.__qualname__
        if id(function) not in seen and function.__module__.partition(".")[0] not in _LIBRARIES:
            seen.add(id(function))
            yield sorted(getattr(value, "targetoptions", {}).items())
            yield from _code_parts(function.__code__, function.__globals__, seen)
            captured = [cell.cell_contents for cell in function.__closure__ or ()]
            compiled_form = getattr(function, "compiled_form", None)
            yield from _parts((captured, function.__defaults__, compiled_form), seen)
    elif isinstance(value, np.ndarray):
        yield from ((value.dtype, value.shape), value.tobytes())
    elif isinstance(value, tuple | list):
        yield len(value), getattr(value, "_fields", ())
        for item in value:
            yield from _parts(item, seen)
    else:
        yield value, getattr(value, "_fields", ())


def _code_parts(code: CodeType, namespace: dict[str, Any], seen: set[int]) -> Iterator[Any]:
    yield from (code.co_code, code.co_names, code.co_varnames)
    for constant in code.co_consts:
        is_code = isinstance(constant, CodeType)
        yield from _code_parts(constant, namespace, seen) if is_code else [constant]
    for value in (namespace[name] for name in code.co_names if name in namespace):
        if isinstance(value, ModuleType):  # as in `layout.KING`
            members = (vars(value).get(name) for name in code.co_names)
            value = [member for member in members if not isinstance(member, ModuleType)]
        yield from _parts(value, seen)
