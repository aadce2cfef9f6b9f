"""What can be proved from an observation alone."""

import threading

import numpy as np

from p13env.engine.game import GAME, new_games, set_rules
from p13env.engine.layout import ACTIONS
from p13env.engine.reading import read_games
from p13env.errors import InputError
from p13env.options import Rules
from p13env.solver.relaxed import find_safe_moves, new_relaxed
from p13env.view import HIDDEN_COUNTS, as_observations

_ACTION_BITS = 1 << np.arange(ACTIONS)
_per_thread = threading.local()


def games_behind(observations: np.ndarray, goal: str) -> np.ndarray:
    """The engine's games for a batch of observations, each stock in sorted order."""
    memory = new_games(len(observations))
    set_rules(memory.view(GAME), Rules(goal).codes())
    if not read_games(as_observations(observations, 2), memory):
        raise InputError(f"This agent counts cards: {HIDDEN_COUNTS}")
    return memory


def safe_masks(observations: np.ndarray, goal: str = "standard") -> np.ndarray:
    """The legal actions after which a win is not provably gone, by the solver's relaxed check."""
    if not hasattr(_per_thread, "workspace"):
        _per_thread.workspace = new_relaxed()
    safe = np.empty(len(observations), np.int64)
    find_safe_moves(_per_thread.workspace, games_behind(observations, goal), safe)
    return np.asarray(safe[:, None] & _ACTION_BITS != 0)
