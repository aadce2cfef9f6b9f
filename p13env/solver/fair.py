"""Exact chances under the best fair play: play that does not know the stock's order.

Every order of the stock is taken to be equally likely. A move's *chance* is the probability of
winning after it, with the best fair play from there on. Its *regret* is how far that falls short of
the best move's chance, and a move with any regret is a *blunder*. `expectimax` does the search.
"""

import itertools
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from p13env.engine.layout import ACTIONS
from p13env.game.state import State, sample_state
from p13env.plain.tasks import is_rung
from p13env.plain.view import decode
from p13env.solver.analysis import analysis_of
from p13env.solver.expectimax import (
    EXPECTIMAX,
    MAX_STOCK,
    ORDERS,
    ROW_WORDS,
    continue_search,
    start_search,
)
from p13env.support.errors import InputError, check_integer

DEFAULT_BUDGET = 50_000_000  # positions
_MAX_BUDGET = 2**62
_POSITIONS_PER_CALL = 100_000  # between two returns to Python, which hears Ctrl-C
_TABLE_ROWS = 2**21  # 101 MB

# Sets of actions, with one bit for each.
_EVERY_ACTION = 2**ACTIONS - 1
_NO_ACTIONS = 0


class OutOfReachError(InputError):
    """The position is valid, but too large for its exact chances to be worked out."""


class _FairPlayMemory(threading.local):
    """The memory that one thread's searches share."""

    def __init__(self) -> None:
        self.workspace = np.zeros(EXPECTIMAX.itemsize, np.uint8)
        self.table = np.zeros((_TABLE_ROWS, ROW_WORDS), np.int64)  # untouched pages cost nothing


_per_thread = _FairPlayMemory()
# Each `FairPlay` has an era, a number in its keys that keeps its entries in the table apart.
_eras = itertools.count(1)


def fair_values(observation: np.ndarray, *, budget: int | None = None, **rules: Any) -> np.ndarray:
    """Compute each action's exact chance to win, under the best play that sees only observations.

    Every order of a hidden stock is equally likely. On an open stock the values are 0 and 1.

    Args:
        observation: A solo game's observation, of shape (780,). On the task "memory", pass what a
            `Tracker` returns.
        budget: The most positions to search. The default is 50 million, which take about 20
            seconds. On the ladder, whose every position is in reach, it is no limit.
        **rules: The game's rule options, as `sample_state` takes them, such as `task="endgame"`.

    Returns:
        The chances, as float64 of shape (58,). Masked actions have NaN.

    Raises:
        InputError: If the observation does not fit the rules or is not a solo game's, if a hidden
            stock has more than 12 cards, or if the search needs more than `budget` positions.
    """
    if budget is not None:
        budget = check_integer("budget", budget, 0, _MAX_BUDGET)
    state = sample_state(observation, np.random.default_rng(0), **rules)
    if state.rules.players > 1:
        raise InputError("fair_values() is for solo games, and this observation is a table's")

    shows_stock = bool(decode(observation).stock)
    if not shows_stock:
        return FairPlay(budget).values(state)
    winning_actions = analysis_of(state).winning_actions(state)
    wins = np.isin(np.arange(ACTIONS), winning_actions)
    return np.where(state.mask(), wins, np.nan)


class Grade(NamedTuple):
    """How well one game's moves were played, from some position on.

    Attributes:
        chance: The chance to win from that position, under the best fair play.
        regret: The chance that the moves gave away, in all.
        moves: The number of moves that were made with a chance left.
        blunders: The number of those that gave any of it away.
    """

    chance: float
    regret: float
    moves: int
    blunders: int

    @classmethod
    def of(cls, chance: float, regrets: Sequence[float]) -> "Grade":
        """Sum up a game, from its first chance and each move's regret."""
        blunders = [regret for regret in regrets if regret > 0]
        return cls(chance, regret=sum(regrets, 0.0), moves=len(regrets), blunders=len(blunders))


