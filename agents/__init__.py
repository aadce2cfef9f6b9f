"""Agents for Pyramid13, and the training and evaluation that compare them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .evaluation import evaluate
    from .loading import load
    from .ppo.agent import from_sb3
    from .seat import seat_env
    from .training import train

__all__ = ["evaluate", "from_sb3", "load", "seat_env", "train"]

# Each loads on first use: torch alone takes longer to import than most evaluations take to run.
_HOMES = {
    "evaluate": ".evaluation",
    "from_sb3": ".ppo.agent",
    "load": ".loading",
    "seat_env": ".seat",
    "train": ".training",
}
_PUBLIC_MODULES = ("heuristics", "ppo", "search")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name], __name__), name)
    if name in _PUBLIC_MODULES:
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
