"""Numbering a game's controls, which are its positions without their piles.

A control is the pyramid's *shape* (the set of cards left in it), the number of cards drawn, and the
hand's ranks. It gets a number when it is first met, and a hash table finds that number again. A
control whose pyramid can provably never be cleared is *hopeless*, and has the number NO_CONTROL.

To move from a control, it is *laid out* as a game of the engine's, which says what is legal and
what a move does. The argument `keeps_kings` is 1 if a standard game's hand may hold its kings back,
and 0 if it must remove them at once. It is part of the control.
"""

import numpy as np

from p13env.engine.bits import count_bits, lowest_bit, wide
from p13env.engine.card_sets import cards_of_rank, count_rank, rank_counts
from p13env.engine.dealing import resume
from p13env.engine.game import Game, lowest_slot
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import GOAL_PYRAMID, GOAL_STANDARD, KING, LANES, SUITS
from p13env.engine.rules import settle
from p13env.engine.shuffling import random_word
from p13env.solver.keys import row_for_hash
from p13env.solver.ordering import HAND_AND_PYRAMID_KINGS, PYRAMID_KINGS
from p13env.solver.pushdown.tables import (
    CONTROL,
    NO_CONTROL,
    SYSTEM,
    Control,
    SummaryTables,
    System,
    max_in_play,
)
from p13env.solver.relaxed import Relaxed, advance, may_win

# In place of a shape's number.
_NEW_SHAPE = 0
_HOPELESS_SHAPE = -1

# Where a control's fields lie in the word that is hashed. `keeps_kings` is the lowest bit.
_NEXT_CARD_SHIFT = 1
_SHAPE_SHIFT = 7


@kernel
def lay_out(system: System, control: Control) -> Game:
    """Make the system's scratch game this control with an empty pile, and return that game."""
    system["game"] = system["pyramids"][control["shape"]]
    game = system["game"]
    game["hands"][0] = control["hand"]
    game["hand_ranks"][0] = control["hand_ranks"]
    game["next_card"] = control["next_card"]
    game["pile_size"] = 0
    game["winners"] = 0
    settle(game)
    return game


@kernel
def control_after(tables: SummaryTables, relaxed: Relaxed, action: int, keeps_kings: int) -> int:
    """Return the number of the control to which a move leads, from the one that is laid out.

    The position after the move is left in the system's trial game.
    """
    system = tables.system
    system["trial"] = system["game"]
    advance(system["trial"], action)
    return _control_of_trial(tables, relaxed, keeps_kings)


@kernel
def control_of_position(
    tables: SummaryTables, relaxed: Relaxed, position: Game, keeps_kings: int
) -> int:
    """Return the number of the control of a position that the root covers, whatever its suits."""
    # Rebuild the position from the root's cards.
    system = tables.system
    system["trial"] = system["root"]
    game = system["trial"]
    for lane in range(LANES):
        game["heights"][lane] = position["heights"][lane]
    game["next_card"] = position["next_card"]
    game["pile_size"] = 0

    # The hand gets the position's ranks, in suits that cannot be drawn later.
    stock = wide(system["stocks"][position["next_card"]])
    hand = 0
    for rank in range(1, KING + 1):
        for _ in range(count_rank(wide(position["hands"][0]), rank)):
            unused_cards = cards_of_rank(rank) & ~(hand | stock)
            hand |= 1 << lowest_bit(unused_cards)
    game["hands"][0] = hand

    resume(game)
    return _control_of_trial(tables, relaxed, keeps_kings)


@subroutine
def _control_of_trial(tables: SummaryTables, relaxed: Relaxed, keeps_kings: int) -> int:
    """Remove the trial game's forced kings, and return its control's number, which may be new."""
    system = tables.system
    hash_table = tables.hash_table
    game = system["trial"]
    while _forced_kings(game, keeps_kings):
        advance(game, lowest_bit(_forced_kings(game, keeps_kings)))

    outline = _outline(game)
    if system["shape_numbers"][outline] == _NEW_SHAPE:
        system["shape_numbers"][outline] = _add_shape(system, relaxed, game)
    shape = wide(system["shape_numbers"][outline])
    if shape == _HOPELESS_SHAPE:
        return NO_CONTROL

    # Look the control up, by linear probing.
    hand_counts = rank_counts(wide(game["hands"][0]))
    next_card = wide(game["next_card"])
    row = _first_row(hash_table, hand_counts, shape, next_card, keeps_kings)
    while hash_table[row] != NO_CONTROL:
        control = tables.controls[hash_table[row]]
        is_same_control = (
            rank_counts(wide(control["hand"])) == hand_counts
            and control["shape"] == shape
            and control["next_card"] == next_card
            and control["keeps_kings"] == keeps_kings
        )
        if is_same_control:
            return wide(hash_table[row])
        row = _next_row(hash_table, row)

    # It is new.
    system["last_control"] += 1
    number = wide(system["last_control"])
    hash_table[row] = number
    control = tables.controls[number]
    control["hand"] = game["hands"][0]
    control["hand_ranks"] = game["hand_ranks"][0]
    control["shape"] = shape
    control["next_card"] = next_card
    control["keeps_kings"] = keeps_kings
    return number


