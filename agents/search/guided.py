"""`guided`: `search` among the moves that a network considers, leaning towards its choice."""

import numpy as np

from p13agents.core.agent import Network, as_batch
from p13agents.heuristics.lookahead import safe_masks
from p13agents.search import Search
from p13env import Rules

GUIDED_EFFORT = 32
_LEAST_ODDS = 0.01  # against the network's choice, of a move that is searched
_WEIGHT_OF_LOG_ODDS = 0.015  # beside a move's mean worth, which goes from 0 to 1


class Guided:
    """The two err differently: a network miscounts, and a search acts as if it knew the stock."""

    def __init__(
        self, rules: Rules, network: Network, effort: int = GUIDED_EFFORT, seed: int = 0
    ) -> None:
        self.rules, self.network, self._search = rules, network, Search(rules, effort, seed=seed)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, allowed = as_batch(observations, masks)
        safe = safe_masks(observations, self.rules) & allowed
        may_win = safe.any(1)
        chances = self.network.predict(observations, np.where(may_win[:, None], safe, allowed))[0]
        actions = chances.argmax(1)
        for row in np.flatnonzero(may_win):
            odds = chances[row] / chances[row].max()
            considered = np.flatnonzero(odds >= _LEAST_ODDS)
            if len(considered) > 1:
                leaning = _WEIGHT_OF_LOG_ODDS * np.log(np.maximum(odds, _LEAST_ODDS))
                actions[row] = self._search.best_of(observations[row], considered, leaning)
        return np.asarray(actions)
