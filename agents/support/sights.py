"""Which sight an observation was made under, and what a narrower one would show of it."""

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

NARROWEST_FIRST = ("top", "standard", "open")


def restrict_to_sight(observations: np.ndarray, sight: str) -> np.ndarray:
    """A batch of observations, less whatever `sight` hides."""
    shown = observations.copy()
    rows = shown[:, :OBSERVATION_SIZE].reshape(len(shown), KING, ROW_SIZE)  # a view
    if sight == "top":
        rows[..., PILE_COLUMN + 1 : HAND_COLUMN] = rows[..., UNSEEN_COLUMN:] = 0
    elif sight == "standard":
        stock_begins = HAND_COLUMN - rows[..., UNSEEN_COLUMN:].sum((1, 2))
        in_pile = np.arange(PILE_COLUMN, HAND_COLUMN) < stock_begins[:, None, None]
        rows[..., PILE_COLUMN:HAND_COLUMN] *= in_pile
    return shown


def options_shown(observation: np.ndarray) -> dict[str, Any] | None:
    """The rule options that one observation gives away. None if no game looks like this."""
    if not (np.isin(observation, (0, 1)).all() and observation.any()):
        return None
    standard = restrict_to_sight(observation[None], "standard")[0]
    try:
        view = decode(standard)
    except InputError:
        return None
    try:
        check_whole(view)
    except InputError:
        return None if view.unseen or len(view.pile) > 1 else {"sight": "top"}
    if not view.unseen or len(observation) > OBSERVATION_SIZE:
        return {}
    sight = "standard" if (standard == observation).all() else "open"
    return {"hand_size": len(view.hand), "sight": sight}
