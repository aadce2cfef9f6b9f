"""What the player sees of a game in JAX.

An observation has a row of 60 columns for each of the 13 ranks: 28 for the pyramid's slots, 24 for
the pile and an open stock, 4 for the hand and 4 for the unseen cards. An entry is 1 where the
rules' sight shows a card of that rank. `p13env.jax.cards` defines the terms card, set and bag.

XLA is slow to flatten a matrix that it has made. So the game is written as a row of 60 bytes, that
row is repeated for each rank, and all 780 bytes are then tested in one flat pass.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from p13env.engine.layout import HAND_COLUMN, MAX_PILE, ROW_SIZE
from p13env.jax.cards import RANKS, keep_if
from p13env.jax.rules import State
from p13env.plain.variant import Rules

_BITS_PER_BYTE = 8
_ALL_BITS = 0xFF

# The test of each entry. A byte that is a card must equal the row's rank. A byte that is half of a
# bag's set must have that rank's bit.
_is_card_column = np.arange(ROW_SIZE) < HAND_COLUMN
_rank_bit = 1 << (RANKS[:, None] % _BITS_PER_BYTE)
_TESTED_BITS = np.where(_is_card_column, _ALL_BITS, _rank_bit).astype(np.uint8).ravel()
_WANTED_BITS = np.where(_is_card_column, RANKS[:, None], _rank_bit).astype(np.uint8).ravel()


def observe(game: State, rules: Rules) -> Array:
    """Make the observation of a game, as 780 zeros and ones of type int8."""
    pile = game.pile
    unseen = game.unseen
    if rules.sight == "open":
        pile |= game.stock[::-1]  # the stock fills the pile's columns from their far end
    if rules.sight == "top":
        is_top = np.arange(MAX_PILE) == 0
        pile = keep_if(is_top, pile)
        unseen = jnp.zeros_like(unseen)

    def as_bytes(shift: int) -> Array:
        """Write the game as 60 bytes, with the byte of each set that starts at this bit."""
        parts = [game.pyramid, pile, game.hand >> shift, unseen >> shift]
        return jnp.concatenate([part.astype(np.uint8) for part in parts])

    low_ranks_row = as_bytes(0)
    high_ranks_row = as_bytes(_BITS_PER_BYTE)
    rows = [low_ranks_row if rank < _BITS_PER_BYTE else high_ranks_row for rank in RANKS]
    is_shown = (jnp.concatenate(rows) & _TESTED_BITS) == _WANTED_BITS
    return is_shown.astype(np.int8)
