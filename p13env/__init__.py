"""Pyramid13: a card game as a Gymnasium environment.

Importing this package registers every task, so that `gymnasium.make("Pyramid13-v0")` works. It also
gives the game without an environment (`State`, `States`), and its solvers (`solve`, `fair_values`).
"""

import importlib
from types import ModuleType

import gymnasium

from p13env import tabular, wrappers
from p13env._version import __version__
from p13env.envs.settings import MAX_EPISODE_STEPS
from p13env.envs.single import Pyramid13Env
from p13env.envs.vector import Pyramid13VectorEnv
from p13env.game.deal import TEST_DEALS, VALIDATION_DEALS, Deal
from p13env.game.state import State, sample_state
from p13env.game.states import States
from p13env.game.tracker import Tracker
from p13env.migrations import FORMER_NAMES
from p13env.migrations.former_names import keep_former_names
from p13env.plain.moves import Move, legal_moves
from p13env.plain.tasks import EVERY_TASK, TASKS
from p13env.plain.variant import Rules
from p13env.plain.view import PlayerView, decode
from p13env.puzzle import Puzzle, puzzles
from p13env.solver import Solution, solve, winning_actions
from p13env.solver.fair import fair_values
from p13env.support.errors import InputError

__all__ = [
    "TASKS",
    "TEST_DEALS",
    "VALIDATION_DEALS",
    "Deal",
    "InputError",
    "Move",
    "PlayerView",
    "Puzzle",
    "Pyramid13Env",
    "Pyramid13VectorEnv",
    "Rules",
    "Solution",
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

keep_former_names(FORMER_NAMES)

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
