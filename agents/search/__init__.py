"""`search`: a fair agent that looks ahead over sampled orders of the unseen cards."""

import hashlib
from collections.abc import Callable

import numpy as np

from p13env import State
from p13env.engine.layout import ACTIONS, OBSERVATION_SIZE
from p13env.plain.variant import Rules
from p13env.solver import Solution
from p13env.solver.depth_first import SEARCH, UNKNOWN, WINNABLE, descend_from, new_search, new_table
from p13env.support.errors import check_integer

from ..heuristics import greedy
from ..heuristics.lookahead import PlaysByRules, games_behind, safe_masks
from ..support.protocol import FunctionAgent, Policy
from .known_stock import LineFollower
from .votes import APPEAL, WORTH, vote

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


class Search(PlaysByRules):
    """For each move, deals the unseen cards up to `effort` times and tries to win each such game.

    Its choice is a function of the observation, the mask and the seed. Where the stock lies face
    up, it first spends the same effort on the real order, and follows a win that it finds.
    """

    __module__ = "p13agents.search"

    def __init__(
        self, goal: str | Rules = "standard", effort: int = DEFAULT_EFFORT, seed: int = 0
    ) -> None:
        super().__init__(goal)
        self.effort = check_integer("effort", effort, 1, MAX_EFFORT)
        self.seed = check_integer("seed", seed, 0)
        self._workspace, self._table = new_search(), new_table(_TABLE_BITS)

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        return int(self.new_game()(observation, mask))

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return FunctionAgent(self).act(observations, masks)

    def new_game(self, rng: np.random.Generator | None = None) -> Policy:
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
        return self._best_of(observation, actions, np.zeros(ACTIONS))

    def _best_of(self, observation: np.ndarray, actions: np.ndarray, leaning: np.ndarray) -> int:
        """`leaning` is added to each action's worth in every sample."""
        tally, add_samples = self._new_tally(observation)
        for first in range(0, self.effort, _SAMPLES_A_ROUND):
            samples = min(first + _SAMPLES_A_ROUND, self.effort)
            add_samples(actions, first, samples)
            worth = tally[WORTH, actions] + samples * leaning[actions]
            place = np.argmax(worth + _WEIGHT_OF_APPEAL * tally[APPEAL, actions])
            best = int(actions[place])
            if samples >= self.effort * _SHARE_IF_FLAWLESS and tally[WORTH, best] == samples:
                break
            actions = actions[worth >= worth[place] - _LAG_ALLOWED * samples**0.5]
            if len(actions) == 1:
                break
        return best

    def win_chances(self, observation: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """For each action, its worth from 0 to 1 over shuffled stocks; 0 for a masked one.

        It ranks moves, and is no player's true chance: a win after backtracking counts in part.
        """
        tally, add_samples = self._new_tally(observation)
        for first in range(0, self.effort, _SAMPLES_A_ROUND):
            add_samples(np.flatnonzero(mask), first, min(first + _SAMPLES_A_ROUND, self.effort))
        return np.asarray(tally[WORTH] / self.effort)

    def _new_tally(self, observation: np.ndarray) -> tuple[np.ndarray, Callable[..., None]]:
        seen = np.asarray(observation)[:OBSERVATION_SIZE]
        game, tally = games_behind(seen[None], self.rules), np.zeros((2, ACTIONS))
        key = hashlib.blake2b(np.packbits(seen != 0).tobytes() + str(self.seed).encode())
        seed = int.from_bytes(key.digest()[:7], "little")

        def add_samples(actions: np.ndarray, first: int, stop: int) -> None:
            vote(self._workspace, self._table, game, actions, seed, first, stop, _NODES, tally)

        return tally, add_samples

    def __reduce__(self) -> tuple[object, ...]:
        return Search, (self.rules, self.effort, self.seed)
