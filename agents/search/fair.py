"""The agent `fair`: the best possible play that does not know the stock's order."""

import numpy as np

from p13agents.core.policy import ActionFunction
from p13agents.heuristics import greedy
from p13agents.heuristics.lookahead import PlaysByRules, games_from_observations
from p13agents.search.batches import act_one_by_one
from p13env import State
from p13env.toolkit.solver import FairPlay


class Fair(PlaysByRules):
    """Plays a move with the highest exact chance to win, as `p13env.fair_values` gives it.

    Only the ladder's games, and those that start near their end, are small enough for this. A game
    that is lost is played greedily, for the score.
    """

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return an action for each of a batch of unrelated positions."""

        def choose_in_new_game(observation: np.ndarray, mask: np.ndarray) -> int:
            policy = self.new_game()
            return int(policy(observation, mask))

        return act_one_by_one(choose_in_new_game, observations, masks)

    def new_game(self, rng: np.random.Generator | None = None) -> ActionFunction:
        """Return a policy for one game, which reuses its work from move to move."""
        fair_play = FairPlay()

        def policy(observation: np.ndarray, mask: np.ndarray) -> int:
            game = games_from_observations(observation[None], self.rules)
            action = fair_play.best_action(State._of(game, self.rules))
            if action is None:  # no move has any chance
                return greedy(observation, mask)
            return action

        return policy
