"""The agent `search`: it looks ahead over sampled orders of the unseen cards.

A *sample* is the present game with its stock shuffled. In each sample, every candidate move is
followed by a short depth-first search for a win, which gives the move a value from 0 to 1 (see
`votes.py`). The move with the highest total is played. The agent is fair: it never reads the real
order of a hidden stock.
"""

import hashlib

import numpy as np

from p13agents.core.policy import ActionFunction
from p13agents.heuristics import greedy
from p13agents.heuristics.lookahead import PlaysByRules, games_from_observations, safe_mask
from p13agents.migrations.results import as_rules
from p13agents.search.batches import act_one_by_one
from p13agents.search.known_stock import LineFollower
from p13agents.search.votes import add_votes
from p13env import Rules, State
from p13env.toolkit.compiled import SEARCH, UNKNOWN, WINNABLE, descend_from, new_search, new_table
from p13env.toolkit.layout import ACTIONS, OBSERVATION_SIZE
from p13env.toolkit.solver import Solution
from p13env.toolkit.support import check_integer

DEFAULT_EFFORT = 64
MAX_EFFORT = 100_000

# With a hidden stock, samples are drawn in rounds, and weak moves are dropped after each round.
_SAMPLES_PER_ROUND = 8
# A move that has won every sample outright is played once this share of the effort is spent.
_EFFORT_SHARE_IF_FLAWLESS = 0.25
# A move is dropped if its total trails the best by more than this times the root of the samples.
_ALLOWED_LAG = 0.4
# Near-ties go to the move with the most appeal, which is the solver's guess at first sight.
_APPEAL_WEIGHT = 0.005

# With an open stock, one attempt visits this many positions, which is about what one sample costs
# over all its moves.
_NODES_PER_ATTEMPT = 300
# The attempts take these in turn, as the size of the noise that is added to each move's appeal.
_ATTEMPT_NOISES = (0, 10, 30, 60, 20, 120)

_REFUTED_TABLE_BITS = 12  # the table of positions that are known to be lost has 2**12 rows
_SEED_BYTES = 7  # so that a seed fits in a signed 64-bit integer
_UNPICKLED_ATTRIBUTES = ("_workspace", "_refuted_table")


