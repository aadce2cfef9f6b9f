"""Agents for Pyramid13, and the training and evaluation that compare them."""

import importlib
from typing import TYPE_CHECKING, Any

from .migrations import pickles

if TYPE_CHECKING:
    from .datasets import export
    from .evaluation.joining import open_result
    from .loading import load
    from .ppo.playing import from_sb3
    from .scoring import evaluate
    from .seat import seat_env
    from .text import from_text
    from .training import train

__all__ = [
    "evaluate",
    "export",
    "from_sb3",
    "from_text",
    "load",
    "open_result",
    "seat_env",
    "train",
]

# Each loads on first use: torch alone takes longer to import than most evaluations take to run.
_HOMES = {
    "evaluate": ".scoring",
    "export": ".datasets",
    "from_sb3": ".ppo.playing",
    "from_text": ".text",
    "load": ".loading",
    "open_result": ".evaluation.joining",
    "seat_env": ".seat",
    "train": ".training",
}
_PUBLIC_MODULES = ("heuristics", "nn", "ppo", "search")

pickles.keep_former_homes()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name], __name__), name)
    if name in _PUBLIC_MODULES:
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
