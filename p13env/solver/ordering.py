"""Which moves a search tries, and in what order. This affects its speed, and never its verdict.

Actions, slots and cards come in sets, which are integers with one bit for each member. A *partner*
is a card whose rank adds up to 13 with another's. A *loose* card is one in the hand or the stock.
"""

from p13env.engine.bits import count_bits, lowest_bit, wide, without_lowest_bit
from p13env.engine.card_sets import count_rank
from p13env.engine.game import Game, stock_size
from p13env.engine.jit import kernel
from p13env.engine.layout import (
    ACTIONS,
    COVERING_SLOTS,
    DISCARD,
    EVERY_LANE,
    GOAL_STANDARD,
    HAND_KING,
    HAND_LANE,
    HAND_TOP,
    KING,
    LANE_KING,
    LANE_LANE,
    PYRAMID_SIZE,
    REMOVALS,
    TOP_KING,
    TOP_LANE,
)
from p13env.engine.shuffling import random_below

# Sets of the actions that remove a king.
PYRAMID_KINGS = EVERY_LANE << LANE_KING
HAND_AND_PYRAMID_KINGS = PYRAMID_KINGS | (1 << HAND_KING)
_ALL_KINGS = HAND_AND_PYRAMID_KINGS | (1 << TOP_KING)

# The moves' priorities. They were tuned on validation deals, for wins without backtracking.
_KING_PRIORITY = 200
_TOP_LANE_PRIORITY = 100
_LANE_LANE_PRIORITY = 90
_SCARCE_HAND_LANE_PRIORITY = 80  # the pyramid has more of the rank than there are loose partners
_LATE_HAND_KING_PRIORITY = 70  # the stock is empty, so removing the king draws nothing
_HAND_TOP_PRIORITY = 60
_HAND_LANE_PRIORITY = 55
_DISCARD_KING_PRIORITY = -100
_BELOW_EVERY_PRIORITY = -1000
# The priority of any other discard is the sum of these terms.
_PER_FIVE_COVERING_CARDS = 8  # the longer a card must wait for its partner, the less it is missed
_PARTNER_IN_HAND_BONUS = 8
_PER_LOOSE_CARD_OF_THE_RANK = 3


@kernel
def moves_to_try(game: Game) -> int:
    """Return the set of legal actions, or a single removal of a king where that can do no harm.

    A king pairs with nothing, so removing it early only uncovers a card or draws one sooner, and
    any winning line can be followed from there. Its one use is as the last removal of a standard
    game, which keeps that game live while the hand is discarded. A king that covers other pyramid
    cards cannot be that, and under the other goals discarding the hand wins nothing.
    """
    legal = wide(game["legal"])
    if game["goal"] != GOAL_STANDARD:
        forced_kings = legal & _ALL_KINGS
    elif game["cards_left"] > 1:
        forced_kings = legal & PYRAMID_KINGS
    else:
        forced_kings = 0

    if forced_kings:
        return 1 << lowest_bit(forced_kings)
    return legal


@kernel
def without_idle_discards(game: Game, actions: int) -> int:
    """Drop the discards from a set of actions, if they would draw nothing and so can wait."""
    discards_can_wait = stock_size(game) == 0 and game["cards_left"] > 1
    return actions & REMOVALS if discards_can_wait else actions


@kernel
def occupied_slots(game: Game) -> int:
    """Return the set of the pyramid's slots that still hold a card."""
    occupied = 0
    for rank in range(1, KING + 1):
        occupied |= wide(game["pyramid_slots"][rank])
    return occupied


@kernel
def _fewest_cards_over_a_partner(game: Game, rank: int, occupied: int) -> int:
    """Return the fewest cards that cover any pyramid partner of a rank, or 28 if there is none."""
    fewest = PYRAMID_SIZE
    partner_slots = wide(game["pyramid_slots"][KING - rank])
    while partner_slots:
        slot = lowest_bit(partner_slots)
        partner_slots = without_lowest_bit(partner_slots)
        fewest = min(fewest, count_bits(occupied & COVERING_SLOTS[slot]))
    return fewest


@kernel
def move_priority(game: Game, action: int, occupied: int) -> int:
    """Guess how good a move is, without looking at the stock's order.

    Args:
        game: A solo game.
        action: One of its legal actions.
        occupied: The result of `occupied_slots(game)`, which is the same for all its actions.

    Returns:
        A number from -100 to 200. Higher is better.
    """
    hand = wide(game["hands"][0])
    stock = wide(game["in_stock"])
    loose = hand | stock

    # The kinds of action are numbered in the order of these tests.
    if action < TOP_LANE:  # a hand card with a pyramid card
        rank = wide(game["free"][action - HAND_LANE])
        in_pyramid = count_bits(game["pyramid_slots"][rank])
        partners_are_scarce = in_pyramid > count_rank(loose, KING - rank)
        return _SCARCE_HAND_LANE_PRIORITY if partners_are_scarce else _HAND_LANE_PRIORITY
    if action < LANE_LANE:  # the top with a pyramid card
        return _TOP_LANE_PRIORITY
    if action < LANE_KING:  # two pyramid cards
        return _LANE_LANE_PRIORITY
    if action == HAND_TOP:
        return _HAND_TOP_PRIORITY
    if action < DISCARD:  # a king
        draws_nothing = action == HAND_KING and stock == 0
        return _LATE_HAND_KING_PRIORITY if draws_nothing else _KING_PRIORITY

    rank = action - DISCARD + 1
    if rank == KING:
        return _DISCARD_KING_PRIORITY
    covering_cards = _fewest_cards_over_a_partner(game, rank, occupied)
    priority = covering_cards * _PER_FIVE_COVERING_CARDS // 5
    priority += _PER_LOOSE_CARD_OF_THE_RANK * count_rank(loose, rank)
    if count_rank(hand, KING - rank) > 0:
        priority += _PARTNER_IN_HAND_BONUS
    return priority


@kernel
def pick_move(game: Game, actions: int, noise: int, seed: int, node: int) -> int:
    """Return the action with the highest priority. The lowest action wins a tie.

    Args:
        game: A solo game.
        actions: The set of actions to pick from, which must not be empty.
        noise: A random number from 0 to this is added to each priority.
        seed: The seed of the noise.
        node: The position's number in its search, so that each position gets other noise.
    """
    occupied = occupied_slots(game)
    best_action = 0
    best_priority = _BELOW_EVERY_PRIORITY
    while actions:
        action = lowest_bit(actions)
        actions = without_lowest_bit(actions)
        priority = move_priority(game, action, occupied)
        priority += random_below(seed, node * ACTIONS + action, noise + 1)
        if priority > best_priority:
            best_action = action
            best_priority = priority
    return best_action
