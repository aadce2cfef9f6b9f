"""The memory that holds one game's summaries, which grows up to a cap."""

from typing import NamedTuple

import numpy as np

from p13env.solver.book import BOOK, CONTROL, open_book
from p13env.solver.controls import fill_index
from p13env.solver.down_the_pile import decide
from p13env.solver.lists import EMPTY_LIST
from p13env.solver.summaries import FULL

MOST_CONTROLS = 2**23  # 1.6 GB with their lists, and a quarter more while they are moved there
_FIRST_CONTROLS = 2**13
_GROWTH = 4
_WORDS_A_CONTROL = 24  # of lists; about twice what most games need
_BYTES_A_CONTROL = CONTROL.itemsize + 4 * (2 + _WORDS_A_CONTROL + 2)


class _Arrays(NamedTuple):
    controls: np.ndarray
    rows: np.ndarray  # the hash table
    lists: np.ndarray
    reached: np.ndarray  # scratch space for a question


def _new_arrays(room: int) -> _Arrays:
    words = (np.zeros(size * room, np.int32) for size in (2, _WORDS_A_CONTROL, 2))
    return _Arrays(np.zeros(room * CONTROL.itemsize, np.uint8), *words)


class Pushdown:
    """Decides the positions that `root` covers."""

    def __init__(self, root: np.ndarray) -> None:
        self._book = np.zeros(BOOK.itemsize, np.uint8)
        open_book(self._book, root)
        self._book.view(BOOK)["listed"] = EMPTY_LIST + 1
        self._arrays = _new_arrays(min(_FIRST_CONTROLS, MOST_CONTROLS))

    @property
    def bytes(self) -> int:
        return self._book.nbytes + self._room * _BYTES_A_CONTROL

    @property
    def _room(self) -> int:
        return len(self._arrays.controls) // CONTROL.itemsize

    def decide(self, workspace: np.ndarray, game: np.ndarray, budget: int) -> tuple[int, int]:
        """The verdict, or FULL at the cap; and the number of summaries made, `budget` at most."""
        made = 0
        while True:
            verdict, more = decide(workspace, self._book, *self._arrays, game, budget - made)
            made += more
            if verdict != FULL or self._room >= MOST_CONTROLS:
                return verdict, made
            self._grow()

    def _grow(self) -> None:
        old, new = self._arrays, _new_arrays(min(self._room * _GROWTH, MOST_CONTROLS))
        listed = self._book.view(BOOK)["listed"][0]
        new.controls[: len(old.controls)], new.lists[:listed] = old.controls, old.lists[:listed]
        fill_index(self._book, new.controls, new.rows)
        self._arrays = new  # last, so that Ctrl-C cannot leave them half filled
