"""The rules of the solo game, as pure functions of one game's arrays.

A card is its rank, and 0 is no card. A set of ranks has bit r for rank r. A bag of cards is four
such sets: the ranks that it holds at least once, twice, three and four times.
"""

from itertools import starmap
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from p13env.engine.layout import (
    ACTION_LANES,
    ACTIONS,
    DECK_SIZE,
    DISCARD,
    HAND_COLUMN,
    HAND_TOP,
    KIND_OF,
    KING,
    LANES,
    LOWEST_SLOT,
    MAX_PILE,
    PYRAMID_SIZE,
    ROW_SIZE,
    SLOT_PLACES,
    TOP_KING,
    TOP_LANE,
)
from p13env.plain.variant import Rules

RANKS = np.arange(1, KING + 1, dtype=np.uint8)
EVERY_RANK = np.uint16(2 ** (KING + 1) - 2)
SLOT_ROW, SLOT_LANE = np.array(SLOT_PLACES, np.uint8).T
# By action: the cards on the table that it takes, and the rank that it discards.
TAKES_LANE = np.array([[lane in lanes for lane in range(LANES)] for lanes in ACTION_LANES])
TAKES_TOP = np.isin(KIND_OF, (TOP_LANE, HAND_TOP, TOP_KING))
DISCARDS = np.pad(RANKS, (DISCARD, 0))
# By entry of an observation: a card is tested for the row's rank, and a bag's byte for its bit.
_IS_CARD, _RANK_BIT = np.arange(ROW_SIZE) < HAND_COLUMN, 1 << RANKS[:, None] % 8
TESTED_BITS = np.where(_IS_CARD, 255, _RANK_BIT).astype(np.uint8).ravel()
WANTED_BITS = np.where(_IS_CARD, RANKS[:, None], _RANK_BIT).astype(np.uint8).ravel()


class State(NamedTuple):
    """One game. It holds the order of the stock, so it is not for an agent's eyes."""

    pyramid: Array  # (28,) cards, by slot
    heights: Array  # (7,) the number of cards in each lane
    free: Array  # (7,) each lane's free card
    pile: Array  # (24,) cards, the top first
    stock: Array  # (24,) cards, the next draw first
    hand: Array  # (4,) a bag
    unseen: Array  # (4,) the stock as a bag
    mask: Array  # (58,) the legal actions
    over: Array


State.__module__ = "p13env.jax"  # the name that a pickle stores


def deal(deck: Array, rules: Rules) -> State:
    """The cards go to the pyramid, the pile, the hand and the stock, in that order."""
    return lay_out(*jnp.split(deck, np.cumsum([PYRAMID_SIZE, 1, rules.hand_size])))


def lay_out(pyramid: Array, pile: Array, hand: Array, stock: Array) -> State:
    """A game that is not over, from its cards."""
    in_lane = np.arange(LANES)[:, None] == SLOT_LANE
    heights = (in_lane & (pyramid > 0)).sum(1, dtype=np.uint8)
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
    return game._replace(mask=legal_actions(game))


def legal_actions(game: State) -> Array:
    """Two cards that add up to 13, but never both from the hand; a king alone; any discard."""
    free, top, hand = set_of(game.free), set_of(game.pile[:1]), game.hand[:1]
    free_needs, top_needs, king = (
        partner_of(game.free),
        partner_of(game.pile[:1]),
        set_of(RANKS[-1]),
    )
    kinds = [  # in the actions' order: the rank that each needs, and the cards that must have it
        (free_needs, hand),
        (free_needs, top),
        *((free_needs[lane], free[lane + 1 :]) for lane in range(LANES - 1)),
        (king, free),
        (top_needs, hand),
        (king, hand),
        (king, top),
        (set_of(RANKS), hand),
    ]
    needed, held = map(jnp.concatenate, zip(*starmap(jnp.broadcast_arrays, kinds), strict=True))
    return (needed & held != 0) & ~game.over


def play(game: State, action: Array, rules: Rules) -> tuple[State, Array, Array]:
    """The game after an action, the pyramid points that it took, and whether it was legal."""
    legal = (action >= 0) & (action < ACTIONS) & game.mask[action]
    lanes, takes_top, discard = (
        legal * jnp.asarray(table)[action] for table in (TAKES_LANE, TAKES_TOP, DISCARDS)
    )

    # The hand gives what the table's cards lack of 13, and refills at once.
    points = (lanes * game.free).sum(dtype=np.uint8)
    spent = jnp.where(discard > 0, discard, legal * (KING - points - takes_top * game.pile[0]))
    drawn = (spent > 0) * game.stock[0]

    heights = game.heights - lanes
    pile = jnp.where(takes_top, without_first(game.pile), game.pile)
    game = game._replace(
        pyramid=game.pyramid * (heights[SLOT_LANE] > SLOT_ROW - SLOT_LANE),
        heights=heights,
        free=free_cards(game.pyramid, heights),
        pile=jnp.where(discard > 0, with_first(discard, game.pile), pile),
        stock=jnp.where(spent > 0, without_first(game.stock), game.stock),
        hand=add(drawn, take(spent, game.hand)),
        unseen=take(drawn, game.unseen),
    )
    game = game._replace(over=is_won(game, rules) | is_stuck(game))
    return game._replace(mask=legal_actions(game)), points, legal


