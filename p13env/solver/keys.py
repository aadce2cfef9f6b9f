"""Packing a solo position into a key, for the hash tables of the searches.

A key holds all that the rest of a game depends on, but for the order of the cards. That order is
stood for by an *era*: a number that the search changes whenever it turns to another deal. Entries
of earlier eras then never match, so a table never needs wiping. Within an era, equal keys always
mean equal positions, up to suits.

A table is an int64 array with a power of two rows, each of which begins with a key. A key has one
row where it can be stored, and overwrites what was there. That bounds the memory, and can only
cost time.
"""

from typing import NamedTuple

import numpy as np

from p13env.engine.bits import wide
from p13env.engine.card_sets import rank_counts, rank_of
from p13env.engine.game import Game
from p13env.engine.jit import kernel
from p13env.engine.layout import LANES
from p13env.engine.shuffling import random_word

_NEXT_CARD_BITS = 6
_HEIGHT_BITS = 3
_BITS_BELOW_THE_ERA = (1 << (_NEXT_CARD_BITS + _HEIGHT_BITS * LANES)) - 1

_RANK_BITS = 4
_RANKS_PER_WORD = 12
_DEEPEST_RANK_SHIFT = _RANK_BITS * (_RANKS_PER_WORD - 1)
_ALL_BUT_THE_DEEPEST_RANK = (1 << _DEEPEST_RANK_SHIFT) - 1

_UNUSED_HASH_BITS = np.uint64(24)


class PositionKey(NamedTuple):
    """A position in four 64-bit words.

    Attributes:
        progress: From the highest bits down: the era, the next card to draw, and the lanes'
            heights.
        hand: The number of cards of each rank in the hand.
        upper_pile: The ranks of the pile's top 12 cards, with the top in the lowest bits.
        lower_pile: The ranks of the cards under those.
    """

    progress: int
    hand: int
    upper_pile: int
    lower_pile: int


KEY_WORDS = len(PositionKey._fields)


@kernel
def position_key(game: Game, era: int, ignored_pile_cards: int = 0) -> PositionKey:
    """Return a solo position's key, leaving out this many cards at the bottom of the pile."""
    progress = (era << _NEXT_CARD_BITS) | wide(game["next_card"])
    for lane in range(LANES):
        progress = (progress << _HEIGHT_BITS) | wide(game["heights"][lane])

    # Shift each rank into the upper word, whose deepest rank moves on into the lower word.
    upper_pile = 0
    lower_pile = 0
    for place in range(ignored_pile_cards, wide(game["pile_size"])):
        deepest_rank = upper_pile >> _DEEPEST_RANK_SHIFT
        lower_pile = (lower_pile << _RANK_BITS) | deepest_rank
        other_ranks = upper_pile & _ALL_BUT_THE_DEEPEST_RANK
        upper_pile = (other_ranks << _RANK_BITS) | rank_of(game["pile"][place])

    hand = rank_counts(wide(game["hands"][0]))
    return PositionKey(progress, hand, upper_pile, lower_pile)


@kernel
def row_for_hash(table: np.ndarray, hashed: np.uint64) -> int:
    """Turn a 64-bit hash into an index of a table whose length is a power of two."""
    return wide(hashed >> _UNUSED_HASH_BITS) & (len(table) - 1)


@kernel
def row_for_key(table: np.ndarray, key: PositionKey, salt: int) -> int:
    """Return the index of the row where a key belongs. `salt` is hashed along with the key.

    The era is left out, so that which keys share a row does not depend on earlier searches.
    """
    first_hash = random_word(key.progress & _BITS_BELOW_THE_ERA, key.hand)
    second_hash = random_word(key.upper_pile, key.lower_pile + salt + 1)
    return row_for_hash(table, first_hash ^ second_hash)


@kernel
def holds_key(row: np.ndarray, key: PositionKey) -> bool:
    """Return whether a table's row begins with this key."""
    return bool(
        row[0] == key.progress
        and row[1] == key.hand
        and row[2] == key.upper_pile
        and row[3] == key.lower_pile
    )


@kernel
def write_key(row: np.ndarray, key: PositionKey) -> None:
    """Write a key at the beginning of a table's row."""
    row[0] = key.progress
    row[1] = key.hand
    row[2] = key.upper_pile
    row[3] = key.lower_pile
