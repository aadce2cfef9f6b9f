"""The agent `random`: it plays any legal action."""

import numpy as np

from p13agents.core.policy import ActionFunction, agent_rng, as_batch


class Random:
    """Plays each legal action with equal probability.

    Args:
        seed: The seed of the choices that `act` makes. `new_game` uses the generator that it is
            given.
    """

    __module__ = "p13agents.heuristics"

    def __init__(self, seed: int = 0) -> None:
        self._rng = agent_rng(seed)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Choose an action in each of `n` games.

        Args:
            observations: An array of shape (n, 780). Only its shape is looked at.
            masks: An array of shape (n, 58).

        Returns:
            The actions, of shape (n,). A row whose mask is all 0 gets the action 0.

        Raises:
            InputError: If an array has the wrong shape.
        """
        _, allowed = as_batch(observations, masks)
        # Each legal action draws a priority from 1 to 2. The mask sets the others' to 0.
        priorities = (1 + self._rng.random(allowed.shape)) * allowed
        return np.asarray(priorities.argmax(axis=1))

    def new_game(self, rng: np.random.Generator) -> ActionFunction:
        """Start one game.

        Args:
            rng: The source of that game's choices.

        Returns:
            A function `policy(observation, mask) -> action`.
        """

        def policy(observation: np.ndarray, mask: np.ndarray) -> int:
            (legal_actions,) = mask.nonzero()
            return int(legal_actions[rng.integers(len(legal_actions))])

        return policy
