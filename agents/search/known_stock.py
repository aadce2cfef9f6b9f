"""Play where the stock lies face up, so that a winning line can be found and then followed."""

from collections.abc import Callable

import numpy as np

from p13agents.core.agent import ActionFunction, as_batch
from p13agents.heuristics import Careful
from p13agents.heuristics.lookahead import PlaysByRules
from p13env import InputError, Rules, State, decode, sample_state, solve
from p13env.toolkit.solver import Solution


def each_alone(choose: ActionFunction, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    rows = zip(*as_batch(observations, masks), strict=True)
    return np.array([choose(seen, mask) if mask.any() else 0 for seen, mask in rows], np.int64)


class LineFollower:
    """One game's policy. It asks `find` for a win until it has one, or none is left.

    Meanwhile it plays as `undecided` does. A lost game is played for points, as `careful` would.
    """

    def __init__(
        self,
        rules: Rules,
        find: Callable[[State], Solution],
        undecided: ActionFunction | None = None,
    ) -> None:
        self._rules, self._find = rules, find
        self._for_points = Careful(rules)
        self._undecided = undecided or self._for_points
        self._game: State | None = None  # where its last move led
        self._verdict, self._line = "unknown", list[int]()

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        if self._game is None or not np.array_equal(self._game.observation(), observation):
            self._game, self._verdict = _game_shown(observation, self._rules), "unknown"
        if self._verdict == "unknown":
            found = self._find(self._game)
            self._verdict, self._line = found.verdict, list(found.actions)
        if self._line and mask[self._line[0]]:
            action = self._line.pop(0)
        elif self._verdict == "unwinnable":
            action = self._for_points(observation, mask)
        else:
            action, self._verdict = self._undecided(observation, mask), "unknown"
        self._game.step(action)
        return action


def _game_shown(observation: np.ndarray, rules: Rules) -> State:
    view = decode(observation)
    if view.unseen and not view.stock:
        raise InputError(
            "this agent was loaded for an open stock, and this observation shows none: "
            'make the environment with sight="open"'
        )
    return sample_state(observation, np.random.default_rng(0), **rules.as_dict())


class Solver(PlaysByRules):
    """`solver`: wins every game that can be won. Each of its moves is one of `winning_actions`."""

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        return int(self.new_game()(observation, mask))

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return each_alone(self, observations, masks)

    def new_game(self, rng: np.random.Generator | None = None) -> ActionFunction:
        return LineFollower(self.rules, solve)
