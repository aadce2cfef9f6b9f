"""`random`: any legal action."""

import numpy as np

from p13agents.core.agent import ActionFunction, agent_rng, as_batch


class Random:
    __module__ = "p13agents.heuristics"

    def __init__(self, seed: int = 0) -> None:
        self._rng = agent_rng(seed)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        _, allowed = as_batch(observations, masks)
        return np.asarray(((1 + self._rng.random(allowed.shape)) * allowed).argmax(1))

    def new_game(self, rng: np.random.Generator) -> ActionFunction:
        def choose(observation: np.ndarray, mask: np.ndarray) -> int:
            legal = mask.nonzero()[0]
            return int(legal[rng.integers(len(legal))])

        return choose
