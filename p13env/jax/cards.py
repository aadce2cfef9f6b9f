"""Cards, rows of cards, sets of ranks and bags of cards, as JAX arrays of fixed shapes.

Terms:
    card: Its rank, from 1 (ace) to 13 (king), since suits change no rule. 0 is no card.
    row: An array of cards, filled from the front and padded with zeros.
    set: A uint16 with bit r set for rank r.
    bag: Cards in no order, as four sets: the ranks that it holds at least once, twice, three times
        and four times.

A user may have JAX refuse to mix types or numbers of axes, so this package converts and adds axes
explicitly.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from p13env.engine.layout import KING

N_SUITS = 4
RANKS = np.arange(1, KING + 1, dtype=np.uint8)
_EVERY_RANK = np.uint16(sum(1 << rank for rank in range(1, KING + 1)))


def keep_if(condition: ArrayLike, values: Array) -> Array:
    """Keep cards or sets where a condition holds, and give no card or the empty set elsewhere."""
    return jnp.asarray(condition).astype(values.dtype) * values


def push_front(first: ArrayLike, row: Array) -> Array:
    """Put an entry at the front of a row. The others move back, and the last falls off."""
    moved_back = jnp.pad(row[:-1], (1, 0))
    is_front = np.arange(len(row)) == 0
    return jnp.where(is_front, first, moved_back)


def drop_front(row: Array) -> Array:
    """Drop the first entry of a row. The others move forward, and a zero fills the end."""
    return jnp.pad(row[1:], (0, 1))


def set_of(card: ArrayLike) -> Array:
    """Make the set of a card's rank, or one for each of several cards. No card gives no rank."""
    return jnp.left_shift(np.uint16(1), jnp.asarray(card, np.uint16)) & _EVERY_RANK


def partner_set_of(card: Array) -> Array:
    """Make the set of the rank that adds up to 13 with a card: empty for a king or no card."""
    is_card = card > 0
    return keep_if(is_card, set_of(KING - card))


def bag_of(cards: Array) -> Array:
    """Make a bag from a row of cards."""
    counts = (cards[:, None] == RANKS[None, :]).sum(axis=0, dtype=np.uint8)
    is_in_set = counts[None, :] > np.arange(N_SUITS, dtype=np.uint8)[:, None]
    return keep_if(is_in_set, set_of(RANKS)[None, :]).sum(axis=1, dtype=np.uint16)


def ranks_in(bag: Array) -> Array:
    """Get the set of the ranks that a bag holds at least once."""
    return bag[0]


def add_to_bag(card: Array, bag: Array) -> Array:
    """Add a card to a bag. No card changes nothing."""
    # A rank that was held k times joins the set of those that are held k + 1 times.
    held_once_fewer = push_front(_EVERY_RANK, bag)
    return bag | (set_of(card) & held_once_fewer)


def take_from_bag(card: Array, bag: Array) -> Array:
    """Take a card out of a bag. No card changes nothing."""
    # The rank stays in a set only if it is also in the next one.
    held_once_more = drop_front(bag)
    return bag & (~set_of(card) | held_once_more)
