"""Answering questions about one game, with two methods that take turns and keep their work.

- A *descent* is a short run of depth-first search (`depth_first`). Restarted often, with noise in
  its order of moves, it finds most wins at once. It is poor at proving a loss.
- *Summaries* (`pushdown`) decide any position in the end, but give no winning line.

The first to finish answers. Work is counted in *nodes*: positions visited and summaries made. A
*verdict* is one of the codes WINNABLE, UNWINNABLE and UNKNOWN. Each thread keeps the analyses of
its recent games, so that a later question about one of them starts from what is known.
"""

import itertools
import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from p13env.engine.bits import lowest_bit
from p13env.game.state import State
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
from p13env.solver.pushdown.summaries import FULL
from p13env.solver.pushdown.tables import covers

_REFUTED_TABLE_BITS = 18  # 8 MB

# A search that starts badly stays lost for long, so many short descents beat one long one.
_SHORT_DESCENT_NODES = 150
_MAX_DESCENT_FACTOR = 64
_NOISES = (0, 10, 30, 60, 20, 120)  # each descent takes the next

# After each descent the summaries get a turn, twice as long each time, but short enough for Ctrl-C.
_FIRST_TURN_SUMMARIES = 1000
_MAX_TURN_SUMMARIES = 32_000
_QUICK_TURN_SUMMARIES = 100  # enough for a position next to one that is decided

_NO_LIMIT = 2**62

# Limits on a thread's recent analyses, besides the one that is being asked.
_MAX_ANALYSES_KEPT = 256
_MAX_BYTES_KEPT = 2**28


class _SolverMemory(threading.local):
    """The memory that one thread's analyses share.

    Attributes:
        workspace: The depth-first search's workspace.
        era: A view of the workspace's era, which is faster to set than the field itself.
        refuted: The depth-first search's table of refuted positions.
        recent: The analyses that are kept, with the one that was used last at the end.
    """

    def __init__(self) -> None:
        self.workspace = new_search()
        self.era = self.workspace.view(SEARCH)["era"]
        self.refuted = new_table(_REFUTED_TABLE_BITS)
        self.recent: list[Analysis] = []


_per_thread = _SolverMemory()
# Each analysis has an era, a number in its keys that keeps its refuted positions apart.
_eras = itertools.count(1)


class VerdictWithLine(NamedTuple):
    """A verdict, and the moves that came with it.

    Attributes:
        verdict: WINNABLE, UNWINNABLE, or UNKNOWN if the budget ran out.
        line: For a winnable position, a winning line or its first moves. It may be empty.
    """

    verdict: int
    line: list[int]


