"""What can be proved from an observation alone."""

import copy
import threading
from typing import Any, Self

import numpy as np

from p13agents.migrations.results import as_rules
from p13env import InputError, Rules
from p13env.toolkit.compiled import find_safe_moves, new_relaxed, read_games
from p13env.toolkit.game import HIDDEN_COUNTS, as_observations, as_solo, new_games
from p13env.toolkit.layout import ACTIONS
from p13env.toolkit.support import short_repr

_CLASSIC = Rules()
_ACTION_BITS = 1 << np.arange(ACTIONS)
_per_thread = threading.local()


class PlaysByRules:
    """An agent that counts cards by the `Rules` of its game."""

    def __init__(self, rules: Rules = _CLASSIC) -> None:
        if not isinstance(rules, Rules):
            raise InputError(
                f"expected p13env.Rules, such as Rules(goal='all'), not {short_repr(rules)}"
            )
        self.rules = rules

    def for_rules(self, rules: Rules) -> Self:
        other = copy.copy(self)
        other.rules = rules
        return other

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored, rules=as_rules(stored.get("rules") or stored["goal"]))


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