class Search(PlaysByRules):
    """For each move, deals the unseen cards up to `effort` times and tries to win each such game.

    Its choice is a function of the observation, the mask and the seed. Where the stock lies face
    up, it first spends the same effort on the real order, and follows a win that it finds.

    Args:
        rules: The rules of its game. By default they are the classic ones.
        effort: The most samples that it draws for one move, from 1 to 100,000.
        *pickled: Used only by the pickles of earlier releases, which give the seed by position.
        seed: The seed of its samples, from 0 up.

    Attributes:
        rules: The rules of its game.
        effort: The most samples that it draws for one move.
        seed: The seed of its samples.

    Raises:
        InputError: If `rules` is not a `p13env.Rules`, or `effort` or `seed` is out of range.
    """

    __module__ = "p13agents.search"

    def __init__(
        self, rules: Rules | None = None, effort: int = DEFAULT_EFFORT, *pickled: int, seed: int = 0
    ) -> None:
        if rules and pickled:
            rules = as_rules(rules)
            seed = pickled[0]
        super().__init__(rules or Rules())
        self.effort = check_integer("effort", effort, 1, MAX_EFFORT)
        self.seed = check_integer("seed", seed, 0)
        self._allocate_working_memory()

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Choose an action in one position, with no memory of earlier ones.

        Args:
            observation: One game's observation, of shape (780,).
            mask: Its action mask, of shape (58,).

        Returns:
            A legal action.

        Raises:
            InputError: If the observation hides cards, as it does under the sight "top".
        """
        policy = self.new_game()
        return int(policy(observation, mask))

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Choose an action in each of `n` unrelated positions.

        Args:
            observations: An array of shape (n, 780).
            masks: An array of shape (n, 58).

        Returns:
            The actions, of shape (n,). A row whose mask is all 0 gets the action 0.

        Raises:
            InputError: If an array has the wrong shape, or an observation hides cards.
        """
        return act_one_by_one(self, observations, masks)

    def new_game(self, rng: np.random.Generator | None = None) -> ActionFunction:
        """Start one game.

        Args:
            rng: Ignored, since the samples come from `seed`.

        Returns:
            A function `policy(observation, mask) -> action`. With an open stock it remembers a
            winning line once it has found one.
        """
        if self.rules.sight == "open":
            return LineFollower(self.rules, self._search_real_stock, self._choose_by_sampling)
        return self._choose_by_sampling

    def best_of(self, observation: np.ndarray, actions: np.ndarray, leaning: np.ndarray) -> int:
        """Choose among some actions by trying them in the same samples.

        Args:
            observation: One game's observation, of shape (780,).
            actions: The candidates, as an integer array that is not empty.
            leaning: A bonus for every action, of shape (58,). It is added to the action's value in
                each sample.

        Returns:
            The best candidate.

        Raises:
            InputError: If the observation hides cards.
        """
        solo_observation = np.asarray(observation)[:OBSERVATION_SIZE]
        game = games_from_observations(solo_observation[None], self.rules)
        seed = self._seed_for(solo_observation)
        value_sums = np.zeros(ACTIONS)
        appeals = np.zeros(ACTIONS)

        for samples_before in range(0, self.effort, _SAMPLES_PER_ROUND):
            samples = min(samples_before + _SAMPLES_PER_ROUND, self.effort)
            add_votes(
                workspace=self._workspace,
                refuted_table=self._refuted_table,
                memory=game,
                actions=actions,
                seed=seed,
                first_sample=samples_before,
                stop_sample=samples,
                value_sums=value_sums,
                appeals=appeals,
            )
            totals = value_sums[actions] + samples * leaning[actions]
            best_index = np.argmax(totals + _APPEAL_WEIGHT * appeals[actions])
            best_action = int(actions[best_index])

            has_sampled_enough = samples >= self.effort * _EFFORT_SHARE_IF_FLAWLESS
            is_flawless = value_sums[best_action] == samples
            if has_sampled_enough and is_flawless:
                break

            is_close_to_best = totals >= totals[best_index] - _ALLOWED_LAG * samples**0.5
            actions = actions[is_close_to_best]
            if len(actions) == 1:
                break
        return best_action

    def _choose_by_sampling(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Return the best of the moves that are not provably lost."""
        is_safe = safe_mask(observation, self.rules) & (np.asarray(mask) != 0)
        safe_actions = np.flatnonzero(is_safe)
        if len(safe_actions) == 0:  # the game is lost, so it is played for the score
            return greedy(observation, mask)
        if len(safe_actions) == 1:
            return int(safe_actions[0])
        return self.best_of(observation, safe_actions, leaning=np.zeros(ACTIONS))

    def _seed_for(self, observation: np.ndarray) -> int:
        """Return the seed of a position's samples, which no earlier position has any effect on."""
        position_bytes = np.packbits(observation != 0).tobytes()
        digest = hashlib.blake2b(position_bytes + str(self.seed).encode()).digest()
        return int.from_bytes(digest[:_SEED_BYTES], "little")

    def _search_real_stock(self, state: State) -> Solution:
        """Make `effort` short searches of an open stock, each trying the moves in another order."""
        game = games_from_observations(state.observation()[None], self.rules)
        search = self._workspace.view(SEARCH)[0]
        # A new era voids what the table holds about other stocks. The attempts then share it.
        search["era"] += 1

        total_nodes = 0
        for attempt in range(self.effort):
            noise = _ATTEMPT_NOISES[attempt % len(_ATTEMPT_NOISES)]
            noise_seed = attempt
            verdict, nodes = descend_from(
                self._workspace, self._refuted_table, game, _NODES_PER_ATTEMPT, noise, noise_seed
            )
            total_nodes += nodes
            if verdict == WINNABLE:
                winning_line = search["line"][: search["line_length"]]
                return Solution("winnable", tuple(winning_line.tolist()), total_nodes)
            if verdict != UNKNOWN:
                return Solution("unwinnable", (), total_nodes)
        return Solution("unknown", (), total_nodes)

    def _allocate_working_memory(self) -> None:
        """Make the arrays that the compiled search works in."""
        self._workspace = new_search()
        self._refuted_table = new_table(_REFUTED_TABLE_BITS)

    def __getstate__(self) -> dict[str, object]:
        attributes = vars(self).items()
        return {name: value for name, value in attributes if name not in _UNPICKLED_ATTRIBUTES}

    def __setstate__(self, stored: dict[str, object]) -> None:
        vars(self).update(stored)
        self._allocate_working_memory()
