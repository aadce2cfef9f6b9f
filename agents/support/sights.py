"""Which sight an observation was made under, and what a narrower sight would show of it.

The *sight* is the rule that says what a player is shown. "standard" shows the whole pile, and how
many cards of each rank are unseen. "open" also shows the stock's order. "top" shows only the top
card of the pile, and nothing of the unseen cards.

A solo observation is a grid of zeros and ones, with a row for each rank. From left to right its
columns are the pyramid, the pile (top card first), the hand, and the unseen cards. An open stock
is written in the last of the pile's columns, which the pile itself is too short to reach.
"""

from typing import Any

import numpy as np

from p13env import InputError, decode
from p13env.toolkit.game import check_whole
from p13env.toolkit.layout import (
    HAND_COLUMN,
    KING,
    OBSERVATION_SIZE,
    PILE_COLUMN,
    ROW_SIZE,
    UNSEEN_COLUMN,
)


def restrict_to_sight(observations: np.ndarray, sight: str) -> np.ndarray:
    """Return a copy of a batch of observations, with zeros for whatever `sight` hides."""
    restricted = observations.copy()
    # This is a view of the copy, of shape (game, rank, column).
    grids = restricted[:, :OBSERVATION_SIZE].reshape(len(restricted), KING, ROW_SIZE)
    if sight == "top":
        grids[..., PILE_COLUMN + 1 : HAND_COLUMN] = 0
        grids[..., UNSEEN_COLUMN:] = 0
    elif sight == "standard":
        stock_sizes = grids[..., UNSEEN_COLUMN:].sum(axis=(1, 2))
        first_stock_columns = HAND_COLUMN - stock_sizes
        # A mask over the pile's columns, which is 0 in those that an open stock would fill.
        is_before_stock = np.arange(PILE_COLUMN, HAND_COLUMN) < first_stock_columns[:, None, None]
        grids[..., PILE_COLUMN:HAND_COLUMN] *= is_before_stock
    return restricted


def options_shown(observation: np.ndarray) -> dict[str, Any] | None:
    """Work out which rules one observation was made under.

    Returns:
        Those of the options `hand_size` and `sight` that the observation gives away, which may be
        neither. None means that no game gives such an observation.
    """
    is_binary = np.isin(observation, (0, 1)).all()
    if not is_binary or not observation.any():
        return None

    (under_standard_sight,) = restrict_to_sight(observation[None], "standard")
    try:
        view = decode(under_standard_sight)
    except InputError:
        return None

    try:
        check_whole(view)
    except InputError:
        # Some cards are missing, which only the sight "top" can explain.
        shows_more_than_top = len(view.unseen) > 0 or len(view.pile) > 1
        if shows_more_than_top:
            return None
        return {"sight": "top"}

    # With no stock left, the hand may not be full and there is no order to show. At a table the
    # unseen cards include the other hands, so they do not prove that there is a stock.
    is_from_a_table = len(observation) > OBSERVATION_SIZE
    if not view.unseen or is_from_a_table:
        return {}

    shows_stock_order = (under_standard_sight != observation).any()
    sight = "open" if shows_stock_order else "standard"
    return {"hand_size": len(view.hand), "sight": sight}