class Analysis:
    """Answers questions about a solo position and all the positions that can follow it.

    Args:
        root: The earliest position that will be asked about.

    Attributes:
        nodes: The number of positions visited and summaries made so far.
    """

    def __init__(self, root: State) -> None:
        self.nodes = 0
        self._root = root._memory.copy()
        self._era = next(_eras)
        self._pushdown: Pushdown | None = None  # made when it is first needed
        self._node_limit = _NO_LIMIT  # the value of `nodes` at which the present question stops

    @property
    def nbytes(self) -> int:
        """The memory that this analysis's summaries take."""
        return 0 if self._pushdown is None else self._pushdown.nbytes

    def covers(self, state: State) -> bool:
        """Return whether this analysis may be asked about a position."""
        return covers(self._root, state._memory)

    def verdict(self, state: State, budget: int | None = None) -> int:
        """Decide whether a position can be won.

        Args:
            state: A position that this analysis covers.
            budget: The most nodes to use, or None for no limit. With 0, the answer is that of the
                relaxed check and of earlier work.

        Returns:
            WINNABLE, UNWINNABLE, or UNKNOWN if the budget ran out.
        """
        self._set_budget(budget)
        return self._prove(state).verdict

    def winning_actions(self, state: State, budget: int | None = None) -> list[int]:
        """Find the legal actions after which a position can still be won.

        Args:
            state: A position that this analysis covers.
            budget: The most nodes to use for each action, or None for no limit.

        Returns:
            The actions that were proved to keep the win, in increasing order.
        """
        if self.verdict(state, budget=0) == UNWINNABLE:
            return []
        winning = []
        for action, child in _children(state):
            if self.verdict(child, budget) == WINNABLE:
                winning.append(action)
        return winning

    def solve(self, state: State, budget: int | None) -> VerdictWithLine:
        """Decide whether a position can be won, and play a winning line to its end.

        Args:
            state: A position that this analysis covers. It is not changed.
            budget: The most nodes to use in all, or None for no limit.

        Returns:
            The verdict, and the whole winning line. The line is empty unless there is a win.
        """
        self._set_budget(budget)
        verdict, line = self._prove(state)
        state = state.copy()
        moves_played = 0
        while verdict == WINNABLE and not state.won:
            if moves_played < len(line):
                state.step(line[moves_played])
                moves_played += 1
            else:  # summaries prove a win, but do not hold its moves
                verdict, next_moves = self._find_next_moves(state)
                line += next_moves
        return VerdictWithLine(verdict, line if verdict == WINNABLE else [])

    def _set_budget(self, budget: int | None) -> None:
        """Allow this many more nodes, or any number."""
        self._node_limit = _NO_LIMIT if budget is None else self.nodes + budget

    def _prove(self, state: State) -> VerdictWithLine:
        """Give the two methods turns, until one decides the position or the budget runs out."""
        # The summaries of earlier questions often decide a position almost at once. A descent of
        # no nodes, which is just the relaxed check, is cheaper still.
        has_earlier_summaries = self._pushdown is not None
        if has_earlier_summaries and self._descend(state, nodes=0, attempt=0).verdict == UNKNOWN:
            verdict = self._summarise(state, _QUICK_TURN_SUMMARIES)
            if verdict in (WINNABLE, UNWINNABLE):
                return VerdictWithLine(verdict, [])

        attempt = 0
        turn_summaries = _FIRST_TURN_SUMMARIES
        while True:
            verdict, line = self._descend(state, _descent_nodes(attempt), attempt)
            if verdict == UNKNOWN and self.nodes < self._node_limit:
                verdict = self._summarise(state, turn_summaries)

            if verdict == FULL:
                # The summaries are at their memory cap, so forget them. If they were all made for
                # this position, it is too much by itself, and is split into its moves.
                self._pushdown = None
                if not has_earlier_summaries:
                    return self._prove_each_move(state)
                has_earlier_summaries = False
            elif verdict != UNKNOWN or self.nodes >= self._node_limit:
                return VerdictWithLine(verdict, line)

            attempt += 1
            turn_summaries = min(2 * turn_summaries, _MAX_TURN_SUMMARIES)

    def _find_next_moves(self, state: State) -> VerdictWithLine:
        """Find the first moves of a winning line, from a position that is known to have one."""
        for action, child in _children(state):
            if child.won:
                return VerdictWithLine(WINNABLE, [action])
            if not child.over and self._summarise(child, _QUICK_TURN_SUMMARIES) == WINNABLE:
                return VerdictWithLine(WINNABLE, [action])
        answer = self._prove_each_move(state)
        assert answer.verdict != UNWINNABLE, (
            "a position was proved winnable, and each of its moves lost"
        )
        return answer

    def _prove_each_move(self, state: State) -> VerdictWithLine:
        """Decide a position by deciding the position after each of its moves in turn."""
        for action, child in _children(state):
            verdict, line = self._prove(child)
            if verdict != UNWINNABLE:
                return VerdictWithLine(verdict, [action, *line])
        return VerdictWithLine(UNWINNABLE, [])

    def _descend(self, state: State, nodes: int, attempt: int) -> VerdictWithLine:
        """Run one descent of at most `nodes` positions. Its noise depends on `attempt`."""
        workspace = _per_thread.workspace
        _per_thread.era[0] = self._era
        allowed = min(nodes, self._node_limit - self.nodes)
        noise = _NOISES[attempt % len(_NOISES)]
        verdict, visited = descend_from(
            workspace, _per_thread.refuted, state._memory, allowed, noise, attempt
        )
        self.nodes += visited
        if verdict != WINNABLE:
            return VerdictWithLine(verdict, [])
        search = workspace.view(SEARCH)[0]
        line = search["line"][: search["line_length"]]
        return VerdictWithLine(verdict, line.tolist())

    def _summarise(self, state: State, summaries: int) -> int:
        """Try to decide a position with this many more summaries. Return the verdict, or FULL."""
        if self._pushdown is None:
            self._pushdown = Pushdown(self._root)
        allowed = min(summaries, self._node_limit - self.nodes)
        verdict, made = self._pushdown.decide(_per_thread.workspace, state._memory, allowed)
        self.nodes += made
        return verdict


def analysis_of(state: State, fresh: bool = False) -> Analysis:
    """Return this thread's most recent analysis that covers a position, or start a new one there.

    Args:
        state: A position of a solo game.
        fresh: Whether to start a new one in any case, so that earlier work cannot affect what a
            budget is enough for, or which line is found.
    """
    recent = _per_thread.recent
    analysis = None if fresh else _find_covering(recent, state)
    if analysis is None:
        analysis = Analysis(state)
    elif analysis is recent[-1]:
        return analysis
    else:
        recent.remove(analysis)
    _drop_oldest(recent)
    recent.append(analysis)
    return analysis


def _find_covering(analyses: list[Analysis], state: State) -> Analysis | None:
    """Return the last of these analyses that covers a position, if any does."""
    for analysis in reversed(analyses):
        if analysis.covers(state):
            return analysis
    return None


def _drop_oldest(analyses: list[Analysis]) -> None:
    """Remove analyses from the front of a list, until the rest are within the limits."""
    total_bytes = sum(analysis.nbytes for analysis in analyses)
    while len(analyses) > _MAX_ANALYSES_KEPT or total_bytes > _MAX_BYTES_KEPT:
        total_bytes -= analyses.pop(0).nbytes


def _children(state: State) -> Iterator[tuple[int, State]]:
    """Yield each legal action, with the position after it."""
    for action in np.flatnonzero(state.mask()).tolist():
        child = state.copy()
        child.step(action)
        yield action, child


def _descent_nodes(attempt: int) -> int:
    """Return the length of a descent: short ones times 1, 1, 1, 2, 1, 1, 1, 4, and so on."""
    power_of_two = 2 ** lowest_bit(attempt + 1)  # the highest that divides `attempt + 1`
    factor = max(power_of_two // 2, 1)
    return _SHORT_DESCENT_NODES * min(factor, _MAX_DESCENT_FACTOR)
