"""Under the sight "top", an agent may be given the standard observation, rebuilt by the tracker."""

from typing import Any

import numpy as np

from p13env import InputError, Tracker

from ..support.protocol import ONE_GAME_AT_A_TIME, Policy, copy_traits
from .batch_agent import with_new_game


class Recall:
    """One game's tracker, and the move that the next observation will follow."""

    def __init__(self) -> None:
        self._tracker = Tracker()
        self.last_action: Any = None

    def see(self, observation: np.ndarray) -> np.ndarray:
        return self._tracker.update(observation, self.last_action)


class Tracked:
    def __init__(self, agent: Any) -> None:
        self.agent = agent
        copy_traits(agent, self)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        raise InputError(ONE_GAME_AT_A_TIME)

    def new_game(self, rng: np.random.Generator) -> Policy:
        recall = Recall()
        policy = with_new_game(self.agent).new_game(rng)

        def choose(observation: np.ndarray, mask: np.ndarray) -> Any:
            recall.last_action = policy(recall.see(observation), mask)
            return recall.last_action

        return choose
