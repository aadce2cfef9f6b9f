"""Making summaries: what can happen above a card of the pile, whatever lies under it.

A *control* is a position without its pile. Each has up to 14 summaries, which are lists of
controls:

- Under `NO_TOP`, its *steps*: where one removal leads that leaves the pile alone, or one discard
  and all that follows until that card is taken again. With them come its *prospects*, which say
  what can be reached without taking any card that is in the pile now.
- Under a rank, its *exits*: where any number of steps lead, and then taking a top of that rank.

A summary is put together from the summaries of later controls. Every step uses up cards, so none
depends on itself. The recursion keeps its own stack, with a *frame* for each summary that waits.

docs/solver.md gives the argument for each thing that is left out of the lists, under the names that
the comments here quote.
"""

from p13env.engine.bits import has_bit, lowest_bit, wide, without_lowest_bit
from p13env.engine.card_sets import count_rank
from p13env.engine.game import lowest_slot, put_on_pile
from p13env.engine.jit import kernel, subroutine
from p13env.engine.layout import (
    ACTIONS,
    DISCARD,
    FIRST_LANE,
    GOAL_ALL,
    HAND_TOP,
    KING,
    PYRAMID_SIZE,
    SUITS,
    TOP_KING,
)
from p13env.engine.rules import settle
from p13env.solver.depth_first import UNKNOWN
from p13env.solver.ordering import without_idle_discards
from p13env.solver.pushdown.controls import control_after, lay_out
from p13env.solver.pushdown.lists import (
    EMPTY_LIST,
    append_control,
    begin_list,
    control_at,
    end_list,
    items_of,
    taker_at,
)
from p13env.solver.pushdown.tables import NO_CONTROL, Control, Frame, SummaryTables, System
from p13env.solver.relaxed import Relaxed

# What `summarise` can return, besides the verdict UNKNOWN.
DONE = -1
FULL = UNKNOWN + 1  # the tables have no room left

NO_TOP = 0  # in place of a rank: the summary is a control's steps

# The flags of a control's prospects.
CLEARS = 1  # the pyramid can be cleared
WINS = 2  # the game can be won
WINS_IF_NO_PILE = 4  # under the goal "all", every card can be removed but those in the pile now

# An exit's *taker* says what took the top. It is a pyramid slot, from 0 to 27, or one of these.
_HAND_CARD = PYRAMID_SIZE  # plus the number of its rank that are still to be drawn, 0 to 3
_KING_ALONE = _HAND_CARD + SUITS  # the top was a king
_LAST_DISCARD = _KING_ALONE + 1  # the top was not taken, but covered by a discard that won
_NO_TAKER = 0  # in a list of steps, where it is never read


@subroutine
def summarise(tables: SummaryTables, relaxed: Relaxed, number: int, top: int) -> int:
    """Make a summary, and first all that it needs. If it is cut short, the finished ones stay.

    Args:
        tables: The game's tables. Each summary that is made counts against their budget.
        relaxed: The workspace of the relaxed check.
        number: The control's number.
        top: NO_TOP for the control's steps, or a rank for its exits, which need its steps.

    Returns:
        DONE, UNKNOWN if the budget ran out, or FULL if the tables must grow.
    """
    system = tables.system
    # The summary to begin next. While there is none, the deepest frame goes on.
    needed_control = number
    needed_top = top
    depth = -1
    while needed_control != NO_CONTROL or depth >= 0:
        if system["budget"] == 0:
            return UNKNOWN
        if not has_room(tables):
            return FULL

        if needed_control != NO_CONTROL:
            depth += 1
            frame = system["frames"][depth]
            frame["control"] = needed_control
            frame["top"] = needed_top
            frame["move_count"] = 0
            frame["move"] = 0
            frame["item"] = 0
            if needed_top == NO_TOP:
                _find_moves(tables, relaxed, frame)

        frame = system["frames"][depth]
        is_steps = frame["top"] == NO_TOP
        if is_steps:
            needed_control, needed_top = _next_needed_for_steps(tables, frame)
        else:
            needed_control, needed_top = _next_needed_for_exits(tables, frame)
        if needed_control != NO_CONTROL:
            continue

        # The frame has all that it needs.
        start = _list_steps(tables, frame) if is_steps else _list_exits(tables, relaxed, frame)
        control = tables.controls[frame["control"]]
        control["summaries"][frame["top"]] = start
        system["budget"] -= 1
        depth -= 1
    return DONE


