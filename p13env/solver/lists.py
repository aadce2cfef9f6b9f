"""Lists of controls with no repeats, one after another in one array.

A list is its length, then its items. An item is a control's number, and below that its *means*.
"""

import numpy as np

from p13env.engine.bits import wide
from p13env.engine.jit import kernel
from p13env.solver.book import HOPELESS, Book, Control, Tables

EMPTY_LIST = 1  # where it begins. The lists in use follow it
_MEANS_BITS = 6


@kernel
def items(lists: np.ndarray, start: int) -> range:
    return range(wide(start) + 1, wide(start) + 1 + wide(lists[start]))


@kernel
def named(lists: np.ndarray, item: int) -> int:
    return wide(lists[item]) >> _MEANS_BITS


@kernel
def means_of(lists: np.ndarray, item: int) -> int:
    return wide(lists[item]) & (2**_MEANS_BITS - 1)


@kernel
def is_new(book: Book, control: Control) -> bool:
    """True once for each control, until the book's mark is raised."""
    unmarked = control["mark"] != book["mark"]
    control["mark"] = book["mark"]
    return bool(unmarked)


@kernel
def begin_list(book: Book) -> int:
    book["mark"] += 1
    book["listed"] += 1
    return wide(book["listed"]) - 1


@kernel
def add(tables: Tables, number: int, means: int) -> None:
    book, controls, _, lists = tables
    if number != HOPELESS and is_new(book, controls[number]):
        lists[book["listed"]] = (number << _MEANS_BITS) | means
        book["listed"] += 1


@kernel
def end_list(book: Book, lists: np.ndarray, start: int) -> int:
    lists[start] = wide(book["listed"]) - start - 1
    if lists[start]:
        return start
    book["listed"] = start
    return EMPTY_LIST
