"""The rules of the solo game, as pure functions of one game's arrays.

Compiled code cannot branch on a game's values. So a condition here is a mask, which selects with
`jnp.where`, or gives a card or none (0) with `keep_if`.

`p13env.jax.cards` defines the terms card, row, set and bag. A slot is one of the pyramid's 28
places, numbered row by row from the apex. A lane is one of its 7 diagonals, which run down and to
the left; lane 0 starts at the apex. Cards leave a lane from its bottom.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from p13env.engine.layout import (
    ACTION_LANES,
    ACTIONS,
    DISCARD,
    HAND_TOP,
    KIND_OF,
    KING,
    LANES,
    LOWEST_SLOT,
    MAX_PILE,
    SLOT_PLACES,
    TOP_KING,
    TOP_LANE,
)
from p13env.jax.cards import (
    RANKS,
    add_to_bag,
    bag_of,
    drop_front,
    keep_if,
    partner_set_of,
    push_front,
    ranks_in,
    set_of,
    take_from_bag,
)
from p13env.plain.variant import Rules

# By slot: its row, its lane, and the number of slots above it in that lane.
_SLOT_ROW, _SLOT_LANE = np.array(SLOT_PLACES, np.uint8).T
_SLOTS_ABOVE = _SLOT_ROW - _SLOT_LANE

# By action: the lanes whose free cards it takes, whether it takes the top of the pile, and the rank
# that it discards (0 for none).
_TAKES_LANE = np.array([np.isin(range(LANES), lanes) for lanes in ACTION_LANES])
_TAKES_TOP = np.isin(KIND_OF, (TOP_LANE, HAND_TOP, TOP_KING))
_DISCARDED_RANK = np.pad(RANKS, (DISCARD, 0))


class State(NamedTuple):
    """One game. It holds the order of the stock, so an agent must not read it.

    A card is its rank, from 1 to 13, and 0 is no card. A bag is four sets of ranks, with bit r for
    rank r: those that it holds at least once, twice, three times and four times.

    Attributes:
        pyramid: Shape (28,). The cards, row by row from the apex.
        heights: Shape (7,). The number of cards in each lane.
        free: Shape (7,). Each lane's free card.
        pile: Shape (24,). The discard pile, top card first.
        stock: Shape (24,). The stock, next draw first.
        hand: Shape (4,). The hand, as a bag.
        unseen: Shape (4,). The stock, as a bag.
        mask: Shape (58,). True for each legal action.
        over: A scalar, which is true once the game is won or lost.
    """

    pyramid: Array
    heights: Array
    free: Array
    pile: Array
    stock: Array
    hand: Array
    unseen: Array
    mask: Array
    over: Array


State.__module__ = "p13env.jax"  # the name that a pickle stores


def lay_out(pyramid: Array, pile: Array, hand: Array, stock: Array) -> State:
    """Make the state of a game from its 28 slots and three rows of cards."""
    is_in_lane = np.arange(LANES)[:, None] == _SLOT_LANE
    is_filled = pyramid > 0
    heights = (is_in_lane & is_filled[None, :]).sum(axis=1, dtype=np.uint8)
    game = State(
        pyramid=pyramid,
        heights=heights,
        free=free_cards(pyramid, heights),
        pile=jnp.pad(pile, (0, MAX_PILE - len(pile))),
        stock=jnp.pad(stock, (0, MAX_PILE - len(stock))),
        hand=bag_of(hand),
        unseen=bag_of(stock),
        mask=jnp.zeros(ACTIONS, bool),
        over=jnp.array(False),
    )
    # Even where it is sure to be false, `over` is computed from the cards. Under `shard_map` a
    # constant has another type than what a step returns, which `scan` would refuse.
    game = game._replace(over=is_stuck(game))
    return game._replace(mask=legal_actions(game))


def free_cards(pyramid: Array, heights: Array) -> Array:
    """Find each lane's free card, or 0. Its lowest card is free once the next lane is shorter."""
    lowest_slots = jnp.asarray(LOWEST_SLOT)[np.arange(LANES), heights]
    next_lane_heights = drop_front(heights)
    is_free = heights > next_lane_heights
    return keep_if(is_free, pyramid[lowest_slots])


