"""Expectimax over the order of the unseen cards.

A value is the number of the stock's orders that are won, so sums and ties are exact. Each position
is searched above a *floor*: a value that is no higher cannot change the answer, so for such a
position an upper bound is enough. docs/fair-play.md gives the reason for each way of pruning.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from p13env.engine.bits import count_bits, lowest_bit, wide
from p13env.engine.game import GAME, Game, draw_next, rank_of, stock_size
from p13env.engine.jit import entry, kernel
from p13env.engine.layout import (
    ACTIONS,
    DECK_SIZE,
    GOAL_ALL,
    HAND_KING,
    HAND_TOP,
    KING,
    LANES,
    REMOVALS,
    TOP_LANE,
)
from p13env.solver.depth_first import (
    LONGEST_GAME,
    most_appealing,
    position_key,
    rank_counts,
    row_of,
)
from p13env.solver.ordering import count_rank, moves_to_try
from p13env.solver.relaxed import RELAXED, advance, may_win

Frame: TypeAlias = Any
Expectimax: TypeAlias = Any  # one record of dtype EXPECTIMAX

MAX_STOCK = 12
ORDERS = np.array([math.factorial(size) for size in range(MAX_STOCK + 1)])
_FROM_THE_HAND = (1 << TOP_LANE) - 1 | 1 << HAND_TOP | 1 << HAND_KING | ~REMOVALS
_EARLY = 5  # cards in the stock
_NO_DRAW = 1  # in place of the cards to draw, for a move with one outcome: a card of no rank

_FRAME = np.dtype(
    [
        ("game", GAME),
        ("floor", np.int64),
        ("most", np.int64),  # an upper bound on the position's value
        ("best", np.int64),  # of the moves that are done
        ("untried", np.int64),  # a set of actions
        ("action", np.int64),  # the one being tried
        ("draws", np.int64),  # the set of cards that it has yet to be tried with
        ("bound", np.int64),  # its value, if all of those win
        ("hopeful", np.int64),  # whether it has passed the relaxed check
        ("weight", np.int64),  # how many cards give the draw being tried
    ],
    align=True,
)
EXPECTIMAX = np.dtype(
    [
        ("relaxed", RELAXED),
        ("frames", _FRAME, LONGEST_GAME),
        ("depth", np.int64),
        ("era", np.int64),  # part of each key: raise it for another pyramid or goal
        ("exact", np.int64),  # the first moves that need values. Others may be given 0
        ("values", np.int64, ACTIONS),
    ],
    align=True,
)
# A row of the table is a `position_key`, and then these.
_STOCK, _VALUE, ROW_WORDS = 4, 5, 6


@kernel
def _key(game: Game, era: int) -> tuple[int, int, int, int]:
    """Without the part of the pile that a card with no partner left has sealed."""
    loose, sealed = wide(game["in_stock"]) | wide(game["hands"][0]), wide(game["pile_size"])
    while sealed and game["goal"] != GOAL_ALL:
        partner = KING - rank_of(game["pile"][sealed - 1])
        if partner and not (game["pyramid_slots"][partner] or count_rank(loose, partner)):
            return position_key(game, era, sealed)
        sealed -= 1
    return position_key(game, era, 0)


@kernel
def _row(table: np.ndarray, key: tuple[int, int, int, int], stock: int) -> int:
    """The many late positions keep to one half, so they never push out a costly early one."""
    is_early = DECK_SIZE - (key[0] >> 3 * LANES & 63) >= _EARLY
    return row_of(table, (key[0], key[1], key[2], key[3] + stock)) & ~1 | is_early


@kernel
def _recall(table: np.ndarray, game: Game, era: int) -> int:
    """Twice an upper bound on a position's value, plus 1 if that is exact. -1 if there is none."""
    key, stock = _key(game, era), rank_counts(wide(game["in_stock"]))
    row = table[_row(table, key, stock)]
    is_same = (row[0], row[1], row[2], row[3]) == key and row[_STOCK] == stock
    return wide(row[_VALUE]) if is_same else -1


@kernel
def _remember(table: np.ndarray, frame: Frame, era: int) -> None:
    """Overwrites what shared its row, which bounds the memory and can only cost time."""
    key, stock = _key(frame["game"], era), rank_counts(wide(frame["game"]["in_stock"]))
    row = table[_row(table, key, stock)]
    row[0], row[1], row[2], row[3] = key
    row[_STOCK] = stock
    row[_VALUE] = 2 * frame["best"] + (frame["best"] > frame["floor"] or frame["best"] == 0)


