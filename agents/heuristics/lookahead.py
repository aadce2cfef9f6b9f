"""What can be proved from an observation alone."""

import threading
from typing import Any

import numpy as np

from p13env.engine.layout import ACTIONS
from p13env.engine.reading import read_games
from p13env.plain.variant import Rules, as_solo, new_games
from p13env.plain.view import HIDDEN_COUNTS, as_observations
from p13env.solver.relaxed import find_safe_moves, new_relaxed
from p13env.support.errors import InputError

_ACTION_BITS = 1 << np.arange(ACTIONS)
_per_thread = threading.local()


class PlaysByRules:
    """An agent that is made with the `Rules` of its game, or with the name of a goal."""

    counts_cards = True  # so under the sight "top" it is given the tracker

    def __init__(self, goal: str | Rules = "standard") -> None:
        self.rules = goal if isinstance(goal, Rules) else Rules(goal)

    @property
    def goal(self) -> str:
        return self.rules.goal

    def __setstate__(self, stored: dict[str, Any]) -> None:
        self.rules = stored.get("rules") or Rules(stored["goal"])  # as format 1 has it


def games_behind(observations: np.ndarray, rules: Rules) -> np.ndarray:
    """The engine's games for a batch of observations, each stock in sorted order."""
    memory = new_games(as_solo(rules), len(observations))
    if not read_games(as_observations(observations, 2), memory):
        raise InputError(f"This agent counts cards: {HIDDEN_COUNTS}")
    return memory


def relaxed_workspace() -> np.ndarray:
    """This thread's. What it holds from earlier checks saves time, and changes no answer."""
    if not hasattr(_per_thread, "workspace"):
        _per_thread.workspace = new_relaxed()
    return np.asarray(_per_thread.workspace)


def safe_masks(observations: np.ndarray, rules: Rules) -> np.ndarray:
    """The legal actions after which a win is not provably gone, by the solver's relaxed check."""
    safe = np.empty(len(observations), np.int64)
    find_safe_moves(relaxed_workspace(), games_behind(observations, rules), safe)
    return np.asarray(safe[:, None] & _ACTION_BITS != 0)
