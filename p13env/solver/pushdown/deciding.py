"""Deciding a position from the summaries of each card of its pile in turn.

A *control* is a position without its pile. Its *prospects* say whether it can win without taking a
card of the pile, and its *exits* are the controls that can hold just after the top is taken.

The *frontier* is the set of controls that can be reached with the pile down to some size. It starts
as the position's own control. If none of its controls has winning prospects, it is replaced with
their exits, and the pile is one card smaller.
"""

import numpy as np

from p13env.engine.bits import wide
from p13env.engine.card_sets import rank_of
from p13env.engine.game import GAME, Game
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import GOAL_STANDARD
from p13env.solver.depth_first import SEARCH, UNWINNABLE, WINNABLE
from p13env.solver.pushdown.controls import control_of_position
from p13env.solver.pushdown.lists import control_at, items_of, mark_if_new
from p13env.solver.pushdown.summaries import (
    CLEARS,
    DONE,
    FULL,
    NO_TOP,
    WINS,
    WINS_IF_NO_PILE,
    has_room,
    summarise,
)
from p13env.solver.pushdown.tables import CONTROL, NO_CONTROL, SYSTEM, SummaryTables
from p13env.solver.relaxed import Relaxed


@entry
def decide(
    workspace: np.ndarray,
    system_memory: np.ndarray,
    control_memory: np.ndarray,
    hash_table: np.ndarray,
    lists: np.ndarray,
    frontier: np.ndarray,
    memory: np.ndarray,
    budget: int,
) -> tuple[int, int]:
    """Decide whether a position can be won, making the summaries that this needs.

    Args:
        workspace: The result of `new_search`, of which the relaxed check's part is used.
        system_memory: The bytes of the `SYSTEM` record.
        control_memory: The bytes of the `CONTROL` records.
        hash_table: The hash table of the controls' numbers.
        lists: The summaries' lists.
        frontier: Scratch space for twice as many numbers as there can be controls.
        memory: The bytes of the position, which the system's root must cover.
        budget: The most summaries to make.

    Returns:
        The verdict or FULL, and the number of summaries made.
    """
    system = system_memory.view(SYSTEM)[0]
    tables = SummaryTables(system, control_memory.view(CONTROL), hash_table, lists)
    relaxed = workspace.view(SEARCH)[0]["relaxed"]
    game = memory.view(GAME)[0]
    system["budget"] = budget

    # First the hand's kings are removed at once, which is faster. Keeping a king never helps to
    # clear the pyramid. It can only help to end a standard game, so only that is tried again.
    for keeps_kings in range(2):
        verdict, can_clear = _go_down_the_pile(tables, relaxed, frontier, game, keeps_kings)
        kings_may_help = verdict == UNWINNABLE and can_clear and game["goal"] == GOAL_STANDARD
        if not kings_may_help:
            break
    return verdict, budget - wide(system["budget"])


@subroutine
def _go_down_the_pile(
    tables: SummaryTables, relaxed: Relaxed, frontier: np.ndarray, game: Game, keeps_kings: int
) -> tuple[int, bool]:
    """Follow the exits card by card.

    Returns:
        The verdict or FULL, and whether some line was found that clears the pyramid.
    """
    if not has_room(tables):
        return FULL, False
    frontier[0] = control_of_position(tables, relaxed, game, keeps_kings)
    frontier_size = 0 if frontier[0] == NO_CONTROL else 1
    can_clear = False

    for pile_size in range(wide(game["pile_size"]), -1, -1):
        if pile_size:
            top = rank_of(game["pile"][pile_size - 1])
            winning_prospects = WINS
        else:
            top = NO_TOP
            winning_prospects = WINS | WINS_IF_NO_PILE

        # Make every control's steps, which may show a win, before any control's exits.
        for summary in (NO_TOP, top):
            for place in range(frontier_size):
                number = wide(frontier[place])
                control = tables.controls[number]
                if not control["summaries"][summary]:
                    status = summarise(tables, relaxed, number, summary)
                    if status != DONE:
                        return status, can_clear
                if control["prospects"] & winning_prospects:
                    return WINNABLE, True
                if control["prospects"] & CLEARS:
                    can_clear = True

        if pile_size:
            frontier_size = _replace_with_exits(tables, frontier, frontier_size, top)
    return UNWINNABLE, can_clear


@kernel
def _replace_with_exits(tables: SummaryTables, frontier: np.ndarray, size: int, top: int) -> int:
    """Replace the frontier's controls with their exits under a top, and return its new size."""
    # Gather the exits after the present controls. A new mark keeps out repeats.
    tables.system["mark"] += 1
    end = size
    for place in range(size):
        control = tables.controls[frontier[place]]
        for item in items_of(tables.lists, control["summaries"][top]):
            number = control_at(tables.lists, item)
            if mark_if_new(tables.system, tables.controls[number]):
                frontier[end] = number
                end += 1

    for place in range(size, end):
        frontier[place - size] = frontier[place]
    return end - size