@kernel
def _enter(frame: Frame, floor: int, most: int, actions: int) -> None:
    frame["floor"], frame["most"], frame["untried"] = floor, most, actions
    frame["best"] = frame["draws"] = frame["bound"] = 0
    frame["action"] = -1


@kernel
def _worth_trying(game: Game) -> int:
    actions = moves_to_try(game)
    if stock_size(game) == 0 and game["cards_left"] > 1:
        actions &= REMOVALS  # a discard would draw nothing, so it can wait
    return actions


@kernel
def _begin_a_move(frame: Frame) -> None:
    game = frame["game"]
    action = frame["action"] = most_appealing(game, wide(frame["untried"]), 0, 0, 0)
    frame["untried"] ^= 1 << action
    draws = wide(game["in_stock"]) * (_FROM_THE_HAND >> action & 1)
    frame["draws"], frame["bound"] = draws or _NO_DRAW, ORDERS[stock_size(game)]
    frame["hopeful"] = False


@kernel
def _play_next_draw(frame: Frame, child: Frame) -> None:
    """Put the move's next outcome in `child`. Cards of one rank are one outcome."""
    child["game"] = frame["game"]
    rank = rank_of(lowest_bit(frame["draws"]))
    cards = wide(frame["draws"]) & 15 << 4 * rank
    frame["draws"] ^= cards
    frame["weight"] = count_bits(cards)
    draw_next(child["game"], rank)
    advance(child["game"], wide(frame["action"]))


@kernel
def _note_outcome(frame: Frame, child: Frame, value: int) -> None:
    frame["bound"] -= frame["weight"] * (ORDERS[stock_size(child["game"])] - value)


@kernel
def _try_next_draw(search: Expectimax, table: np.ndarray, floor: int) -> None:
    """Note its value if that is known well enough, or else go down to it."""
    frame, child = search["frames"][search["depth"]], search["frames"][search["depth"] + 1]
    _play_next_draw(frame, child)
    game = child["game"]
    most = wide(ORDERS[stock_size(game)])
    if game["legal"] == 0:
        _note_outcome(frame, child, most * (game["winners"] != 0))
        return
    floor = most - (wide(frame["bound"]) - floor + frame["weight"] - 1) // frame["weight"]
    known = _recall(table, game, wide(search["era"]))
    if known >= 0 and (known & 1 or known >> 1 <= floor):
        _note_outcome(frame, child, known >> 1)
    elif known >= 0 or frame["hopeful"] or may_win(search["relaxed"], game):
        frame["hopeful"] = True
        _enter(child, floor, known >> 1 if known >= 0 else most, _worth_trying(game))
        search["depth"] += 1
    else:  # the check takes the hand and the stock as one, so it fails after every draw
        frame["bound"] = frame["draws"] = 0


@entry
def begin(workspace: np.ndarray, memory: np.ndarray, exact: int, actions: int) -> None:
    search, game = workspace.view(EXPECTIMAX)[0], memory.view(GAME)[0]
    search["frames"][0]["game"], search["depth"], search["exact"] = game, 0, exact
    # No move is left out here, since none can reach this `most`.
    _enter(search["frames"][0], -1, ORDERS[stock_size(game)] + 1, wide(game["legal"]) & actions)


@entry
def go_on(workspace: np.ndarray, table: np.ndarray, budget: int) -> tuple[bool, int]:
    """Search `budget` more positions at most. Returns whether it is done, and how many it took."""
    search, visited = workspace.view(EXPECTIMAX)[0], 0
    while True:
        depth = wide(search["depth"])
        frame = search["frames"][depth]
        floor = max(wide(frame["floor"]), wide(frame["best"]))
        if depth == 0 and search["exact"] >> max(frame["action"], 0) & 1:
            floor = -1
        if frame["draws"] and frame["bound"] > floor:
            if visited == budget:
                return False, visited
            visited += 1
            _try_next_draw(search, table, floor)
            continue
        if depth == 0 and frame["action"] >= 0:
            search["values"][frame["action"]] = frame["bound"] * (frame["bound"] > floor)
        frame["best"] = min(max(frame["best"], frame["bound"]), frame["most"])
        if frame["untried"] and frame["best"] < frame["most"]:
            _begin_a_move(frame)
        elif depth == 0:
            return True, visited
        else:
            _remember(table, frame, wide(search["era"]))
            _note_outcome(search["frames"][depth - 1], frame, wide(frame["best"]))
            search["depth"] -= 1
