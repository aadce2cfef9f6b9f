"""Expectimax over the order of the unseen cards: the search behind exact fair play.

A position's *value* is the number of the stock's orders that the best play wins, so sums and ties
are exact. It is the highest value of any of its moves. A move's value is the sum over its
*outcomes*: one for each rank that it can draw, weighted by the number of such cards in the stock.

Each position is searched above a *floor*. A value that is no higher than its floor cannot change
the answer, so for such a position an upper bound is enough. A move starts with the *bound* that it
wins every order, each outcome lowers that, and the move is dropped once it is down to the floor.

The search keeps its own stack of *frames*, so that it can pause and let Python hear Ctrl-C. A hash
table keeps the values and bounds of known positions. docs/fair-play.md gives the reason for each
way of pruning.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from p13env.engine.bits import count_bits, has_bit, lowest_bit, wide
from p13env.engine.card_sets import cards_of_rank, count_rank, rank_counts, rank_of
from p13env.engine.game import GAME, Game, arrange_next_draw, stock_size
from p13env.engine.jit import entry, kernel
from p13env.engine.layout import (
    ACTIONS,
    EVERY_LANE,
    GOAL_ALL,
    HAND_KING,
    HAND_LANE,
    HAND_TOP,
    KING,
    REMOVALS,
)
from p13env.solver.depth_first import LONGEST_GAME
from p13env.solver.keys import (
    KEY_WORDS,
    PositionKey,
    holds_key,
    position_key,
    row_for_key,
    write_key,
)
from p13env.solver.ordering import moves_to_try, pick_move, without_idle_discards
from p13env.solver.relaxed import RELAXED, advance, forced_pair, may_win

Frame: TypeAlias = Any  # one record of dtype _FRAME
Expectimax: TypeAlias = Any  # one record of dtype EXPECTIMAX

MAX_STOCK = 12
# By a stock's size, the number of its orders, which is the value of a sure win.
ORDERS = np.array([math.factorial(size) for size in range(MAX_STOCK + 1)])

# The set of actions that take a card from the hand, and so draw one.
_DRAWING_ACTIONS = (EVERY_LANE << HAND_LANE) | (1 << HAND_TOP) | (1 << HAND_KING) | ~REMOVALS
# The cards to draw, for a move that draws none. It has one outcome: a single card of rank 0.
_NO_DRAW = 1
_NO_ACTION = -1
_NO_FLOOR = -1  # every value is above it
_NOT_KNOWN = -1  # in place of an upper bound

_FRAME = np.dtype(
    [
        # The position.
        ("game", GAME),
        ("floor", np.int64),
        ("upper_bound", np.int64),  # on its value
        ("best", np.int64),  # the highest value of its moves so far
        ("untried", np.int64),  # the set of actions that have not been begun
        # The move that is being tried.
        ("action", np.int64),
        ("draws", np.int64),  # the set of cards that it has yet to be tried with
        ("move_bound", np.int64),  # its value, if it wins after all of those
        ("passed_check", np.int64),  # whether it has passed the relaxed check
        ("weight", np.int64),  # the number of cards that give the outcome that is being tried
    ],
    align=True,
)
EXPECTIMAX = np.dtype(
    [
        ("relaxed", RELAXED),  # the workspace of the relaxed check
        ("frames", _FRAME, LONGEST_GAME),
        ("depth", np.int64),  # the index of the frame that is being worked on
        ("era", np.int64),  # part of each key. The caller changes it for another pyramid or goal
        ("exact_actions", np.int64),  # the set of first moves whose exact values are wanted
        ("values", np.int64, ACTIONS),  # the result: each first move's value
    ],
    align=True,
)

# A row of the hash table is a position's key, and then these two words.
_STOCK_WORD = KEY_WORDS  # the stock's number of cards of each rank
_VALUE_WORD = KEY_WORDS + 1  # twice an upper bound on the value, plus 1 if that is exact
ROW_WORDS = KEY_WORDS + 2
_EARLY_STOCK = 5  # a position with at least this many cards in the stock is early


@entry
def start_search(
    workspace: np.ndarray, memory: np.ndarray, exact_actions: int, actions: int
) -> None:
    """Set up a search, which `continue_search` then runs.

    Args:
        workspace: The bytes of one `EXPECTIMAX` record, with its era set and its values at 0.
        memory: The bytes of a solo game, with `MAX_STOCK` cards in its stock at most.
        exact_actions: The set of first moves whose exact values are wanted. Any other move may be
            given 0, unless it is the first best one that is found.
        actions: The set of first moves to try. Masked ones are left out.
    """
    search = workspace.view(EXPECTIMAX)[0]
    game = memory.view(GAME)[0]
    search["depth"] = 0
    search["exact_actions"] = exact_actions
    root = search["frames"][0]
    root["game"] = game
    # No move can reach this bound, so not even a sure win stops the others from being tried.
    upper_bound = ORDERS[stock_size(game)] + 1
    _open_frame(root, _NO_FLOOR, upper_bound, wide(game["legal"]) & actions)


@entry
def continue_search(workspace: np.ndarray, table: np.ndarray, budget: int) -> tuple[bool, int]:
    """Run the search until it is done or has visited `budget` more positions.

    Args:
        workspace: As `start_search` or the last call left it. Its "values" receive the result.
        table: The hash table, as int64 of shape (a power of two, `ROW_WORDS`).
        budget: The most positions to visit in this call.

    Returns:
        Whether the search is done, and the number of positions that this call visited.
    """
    search = workspace.view(EXPECTIMAX)[0]
    visited = 0
    while True:
        depth = wide(search["depth"])
        frame = search["frames"][depth]
        action = wide(frame["action"])
        is_first_move = depth == 0 and action != _NO_ACTION

        # A move matters only if it beats both the position's floor and its best move so far.
        move_floor = max(wide(frame["floor"]), wide(frame["best"]))
        if is_first_move and has_bit(wide(search["exact_actions"]), action):
            move_floor = _NO_FLOOR
        move_matters = frame["move_bound"] > move_floor

        if frame["draws"] and move_matters:
            if visited == budget:
                return False, visited
            visited += 1
            _try_next_outcome(search, table, move_floor)
            continue

        # The move is finished or dropped. If it is finished, its bound is its value.
        if is_first_move:
            search["values"][action] = frame["move_bound"] if move_matters else 0
        best = max(frame["best"], frame["move_bound"])
        frame["best"] = min(best, frame["upper_bound"])

        can_improve = frame["best"] < frame["upper_bound"]
        if frame["untried"] and can_improve:
            _begin_next_move(frame)
        elif depth == 0:
            return True, visited
        else:
            _remember(table, frame, wide(search["era"]))
            parent = search["frames"][depth - 1]
            _count_outcome(parent, frame, wide(frame["best"]))
            search["depth"] -= 1


@kernel
def _open_frame(frame: Frame, floor: int, upper_bound: int, actions: int) -> None:
    """Prepare a frame, whose game is set, for trying this set of actions."""
    frame["floor"] = floor
    frame["upper_bound"] = upper_bound
    frame["best"] = 0
    frame["untried"] = actions
    frame["action"] = _NO_ACTION
    frame["draws"] = 0
    frame["move_bound"] = 0


@kernel
def _begin_next_move(frame: Frame) -> None:
    """Make the most promising of a frame's untried actions the move that is being tried."""
    game = frame["game"]
    action = pick_move(game, wide(frame["untried"]), noise=0, seed=0, node=0)
    frame["action"] = action
    frame["untried"] ^= 1 << action
    stock = wide(game["in_stock"])
    draws_a_card = stock != 0 and has_bit(_DRAWING_ACTIONS, action)
    frame["draws"] = stock if draws_a_card else _NO_DRAW
    frame["move_bound"] = ORDERS[stock_size(game)]
    frame["passed_check"] = False


