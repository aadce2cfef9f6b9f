"""Controls, the positions less their piles, and the tables that number them for one game.

A control is the pyramid's shape, the number of cards drawn, and the hand's ranks. To move from one,
it is laid out as a game of the engine's, which says what is legal and what a move does.
"""

from typing import Any, TypeAlias

import numpy as np

from ..engine.bits import count_bits, lowest_bit, wide
from ..engine.dealing import random_word, resume
from ..engine.game import GAME, Game, rank_of
from ..engine.jit import entry, kernel, subroutine
from ..engine.layout import (
    ACTIONS,
    DECK_SIZE,
    GOAL_PYRAMID,
    GOAL_STANDARD,
    KING,
    LANES,
    LOWEST_SLOT,
)
from ..engine.rules import settle
from .depth_first import rank_counts
from .ordering import HAND_AND_PYRAMID_KINGS, PYRAMID_KINGS, count_rank
from .relaxed import Relaxed, advance, may_win

Book: TypeAlias = Any  # one record of dtype BOOK
Control: TypeAlias = Any  # one record of dtype CONTROL
# The book, the controls by number, a hash table of those numbers, and the lists that they point to.
Tables: TypeAlias = tuple[Book, np.ndarray, np.ndarray, np.ndarray]

HOPELESS = 0  # in place of a control's number
_SHAPES = 1430  # the eighth Catalan number
_UNMET, _UNCLEARABLE = 0, -1  # in place of a shape's number
_MOST_FRAMES = 128  # two for each move of a game

CONTROL = np.dtype(
    [
        ("hand", np.int64),  # a set of cards; the suits are those that it was first met with
        ("mark", np.int64),  # the book's `mark` when it was last put in a list
        ("hand_ranks", np.uint16),
        ("shape", np.uint16),
        ("next_card", np.uint8),
        ("keeps_kings", np.uint8),
        ("prospects", np.uint8),
        ("lists", np.int32, KING + 1),  # where its summaries begin, by top rank; 0 until made
    ],
    align=True,
)
_FRAME = np.dtype(
    [
        *[(name, np.int64) for name in ("control", "top", "moves", "move", "item")],
        ("after", np.int32, ACTIONS),  # for each move, the next control
        ("discarded", np.uint8, ACTIONS),  # and the rank that it put on the pile, or 0
    ],
    align=True,
)
BOOK = np.dtype(
    [
        ("root", GAME),  # every question is about this position, or one that it `covers`
        ("game", GAME),  # the control that was laid out last
        ("trial", GAME),
        ("best_case", GAME),
        ("controls", np.int64),  # the highest number in use
        ("shapes", np.int64),  # likewise
        ("listed", np.int64),  # the words of the lists that are in use
        ("mark", np.int64),
        ("budget", np.int64),  # summaries that may still be made
        ("stocks", np.int64, DECK_SIZE + 1),  # by next card, the set of cards in the stock
        ("shape_numbers", np.int16, 2 ** (2 * LANES)),  # by outline
        ("free_slots", np.int64, _SHAPES + 1),
        ("pyramids", GAME, _SHAPES + 1),  # a game of each shape
        ("frames", _FRAME, _MOST_FRAMES),
    ],
    align=True,
)


@kernel
def _in_play(game: Game, rank: int) -> int:
    loose = count_rank(wide(game["hands"][0] | game["in_stock"]), rank)
    return loose + count_bits(game["pyramid_slots"][rank]) + count_bits(game["pile_places"][rank])


@kernel
def _most_in_play(root: Game, game: Game, rank: int) -> int:
    """Judging by the pyramid alone: each card that has left it since the root went with a pair."""
    before, now = root["pyramid_slots"], game["pyramid_slots"]
    own = count_bits(before[rank] ^ now[rank])
    partners = count_bits(before[KING - rank] ^ now[KING - rank])
    return _in_play(root, rank) - max(own, partners)


@entry
def covers(root_memory: np.ndarray, memory: np.ndarray) -> bool:
    """Whether what is proved for the root's game holds in this one. Suits may differ."""
    root, game = root_memory.view(GAME)[0], memory.view(GAME)[0]
    if game["goal"] != root["goal"] or game["next_card"] < root["next_card"]:
        return False
    for rank in range(1, KING + 1):
        if wide(game["pyramid_slots"][rank]) & ~wide(root["pyramid_slots"][rank]):
            return False
        if _in_play(game, rank) > _most_in_play(root, game, rank):
            return False
    for place in range(wide(game["next_card"]), DECK_SIZE):
        if rank_of(game["cards"][place]) != rank_of(root["cards"][place]):
            return False
    return True


@kernel
def _may_be_cleared(book: Book, relaxed: Relaxed, game: Game) -> bool:
    """The relaxed check of a shape, with every card that might still be outside it in reach."""
    book["best_case"] = game
    best_case, loose = book["best_case"], 0
    for rank in range(1, KING):
        outside = _most_in_play(book["root"], game, rank) - count_bits(game["pyramid_slots"][rank])
        if outside < 0:
            return False
        loose |= ((1 << outside) - 1) << 4 * rank
    best_case["hands"][0], best_case["in_stock"], best_case["pile_size"] = 0, loose, 0
    best_case["goal"], best_case["legal"] = GOAL_PYRAMID, 1
    return may_win(relaxed, best_case)


