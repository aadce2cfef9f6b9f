"""Lists of controls with no repeats, stored one after another in one int32 array.

A *control* is a position without its pile, and is known by its number. A list is known by its
*start*, the index of the word that holds its length. Its *items* follow that word. An item packs a
control's number with a *taker*: a small code that says, in a list of exits, what took the top of
the pile. `summaries` defines those codes.

One list is built at a time, with `begin_list`, `append_control` and `end_list`. Each list has a new
*mark*, which it leaves on its controls, so a repeat is noticed without a search.
"""

import numpy as np

from p13env.engine.bits import wide
from p13env.engine.jit import kernel
from p13env.solver.pushdown.tables import NO_CONTROL, Control, SummaryTables, System

EMPTY_LIST = 1  # the start that all empty lists share. A start of 0 means "not made yet"
_TAKER_BITS = 6
_TAKER_MASK = (1 << _TAKER_BITS) - 1


@kernel
def items_of(lists: np.ndarray, start: int) -> range:
    """Return the indexes of a list's items."""
    first_item = wide(start) + 1
    length = wide(lists[start])
    return range(first_item, first_item + length)


@kernel
def control_at(lists: np.ndarray, item: int) -> int:
    """Return the control's number in the item at this index."""
    return wide(lists[item]) >> _TAKER_BITS


@kernel
def taker_at(lists: np.ndarray, item: int) -> int:
    """Return the taker in the item at this index."""
    return wide(lists[item]) & _TAKER_MASK


@kernel
def mark_if_new(system: System, control: Control) -> bool:
    """Give a control the system's present mark, and return whether it did not have it yet."""
    is_new = control["mark"] != system["mark"]
    control["mark"] = system["mark"]
    return bool(is_new)


@kernel
def begin_list(system: System) -> int:
    """Begin a list after the last one, and return its start."""
    start = wide(system["lists_end"])
    system["lists_end"] += 1  # the word for its length
    system["mark"] += 1
    return start


@kernel
def append_control(tables: SummaryTables, number: int, taker: int) -> None:
    """Add a control to the list that is being built, unless it is marked or is NO_CONTROL."""
    system = tables.system
    if number == NO_CONTROL:
        return
    if mark_if_new(system, tables.controls[number]):
        tables.lists[system["lists_end"]] = (number << _TAKER_BITS) | taker
        system["lists_end"] += 1


@kernel
def end_list(system: System, lists: np.ndarray, start: int) -> int:
    """Finish the list that is being built, and return its start. An empty one takes no room."""
    length = wide(system["lists_end"]) - start - 1
    if length == 0:
        system["lists_end"] = start
        return EMPTY_LIST
    lists[start] = length
    return start
