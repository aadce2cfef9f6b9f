"""Questions about one game, which the two methods take turns at, and which share their work."""

import itertools
import threading
from collections.abc import Iterator

import numpy as np

from p13env.game.state import State
from p13env.solver.book import covers
from p13env.solver.depth_first import (
    SEARCH,
    UNKNOWN,
    UNWINNABLE,
    WINNABLE,
    descend_from,
    new_search,
    new_table,
)
from p13env.solver.pushdown import Pushdown
from p13env.solver.summaries import FULL

_TABLE_BITS = 18  # 8 MB
# A search that starts badly stays lost for long, so many short descents beat one long one.
_DESCENT = 150
_NOISES = (0, 10, 30, 60, 20, 120)
# After each descent the summaries get a turn, twice as long each time, but short enough for Ctrl-C.
_FIRST_TURN, _LONGEST_TURN = 1000, 32_000
_GLANCE = 100  # summaries: enough for a position next to one that is decided
_NO_LIMIT = 2**62
_MOST_KEPT, _MOST_BYTES_KEPT = 256, 2**28  # of games other than the one being asked about


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.workspace, self.refuted = new_search(), new_table(_TABLE_BITS)
        self.era = self.workspace.view(SEARCH)["era"]
        self.recent: list[Analysis] = []  # the latest last


_per_thread = _PerThread()
_eras = itertools.count(1)


class Analysis:
    """Answers for a solo position and all that can follow it.

    A verdict is one of the kernels' codes, and is UNKNOWN only if a `budget` of nodes was given.
    """

    def __init__(self, root: State) -> None:
        self.nodes = 0  # positions visited and summaries made
        self._root, self._era = root._memory.copy(), next(_eras)
        self._pushdown: Pushdown | None = None
        self._limit = _NO_LIMIT

    def verdict(self, state: State, budget: int | None = None) -> int:
        self._allow(budget)
        return self._prove(state)[0]

    def winning_actions(self, state: State, budget: int | None = None) -> list[int]:
        """With a budget, which is for each action, those that it was enough to prove."""
        if self.verdict(state, 0) == UNWINNABLE:
            return []
        return [move for move, after in _children(state) if self.verdict(after, budget) == WINNABLE]

    def solve(self, state: State, budget: int | None) -> tuple[int, list[int]]:
        """The verdict, and the winning line if there is one."""
        self._allow(budget)
        verdict, line = self._prove(state)
        state, played = state.copy(), 0
        while verdict == WINNABLE and not state.won:
            if played == len(line):  # summaries prove a win, but do not hold its moves
                verdict, more = self._go_on(state)
                line += more
            else:
                state.step(line[played])
                played += 1
        return verdict, line if verdict == WINNABLE else []

    def _allow(self, budget: int | None) -> None:
        self._limit = _NO_LIMIT if budget is None else self.nodes + budget

    def _prove(self, state: State) -> tuple[int, list[int]]:
        """The verdict, and as much of a winning line as came with it."""
        has_older_work = self._pushdown is not None
        if has_older_work and self._descend(state, 0, 0)[0] == UNKNOWN:
            verdict = self._summarise(state, _GLANCE)
            if verdict in (WINNABLE, UNWINNABLE):
                return verdict, []
        attempt, turn = 0, _FIRST_TURN
        while True:
            verdict, line = self._descend(state, _DESCENT * _stretch(attempt), attempt)
            if verdict == UNKNOWN and self.nodes < self._limit:
                verdict = self._summarise(state, turn)
            if verdict == FULL:  # forget; and if this position alone is too much, split it
                self._pushdown = None
                if not has_older_work:
                    return self._try_each_move(state)
                has_older_work = False
            elif verdict != UNKNOWN or self.nodes >= self._limit:
                return verdict, line
            attempt, turn = attempt + 1, min(2 * turn, _LONGEST_TURN)

    def _go_on(self, state: State) -> tuple[int, list[int]]:
        """The first moves of a winning line, from a position that is known to have one."""
        for action, after in _children(state):
            if after.won or (not after.over and self._summarise(after, _GLANCE) == WINNABLE):
                return WINNABLE, [action]
        verdict, line = self._try_each_move(state)
        assert verdict != UNWINNABLE, "a position was proved winnable, and each of its moves lost"
        return verdict, line

    def _try_each_move(self, state: State) -> tuple[int, list[int]]:
        for action, after in _children(state):
            verdict, line = self._prove(after)
            if verdict != UNWINNABLE:
                return verdict, [action, *line]
        return UNWINNABLE, []

    def _descend(self, state: State, nodes: int, attempt: int) -> tuple[int, list[int]]:
        workspace, noise = _per_thread.workspace, _NOISES[attempt % len(_NOISES)]
        _per_thread.era[0] = self._era
        allowed = min(nodes, self._limit - self.nodes)
        verdict, visited = descend_from(
            workspace, _per_thread.refuted, state._memory, allowed, noise, attempt
        )
        self.nodes += visited
        if verdict != WINNABLE:
            return verdict, []
        search = workspace.view(SEARCH)[0]
        return verdict, search["line"][: search["line_length"]].tolist()

    def _summarise(self, state: State, summaries: int) -> int:
        self._pushdown = self._pushdown or Pushdown(self._root)
        allowed = min(summaries, self._limit - self.nodes)
        verdict, made = self._pushdown.decide(_per_thread.workspace, state._memory, allowed)
        self.nodes += made
        return verdict


def analysis_of(state: State, fresh: bool = False) -> Analysis:
    """This thread's recent analysis that covers a state, or a new one that begins there."""
    recent = _per_thread.recent
    for analysis in [] if fresh else reversed(recent):
        if covers(analysis._root, state._memory):
            if analysis is recent[-1]:
                return analysis
            recent.remove(analysis)
            break
    else:
        analysis = Analysis(state)
    sizes = [kept._pushdown.bytes if kept._pushdown else 0 for kept in recent]
    while len(sizes) > _MOST_KEPT or sum(sizes) > _MOST_BYTES_KEPT:
        del recent[0], sizes[0]
    recent.append(analysis)
    return analysis


def _children(state: State) -> Iterator[tuple[int, State]]:
    for action in np.flatnonzero(state.mask()).tolist():
        after = state.copy()
        after.step(action)
        yield action, after


def _stretch(attempt: int) -> int:
    """1, 1, 1, 2, 1, 1, 1, 4, ...: now and then a longer descent."""
    return min(max(((attempt + 1) & -(attempt + 1)) // 2, 1), 64)