@kernel
def has_room(tables: SummaryTables) -> bool:
    """Return whether there is room for the controls that one summary can add, and a list of all."""
    max_controls = wide(tables.system["last_control"]) + 2 * ACTIONS
    max_lists_end = wide(tables.system["lists_end"]) + max_controls
    return max_controls < len(tables.controls) and max_lists_end < len(tables.lists)


# A control's steps and prospects.


@kernel
def _find_moves(tables: SummaryTables, relaxed: Relaxed, frame: Frame) -> None:
    """Note in the frame where its control's moves lead, and whether it is at the goal already."""
    control = tables.controls[frame["control"]]
    game = lay_out(tables.system, control)
    if game["cards_left"] == 0:
        control["prospects"] |= CLEARS
    if game["winners"]:
        control["prospects"] |= WINS_IF_NO_PILE if game["goal"] == GOAL_ALL else WINS

    actions = without_idle_discards(game, wide(game["legal"]))
    while actions:
        action = lowest_bit(actions)
        actions = without_lowest_bit(actions)
        successor = control_after(tables, relaxed, action, wide(control["keeps_kings"]))
        if successor != NO_CONTROL:
            move = wide(frame["move_count"])
            frame["successors"][move] = successor
            is_discard = action >= DISCARD
            frame["discarded"][move] = action - DISCARD + 1 if is_discard else 0
            frame["move_count"] += 1


@kernel
def _next_needed_for_steps(tables: SummaryTables, frame: Frame) -> tuple[int, int]:
    """Gather the prospects that a control's moves lead to, until a summary is missing.

    The frame keeps the place that was reached, so the next call goes on from there. Once a win is
    found, nothing more is needed.

    Returns:
        The control and the top of the missing summary. The control is NO_CONTROL if there is none.
    """
    controls = tables.controls
    lists = tables.lists
    control = controls[frame["control"]]
    while frame["move"] < frame["move_count"] and not control["prospects"] & WINS:
        number = wide(frame["successors"][frame["move"]])
        discarded = wide(frame["discarded"][frame["move"]])
        successor = controls[number]
        if not successor["summaries"][NO_TOP]:
            return number, NO_TOP

        prospects = wide(successor["prospects"])
        if discarded:
            prospects &= ~WINS_IF_NO_PILE  # that would leave the discarded card in the pile
        control["prospects"] |= prospects

        # After a discard, the step goes on to each control at which that card is taken again.
        if discarded and not control["prospects"] & WINS:
            exits = wide(successor["summaries"][discarded])
            if not exits:
                return number, discarded
            exit_count = lists[exits]
            while frame["item"] < exit_count and not control["prospects"] & WINS:
                exit_number = control_at(lists, exits + 1 + wide(frame["item"]))
                if not controls[exit_number]["summaries"][NO_TOP]:
                    return exit_number, NO_TOP
                control["prospects"] |= controls[exit_number]["prospects"]
                frame["item"] += 1

        frame["move"] += 1
        frame["item"] = 0
    return NO_CONTROL, NO_TOP


@kernel
def _list_steps(tables: SummaryTables, frame: Frame) -> int:
    """Write the list of a control's steps, and return its start. One that wins needs no steps."""
    system = tables.system
    controls = tables.controls
    lists = tables.lists
    if controls[frame["control"]]["prospects"] & WINS:
        return EMPTY_LIST

    start = begin_list(system)
    for move in range(frame["move_count"]):  # the removals come first
        number = wide(frame["successors"][move])
        discarded = wide(frame["discarded"][move])
        if discarded:
            for item in items_of(lists, controls[number]["summaries"][discarded]):
                append_control(tables, control_at(lists, item), _NO_TAKER)
        else:
            append_control(tables, number, _NO_TAKER)
            # "Steps in a row": this removal and another step reach these controls anyway. The
            # mark keeps them out of the list.
            for item in items_of(lists, controls[number]["summaries"][NO_TOP]):
                controls[control_at(lists, item)]["mark"] = system["mark"]
    return end_list(system, lists, start)