@kernel
def _try_next_outcome(search: Expectimax, table: np.ndarray, move_floor: int) -> None:
    """Play the move's next outcome. Count it if its value is known well enough, or search it."""
    frame = search["frames"][search["depth"]]
    child = search["frames"][search["depth"] + 1]
    _play_next_outcome(frame, child)
    game = child["game"]
    sure_win = wide(ORDERS[stock_size(game)])

    if game["legal"] == 0:
        _count_outcome(frame, child, sure_win if game["winners"] else 0)
        return

    # Each order that this outcome loses takes its weight off the move's bound. Its floor is the
    # value at which the bound would be down to the move's floor.
    margin = wide(frame["move_bound"]) - move_floor
    weight = wide(frame["weight"])
    fatal_losses = (margin + weight - 1) // weight  # rounded up
    floor = sure_win - fatal_losses

    upper_bound, is_exact = _recall(table, game, wide(search["era"]))
    is_known = upper_bound != _NOT_KNOWN
    if is_known and (is_exact or upper_bound <= floor):
        _count_outcome(frame, child, upper_bound)
    elif is_known or frame["passed_check"] or may_win(search["relaxed"], game):
        frame["passed_check"] = True
        actions = without_idle_discards(game, moves_to_try(game))
        if count_bits(actions) > 1:
            actions = forced_pair(search["relaxed"], game) or actions
        _open_frame(child, floor, upper_bound if is_known else sure_win, actions)
        search["depth"] += 1
    else:
        # The relaxed check takes the hand and the stock as one, so it fails after every draw.
        frame["move_bound"] = 0
        frame["draws"] = 0


