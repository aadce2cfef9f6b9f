"""Play where the stock lies face up, and the agent `solver`.

With an open stock nothing is hidden. So a *winning line*, a list of actions that wins the game, can
be found once and then followed to the end.
"""

from collections.abc import Callable

import numpy as np

from p13agents.core.policy import ActionFunction
from p13agents.heuristics import Careful
from p13agents.heuristics.lookahead import PlaysByRules
from p13agents.search.batches import act_one_by_one
from p13env import InputError, Rules, State, decode, sample_state, solve
from p13env.toolkit.solver import Solution


class Solver(PlaysByRules):
    """Wins every game that can be won. Each of its moves is one of `p13env.winning_actions`."""

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Return an action for one position, which is solved from scratch."""
        policy = self.new_game()
        return int(policy(observation, mask))

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return an action for each of a batch of unrelated positions."""
        return act_one_by_one(self, observations, masks)

    def new_game(self, rng: np.random.Generator | None = None) -> ActionFunction:
        """Return a policy for one game, which solves it once and then follows the line."""
        return LineFollower(self.rules, solve)


class LineFollower:
    """A policy for one game, which looks for a winning line and then follows it.

    It searches at every move until it has a line, or a proof that there is none. A game that is
    lost is played for the score, as `careful` plays it.

    Args:
        rules: The rules of the game, which must have an open stock.
        find_win: The search. It may give up, with the verdict "unknown".
        while_undecided: The policy that moves when the search gives up. By default it is `careful`.
    """

    def __init__(
        self,
        rules: Rules,
        find_win: Callable[[State], Solution],
        while_undecided: ActionFunction | None = None,
    ) -> None:
        self._rules = rules
        self._find_win = find_win
        self._play_for_score = Careful(rules)
        self._while_undecided = while_undecided or self._play_for_score
        self._state: State | None = None  # the position that its last move led to
        self._verdict = "unknown"
        self._line: list[int] = []  # the rest of the winning line

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Return the next action."""
        # What it has found holds only if nothing but its own move has changed the position.
        if self._state is None or not np.array_equal(self._state.observation(), observation):
            self._state = _state_from_observation(observation, self._rules)
            self._verdict = "unknown"

        if self._verdict == "unknown":
            solution = self._find_win(self._state)
            self._verdict = solution.verdict
            self._line = list(solution.actions)

        can_follow_line = len(self._line) > 0 and mask[self._line[0]]
        if can_follow_line:
            action = self._line.pop(0)
        elif self._verdict == "unwinnable":
            action = self._play_for_score(observation, mask)
        else:
            action = self._while_undecided(observation, mask)
            self._verdict = "unknown"
        self._state.step(action)
        return action


def _state_from_observation(observation: np.ndarray, rules: Rules) -> State:
    """Return the game that an observation with an open stock shows."""
    view = decode(observation)
    stock_is_hidden = len(view.unseen) > 0 and not view.stock
    if stock_is_hidden:
        raise InputError(
            "this agent was loaded for an open stock, and this observation shows none: "
            'make the environment with sight="open"'
        )
    # A sample keeps an open stock in its order, so the generator decides nothing in a solo game.
    return sample_state(observation, np.random.default_rng(0), **rules.as_dict())