# A control's exits.


@kernel
def _steps_towards_exits(system: System, control: Control, top: int) -> int:
    """Return the start of a control's steps, or EMPTY_LIST if they cannot lead to a new exit.

    That is so if they can neither uncover nor draw a partner of the top ("later exits").
    """
    partner = KING - top
    partner_slots = wide(system["pyramids"][control["shape"]]["pyramid_slots"][partner])
    covered_partners = partner_slots & ~wide(system["free_slots"][control["shape"]])
    partners_in_stock = count_rank(wide(system["stocks"][control["next_card"]]), partner)
    if covered_partners or partners_in_stock or top == KING:
        return wide(control["summaries"][NO_TOP])
    return EMPTY_LIST


@kernel
def _next_needed_for_exits(tables: SummaryTables, frame: Frame) -> tuple[int, int]:
    """Find the next of a control's steps whose own exits under the frame's top are missing.

    Returns:
        The control and the top of the missing summary. The control is NO_CONTROL if there is none.
    """
    controls = tables.controls
    top = wide(frame["top"])
    steps = _steps_towards_exits(tables.system, controls[frame["control"]], top)
    step_count = tables.lists[steps]
    while frame["item"] < step_count:
        number = control_at(tables.lists, steps + 1 + wide(frame["item"]))
        if not controls[number]["summaries"][top]:
            return number, top
        frame["item"] += 1
    return NO_CONTROL, NO_TOP


@kernel
def _list_exits(tables: SummaryTables, relaxed: Relaxed, frame: Frame) -> int:
    """Write the list of a control's exits under the frame's top, and return its start."""
    system = tables.system
    lists = tables.lists
    control = tables.controls[frame["control"]]
    top = wide(frame["top"])

    start = begin_list(system)
    direct_takers = _append_direct_exits(tables, relaxed, control, top)
    for step in items_of(lists, _steps_towards_exits(system, control, top)):
        after_step = tables.controls[control_at(lists, step)]
        for item in items_of(lists, after_step["summaries"][top]):
            # "Later exits": if the same card can take the top now, the steps can follow that.
            taker = taker_at(lists, item)
            if not has_bit(direct_takers, taker):
                append_control(tables, control_at(lists, item), taker)
    return end_list(system, lists, start)


@kernel
def _append_direct_exits(
    tables: SummaryTables, relaxed: Relaxed, control: Control, top: int
) -> int:
    """Add an exit for each move that is legal thanks to the top alone. Return the set of takers."""
    system = tables.system
    game = lay_out(system, control)
    legal_without_top = wide(game["legal"])
    put_on_pile(game, top * SUITS)
    settle(game)
    actions = wide(game["legal"]) & ~legal_without_top

    takers = 0
    while actions:
        action = lowest_bit(actions)
        actions = without_lowest_bit(actions)
        if action == HAND_TOP:
            stock = wide(system["stocks"][game["next_card"]])
            taker = _HAND_CARD + count_rank(stock, KING - top)
        elif action == TOP_KING:
            taker = _KING_ALONE
        elif action < DISCARD:
            taker = lowest_slot(game, wide(FIRST_LANE[action]))
        else:
            taker = _LAST_DISCARD

        successor = control_after(tables, relaxed, action, wide(control["keeps_kings"]))
        # "The last discard": the top alone kept the game live, so covering it ends the game.
        loses_at_once = taker == _LAST_DISCARD and not system["trial"]["winners"]
        if not loses_at_once:
            append_control(tables, successor, taker)
            takers |= 1 << taker
    return takers
