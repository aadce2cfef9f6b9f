"""Agents for Pyramid13, and the training and evaluation that compare them."""

import importlib
from typing import TYPE_CHECKING, Any

from p13env.support.former_homes import keep_former_home

if TYPE_CHECKING:
    from .datasets import export
    from .playing.loading import load
    from .playing.seat import seat_env
    from .playing.text import from_text
    from .ppo.agent import from_sb3
    from .scoring import evaluate, open_result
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
    "from_sb3": ".ppo.agent",
    "from_text": ".playing.text",
    "load": ".playing.loading",
    "open_result": ".scoring",
    "seat_env": ".playing.seat",
    "train": ".training",
}
_PUBLIC_MODULES = ("heuristics", "ppo", "search")

_KINDS = f"{__name__}.support.protocol"
keep_former_home(f"{__name__}.base", FunctionAgent=_KINDS, RememberingAgent=_KINDS)
keep_former_home(f"{__name__}.loading", Entry=f"{__name__}.playing.loading")
keep_former_home(f"{__name__}.evaluation.games", Games=f"{__name__}.evaluation.rows")
keep_former_home(f"{__name__}.evaluation.playing", Fault=f"{__name__}.playing.many_games")
keep_former_home(f"{__name__}.weights", Weights=f"{__name__}.support.weights")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name], __name__), name)
    if name in _PUBLIC_MODULES:
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
