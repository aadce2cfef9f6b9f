"""How a result was made."""

import contextlib
import platform
from importlib import metadata
from typing import Any

from p13env import __version__

from ..evaluation.deals import Deals
from .sources import Source

_LIBRARIES = ("gymnasium", "numba", "numpy", "scipy", "torch", "stable-baselines3")


def describe_making(
    command: str, budget: int | None, deals: Deals, sources: list[Source]
) -> dict[str, Any]:
    versions = {"p13env": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    joined = [
        {"source": source.name, "versions": {"p13env": source.summary.get("package_version")}}
        | source.summary.get("made", {})
        for source in sources
    ]
    made = {"command": command, "versions": versions, "solver_budget": budget}
    return made | {"deals_sha256": deals.sha256, "joined": joined}


def describe_call(agents: Any, arguments: dict[str, Any]) -> str:
    """A call from Python, with each object by its name."""
    given = (f"{name}={_show(value)}" for name, value in arguments.items() if value is not None)
    return f"p13agents.evaluate({', '.join([_show(agents), *given])})"


def _show(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_show(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_show, value[:100])) + ", ..." * (len(value) > 100) + "]"
    if isinstance(value, str | int | float | range) or hasattr(value, "__fspath__"):
        return repr(value if not hasattr(value, "__fspath__") else str(value))
    return str(getattr(value, "__name__", f"<{type(value).__name__}>"))
