"""The games that a method trains on, as a vector environment that a checkpoint can store."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from p13env import Pyramid13VectorEnv, State


class TrainingGames(Pyramid13VectorEnv):
    """Games with int8 observations, of which a finished one starts again within the same step.

    Args:
        count: the number of games.
        settings: the run's `RunSettings`.
        decks: the deals to draw from, of shape (deals, 52). With none, any deal may come up.

    Attributes:
        is_continuing: whether `reset` leaves the games as they are. That holds from their
            restoring until the loop begins, so that a method starts them as a new run does.
    """

    def __init__(self, count: int, settings: Any, decks: np.ndarray) -> None:
        rules = settings.rules
        super().__init__(
            count,
            autoreset_mode=AutoresetMode.SAME_STEP,
            goal=rules.goal,
            hand_size=rules.hand_size,
            sight=rules.sight,
            start=rules.start,
            reward=settings.reward,
            illegal=settings.illegal,
            dtype=np.int8,
        )
        if len(decks) > 0:
            self._batch.settings.pool = decks
        self.is_continuing = False

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        """Start new games, or return the ones in progress if the run is being resumed."""
        if self.is_continuing:
            return super().reset(options={"reset_mask": np.zeros(self.num_envs, bool)})
        return super().reset(seed=seed, options=options)

    def state_dict(self) -> dict[str, Any]:
        """Return the games in progress as plain data."""
        stored = self._batch.save()
        for game in stored["games"]:
            game["state"] = game["state"].__getstate__()
        return stored

    def load_state_dict(self, stored: dict[str, Any]) -> None:
        """Take over the games that `state_dict` returned, after checking them."""
        for game in stored["games"]:
            state = State.__new__(State)
            state.__setstate__(game["state"])
            game["state"] = state
        self._batch.load(stored)
        self.is_continuing = self._batch.started
