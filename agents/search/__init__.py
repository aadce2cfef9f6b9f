"""`search`: a fair agent that looks ahead over sampled orders of the unseen cards."""

import hashlib

import numpy as np

from p13env.engine.layout import ACTIONS, OBSERVATION_SIZE
from p13env.errors import check_integer
from p13env.options import Rules
from p13env.solver.depth_first import new_search, new_table

from ..heuristics import greedy
from ..lookahead import games_behind, safe_masks
from .votes import TRIED, WON, WORTH, vote

__all__ = ["Search"]

DEFAULT_EFFORT = 24
MAX_EFFORT = 100_000
_NODES = 150  # a sampled game that is not won within this many positions counts as lost
_SAMPLES_A_ROUND = 4
_TABLE_BITS = 12


class Search:
    """For each move, deals the unseen cards `effort` times and tries to win each such game.

    Its choice is a function of the observation, the mask and the seed.
    """

    __module__ = "p13agents.search"

    def __init__(self, goal: str = "standard", effort: int = DEFAULT_EFFORT, seed: int = 0) -> None:
        self.goal = Rules(goal).goal
        self.effort = check_integer("effort", effort, 1, MAX_EFFORT)
        self.seed = check_integer("seed", seed, 0)
        self._workspace, self._table = new_search(), new_table(_TABLE_BITS)

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        safe = safe_masks(np.asarray(observation)[None], self.goal)[0] & (np.asarray(mask) != 0)
        if not safe.any():  # the game is lost: take what points there are
            return greedy(observation, mask)
        worth = self._tally(observation, np.flatnonzero(safe), drops_laggards=True)[WORTH]
        return greedy(observation, safe & (worth == worth[safe].max()))

    def win_chances(self, observation: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each action, the share of sampled games that were won after it, and its worth."""
        tally = self._tally(observation, np.flatnonzero(mask), drops_laggards=False)
        return tally[WON] / np.maximum(tally[TRIED], 1), tally[WORTH]

    def _tally(self, observation: np.ndarray, actions: np.ndarray, drops_laggards: bool) -> np.ndarray:
        seen = np.asarray(observation)[:OBSERVATION_SIZE]
        game = games_behind(seen[None], self.goal)
        key = hashlib.blake2b(np.packbits(seen != 0).tobytes() + str(self.seed).encode())
        seed = int.from_bytes(key.digest()[:7], "little")
        tally = np.zeros((3, ACTIONS))
        for first in range(0, self.effort, _SAMPLES_A_ROUND):
            if drops_laggards and len(actions) == 1:
                break
            stop = min(first + _SAMPLES_A_ROUND, self.effort)
            vote(self._workspace, self._table, game, actions, seed, first, stop, _NODES, tally)
            if drops_laggards:
                worth = tally[WORTH, actions]
                actions = actions[worth >= worth.max() - W[0] * stop**0.5]
                if tally[WON, actions].min() == stop and stop >= W[1]:  # all that remain look safe
                    break
        return tally

    def __reduce__(self) -> tuple[object, ...]:
        return Search, (self.goal, self.effort, self.seed)

W = [0.4, 8]
