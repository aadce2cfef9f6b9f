"""Which moves a search tries, and in what order. The order affects its speed, never its verdict."""

from p13env.engine.bits import count_bits, lowest_bit, wide
from p13env.engine.game import Game
from p13env.engine.jit import kernel
from p13env.engine.layout import (
    DISCARD,
    GOAL_STANDARD,
    HAND_KING,
    HAND_TOP,
    KING,
    LANE_KING,
    LANE_LANE,
    OVER,
    TOP_KING,
    TOP_LANE,
)

PYRAMID_KINGS = 127 << LANE_KING
HAND_AND_PYRAMID_KINGS = PYRAMID_KINGS | (1 << HAND_KING)
_ALL_KINGS = HAND_AND_PYRAMID_KINGS | (1 << TOP_KING)
NO_PARTNER = 28


@kernel
def moves_to_try(game: Game) -> int:
    """The legal actions, or a single removal of a king where that can do no harm.

    A king pairs with nothing, so removing it early only uncovers a card or draws one sooner, and
    any winning line can be followed from there. Its one use is as the last removal of a standard
    game, which keeps that game live while the hand is discarded. A king that covers other pyramid
    cards cannot be that, and under the other goals discarding the hand wins nothing.
    """
    legal = wide(game["legal"])
    kings = legal & PYRAMID_KINGS if game["cards_left"] > 1 else 0
    if game["goal"] != GOAL_STANDARD:
        kings = legal & _ALL_KINGS
    return kings & -kings if kings else legal


@kernel
def pyramid_left(game: Game) -> int:
    left = 0
    for rank in range(1, KING + 1):
        left |= wide(game["pyramid_slots"][rank])
    return left


@kernel
def wait_for_partner(game: Game, rank: int, left: int) -> int:
    """The fewest cards that cover any pyramid partner of this rank."""
    wait, partners = NO_PARTNER, wide(game["pyramid_slots"][KING - rank])
    while partners:
        wait = min(wait, count_bits(left & OVER[lowest_bit(partners)]))
        partners &= partners - 1
    return wait


@kernel
def appeal(game: Game, action: int, left: int) -> int:
    """A guess at how good a move is; higher is better. `left` is `pyramid_left(game)`.

    It does not look at the stock's order. The numbers were tuned on validation deals, for wins
    without backtracking.
    """
    hand, stock = wide(game["hands"][0]), wide(game["in_stock"])
    if action < TOP_LANE:
        rank = wide(game["free"][action])
        loose_partners = count_rank(hand | stock, KING - rank)
        return 55 + 25 * (count_bits(game["pyramid_slots"][rank]) > loose_partners)
    if action < LANE_LANE:
        return 100
    if action < LANE_KING:
        return 90
    if action == HAND_TOP:
        return 60
    if action < DISCARD:
        return 200 if action != HAND_KING or stock else 70
    rank = action - DISCARD + 1
    if rank == KING:
        return -100
    pairs_in_hand = count_rank(hand, KING - rank) > 0
    return (
        wait_for_partner(game, rank, left) * 8 // 5
        + 8 * pairs_in_hand
        + 3 * count_rank(hand | stock, rank)
    )


@kernel
def count_rank(cards: int, rank: int) -> int:
    return count_bits((cards >> 4 * rank) & 15)
