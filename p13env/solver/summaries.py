"""Deciding a game as a pushdown system: what happens above a card does not depend on what is under.

Each control has up to 14 summaries, which are lists of controls.

- Under `NO_TOP`, its *steps*: where one removal leads that leaves the pile alone, or one discard
  and all that follows until that card is taken again. With them come its *prospects*.
- Under a rank, its *exits*: where steps lead, and then taking a top of that rank.

docs/solver.md gives the argument for each thing that is left out of them.
"""

from typing import Any, TypeAlias

from p13env.engine.bits import lowest_bit, wide
from p13env.engine.game import put_on_pile, stock_size
from p13env.engine.jit import kernel, subroutine
from p13env.engine.layout import (
    ACTIONS,
    DISCARD,
    FIRST_LANE,
    GOAL_ALL,
    HAND_TOP,
    KING,
    PYRAMID_SIZE,
    REMOVALS,
    TOP_KING,
)
from p13env.engine.rules import settle
from p13env.solver.book import HOPELESS, Book, Control, Tables
from p13env.solver.controls import lay_out, lowest_slot, number_after
from p13env.solver.depth_first import UNKNOWN
from p13env.solver.lists import EMPTY_LIST, add, begin_list, end_list, items, means_of, named
from p13env.solver.ordering import count_rank
from p13env.solver.relaxed import Relaxed

Frame: TypeAlias = Any  # a summary that is being made

FULL = UNKNOWN + 1  # beside the verdicts: the tables have no room left
DONE = -1
NO_TOP = 0
# Prospects: what can be done from a control without taking any card that is now in the pile.
CLEARS, WINS, WINS_IF_NO_PILE = 1, 2, 4

# An exit's *means* is what took the top: a pyramid slot, or one of these.
_HAND_CARD = PYRAMID_SIZE  # plus the number of its rank that are still to be drawn, 0 to 3
_NO_PARTNER, _LAST_DISCARD = _HAND_CARD + 4, _HAND_CARD + 5


@kernel
def _open_steps(tables: Tables, relaxed: Relaxed, frame: Frame) -> None:
    """Note the control's moves in the frame, and whether it is at the goal already."""
    book, controls, _, _ = tables
    control = controls[frame["control"]]
    game = lay_out(book, control)
    if game["cards_left"] == 0:
        control["prospects"] |= CLEARS
    if game["winners"]:
        control["prospects"] |= WINS_IF_NO_PILE if game["goal"] == GOAL_ALL else WINS
    actions = wide(game["legal"])
    if stock_size(game) == 0 and game["cards_left"] > 1:
        actions &= REMOVALS  # a discard would draw nothing, so it can wait
    while actions:
        action = lowest_bit(actions)
        actions &= actions - 1
        after = number_after(tables, relaxed, action, wide(control["keeps_kings"]))
        if after != HOPELESS:
            frame["after"][frame["moves"]] = after
            frame["discarded"][frame["moves"]] = max(action - DISCARD + 1, 0)
            frame["moves"] += 1


@kernel
def _wanted_for_steps(tables: Tables, frame: Frame) -> tuple[int, int]:
    """Gather prospects until a summary is missing, and name that. A win needs nothing more."""
    _, controls, _, lists = tables
    control = controls[frame["control"]]
    while frame["move"] < frame["moves"] and not control["prospects"] & WINS:
        number, rank = wide(frame["after"][frame["move"]]), wide(frame["discarded"][frame["move"]])
        after = controls[number]
        if not after["lists"][NO_TOP]:
            return number, NO_TOP
        control["prospects"] |= wide(after["prospects"]) & ~(WINS_IF_NO_PILE if rank else 0)
        if rank and not control["prospects"] & WINS:
            exits = wide(after["lists"][rank])
            if not exits:
                return number, rank
            while frame["item"] < lists[exits] and not control["prospects"] & WINS:
                number = named(lists, exits + 1 + wide(frame["item"]))
                if not controls[number]["lists"][NO_TOP]:
                    return number, NO_TOP
                control["prospects"] |= controls[number]["prospects"]
                frame["item"] += 1
        frame["move"] += 1
        frame["item"] = 0
    return HOPELESS, NO_TOP


@kernel
def _list_steps(tables: Tables, frame: Frame) -> int:
    book, controls, _, lists = tables
    if controls[frame["control"]]["prospects"] & WINS:
        return EMPTY_LIST
    start = begin_list(book)
    for move in range(frame["moves"]):  # the removals come first
        number, rank = wide(frame["after"][move]), wide(frame["discarded"][move])
        if rank:
            for item in items(lists, controls[number]["lists"][rank]):
                add(tables, named(lists, item), 0)
        else:
            add(tables, number, 0)
            for item in items(lists, controls[number]["lists"][NO_TOP]):
                controls[named(lists, item)]["mark"] = book["mark"]  # two steps lead there anyway
    return end_list(book, lists, start)


