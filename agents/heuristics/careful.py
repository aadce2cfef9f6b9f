"""The agent `careful`: it plays greedily, but avoids the moves that provably lose the game."""

import numpy as np

from p13agents.heuristics.greedy import greedy
from p13agents.heuristics.lookahead import PlaysByRules, safe_mask


class Careful(PlaysByRules):
    """Plays like `greedy`, among the moves after which the game is not provably lost.

    It counts cards: a move is safe if the pyramid could still be cleared after it, supposing that
    the whole stock were in hand. If no move is safe, it plays greedily for the score.

    Args:
        rules: The rules of its game. By default they are the classic ones.

    Attributes:
        rules: The rules of its game.

    Raises:
        InputError: If `rules` is not a `p13env.Rules`.
    """

    __module__ = "p13agents.heuristics"

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Choose an action.

        Args:
            observation: One game's observation, of shape (780,).
            mask: Its action mask, of shape (58,).

        Returns:
            A legal action.

        Raises:
            InputError: If the observation hides cards, as it does under the sight "top".
        """
        is_safe = safe_mask(observation, self.rules) & (mask != 0)
        if is_safe.any():
            return greedy(observation, is_safe)
        return greedy(observation, mask)
