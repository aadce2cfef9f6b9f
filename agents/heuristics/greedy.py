"""`greedy`: a removal whenever there is one, by a fixed priority."""

import numpy as np

from p13env.toolkit.game import best_at_first_sight


def greedy(observation: np.ndarray, mask: np.ndarray) -> int:
    return best_at_first_sight(observation, mask)