@kernel
def _forced_kings(game: Game, keeps_kings: int) -> int:
    """Return the set of legal actions that remove a king which is to go at once.

    The reasons are those of `moves_to_try`. But here a standard game's hand gives its kings up too,
    unless `keeps_kings` is set.
    """
    legal = wide(game["legal"])
    if game["goal"] != GOAL_STANDARD:
        return legal & HAND_AND_PYRAMID_KINGS
    if game["cards_left"] <= 1:
        return 0
    if keeps_kings:
        return legal & PYRAMID_KINGS
    return legal & HAND_AND_PYRAMID_KINGS


@kernel
def _outline(game: Game) -> int:
    """Pack the pyramid's shape into 14 bits, with one bit set for each lane.

    No lane is higher than the one before it, so a lane's height plus the number of lanes after it
    is different for every lane.
    """
    outline = 0
    for lane in range(LANES):
        lanes_after = LANES - 1 - lane
        outline |= 1 << (wide(game["heights"][lane]) + lanes_after)
    return outline


@subroutine
def _add_shape(system: System, relaxed: Relaxed, game: Game) -> int:
    """Store a game's shape, which is new, and return its number or _HOPELESS_SHAPE."""
    if not _may_be_cleared(system, relaxed, game):
        return _HOPELESS_SHAPE
    system["last_shape"] += 1
    shape = wide(system["last_shape"])
    system["pyramids"][shape] = game
    for lane in range(LANES):
        if game["free"][lane]:
            system["free_slots"][shape] |= 1 << lowest_slot(game, lane)
    return shape


@kernel
def _may_be_cleared(system: System, relaxed: Relaxed, game: Game) -> bool:
    """Run the relaxed check on a shape, with every card in reach that might still be outside it.

    Any real pile and hand offer less, so a "no" holds for every control of this shape.
    """
    outside_cards = 0
    for rank in range(1, KING):
        in_pyramid = count_bits(game["pyramid_slots"][rank])
        count = max_in_play(system["root"], game, rank) - in_pyramid
        if count < 0:
            return False
        suits = (1 << count) - 1  # any will do
        outside_cards |= suits << (SUITS * rank)

    system["best_case"] = game
    best_case = system["best_case"]
    best_case["hands"][0] = 0
    best_case["in_stock"] = outside_cards
    best_case["pile_size"] = 0
    best_case["goal"] = GOAL_PYRAMID
    best_case["legal"] = 1  # anything but 0, which would mean that the game is over
    return may_win(relaxed, best_case)


@kernel
def _first_row(
    hash_table: np.ndarray, hand_counts: int, shape: int, next_card: int, keeps_kings: int
) -> int:
    """Return the row of the hash table at which the search for a control begins."""
    packed = (shape << _SHAPE_SHIFT) | (next_card << _NEXT_CARD_SHIFT) | keeps_kings
    return row_for_hash(hash_table, random_word(hand_counts, packed))


@kernel
def _next_row(hash_table: np.ndarray, row: int) -> int:
    """Return the following row, or the first after the last. The length is a power of two."""
    return (row + 1) & (len(hash_table) - 1)


@entry
def fill_hash_table(
    system_memory: np.ndarray, control_memory: np.ndarray, hash_table: np.ndarray
) -> None:
    """Enter every control of a system in an empty hash table, after the arrays have grown."""
    system = system_memory.view(SYSTEM)[0]
    controls = control_memory.view(CONTROL)
    for number in range(1, wide(system["last_control"]) + 1):
        control = controls[number]
        row = _first_row(
            hash_table,
            hand_counts=rank_counts(wide(control["hand"])),
            shape=wide(control["shape"]),
            next_card=wide(control["next_card"]),
            keeps_kings=wide(control["keeps_kings"]),
        )
        while hash_table[row] != NO_CONTROL:
            row = _next_row(hash_table, row)
        hash_table[row] = number
