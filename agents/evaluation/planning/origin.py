"""The record of how a result was made: the command, and the versions of the packages."""

import contextlib
import os
import platform
from collections.abc import Mapping
from importlib import metadata

from p13agents.evaluation.planning.naming import name_of
from p13agents.evaluation.records import Origin
from p13agents.support.paths import without_home
from p13env import __version__

_LIBRARIES = ("gymnasium", "numba", "numpy", "scipy", "torch", "stable-baselines3")
_MOST_ITEMS_SHOWN = 100  # of a list


def make_origin(command: str, solver_budget: int | None) -> Origin:
    """Return the origin of the games that `command` plays on this installation."""
    return Origin(
        versions=_installed_versions(), command=without_home(command), solver_budget=solver_budget
    )


def describe_call(
    agents: object,
    *,
    games: int | None,
    deals: object,
    seed: int,
    solver_budget: int | None,
    rules: Mapping[str, object],
) -> str:
    """Return a call of `evaluate` as Python text, without the arguments left at their defaults."""
    keywords = {
        "games": games,
        "deals": deals,
        "seed": seed or None,  # 0 is the default
        "solver_budget": solver_budget,
        **rules,
    }
    arguments = [_describe_value(agents)]
    for name, value in keywords.items():
        if value is not None:
            arguments.append(f"{name}={_describe_value(value)}")
    return f"p13agents.evaluate({', '.join(arguments)})"


def _describe_value(value: object) -> str:
    """Return an argument as text. An object is only named, since its repr may hold a secret."""
    if isinstance(value, dict):
        items = [f"{key!r}: {_describe_value(item)}" for key, item in value.items()]
        return "{" + ", ".join(items) + "}"
    if isinstance(value, list | tuple):
        items = [_describe_value(item) for item in value[:_MOST_ITEMS_SHOWN]]
        if len(value) > _MOST_ITEMS_SHOWN:
            items.append("...")
        return "[" + ", ".join(items) + "]"
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if isinstance(value, str | int | float | range):
        return repr(value)
    return f"<{name_of(value)}>"


def _installed_versions() -> dict[str, str]:
    """Return the versions of this package, of Python, and of the libraries that are installed."""
    versions = {"p13env": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions
