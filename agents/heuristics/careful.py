"""The agent `careful`: it plays greedily, but avoids the moves that provably lose the game."""

import numpy as np

from p13agents.core.policy import as_batch, ask_about_one
from p13agents.heuristics.lookahead import PlaysByRules, safe_masks
from p13env.toolkit.game import greedy_actions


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
        return ask_about_one(self.choose_actions, observation, mask)

    def choose_actions(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Choose an action in each of `n` games.

        Args:
            observations: An array of shape (n, 780).
            masks: An array of shape (n, 58).

        Returns:
            The actions, of shape (n,).

        Raises:
            InputError: If an array has the wrong shape, or an observation hides cards.
        """
        observations, is_legal = as_batch(observations, masks)
        is_safe = safe_masks(observations, self.rules) & is_legal
        has_safe_move = is_safe.any(axis=1, keepdims=True)
        return greedy_actions(observations, np.where(has_safe_move, is_safe, is_legal))
