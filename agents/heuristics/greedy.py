"""The agent `greedy`: it removes cards whenever it can, with no thought for later moves."""

import numpy as np

from p13agents.core.policy import ask_about_one
from p13env.toolkit.game import greedy_actions


def greedy(observation: np.ndarray, mask: np.ndarray) -> int:
    """Choose a removal by a fixed priority, or a discard if there is no removal.

    Args:
        observation: One game's observation, of shape (780,).
        mask: Its action mask, of shape (58,).

    Returns:
        A legal action.
    """
    return ask_about_one(greedy_actions, observation, mask)