def free_cards(pyramid: Array, heights: Array) -> Array:
    """A lane's lowest card is free once the next lane is shorter."""
    lowest = pyramid[jnp.asarray(LOWEST_SLOT)[np.arange(LANES), heights]]
    return lowest * (heights > without_first(heights))


def is_won(game: State, rules: Rules) -> Array:
    won = game.heights[0] == 0  # the apex goes last
    if rules.goal != "pyramid":
        won &= game.hand[0] == 0  # a hand is empty only once the stock is
    if rules.goal == "all":
        won &= game.pile[0] == 0
    return won


def is_stuck(game: State) -> Array:
    """The stock is empty, and the cards in play hold no king and no two that add up to 13."""
    in_play = game.hand[0]
    for card in (game.pile[0], *game.free):
        in_play |= set_of(card)
    removals = in_play >> KING
    for low in range(1, 7):
        removals |= (in_play >> low) & (in_play >> KING - low) & 1
    return (game.unseen[0] == 0) & (removals == 0)


def observe(game: State, rules: Rules) -> Array:
    """A row for each rank, with a 1 in each column where the sight shows it."""
    pile, unseen = game.pile, game.unseen
    if rules.sight == "open":
        pile |= game.stock[::-1]
    if rules.sight == "top":
        pile, unseen = pile * (np.arange(MAX_PILE) == 0), jnp.zeros_like(unseen)
    # Rows are copied, and then tested in one flat pass: XLA is slow to flatten a matrix it makes.
    low, high = (
        jnp.concatenate([game.pyramid, pile, game.hand >> bits, unseen >> bits], dtype=np.uint8)
        for bits in (0, 8)
    )
    rows = jnp.concatenate([low if rank < 8 else high for rank in RANKS])
    return (rows & TESTED_BITS == WANTED_BITS).astype(np.int8)


def random_order(key: Array, count: ArrayLike, size: int) -> Array:
    """The numbers below `size`, with the first `count` of them shuffled, after Fisher and Yates.

    Each in turn takes a random place, up to its own, and whatever was there moves to the end.
    `jax.random.permutation` would sort, which is several times slower.
    """
    turns = np.arange(size, dtype=np.uint8)
    chosen = (jax.random.bits(key, (size,), np.uint32) >> 6) * (turns + 1) >> 26
    chosen = jnp.where(turns < count, chosen.astype(np.uint8), turns)

    def take_turn(places: Array, turn: Array) -> tuple[Array, None]:
        return jnp.where((turns < turn) & (places == chosen[turn]), turn, places), None

    return jax.lax.scan(take_turn, chosen, jnp.asarray(turns), unroll=4)[0]


def random_deck(key: Array) -> Array:
    return random_order(key, DECK_SIZE, DECK_SIZE) // 4 + 1


def shuffle_stock(key: Array, game: State) -> State:
    return game._replace(stock=game.stock[random_order(key, (game.stock > 0).sum(), MAX_PILE)])


def with_first(first: ArrayLike, row: Array) -> Array:
    return jnp.where(np.arange(len(row)) == 0, first, jnp.pad(row[:-1], (1, 0)))


def without_first(row: Array) -> Array:
    return jnp.pad(row[1:], (0, 1))


def set_of(card: ArrayLike) -> Array:
    return jnp.left_shift(np.uint16(1), card) & EVERY_RANK


def partner_of(card: Array) -> Array:
    """The set of the rank that makes 13 with it. That is empty for a king, and for no card."""
    return set_of(KING - card) * (card > 0)


def add(card: Array, bag: Array) -> Array:
    return bag | (set_of(card) & with_first(EVERY_RANK, bag))


def take(card: Array, bag: Array) -> Array:
    return bag & (~set_of(card) | without_first(bag))


def bag_of(cards: Array) -> Array:
    counts = (cards[:, None] == RANKS).sum(0, dtype=np.uint8)
    return ((counts > np.arange(4, dtype=np.uint8)[:, None]) * set_of(RANKS)).sum(1, np.uint16)