class FairPlay:
    """Exact chances for the positions of one solo game, which share their work.

    Only the ranks in a state's stock are looked at, never their order. Use a new instance for each
    game. All methods but `values_in_reach` raise `OutOfReachError` if the stock has more than 12
    cards, or if the budget runs out.

    Args:
        budget: The most positions to visit in each search, with the default of `fair_values`.
    """

    def __init__(self, budget: int | None = None) -> None:
        self._budget = budget
        self._era = next(_eras)

    def values(self, state: State) -> np.ndarray:
        """Return each action's chance, as an array of shape (58,) with NaN for masked actions."""
        chances = self._search(state, exact_actions=_EVERY_ACTION)
        return np.where(state.mask(), chances, np.nan)

    def values_in_reach(self, state: State) -> np.ndarray | None:
        """Return what `values` does, or None if the position is too large."""
        try:
            return self.values(state)
        except OutOfReachError:
            return None

    def best_chance(self, state: State) -> float:
        """Return the chance to win from a position. That of a finished game is 1 or 0."""
        if state.won:
            return 1.0
        return float(self._search(state, exact_actions=_NO_ACTIONS).max())

    def best_action(self, state: State) -> int | None:
        """Return an action with the best chance, or None if no chance is left."""
        chances = self._search(state, exact_actions=_NO_ACTIONS)
        return int(chances.argmax()) if chances.any() else None

    def regrets(self, start: State, actions: Sequence[int], chance: float) -> list[float]:
        """Work out the regret of each of a game's moves, until no chance is left.

        Args:
            start: The position from which to grade. It is not changed.
            actions: The moves that were played from there. If they stop before the game's end,
                stopping counts as one more move, which gives away the chance that was left.
            chance: The best chance at `start`.

        Returns:
            The regrets, in the order of the moves.
        """
        chance_left = chance
        state = start.copy()
        regrets = []
        for action in actions:
            if not chance_left:
                break
            regrets.append(chance_left - self._chance_of(state, action))
            state.step(action)
            chance_left = self.best_chance(state)

        stopped_early = chance_left > 0 and not state.over
        if stopped_early:
            regrets.append(chance_left)
        return regrets

    def _chance_of(self, state: State, action: int) -> float:
        """Return one action's chance, without searching the others."""
        only_this = 1 << action
        chances = self._search(state, exact_actions=only_this, actions=only_this)
        return float(chances[action])

    def _search(self, state: State, exact_actions: int, actions: int = _EVERY_ACTION) -> np.ndarray:
        """Search a position, and return an array of chances by action.

        Args:
            state: The position.
            exact_actions: The set of actions whose exact chances are wanted.
            actions: The set of actions to try. A best one of them gets its exact chance too, and
                the others may be given 0.
        """
        stock_size = len(state.stock)
        if stock_size > MAX_STOCK:
            raise OutOfReachError(
                f"the stock has {stock_size} cards, and exact chances are limited to a stock of "
                f"{MAX_STOCK}: ask later in the game"
            )

        workspace = _per_thread.workspace
        search = workspace.view(EXPECTIMAX)[0]
        search["era"] = self._era
        search["values"] = 0
        start_search(workspace, state._memory, exact_actions, actions)

        budget = self._budget
        if budget is None:
            budget = _MAX_BUDGET if is_rung(state.rules.start) else DEFAULT_BUDGET
        budget_left = budget
        while True:
            allowed = min(budget_left, _POSITIONS_PER_CALL)
            is_done, visited = continue_search(workspace, _per_thread.table, allowed)
            if is_done:
                return np.asarray(search["values"] / ORDERS[stock_size])
            budget_left -= visited
            if budget_left == 0:
                raise OutOfReachError(
                    f"the exact chances need more than the limit of {budget:,} positions: "
                    "ask later in the game, or give a larger budget"
                )