@kernel
def _steps_towards_exits(book: Book, control: Control, top: int) -> int:
    """The control's steps, or none if they can bring out nothing new to take this top with."""
    in_pyramid = wide(book["pyramids"][control["shape"]]["pyramid_slots"][KING - top])
    covered = in_pyramid & ~wide(book["free_slots"][control["shape"]])
    to_be_drawn = count_rank(wide(book["stocks"][control["next_card"]]), KING - top)
    return wide(control["lists"][NO_TOP]) if covered or to_be_drawn or top == KING else EMPTY_LIST


@kernel
def _wanted_for_exits(tables: Tables, frame: Frame) -> tuple[int, int]:
    book, controls, _, lists = tables
    top = wide(frame["top"])
    steps = _steps_towards_exits(book, controls[frame["control"]], top)
    while frame["item"] < lists[steps]:
        number = named(lists, steps + 1 + wide(frame["item"]))
        if not controls[number]["lists"][top]:
            return number, top
        frame["item"] += 1
    return HOPELESS, NO_TOP


@kernel
def _add_direct_exits(tables: Tables, relaxed: Relaxed, control: Control, top: int) -> int:
    """Play each move that is legal thanks to this top alone. Returns the set of their means."""
    book = tables[0]
    game = lay_out(book, control)
    actions = ~wide(game["legal"])
    put_on_pile(game, 4 * top)
    settle(game)
    actions &= wide(game["legal"])
    all_means = 0
    while actions:
        action = lowest_bit(actions)
        actions &= actions - 1
        if action == HAND_TOP:
            means = _HAND_CARD + count_rank(wide(book["stocks"][game["next_card"]]), KING - top)
        elif action == TOP_KING:
            means = _NO_PARTNER
        elif action < DISCARD:
            means = lowest_slot(game, wide(FIRST_LANE[action]))
        else:
            means = _LAST_DISCARD  # the top alone kept the game live, so it ends here
        after = number_after(tables, relaxed, action, wide(control["keeps_kings"]))
        if means != _LAST_DISCARD or book["trial"]["winners"]:
            add(tables, after, means)
            all_means |= 1 << means
    return all_means


@kernel
def _list_exits(tables: Tables, relaxed: Relaxed, frame: Frame) -> int:
    book, controls, _, lists = tables
    control, top = controls[frame["control"]], wide(frame["top"])
    start = begin_list(book)
    at_hand = _add_direct_exits(tables, relaxed, control, top)
    for step in items(lists, _steps_towards_exits(book, control, top)):
        for item in items(lists, controls[named(lists, step)]["lists"][top]):
            means = means_of(lists, item)
            if not (at_hand >> means) & 1:  # else taking the top now leads to this exit too
                add(tables, named(lists, item), means)
    return end_list(book, lists, start)


@kernel
def has_room(tables: Tables) -> bool:
    """For the controls that one summary can add, and for a list of them all."""
    book, controls, _, lists = tables
    most = wide(book["controls"]) + 2 * ACTIONS
    return most < len(controls) and wide(book["listed"]) + most < len(lists)


@subroutine
def summarise(tables: Tables, relaxed: Relaxed, number: int, top: int) -> int:
    """Make a summary, and first all that it needs. If it is cut short, the finished ones stay."""
    book, controls, _, _ = tables
    depth = -1
    while number != HOPELESS or depth >= 0:
        if book["budget"] == 0:
            return UNKNOWN
        if not has_room(tables):
            return FULL
        if number != HOPELESS:
            depth += 1
            frame = book["frames"][depth]
            frame["control"], frame["top"] = number, top
            frame["moves"] = frame["move"] = frame["item"] = 0
            if top == NO_TOP:
                _open_steps(tables, relaxed, frame)
        frame = book["frames"][depth]
        is_steps = frame["top"] == NO_TOP
        number, top = (
            _wanted_for_steps(tables, frame) if is_steps else _wanted_for_exits(tables, frame)
        )
        if number == HOPELESS:
            start = _list_steps(tables, frame) if is_steps else _list_exits(tables, relaxed, frame)
            controls[frame["control"]]["lists"][frame["top"]] = start
            book["budget"] -= 1
            depth -= 1
    return DONE
