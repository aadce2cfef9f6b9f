"""Exact chances under the best play that does not know the stock's order."""

import itertools
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from p13env.engine.layout import ACTIONS
from p13env.game.state import State, sample_state
from p13env.plain.view import decode
from p13env.solver.analysis import analysis_of
from p13env.solver.expectimax import EXPECTIMAX, MAX_STOCK, ORDERS, ROW_WORDS, begin, go_on
from p13env.support.errors import InputError, check_integer

BUDGET = 50_000_000  # positions
_TURN = 100_000  # positions between two returns to Python, which hears Ctrl-C
_TABLE_ROWS = 2**21  # 101 MB
_EVERY_ACTION = 2**ACTIONS - 1


class OutOfReachError(InputError):
    """The position is sound, but too large."""


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.workspace = np.zeros(EXPECTIMAX.itemsize, np.uint8)
        self.table = np.zeros((_TABLE_ROWS, ROW_WORDS), np.int64)  # untouched pages cost nothing


_per_thread = _PerThread()
_eras = itertools.count(1)


def fair_values(observation: np.ndarray, *, budget: int = BUDGET, **rules: Any) -> np.ndarray:
    """Each action's exact chance to win, under the best play that sees only the observations.

    Masked actions have NaN. Every order of the stock is equally likely; on an open stock the values
    are 0 and 1. `rules` are those of `sample_state`. A hidden stock of more than 12 cards, or a
    search of more than `budget` positions, raises `InputError`.
    """
    budget = check_integer("budget", budget, 0, 2**62)
    state = sample_state(observation, np.random.default_rng(0), **rules)
    if state.rules.players > 1:
        raise InputError("fair_values() is for solo games, and this observation is a table's")
    if not decode(observation).stock:
        return FairPlay(budget).values(state)
    wins = np.isin(np.arange(ACTIONS), analysis_of(state).winning_actions(state))
    return np.where(state.mask(), wins, np.nan)


class Grade(NamedTuple):
    """Of one game's moves, from some position on."""

    chance: float  # of the best play from there
    regret: float  # the chance that the moves gave away, in all
    moves: int  # those that were made with a chance left
    blunders: int  # those of them that gave any away


class FairPlay:
    """Answers for the positions of one solo game, which share their work.

    Only the ranks in a state's stock are looked at, never their order. The budget is for each
    question.
    """

    def __init__(self, budget: int = BUDGET) -> None:
        self._budget, self._era = budget, next(_eras)

    def values(self, state: State) -> np.ndarray:
        return np.where(state.mask(), self._search(state, _EVERY_ACTION), np.nan)

    def values_in_reach(self, state: State) -> np.ndarray | None:
        try:
            return self.values(state)
        except OutOfReachError:
            return None

    def best_chance(self, state: State) -> float:
        return float(state.won or self._search(state, 0).max())

    def best_action(self, state: State) -> int | None:
        """None where no chance is left."""
        values = self._search(state, 0)
        return int(values.argmax()) if values.any() else None

    def grade(self, start: State, actions: Sequence[int], chance: float | None = None) -> Grade:
        """A game that stops before its end gives away what was left.

        `chance` is the start's, if that is known. It saves much of the work.
        """
        first = chance = self.best_chance(start) if chance is None else chance
        state, regrets = start.copy(), []
        for action in actions:
            if not chance:
                break
            regrets.append(chance - float(self._search(state, 1 << action, 1 << action)[action]))
            state.step(action)
            chance = self.best_chance(state)
        regrets += [chance] * (chance > 0 and not state.over)
        return Grade(first, sum(regrets, 0.0), len(regrets), sum(one > 0 for one in regrets))

    def _search(self, state: State, exact: int, actions: int = _EVERY_ACTION) -> np.ndarray:
        """The chances of the set `exact`, and of a best one of `actions`. Others may be given 0."""
        if (stock := len(state.stock)) > MAX_STOCK:
            raise OutOfReachError(
                f"the stock has {stock} cards, and exact chances are limited to a stock of "
                f"{MAX_STOCK}: ask later in the game"
            )
        workspace, left = _per_thread.workspace, self._budget
        search = workspace.view(EXPECTIMAX)[0]
        search["era"], search["values"] = self._era, 0
        begin(workspace, state._memory, exact, actions)
        while True:
            is_done, visited = go_on(workspace, _per_thread.table, min(left, _TURN))
            if is_done:
                return np.asarray(search["values"] / ORDERS[stock])
            if not (left := left - visited):
                raise OutOfReachError(
                    f"the exact chances need more than the limit of {self._budget:,} positions: "
                    "ask later in the game, or give a larger budget"
                )
