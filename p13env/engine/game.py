"""The record that holds one game, and the ways in which a card moves within it.

Python keeps games as plain byte arrays, because numba takes those ten times faster than records;
kernels view them as `GAME`. Fields are read through `wide`, so that arithmetic on them is the same
with and without the compiler.
"""

from typing import Any, TypeAlias

import numpy as np

from p13env.engine.bits import lowest_bit, wide
from p13env.engine.jit import kernel
from p13env.engine.layout import DECK_SIZE, KING, LANES, LOWEST_SLOT, MAX_PILE, MAX_SEATS

Game: TypeAlias = Any  # one record of dtype GAME

RANK_ROOM = KING + 1  # index 0 means "no card"

GAME = np.dtype(
    [
        # Indexes by rank, kept up to date so that masks and observations are cheap.
        ("pyramid_slots", np.uint32, RANK_ROOM),  # the set of slots where the rank lies
        ("pile_places", np.uint32, RANK_ROOM),  # the set of places; bit 23 is the bottom
        ("free_lanes", np.uint8, RANK_ROOM),  # the set of lanes where it is free
        ("free", np.uint8, LANES + 1),  # each lane's free rank
        ("hand_ranks", np.uint16, MAX_SEATS),  # each seat's set of ranks
        ("in_stock", np.int64),  # a set of cards
        ("pyramid_moves", np.int64),  # the set of actions that use pyramid cards alone
        ("legal", np.int64),  # a set of actions; empty exactly when the game is over
        # The position.
        ("hands", np.int64, MAX_SEATS),  # each seat's set of cards
        ("heights", np.uint8, LANES + 1),  # cards left in each lane; the last is always 0
        ("pile", np.uint8, MAX_PILE),  # bottom first
        ("cards", np.uint8, DECK_SIZE),  # in dealing order: the pyramid first, the stock last
        ("score", np.uint16),
        ("cards_left", np.uint8),
        ("pile_size", np.uint8),
        ("next_card", np.uint8),  # the stock is cards[next_card:]
        ("seat", np.uint8),
        ("winners", np.uint8),  # a set of seats
        ("dealt", np.uint8),  # 0 if the game began from a position: `cards` is then no deal
        ("last_action", np.uint8),
        ("last_seat", np.uint8),
        ("last_rank", np.uint8),  # of the first card that the last move named
        # The rule options.
        ("goal", np.uint8),
        ("hand_size", np.uint8),
        ("players", np.uint8),
        ("cooperative", np.uint8),
        ("sight", np.uint8),
    ],
    align=True,
)


@kernel
def rank_of(card: int) -> int:
    return wide(card) >> 2


@kernel
def is_free(heights: np.ndarray, lane: int) -> bool:
    """A lane's lowest card is uncovered once the next lane is shorter."""
    return heights[lane] > heights[lane + 1]


@kernel
def top_rank(game: Game) -> int:
    size = wide(game["pile_size"])
    return rank_of(game["pile"][size - 1]) if size else 0


@kernel
def stock_size(game: Game) -> int:
    return DECK_SIZE - wide(game["next_card"])


@kernel
def cards_in_hands(game: Game) -> int:
    hands = game["hands"]
    return wide(hands[0] | hands[1] | hands[2] | hands[3])


@kernel
def note_free_card(game: Game, lane: int) -> None:
    heights = game["heights"]
    lowest = rank_of(game["cards"][LOWEST_SLOT[lane, heights[lane]]])
    rank = lowest * is_free(heights, lane)
    game["free_lanes"][game["free"][lane]] &= 127 ^ (1 << lane)
    game["free_lanes"][rank] |= 1 << lane
    game["free"][lane] = rank


@kernel
def take_from_lane(game: Game, lane: int) -> int:
    """Remove a lane's free card, and return its rank."""
    rank = wide(game["free"][lane])
    game["pyramid_slots"][rank] ^= 1 << wide(LOWEST_SLOT[lane, game["heights"][lane]])
    game["heights"][lane] -= 1
    game["cards_left"] -= 1
    game["score"] -= rank
    note_free_card(game, lane)
    note_free_card(game, max(lane - 1, 0))
    return rank


@kernel
def put_on_pile(game: Game, card: int) -> None:
    game["pile"][game["pile_size"]] = card
    game["pile_size"] += 1
    game["pile_places"][rank_of(card)] |= 1 << (MAX_PILE - wide(game["pile_size"]))


@kernel
def take_top(game: Game) -> int:
    """Remove the top of the pile, and return its rank."""
    rank = top_rank(game)
    game["pile_places"][rank] ^= 1 << (MAX_PILE - wide(game["pile_size"]))
    game["pile_size"] -= 1
    return rank


@kernel
def put_in_hand(game: Game, seat: int, card: int) -> None:
    game["hands"][seat] |= 1 << wide(card)
    game["hand_ranks"][seat] |= 1 << rank_of(card)


@kernel
def take_from_hand(game: Game, seat: int, rank: int) -> int:
    """Remove a card of this rank from a hand, and return the card."""
    of_rank = wide(game["hands"][seat]) & (15 << (4 * rank))
    card = lowest_bit(of_rank)
    game["hands"][seat] ^= 1 << card
    game["hand_ranks"][seat] ^= (of_rank == (1 << card)) << rank
    return card


@kernel
def draw(game: Game, seat: int) -> None:
    if stock_size(game):
        card = wide(game["cards"][game["next_card"]])
        game["next_card"] += 1
        game["in_stock"] ^= 1 << card
        put_in_hand(game, seat, card)


@kernel
def draw_next(game: Game, rank: int) -> None:
    """Bring a card of this rank to the front of the stock, if it has one."""
    cards, first = game["cards"], wide(game["next_card"])
    for place in range(first, DECK_SIZE):
        if rank_of(cards[place]) == rank:
            cards[first], cards[place] = cards[place], cards[first]
