"""The memory that holds one game's summaries, which grows up to a cap."""

import numpy as np

from .controls import BOOK, CONTROL, fill_index, open_book
from .summaries import EMPTY_LIST, FULL, decide

MOST_CONTROLS = 2**23  # 1.6 GB with their lists, and a quarter more while they are moved there
_FIRST_CONTROLS = 2**13
_GROWTH = 4
_WORDS_A_CONTROL = 24  # of lists; about twice what most games need


class Pushdown:
    """Decides the positions that `root` covers."""

    def __init__(self, root: np.ndarray) -> None:
        self._book = np.zeros(BOOK.itemsize, np.uint8)
        open_book(self._book, root)
        self._book.view(BOOK)["listed"] = EMPTY_LIST + 1
        self._allocate(min(_FIRST_CONTROLS, MOST_CONTROLS))

    def decide(self, workspace: np.ndarray, game: np.ndarray, budget: int) -> tuple[int, int]:
        """The verdict, or FULL at the cap; and the number of summaries made, `budget` at most."""
        made = 0
        while True:
            verdict, more = decide(workspace, *self._arrays, game, budget - made)
            made += more
            if verdict != FULL or self._room >= MOST_CONTROLS:
                return verdict, made
            self._grow()

    def _allocate(self, room: int) -> None:
        self._room = room
        self._controls = np.zeros(room * CONTROL.itemsize, np.uint8)
        self._index = np.zeros(2 * room, np.int32)
        self._lists = np.zeros(_WORDS_A_CONTROL * room, np.int32)
        self._reached = np.zeros(2 * room, np.int32)
        self._arrays = (self._book, self._controls, self._index, self._lists, self._reached)
        self.bytes = sum(array.nbytes for array in self._arrays)

    def _grow(self) -> None:
        controls, lists = self._controls, self._lists[: self._book.view(BOOK)["listed"][0]]
        self._allocate(min(self._room * _GROWTH, MOST_CONTROLS))
        self._controls[: len(controls)] = controls
        self._lists[: len(lists)] = lists
        fill_index(self._book, self._controls, self._index)