def legal_actions(game: State) -> Array:
    """Compute the action mask.

    A player may remove two cards that add up to 13 (but never both from the hand), remove a king
    alone, or discard any hand card.
    """
    # Each of these is a set of ranks, or one set for each lane.
    free = set_of(game.free)
    top = set_of(game.pile[:1])
    hand = ranks_in(game.hand)[None]
    free_partners = partner_set_of(game.free)
    top_partner = partner_set_of(game.pile[:1])
    king = set_of(np.uint8(KING))

    # An action is legal if a rank that it needs is held in the place where it looks. These are
    # listed in the order of the actions, and then tested in one pass.
    needed = []
    held = []

    def add_actions(needs: Array, looks_in: Array) -> None:
        needs, looks_in = jnp.broadcast_arrays(needs, looks_in)
        needed.append(needs)
        held.append(looks_in)

    add_actions(needs=free_partners, looks_in=hand)  # a free card and a hand card
    add_actions(needs=free_partners, looks_in=top)  # a free card and the top card
    for lane in range(LANES - 1):
        add_actions(needs=free_partners[lane], looks_in=free[lane + 1 :])  # two free cards
    add_actions(needs=king, looks_in=free)  # a free king
    add_actions(needs=top_partner, looks_in=hand)  # the top card and a hand card
    add_actions(needs=king, looks_in=hand)  # a king in the hand
    add_actions(needs=king, looks_in=top)  # a king on top of the pile
    add_actions(needs=set_of(RANKS), looks_in=hand)  # a discard of each rank

    is_possible = (jnp.concatenate(needed) & jnp.concatenate(held)) != 0
    return is_possible & ~game.over


def play(game: State, action: Array, rules: Rules) -> tuple[State, Array, Array]:
    """Play an action. An illegal one changes nothing.

    Returns:
        The game after it, the points that it took from the pyramid, and whether it was legal.
    """
    is_legal = (action >= 0) & (action < ACTIONS) & game.mask[action]
    takes_lane = is_legal & jnp.asarray(_TAKES_LANE)[action]
    takes_top = is_legal & jnp.asarray(_TAKES_TOP)[action]
    discarded = keep_if(is_legal, jnp.asarray(_DISCARDED_RANK)[action])
    is_discard = discarded > 0

    # In a removal, the hand gives whatever the cards from the table lack of 13.
    points = keep_if(takes_lane, game.free).sum(dtype=np.uint8)
    from_pile = keep_if(takes_top, game.pile[0])
    lacking = keep_if(is_legal, KING - points - from_pile)
    from_hand = jnp.where(is_discard, discarded, lacking)

    # The hand refills at once.
    draws = from_hand > 0
    drawn = keep_if(draws, game.stock[0])
    hand = add_to_bag(drawn, take_from_bag(from_hand, game.hand))
    stock = jnp.where(draws, drop_front(game.stock), game.stock)

    heights = game.heights - takes_lane.astype(np.uint8)
    is_still_filled = heights[_SLOT_LANE] > _SLOTS_ABOVE

    pile = jnp.where(takes_top, drop_front(game.pile), game.pile)
    pile = jnp.where(is_discard, push_front(discarded, game.pile), pile)

    game = game._replace(
        pyramid=keep_if(is_still_filled, game.pyramid),
        heights=heights,
        free=free_cards(game.pyramid, heights),
        pile=pile,
        stock=stock,
        hand=hand,
        unseen=take_from_bag(drawn, game.unseen),
    )
    game = game._replace(over=game.over | is_won(game, rules) | is_stuck(game))
    game = game._replace(mask=legal_actions(game))
    return game, points, is_legal


def is_won(game: State, rules: Rules) -> Array:
    """Tell whether the game has reached the goal of its rules."""
    won = game.heights[0] == 0  # the apex is in lane 0, and is the last pyramid card to go
    if rules.goal != "pyramid":
        won &= ranks_in(game.hand) == 0  # the hand is empty only once the stock is
    if rules.goal == "all":
        won &= game.pile[0] == 0
    return won


def is_stuck(game: State) -> Array:
    """Tell whether the stock is empty, and no king or pair is left among the cards in play.

    Two hand cards count as a pair here, since one can be discarded and then paired with the other.
    """
    in_play = ranks_in(game.hand) | set_of(game.pile[0])
    for card in game.free:
        in_play |= set_of(card)

    def is_in_play(rank: int) -> Array:
        return (in_play >> rank) & 1

    can_remove = is_in_play(KING)
    for low_rank in range(1, KING // 2 + 1):
        can_remove |= is_in_play(low_rank) & is_in_play(KING - low_rank)
    stock_is_empty = ranks_in(game.unseen) == 0
    return stock_is_empty & (can_remove == 0)
