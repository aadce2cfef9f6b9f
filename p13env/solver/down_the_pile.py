"""A position's verdict, from the summaries of each card of its pile in turn."""

import numpy as np

from p13env.engine.bits import wide
from p13env.engine.game import GAME, Game, rank_of
from p13env.engine.jit import entry, subroutine
from p13env.engine.layout import GOAL_STANDARD
from p13env.solver.book import BOOK, CONTROL, HOPELESS, Tables
from p13env.solver.controls import number_position
from p13env.solver.depth_first import SEARCH, UNWINNABLE, WINNABLE
from p13env.solver.lists import is_new, items, named
from p13env.solver.relaxed import Relaxed
from p13env.solver.summaries import (
    CLEARS,
    DONE,
    FULL,
    NO_TOP,
    WINS,
    WINS_IF_NO_PILE,
    has_room,
    summarise,
)


@subroutine
def _go_down_the_pile(
    tables: Tables, relaxed: Relaxed, reached: np.ndarray, game: Game, keeps_kings: int
) -> tuple[int, bool]:
    """Follow the exits card by card. Returns the verdict, and whether the pyramid was cleared."""
    book, controls, _, lists = tables
    if not has_room(tables):
        return FULL, False
    reached[0] = number_position(tables, relaxed, game, keeps_kings)
    count, clears = wide(reached[0] != HOPELESS), False
    for size in range(wide(game["pile_size"]), -1, -1):
        top = rank_of(game["pile"][size - 1]) if size else NO_TOP
        for wanted in (NO_TOP, top):
            for place in range(count):
                control = controls[reached[place]]
                if not control["lists"][wanted]:
                    status = summarise(tables, relaxed, wide(reached[place]), wanted)
                    if status != DONE:
                        return status, clears
                if control["prospects"] & (WINS if size else WINS | WINS_IF_NO_PILE):
                    return WINNABLE, True
                clears |= control["prospects"] & CLEARS != 0
        if size:
            book["mark"] += 1
            end = count
            for place in range(count):
                for item in items(lists, controls[reached[place]]["lists"][top]):
                    reached[end] = named(lists, item)
                    end += is_new(book, controls[reached[end]])
            for place in range(count, end):
                reached[place - count] = reached[place]
            count = end - count
    return UNWINNABLE, clears


@entry
def decide(
    workspace: np.ndarray,
    book_memory: np.ndarray,
    control_memory: np.ndarray,
    index: np.ndarray,
    lists: np.ndarray,
    reached: np.ndarray,
    memory: np.ndarray,
    budget: int,
) -> tuple[int, int]:
    """Returns the verdict or FULL, and the number of summaries made: `budget` at most."""
    book, game = book_memory.view(BOOK)[0], memory.view(GAME)[0]
    relaxed = workspace.view(SEARCH)[0]["relaxed"]
    tables = (book, control_memory.view(CONTROL), index, lists)
    book["budget"] = budget
    # Keeping a king never helps to clear the pyramid. It can only help to end a standard game.
    for keeps_kings in range(2):
        verdict, clears = _go_down_the_pile(tables, relaxed, reached, game, keeps_kings)
        if verdict != UNWINNABLE or not clears or game["goal"] != GOAL_STANDARD:
            break
    return verdict, budget - wide(book["budget"])
