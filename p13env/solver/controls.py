"""Controls, the positions less their piles, and their numbers within one game.

A control is the pyramid's shape, the number of cards drawn, and the hand's ranks. To move from one,
it is laid out as a game of the engine's, which says what is legal and what a move does.
"""

import numpy as np

from p13env.engine.bits import count_bits, lowest_bit, wide
from p13env.engine.dealing import random_word, resume
from p13env.engine.game import Game
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import GOAL_PYRAMID, GOAL_STANDARD, KING, LANES, LOWEST_SLOT
from p13env.engine.rules import settle
from p13env.solver.book import BOOK, CONTROL, HOPELESS, Book, Control, Tables, most_in_play
from p13env.solver.depth_first import rank_counts
from p13env.solver.ordering import HAND_AND_PYRAMID_KINGS, PYRAMID_KINGS, count_rank
from p13env.solver.relaxed import Relaxed, advance, may_win

_UNMET, _UNCLEARABLE = 0, -1  # in place of a shape's number


@kernel
def _may_be_cleared(book: Book, relaxed: Relaxed, game: Game) -> bool:
    """The relaxed check of a shape, with every card that might still be outside it in reach."""
    book["best_case"] = game
    best_case, loose = book["best_case"], 0
    for rank in range(1, KING):
        outside = most_in_play(book["root"], game, rank) - count_bits(game["pyramid_slots"][rank])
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
