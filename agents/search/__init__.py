"""`search`: a fair agent that looks ahead over sampled orders of the unseen cards."""

import hashlib

import numpy as np

from p13agents.core.agent import ActionFunction
from p13agents.heuristics import greedy
from p13agents.heuristics.lookahead import PlaysByRules, games_behind, safe_masks
from p13agents.migrations.results import as_rules
from p13agents.search.known_stock import LineFollower, each_alone
from p13agents.search.votes import APPEAL, WORTH, vote
from p13env import Rules, State
from p13env.toolkit.compiled import SEARCH, UNKNOWN, WINNABLE, descend_from, new_search, new_table
from p13env.toolkit.layout import ACTIONS, OBSERVATION_SIZE
from p13env.toolkit.solver import Solution
from p13env.toolkit.support import check_integer

__all__ = ["Search"]

DEFAULT_EFFORT = 64
MAX_EFFORT = 100_000
_NODES = 100  # a sampled game that is not won within this many positions counts as lost
_NODES_WITH_THE_STOCK_KNOWN = 300  # about what one sample costs, over all its moves
_NOISES = (0, 10, 30, 60, 20, 120)
_SAMPLES_A_ROUND = 8
_SHARE_IF_FLAWLESS = 0.25  # of the effort, after which a move that won every game is played
_LAG_ALLOWED = 0.4  # times the root of the samples: a move further behind is dropped
_WEIGHT_OF_APPEAL = 0.005  # near-ties go to the move that looks best at first sight
_TABLE_BITS = 12
_SCRATCH = ("_workspace", "_table")


class Search(PlaysByRules):
    """For each move, deals the unseen cards up to `effort` times and tries to win each such game.

    Its choice is a function of the observation, the mask and the seed. Where the stock lies face
    up, it first spends the same effort on the real order, and follows a win that it finds.
    """

    __module__ = "p13agents.search"

    def __init__(
        self, rules: Rules | None = None, effort: int = DEFAULT_EFFORT, *pickled: int, seed: int = 0
    ) -> None:
        if rules and pickled:  # earlier releases' pickles give three values in a row
            rules, seed = as_rules(rules), pickled[0]
        super().__init__(rules or Rules())
        self.effort = check_integer("effort", effort, 1, MAX_EFFORT)
        self.seed = check_integer("seed", seed, 0)
        self._workspace, self._table = new_search(), new_table(_TABLE_BITS)

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        return int(self.new_game()(observation, mask))

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return each_alone(self, observations, masks)

    def new_game(self, rng: np.random.Generator | None = None) -> ActionFunction:
        if self.rules.sight == "open":
            return LineFollower(self.rules, self._look_for_a_win, self._by_votes)
        return self._by_votes

    def _look_for_a_win(self, state: State) -> Solution:
        """`effort` short descents with the stock's real order, each in another order of moves."""
        game, search = (
            games_behind(state.observation()[None], self.rules),
            self._workspace.view(SEARCH),
        )
        search["era"] += 1
        nodes = 0
        for attempt in range(self.effort):
            noise = _NOISES[attempt % len(_NOISES)]
            verdict, visited = descend_from(
                self._workspace, self._table, game, _NODES_WITH_THE_STOCK_KNOWN, noise, attempt
            )
            nodes += visited
            if verdict == WINNABLE:
                line = search[0]["line"][: search[0]["line_length"]]
                return Solution("winnable", tuple(line.tolist()), nodes)
            if verdict != UNKNOWN:
                return Solution("unwinnable", (), nodes)
        return Solution("unknown", (), nodes)

    def _by_votes(self, observation: np.ndarray, mask: np.ndarray) -> int:
        safe = safe_masks(np.asarray(observation)[None], self.rules)[0] & (np.asarray(mask) != 0)
        actions = np.flatnonzero(safe)
        if len(actions) < 2:  # there is no choice, or the game is lost and only points are left
            return greedy(observation, safe if len(actions) else mask)
        return self.best_of(observation, actions, np.zeros(ACTIONS))

    def best_of(self, observation: np.ndarray, actions: np.ndarray, leaning: np.ndarray) -> int:
        """`leaning` is added to each action's worth in every sample."""
        seen = np.asarray(observation)[:OBSERVATION_SIZE]
        game, tally = games_behind(seen[None], self.rules), np.zeros((2, ACTIONS))
        key = hashlib.blake2b(np.packbits(seen != 0).tobytes() + str(self.seed).encode())
        seed = int.from_bytes(key.digest()[:7], "little")
        for first in range(0, self.effort, _SAMPLES_A_ROUND):
            samples = min(first + _SAMPLES_A_ROUND, self.effort)
            vote(self._workspace, self._table, game, actions, seed, first, samples, _NODES, tally)
            worth = tally[WORTH, actions] + samples * leaning[actions]
            place = np.argmax(worth + _WEIGHT_OF_APPEAL * tally[APPEAL, actions])
            best = int(actions[place])
            if samples >= self.effort * _SHARE_IF_FLAWLESS and tally[WORTH, best] == samples:
                break
            actions = actions[worth >= worth[place] - _LAG_ALLOWED * samples**0.5]
            if len(actions) == 1:
                break
        return best

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in _SCRATCH}

    def __setstate__(self, stored: dict[str, object]) -> None:
        vars(self).update(stored, _workspace=new_search(), _table=new_table(_TABLE_BITS))
