"""ruff checks the arguments that a docstring lists. This checks that a public one lists them."""

import importlib
import inspect
import re

import pytest
from test_promises import PUBLIC


def is_ours(value):
    return value.__module__.startswith(("p13env", "p13agents"))


def documented_functions(module):
    """Yield the name, the function and the docstring of each public function and method."""
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.isfunction(value):
            yield name, value, inspect.getdoc(value)
        elif inspect.isclass(value):
            for method_name, method in inspect.getmembers(value, inspect.isroutine):
                is_public = not method_name.startswith("_")
                is_python = callable(method) and not inspect.isbuiltin(method)
                if is_public and is_python and hasattr(method, "__module__"):
                    yield f"{name}.{method_name}", method, inspect.getdoc(method)


@pytest.mark.parametrize("module_name", PUBLIC)
def test_public_docstrings_name_every_argument(module_name):
    missing = []
    for name, function, docstring in documented_functions(importlib.import_module(module_name)):
        if is_ours(function):
            arguments = set(inspect.signature(function).parameters) - {"self"}
            words = set(re.findall(r"\w+", docstring or ""))
            missing += [f"{name}: {argument}" for argument in arguments - words]
    assert not missing, "\n".join(missing)
