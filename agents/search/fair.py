"""`fair`: the best play that does not know the stock's order."""

import numpy as np

from p13agents.core.agent import ActionFunction
from p13agents.heuristics import greedy
from p13agents.heuristics.lookahead import PlaysByRules, games_behind
from p13agents.search.known_stock import each_alone
from p13env import State
from p13env.toolkit.solver import FairPlay


class Fair(PlaysByRules):
    """Plays a move with the highest of `fair_values`. A lost game is played for points."""

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return each_alone(lambda seen, mask: self.new_game()(seen, mask), observations, masks)

    def new_game(self, rng: np.random.Generator | None = None) -> ActionFunction:
        game = FairPlay()

        def choose(observation: np.ndarray, mask: np.ndarray) -> int:
            state = State._of(games_behind(observation[None], self.rules), self.rules)
            action = game.best_action(state)
            return greedy(observation, mask) if action is None else action

        return choose
