"""What the agents that count cards can prove from an observation alone.

They rely on the solver's *relaxed check*, which asks whether a game could still be won if the whole
stock were in hand. A game that fails it is certainly lost, and one that passes may or may not be.
A move is called *safe* if the game passes the check after it. The check does not depend on the
stock's order, so using it is fair.
"""

import copy
import threading
from typing import Any, Self

import numpy as np

from p13agents.migrations.results import as_rules
from p13env import InputError, Rules
from p13env.toolkit.compiled import find_safe_moves, new_relaxed, read_games
from p13env.toolkit.game import NOT_WHOLE_MESSAGE, as_observations, as_solo, new_games
from p13env.toolkit.layout import ACTIONS
from p13env.toolkit.support import short_repr

_CLASSIC_RULES = Rules()
# The engine holds a set of actions as an integer, in which bit i stands for action i.
_ACTION_BITS = 1 << np.arange(ACTIONS)
_per_thread = threading.local()


class PlaysByRules:
    """The base class of the agents that need to know the rules in order to count cards.

    Args:
        rules: The rules of the agent's game.

    Raises:
        InputError: If `rules` is not a `p13env.Rules`.
    """

    def __init__(self, rules: Rules = _CLASSIC_RULES) -> None:
        if not isinstance(rules, Rules):
            raise InputError(
                f"expected p13env.Rules, such as Rules(goal='all'), not {short_repr(rules)}"
            )
        self.rules = rules

    def for_rules(self, rules: Rules) -> Self:
        """Make the same agent for another game.

        Args:
            rules: The rules of that game.

        Returns:
            A shallow copy of this agent, which plays by `rules`.
        """
        agent = copy.copy(self)
        agent.rules = rules
        return agent

    def __setstate__(self, stored: dict[str, Any]) -> None:
        # The pickles of early releases hold only a goal in place of the rules.
        stored_rules = stored.get("rules") or stored["goal"]
        vars(self).update(stored, rules=as_rules(stored_rules))


def games_from_observations(observations: np.ndarray, rules: Rules) -> np.ndarray:
    """Build the solo games that a batch of observations shows, for compiled code to search.

    A hidden stock is put in sorted order.

    Returns:
        The engine's memory for the games: an array of bytes that compiled code views as `GAME`.

    Raises:
        InputError: If an observation hides cards, as it does under the sight "top".
    """
    games = new_games(as_solo(rules), len(observations))
    cards_add_up = read_games(as_observations(observations, 2), games)
    if not cards_add_up:
        raise InputError(f"This agent counts cards: {NOT_WHOLE_MESSAGE}")
    return games


def relaxed_workspace() -> np.ndarray:
    """Return this thread's working memory for the relaxed check.

    What it holds from earlier checks saves time, and changes no answer.
    """
    if not hasattr(_per_thread, "workspace"):
        _per_thread.workspace = new_relaxed()
    return np.asarray(_per_thread.workspace)


def safe_masks(observations: np.ndarray, rules: Rules) -> np.ndarray:
    """Return which actions are legal and safe in each of `n` games, as bools of shape (n, 58)."""
    games = games_from_observations(observations, rules)
    safe_sets = np.empty(len(observations), np.int64)
    find_safe_moves(relaxed_workspace(), games, safe_sets)
    return np.asarray((safe_sets[:, None] & _ACTION_BITS) != 0)


def safe_mask(observation: np.ndarray, rules: Rules) -> np.ndarray:
    """Return which actions are legal and safe in one game, as bools of shape (58,)."""
    batch_of_one = np.asarray(observation)[None]
    return safe_masks(batch_of_one, rules)[0]