@kernel
def _play_next_outcome(frame: Frame, child: Frame) -> None:
    """Put the game after the move's next outcome in `child`. Cards of one rank are one outcome."""
    rank = rank_of(lowest_bit(frame["draws"]))
    cards = wide(frame["draws"]) & cards_of_rank(rank)
    frame["draws"] ^= cards
    frame["weight"] = count_bits(cards)
    child["game"] = frame["game"]
    arrange_next_draw(child["game"], rank)
    advance(child["game"], wide(frame["action"]))


@kernel
def _count_outcome(frame: Frame, child: Frame, value: int) -> None:
    """Lower the bound of a frame's move by the orders that its outcome in `child` loses."""
    lost_orders = ORDERS[stock_size(child["game"])] - value
    frame["move_bound"] -= frame["weight"] * lost_orders


@kernel
def _count_sealed_cards(game: Game) -> int:
    """Return how many cards at the bottom of the pile can never come into play.

    Two pile cards never pair. So a pile card with no partner outside the pile stays for ever, and
    seals off all under it. Under the goal "all" the pile is kept whole.
    """
    if game["goal"] == GOAL_ALL:
        return 0
    loose = wide(game["in_stock"]) | wide(game["hands"][0])
    size = wide(game["pile_size"])
    while size:
        rank = rank_of(game["pile"][size - 1])
        partner = KING - rank
        can_leave = rank == KING or game["pyramid_slots"][partner] or count_rank(loose, partner)
        if not can_leave:
            break
        size -= 1
    return size


@kernel
def _locate(table: np.ndarray, game: Game, era: int) -> tuple[np.ndarray, PositionKey, int]:
    """Return the table's row for a position, the position's key, and its stock's rank counts."""
    key = position_key(game, era, _count_sealed_cards(game))
    stock = rank_counts(wide(game["in_stock"]))
    # The many late positions keep to the even rows, so they never push out a costly early one.
    even_row = row_for_key(table, key, stock) & ~1
    is_early = stock_size(game) >= _EARLY_STOCK
    row = even_row + 1 if is_early else even_row
    return table[row], key, stock


@kernel
def _recall(table: np.ndarray, game: Game, era: int) -> tuple[int, bool]:
    """Return an upper bound on a position's value, or _NOT_KNOWN, and whether it is exact."""
    row, key, stock = _locate(table, game, era)
    if not holds_key(row, key) or row[_STOCK_WORD] != stock:
        return _NOT_KNOWN, False
    stored = wide(row[_VALUE_WORD])
    upper_bound = stored >> 1
    is_exact = (stored & 1) == 1
    return upper_bound, is_exact


@kernel
def _remember(table: np.ndarray, frame: Frame, era: int) -> None:
    """Store a finished frame's value, which is only an upper bound unless it is above its floor."""
    row, key, stock = _locate(table, frame["game"], era)
    best = wide(frame["best"])
    is_exact = best > frame["floor"] or best == 0
    write_key(row, key)
    row[_STOCK_WORD] = stock
    row[_VALUE_WORD] = 2 * best + 1 if is_exact else 2 * best
