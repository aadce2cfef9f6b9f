"""Deciding a game as a pushdown system, whose stack is the pile.

What can happen above a card of the pile does not depend on what lies under it. So it can be worked
out once, as a *summary*, and used under any pile. docs/solver.md gives the arguments in full.

- A *control* is a position without its pile: the pyramid's *shape*, the number of cards drawn, and
  the hand's ranks.
- A *step* leads from one control to another and leaves the pile as it was. It is a removal that
  does not use the top, or a discard and all that follows until that card is taken again.
- A control's *prospects* say whether the goal can be reached without taking any card that is in
  the pile now.
- Its *exits* under a top of some rank are the controls that can hold just after that top is taken.

A position is winnable if its control's prospects say so, or those of an exit under its top, or of
an exit from there under the next card, and so on down the pile.

`tables` has the records, `controls` numbers the controls, `lists` stores lists of them, `summaries`
makes the summaries, and `deciding` goes down the pile. That code is compiled and cannot allocate,
so this module owns its memory, which grows up to a cap.
"""

from typing import NamedTuple

import numpy as np

from p13env.solver.pushdown.controls import fill_hash_table
from p13env.solver.pushdown.deciding import decide
from p13env.solver.pushdown.lists import EMPTY_LIST
from p13env.solver.pushdown.summaries import FULL
from p13env.solver.pushdown.tables import CONTROL, SYSTEM, set_root

# The capacity is the number of controls that the arrays have room for.
MAX_CAPACITY = 2**23  # 1.6 GB with their lists, and a quarter more while they are moved there
_FIRST_CAPACITY = 2**13
_GROWTH_FACTOR = 4

# The int32 words that each array has for one control.
_HASH_TABLE_WORDS = 2  # so that it is never more than half full
_LIST_WORDS = 24  # about twice what most games need
_FRONTIER_WORDS = 2  # for one frontier and the next
_WORDS_PER_CONTROL = _HASH_TABLE_WORDS + _LIST_WORDS + _FRONTIER_WORDS
_BYTES_PER_CONTROL = CONTROL.itemsize + _WORDS_PER_CONTROL * np.dtype(np.int32).itemsize


class _Arrays(NamedTuple):
    """The arrays that grow. `SummaryTables` describes them, and `frontier` is scratch space."""

    controls: np.ndarray
    hash_table: np.ndarray
    lists: np.ndarray
    frontier: np.ndarray


def _new_arrays(capacity: int) -> _Arrays:
    """Allocate empty arrays for this many controls."""
    return _Arrays(
        controls=np.zeros(capacity * CONTROL.itemsize, np.uint8),
        hash_table=np.zeros(capacity * _HASH_TABLE_WORDS, np.int32),
        lists=np.zeros(capacity * _LIST_WORDS, np.int32),
        frontier=np.zeros(capacity * _FRONTIER_WORDS, np.int32),
    )


class Pushdown:
    """One game's summaries, which decide its positions.

    Args:
        root: The bytes of a solo game. Only positions that it `covers` may be asked about.
    """

    def __init__(self, root: np.ndarray) -> None:
        self._system = np.zeros(SYSTEM.itemsize, np.uint8)
        set_root(self._system, root)
        self._system.view(SYSTEM)["lists_end"] = EMPTY_LIST + 1
        self._arrays = _new_arrays(min(_FIRST_CAPACITY, MAX_CAPACITY))

    @property
    def nbytes(self) -> int:
        """The memory that the summaries take."""
        return self._system.nbytes + self._capacity * _BYTES_PER_CONTROL

    @property
    def _capacity(self) -> int:
        return len(self._arrays.controls) // CONTROL.itemsize

    def decide(self, workspace: np.ndarray, game: np.ndarray, budget: int) -> tuple[int, int]:
        """Decide whether a position can be won. The summaries that it makes are kept.

        Args:
            workspace: The result of `new_search`, of which the relaxed check's part is used.
            game: The bytes of the position.
            budget: The most summaries to make.

        Returns:
            The verdict, and the number of summaries made. The verdict is WINNABLE, UNWINNABLE,
            UNKNOWN if the budget ran out, or FULL if the memory is at its cap.
        """
        total_made = 0
        while True:
            arrays = self._arrays
            verdict, made = decide(
                workspace,
                self._system,
                arrays.controls,
                arrays.hash_table,
                arrays.lists,
                arrays.frontier,
                game,
                budget - total_made,
            )
            total_made += made
            if verdict != FULL or self._capacity >= MAX_CAPACITY:
                return verdict, total_made
            self._grow()

    def _grow(self) -> None:
        """Move the controls and their lists into larger arrays."""
        old = self._arrays
        new = _new_arrays(min(self._capacity * _GROWTH_FACTOR, MAX_CAPACITY))
        lists_end = self._system.view(SYSTEM)["lists_end"][0]
        new.controls[: len(old.controls)] = old.controls
        new.lists[:lists_end] = old.lists[:lists_end]
        fill_hash_table(self._system, new.controls, new.hash_table)
        self._arrays = new  # last, so that Ctrl-C cannot leave them half filled
