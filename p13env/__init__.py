"""Pyramid13: a card game as a Gymnasium environment. Importing it registers the tasks."""

import importlib
from types import ModuleType

import gymnasium

from . import tabular, wrappers
from ._version import __version__
from .envs.settings import MAX_EPISODE_STEPS
from .envs.single import Pyramid13Env
from .envs.vector import Pyramid13VectorEnv
from .game.deal import TEST_DEALS, VALIDATION_DEALS, Deal
from .game.state import State, sample_state
from .game.states import States
from .game.tracker import Tracker
from .plain.migrations import keep_former_classes
from .plain.moves import Move, legal_moves
from .plain.tasks import EVERY_TASK, TASKS
from .plain.variant import Rules
from .plain.view import decode
from .puzzle import Puzzle, puzzles
from .solver import solve, winning_actions
from .solver.fair import fair_values
from .support.errors import InputError

__all__ = [
    "TASKS",
    "TEST_DEALS",
    "VALIDATION_DEALS",
    "Deal",
    "InputError",
    "Move",
    "Puzzle",
    "Pyramid13Env",
    "Pyramid13VectorEnv",
    "Rules",
    "State",
    "States",
    "Tracker",
    "__version__",
    "decode",
    "fair_values",
    "legal_moves",
    "puzzles",
    "sample_state",
    "solve",
    "tabular",
    "winning_actions",
    "wrappers",
]

keep_former_classes()

for _task in EVERY_TASK:
    if _task.id not in gymnasium.registry:
        gymnasium.register(
            _task.id,
            entry_point="p13env:Pyramid13Env",
            vector_entry_point="p13env:Pyramid13VectorEnv",
            kwargs=dict(_task.options),
            max_episode_steps=MAX_EPISODE_STEPS,
            # The environment refuses calls out of order by itself, and the tests run the checker.
            order_enforce=False,
            disable_env_checker=True,
        )


def __getattr__(name: str) -> ModuleType:
    if name == "multiplayer":  # needs PettingZoo, so it loads on first use
        return importlib.import_module(".multiplayer", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
