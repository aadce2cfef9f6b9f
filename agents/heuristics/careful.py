"""`careful`: greedy, among the moves after which the game is not provably lost."""

import numpy as np

from p13agents.heuristics.greedy import greedy
from p13agents.heuristics.lookahead import PlaysByRules, safe_masks


class Careful(PlaysByRules):
    __module__ = "p13agents.heuristics"

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        # Counting: could the pyramid still be cleared, even with the whole stock in hand?
        safe = safe_masks(np.asarray(observation)[None], self.rules)[0] & (mask != 0)
        return greedy(observation, safe if safe.any() else mask)
