"""Answering a batch of positions with an agent that searches one position at a time."""

import numpy as np

from p13agents.core.policy import ActionFunction, as_batch


def act_one_by_one(
    choose_action: ActionFunction, observations: np.ndarray, masks: np.ndarray
) -> np.ndarray:
    """Call `choose_action(observation, mask)` on each row, and return the actions.

    A finished game, whose mask is all 0, gets the action 0.
    """
    observations, allowed = as_batch(observations, masks)
    actions = np.zeros(len(allowed), np.int64)
    for row, mask in enumerate(allowed):
        if mask.any():
            actions[row] = choose_action(observations[row], mask)
    return actions
