"""A hash of all that the compiler reads for a function, wherever its sources lie.

`jit` names its cached files by this hash. It covers the function's bytecode, and every function,
class, constant and array that the bytecode names, recursively. It follows the code as it was
imported, so a file that changes on disk afterwards cannot put old machine code under a new hash.
"""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# These libraries' functions are not followed. The cache hashes their versions instead.
_LIBRARIES = ("numpy", "numba", "llvmlite")


def fingerprint(value: Any) -> str:
    """Return the SHA-256, in hex, of a value and of all that the functions in it depend on."""
    digest = hashlib.sha256()
    for part in _parts(value, visited=set()):
        data = part if isinstance(part, bytes) else repr(part).encode()
        digest.update(data + b"\0")
    return digest.hexdigest()


def _parts(value: Any, visited: set[int]) -> Iterator[Any]:
    """Yield what identifies a value, as bytes or as objects whose `repr` says all about them.

    Args:
        value: A function, compiled or not, a class, an array, a sequence or a constant.
        visited: The ids of the functions that have been followed already.
    """
    # numba's dispatchers and intrinsics wrap a plain function.
    unwrapped = inspect.unwrap(value) if callable(value) else value
    if isinstance(unwrapped, FunctionType):
        compiler_options = getattr(value, "targetoptions", {})
        yield from _function_parts(unwrapped, compiler_options, visited)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape
        yield value.tobytes()
    elif isinstance(value, tuple | list):
        yield len(value), _field_names(value)
        for item in value:
            yield from _parts(item, visited)
    else:
        yield value, _field_names(value)

    value_class = value if isinstance(value, type) else type(value)
    for member in _written_members(value_class):
        yield from _parts(member, visited)


def _written_members(value_class: type) -> Iterator[Any]:
    """Yield the methods, properties and field defaults that a class and its bases were given.

    What Python or a library wrote, such as a named tuple's `_replace`, is left out.
    """
    for base in value_class.__mro__:
        package, _, _ = base.__module__.partition(".")
        if package in _LIBRARIES or package in sys.stdlib_module_names:
            continue
        yield from vars(base).get("_field_defaults", {}).values()
        for member in vars(base).values():
            # A property holds its function in `fget`, and a class or static method in `__func__`.
            function = member.fget if isinstance(member, property) else member
            function = getattr(function, "__func__", function)
            if callable(function) and getattr(function, "__module__", None) == base.__module__:
                yield function


def _field_names(value: Any) -> tuple[str, ...]:
    """Return the fields of a named tuple or of its class. Any other value has none."""
    return getattr(value, "_fields", ())


def _function_parts(
    function: FunctionType, compiler_options: dict[str, Any], visited: set[int]
) -> Iterator[Any]:
    """Yield a function's name and, the first time that it is met, all that it depends on."""
    yield function.__module__, function.__qualname__
    package, _, _ = function.__module__.partition(".")
    if id(function) in visited or package in _LIBRARIES:
        return
    visited.add(id(function))

    yield sorted(compiler_options.items())
    yield from _code_parts(function.__code__, function.__globals__, visited)
    cells = function.__closure__ or ()
    captured = [cell.cell_contents for cell in cells]
    compiled_form = getattr(function, "compiled_form", None)  # set by `jit.compile_as`
    yield from _parts((captured, function.__defaults__, compiled_form), visited)


def _code_parts(code: CodeType, namespace: dict[str, Any], visited: set[int]) -> Iterator[Any]:
    """Yield some bytecode, its constants, and the globals of `namespace` that it names."""
    yield code.co_code
    yield code.co_names
    yield code.co_varnames

    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # an inner function or a comprehension
            yield from _code_parts(constant, namespace, visited)
        else:
            yield constant

    for name in code.co_names:
        if name not in namespace:
            continue  # an attribute or a built-in
        value = namespace[name]
        if isinstance(value, ModuleType):
            value = _members_named_in(code, value)
        yield from _parts(value, visited)


def _members_named_in(code: CodeType, module: ModuleType) -> list[Any]:
    """Return the members of a module that some code may read, as it does in `layout.KING`."""
    members = [vars(module).get(name) for name in code.co_names]
    return [member for member in members if not isinstance(member, ModuleType)]
