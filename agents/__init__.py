"""Agents for Pyramid13, and the training and evaluation that compare them."""

import importlib
from typing import TYPE_CHECKING, Any

from p13agents.migrations.former_names import FORMER_NAMES
from p13agents.support.interrupts import no_traceback_in_our_programs, no_traceback_on_ctrl_c

with no_traceback_on_ctrl_c():  # loading the game is most of a command's first second
    from p13env.toolkit.support import keep_former_names

if TYPE_CHECKING:
    from p13agents.core.agent import Agent
    from p13agents.datasets import export
    from p13agents.evaluation.evaluate import evaluate
    from p13agents.evaluation.planning.joining import open_result
    from p13agents.evaluation.result import Result
    from p13agents.loading import load
    from p13agents.ppo.playing import from_sb3
    from p13agents.runs.validation import Validation
    from p13agents.seat import seat_env
    from p13agents.text import from_text
    from p13agents.training import TrainedRun, train

__all__ = [
    "Agent",
    "Result",
    "TrainedRun",
    "Validation",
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
    "Agent": ".core.agent",
    "Result": ".evaluation.result",
    "TrainedRun": ".training",
    "Validation": ".runs.validation",
    "evaluate": ".evaluation.evaluate",
    "export": ".datasets",
    "from_sb3": ".ppo.playing",
    "from_text": ".text",
    "load": ".loading",
    "open_result": ".evaluation.planning.joining",
    "seat_env": ".seat",
    "train": ".training",
}
_PUBLIC_MODULES = ("heuristics", "nn", "ppo", "search")

keep_former_names(FORMER_NAMES)
no_traceback_in_our_programs()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name], __name__), name)
    if name in _PUBLIC_MODULES:
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
