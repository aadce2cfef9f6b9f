"""The agent `guided`: `search` among the moves that a network considers likely.

The two make different mistakes, and so correct each other: a network miscounts cards, and a search
over sampled stocks acts as if it would know the stock's order.
"""

import numpy as np

from p13agents.core.agent import NetworkProtocol
from p13agents.core.policy import as_batch
from p13agents.heuristics.lookahead import safe_masks
from p13agents.search.sampling import Search
from p13env import Rules

GUIDED_EFFORT = 32
# A move's odds are its probability divided by that of the network's first choice. A move with
# lower odds than this is not searched.
_MIN_ODDS = 0.01
# The weight of a move's log odds beside its mean value in the search, which is from 0 to 1.
_LOG_ODDS_WEIGHT = 0.015


class Guided:
    """Searches the moves that a network finds likely, and leans towards the likelier ones.

    Args:
        rules: The rules of its game.
        network: The network that gives each move a probability.
        effort: The most samples of the stock that the search draws for one move.
        seed: The seed of those samples.
    """

    def __init__(
        self, rules: Rules, network: NetworkProtocol, effort: int = GUIDED_EFFORT, seed: int = 0
    ) -> None:
        self.rules = rules
        self.network = network
        self._search = Search(rules, effort, seed=seed)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return an action for each of a batch of unrelated positions."""
        observations, allowed = as_batch(observations, masks)

        # The network chooses among the moves that are not provably lost, if there are any.
        is_safe = safe_masks(observations, self.rules) & allowed
        may_win = is_safe.any(axis=1)
        offered = np.where(may_win[:, None], is_safe, allowed)
        probabilities, _ = self.network.predict(observations, offered)
        actions = probabilities.argmax(axis=1)

        # Where the game may still be won and the network is in doubt, the search decides.
        for row in np.flatnonzero(may_win):
            odds = probabilities[row] / probabilities[row].max()
            candidates = np.flatnonzero(odds >= _MIN_ODDS)
            if len(candidates) > 1:
                leaning = _LOG_ODDS_WEIGHT * np.log(np.maximum(odds, _MIN_ODDS))
                actions[row] = self._search.best_of(observations[row], candidates, leaning)
        return np.asarray(actions)