@subroutine
def _number_shape(book: Book, relaxed: Relaxed, game: Game) -> int:
    if not _may_be_cleared(book, relaxed, game):
        return _UNCLEARABLE
    book["shapes"] += 1
    shape = wide(book["shapes"])
    book["pyramids"][shape] = game
    for lane in range(LANES):
        book["free_slots"][shape] |= wide(game["free"][lane] != 0) << lowest_slot(game, lane)
    return shape


@kernel
def lowest_slot(game: Game, lane: int) -> int:
    return wide(LOWEST_SLOT[lane, game["heights"][lane]])


@kernel
def _outline(game: Game) -> int:
    """A shape in 14 bits. No lane is higher than the one before, so each has a bit of its own."""
    outline = 0
    for lane in range(LANES):
        outline |= 1 << (wide(game["heights"][lane]) + LANES - 1 - lane)
    return outline


@kernel
def _forced_kings(game: Game, keeps_kings: int) -> int:
    """As in `moves_to_try`, but a standard game's hand gives its kings up too, unless told."""
    legal = wide(game["legal"])
    if game["goal"] != GOAL_STANDARD:
        return legal & HAND_AND_PYRAMID_KINGS
    if game["cards_left"] > 1:
        return legal & (PYRAMID_KINGS if keeps_kings else HAND_AND_PYRAMID_KINGS)
    return 0


@kernel
def _row(index: np.ndarray, counts: int, shape: int, next_card: int, keeps_kings: int) -> int:
    mixed = random_word(counts, (shape << 7) | (next_card << 1) | keeps_kings)
    return wide(mixed >> np.uint64(24)) & (len(index) - 1)


@subroutine
def number_trial(tables: Tables, relaxed: Relaxed, keeps_kings: int) -> int:
    """The number of the book's trial game's control, once its forced kings are gone."""
    book, controls, index, _ = tables
    game = book["trial"]
    while _forced_kings(game, keeps_kings):
        advance(game, lowest_bit(_forced_kings(game, keeps_kings)))
    outline = _outline(game)
    if book["shape_numbers"][outline] == _UNMET:
        book["shape_numbers"][outline] = _number_shape(book, relaxed, game)
    shape, next_card = wide(book["shape_numbers"][outline]), wide(game["next_card"])
    if shape == _UNCLEARABLE:
        return HOPELESS

    counts = rank_counts(wide(game["hands"][0]))
    row = _row(index, counts, shape, next_card, keeps_kings)
    while index[row]:
        control = controls[index[row]]
        if (
            rank_counts(wide(control["hand"])) == counts
            and control["shape"] == shape
            and control["next_card"] == next_card
            and control["keeps_kings"] == keeps_kings
        ):
            return wide(index[row])
        row = (row + 1) & (len(index) - 1)
    book["controls"] += 1
    index[row] = book["controls"]
    control = controls[index[row]]
    control["hand"], control["hand_ranks"] = game["hands"][0], game["hand_ranks"][0]
    control["shape"], control["next_card"], control["keeps_kings"] = shape, next_card, keeps_kings
    return wide(index[row])


@kernel
def number_after(tables: Tables, relaxed: Relaxed, action: int, keeps_kings: int) -> int:
    """The number of the control to which a move leads, from the one that is laid out."""
    book = tables[0]
    book["trial"] = book["game"]
    advance(book["trial"], action)
    return number_trial(tables, relaxed, keeps_kings)


@kernel
def number_position(tables: Tables, relaxed: Relaxed, asked: Game, keeps_kings: int) -> int:
    """The number of the control of a position that the root covers, whatever its suits."""
    book = tables[0]
    book["trial"] = book["root"]
    game = book["trial"]
    for lane in range(LANES):
        game["heights"][lane] = asked["heights"][lane]
    hand, stock = 0, wide(book["stocks"][asked["next_card"]])
    for rank in range(1, KING + 1):
        for _ in range(count_rank(wide(asked["hands"][0]), rank)):
            hand |= 1 << lowest_bit((15 << 4 * rank) & ~(hand | stock))
    game["hands"][0], game["next_card"], game["pile_size"] = hand, asked["next_card"], 0
    resume(game)
    return number_trial(tables, relaxed, keeps_kings)


@kernel
def lay_out(book: Book, control: Control) -> Game:
    """The control as a game with an empty pile."""
    book["game"] = book["pyramids"][control["shape"]]
    game = book["game"]
    game["hands"][0], game["hand_ranks"][0] = control["hand"], control["hand_ranks"]
    game["next_card"], game["pile_size"], game["winners"] = control["next_card"], 0, 0
    settle(game)
    return game


@entry
def open_book(book_memory: np.ndarray, root_memory: np.ndarray) -> None:
    book = book_memory.view(BOOK)[0]
    book["root"] = root_memory.view(GAME)[0]
    for place in range(DECK_SIZE - 1, wide(book["root"]["next_card"]) - 1, -1):
        card = wide(book["root"]["cards"][place])
        book["stocks"][place] = book["stocks"][place + 1] | (1 << card)


@entry
def fill_index(book_memory: np.ndarray, control_memory: np.ndarray, index: np.ndarray) -> None:
    """Enter every control in an empty hash table."""
    book, controls = book_memory.view(BOOK)[0], control_memory.view(CONTROL)
    for number in range(1, wide(book["controls"]) + 1):
        control = controls[number]
        counts, shape = rank_counts(wide(control["hand"])), wide(control["shape"])
        row = _row(index, counts, shape, wide(control["next_card"]), wide(control["keeps_kings"]))
        while index[row]:
            row = (row + 1) & (len(index) - 1)
        index[row] = number
