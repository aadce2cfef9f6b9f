"""The record that holds one game, and the ways in which a card moves within it.

`GAME` is a NumPy record type. Python keeps games as plain byte arrays, which are called `memory`
everywhere, because numba accepts those ten times faster than arrays of records. Compiled code sees
the games in them with `memory.view(GAME)`, and reads small fields through `wide`.

Besides the position, the record has indexes that make masks and observations cheap. The functions
here move a card and keep those indexes up to date. They check no rule. `layout` defines the terms.
"""

from typing import Any, TypeAlias

import numpy as np

from p13env.engine.bits import lowest_bit, wide
from p13env.engine.card_sets import cards_of_rank, rank_of
from p13env.engine.jit import kernel
from p13env.engine.layout import (
    DECK_SIZE,
    EVERY_LANE,
    KING,
    LANES,
    LOWEST_SLOT,
    MAX_PILE,
    MAX_SEATS,
)

Game: TypeAlias = Any  # one record of dtype GAME

RANK_TABLE_SIZE = KING + 1  # the length of an array by rank, whose index 0 means "no card"

GAME = np.dtype(
    [
        # Indexes, which follow from the position.
        ("pyramid_slots", np.uint32, RANK_TABLE_SIZE),  # by rank, the set of slots where it lies
        ("pile_places", np.uint32, RANK_TABLE_SIZE),  # likewise in the pile; bit 23 is the bottom
        ("free_lanes", np.uint8, RANK_TABLE_SIZE),  # by rank, the set of lanes where it is free
        ("free", np.uint8, LANES + 1),  # by lane, the rank of its free card, or 0
        ("hand_ranks", np.uint16, MAX_SEATS),  # by seat, the set of ranks in its hand
        ("in_stock", np.int64),  # the set of cards in the stock
        ("pyramid_moves", np.int64),  # the set of actions that use pyramid cards alone
        ("legal", np.int64),  # the set of legal actions; empty exactly when the game is over
        # The position.
        ("hands", np.int64, MAX_SEATS),  # by seat, the set of cards in its hand
        ("heights", np.uint8, LANES + 1),  # by lane, the cards left in it; the last is always 0
        ("pile", np.uint8, MAX_PILE),  # the pile's cards, bottom first
        ("cards", np.uint8, DECK_SIZE),  # in dealing order: the pyramid first, the stock last
        ("score", np.uint16),  # the sum of the ranks that are left in the pyramid
        ("cards_left", np.uint8),  # the number of cards that are left in the pyramid
        ("pile_size", np.uint8),
        ("next_card", np.uint8),  # the stock is cards[next_card:]
        ("seat", np.uint8),  # the seat to move
        ("winners", np.uint8),  # the set of seats that have won
        ("dealt", np.uint8),  # 0 if the game began from a position: `cards` is then no deal
        ("last_action", np.uint8),
        ("last_seat", np.uint8),
        ("last_rank", np.uint8),  # the rank of the first card that the last move named
        # The rule options.
        ("goal", np.uint8),
        ("hand_size", np.uint8),
        ("players", np.uint8),
        ("cooperative", np.uint8),
        ("sight", np.uint8),
        # What a rung of the ladder leaves out. Both are 0 with the full deck.
        ("missing_slots", np.uint8),  # the number of slots, from the pyramid's last
        ("missing_ranks", np.uint16),  # the set of ranks
    ],
    align=True,
)


@kernel
def lowest_slot(game: Game, lane: int) -> int:
    """Return the slot of a lane's lowest card."""
    return wide(LOWEST_SLOT[lane, game["heights"][lane]])


@kernel
def top_rank(game: Game) -> int:
    """Return the rank of the pile's top card, or 0 if the pile is empty."""
    size = wide(game["pile_size"])
    return rank_of(game["pile"][size - 1]) if size else 0


@kernel
def stock_size(game: Game) -> int:
    """Return the number of cards that are still to be drawn."""
    return DECK_SIZE - wide(game["next_card"])


@kernel
def cards_in_hands(game: Game) -> int:
    """Return the set of cards that are in any seat's hand."""
    hands = game["hands"]
    return wide(hands[0] | hands[1] | hands[2] | hands[3])


@kernel
def update_free_card(game: Game, lane: int) -> None:
    """Bring the indexes `free` and `free_lanes` up to date for one lane."""
    lowest_rank = rank_of(game["cards"][lowest_slot(game, lane)])
    # A lane's lowest card is uncovered once the next lane is shorter.
    is_free = game["heights"][lane] > game["heights"][lane + 1]
    free_rank = lowest_rank * is_free  # a mask, since a branch here would be hard to predict

    previous_rank = game["free"][lane]
    game["free_lanes"][previous_rank] &= EVERY_LANE ^ (1 << lane)
    game["free_lanes"][free_rank] |= 1 << lane
    game["free"][lane] = free_rank


@kernel
def take_from_lane(game: Game, lane: int) -> int:
    """Remove a lane's free card, and return its rank."""
    rank = wide(game["free"][lane])
    game["pyramid_slots"][rank] ^= 1 << lowest_slot(game, lane)
    game["heights"][lane] -= 1
    game["cards_left"] -= 1
    game["score"] -= rank
    # The card covered one card of its own lane, and one of the lane before.
    update_free_card(game, lane)
    update_free_card(game, max(lane - 1, 0))
    return rank


@kernel
def put_on_pile(game: Game, card: int) -> None:
    """Make a card the top of the pile."""
    game["pile"][game["pile_size"]] = card
    game["pile_size"] += 1
    top_place = MAX_PILE - wide(game["pile_size"])
    game["pile_places"][rank_of(card)] |= 1 << top_place


@kernel
def take_top(game: Game) -> int:
    """Remove the top of the pile, and return its rank."""
    rank = top_rank(game)
    top_place = MAX_PILE - wide(game["pile_size"])
    game["pile_places"][rank] ^= 1 << top_place
    game["pile_size"] -= 1
    return rank


@kernel
def put_in_hand(game: Game, seat: int, card: int) -> None:
    """Add a card to a seat's hand."""
    game["hands"][seat] |= 1 << wide(card)
    game["hand_ranks"][seat] |= 1 << rank_of(card)


@kernel
def take_from_hand(game: Game, seat: int, rank: int) -> int:
    """Remove a card of this rank from a seat's hand, and return the card."""
    held = wide(game["hands"][seat]) & cards_of_rank(rank)
    card = lowest_bit(held)
    game["hands"][seat] ^= 1 << card
    was_the_last = held == (1 << card)
    game["hand_ranks"][seat] ^= was_the_last << rank  # clears the rank's bit, without a branch
    return card


@kernel
def draw(game: Game, seat: int) -> None:
    """Move the stock's next card to a seat's hand, unless the stock is empty."""
    if stock_size(game):
        card = wide(game["cards"][game["next_card"]])
        game["next_card"] += 1
        game["in_stock"] ^= 1 << card
        put_in_hand(game, seat, card)


@kernel
def arrange_next_draw(game: Game, rank: int) -> None:
    """Bring a card of this rank to the front of the stock, if the stock has one."""
    cards = game["cards"]
    front = wide(game["next_card"])
    for place in range(front, DECK_SIZE):
        if rank_of(cards[place]) == rank:
            cards[front], cards[place] = cards[place], cards[front]
