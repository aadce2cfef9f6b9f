"""The one adapter that turns a neural network into an `Agent`.

A network plays its best legal action. Each kind of network supplies a `Scorer`, which only says how
that network scores the 58 actions. `NetworkAdapter` does the rest: it leaves out finished games,
cuts the others into batches, applies the masks, notices NaN, and keeps each game's memory.

Scorers return torch's tensors or JAX's arrays. Importing this module imports neither library.
"""

import functools
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from p13agents.core.about import About, Curve, TrainingRecord
from p13agents.core.agent import Agent
from p13agents.core.policy import Answers, BatchContext, Policy, Turn, stateless_policy
from p13agents.support.weights import Weights, as_array, as_arrays, digest
from p13env import InputError, Rules
from p13env.toolkit.layout import ACTIONS

Tensor: TypeAlias = Any  # a `torch.Tensor` or a `jax.Array`, on any device
# An array or a tensor with one row for each game. Only its scorer knows what a row holds.
Memory: TypeAlias = Any


class Scorer:
    """How one kind of network scores observations. Each kind has a subclass.

    The methods that score get at most `batch_size` games, none of which is finished. Their
    `observations` are (n, observation size), and their `masks` (n, 58). The scores that they return
    are (n, 58), are highest for the action that the network prefers, and need not be masked.

    Attributes:
        policy: the network, such as a torch module.
        weights: the stored weights that it was built from, or None if it is a user's live object.
        batch_size: the most games to score in one call.
        sees_table: whether it reads the longer observation of a seat among several players.
        remembers: whether it needs earlier steps of a game, and so plays by `score_with_memory`.
        scores_are_values: whether its scores are the values of the actions, and not logits.
    """

    policy: Any
    weights: Weights | None
    batch_size: int
    sees_table = False
    remembers = False
    scores_are_values = False

    def for_rules(self, rules: Rules) -> "Scorer":
        """Return the scorer that plays under these rules, or raise `InputError` if it cannot."""
        raise NotImplementedError

    def describe(self, rules: Rules | None, training: TrainingRecord | None) -> About:
        """Return the record of the agent that plays under `rules`, if those are known."""
        raise NotImplementedError

    def digest(self) -> str:
        """Return the SHA-256 hash of the network's present weights."""
        return digest(as_arrays(self.policy.state_dict()))

    def softmax(self, logits: np.ndarray) -> np.ndarray:
        """Turn masked logits, (n, 58), into probabilities, as the network's library does."""
        import torch

        return torch.as_tensor(logits).softmax(1).numpy()

    def score(self, observations: np.ndarray, masks: np.ndarray) -> Tensor:
        """Return the scores of the actions."""
        raise NotImplementedError

    def score_with_values(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[Tensor, Tensor | None]:
        """Return the logits, and the critic's values, (n,), or None if there is no critic.

        It is not called if `scores_are_values`.
        """
        raise NotImplementedError

    def new_memory(self, n_games: int) -> Memory:
        """Return the memory of games that have not begun."""
        raise NotImplementedError

    def score_with_memory(
        self, observations: np.ndarray, masks: np.ndarray, memory: Memory
    ) -> tuple[Tensor, Memory]:
        """Return the scores, and the games' memory after each has taken its best legal action."""
        raise NotImplementedError


class NetworkAdapter:
    """A network that plays its best legal action. It is what `Agent.network` holds.

    Args:
        scorer: how the network scores observations.

    Attributes:
        scorer: as above.
        policy: the network itself: an SB3 policy, or a module of `p13agents.nn`.
        weights: the stored weights that it was built from, or None if it is a user's live object.
    """

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.policy = scorer.policy
        self.weights = scorer.weights

    def agent(
        self,
        training: TrainingRecord | None = None,
        curve: Curve | None = None,
        rules: Rules | None = None,
    ) -> Agent:
        """Return an agent that plays this network.

        Args:
            training: what is known of how the network was trained.
            curve: its learning curve.
            rules: the rules that it is to play under, if they are known yet.

        Raises:
            InputError: if the network cannot play under these rules.
        """
        scorer = self.scorer if rules is None else self.scorer.for_rules(rules)
        network = NetworkAdapter(scorer)
        stateless_begin = functools.partial(stateless_policy, network.act)
        return Agent(
            begin=network.begin_with_memory if scorer.remembers else stateless_begin,
            without_memory=None if scorer.remembers else network.act,
            about=scorer.describe(rules, training),
            rules=rules,
            remake=functools.partial(self.agent, training, curve),
            sees_table=scorer.sees_table,
            runs_users_code=self.weights is None,
            network=network,
            curve=curve,
        )

    def digest(self) -> str:
        """Return the SHA-256 hash of the network's weights."""
        return self.scorer.digest()

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Choose the best legal action in each game.

        Args:
            observations: (n, observation size).
            masks: (n, 58), non-zero for the legal actions. A finished game's is all zeros.

        Returns:
            The actions, (n,), with 0 for a finished game.

        Raises:
            InputError: if the network's output is NaN.
        """
        actions = np.zeros(len(masks), np.int64)
        for rows in self._batches_of_live_rows(masks):
            scores = self.scorer.score(observations[rows], masks[rows])
            actions[rows] = _mask_scores(scores, masks[rows]).argmax(1)
        return actions

    def predict(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Estimate the probability of each action, and the value of each position.

        Args:
            observations: (n, observation size).
            masks: (n, 58), non-zero for the legal actions. A finished game's is all zeros.

        Returns:
            The probabilities, (n, 58), and the values, (n,). A finished game has only zeros. A
            network that scores actions by their values gives its best action probability 1, and a
            network with no critic gives NaN for the values.

        Raises:
            InputError: if the network's output is NaN.
        """
        probabilities = np.zeros(masks.shape, np.float32)
        values = np.zeros(len(masks), np.float32)
        for rows in self._batches_of_live_rows(masks):
            probabilities[rows], values[rows] = self._predict_batch(observations[rows], masks[rows])
        return probabilities, values

    def _predict_batch(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Compute `predict` for one batch of live games."""
        if self.scorer.scores_are_values:
            action_values = _mask_scores(self.scorer.score(observations, masks), masks)
            one_hot_best = np.eye(ACTIONS)[action_values.argmax(1)]
            return one_hot_best, action_values.max(1)

        logits, values = self.scorer.score_with_values(observations, masks)
        probabilities = self.scorer.softmax(_mask_scores(logits, masks))
        if values is None:
            return probabilities, np.full(len(masks), np.nan)
        return probabilities, as_array(values)

    def begin_with_memory(self, batch: BatchContext) -> Policy:
        """Return a policy for a batch of games, which keeps a memory for each of them."""
        memory = self.scorer.new_memory(batch.count)

        def choose_actions(turn: Turn) -> Answers:
            new_games = turn.games[turn.are_new]
            if len(new_games):
                memory[new_games] = self.scorer.new_memory(len(new_games))

            actions = np.zeros(len(turn.games), np.int64)
            for rows in self._batches_of_live_rows(turn.masks):
                batch.before_a_call()
                games = turn.games[rows]
                masks = turn.masks[rows]
                scores, next_memory = self.scorer.score_with_memory(
                    turn.observations[rows], masks, memory[games]
                )
                memory[games] = next_memory
                actions[rows] = _mask_scores(scores, masks).argmax(1)
            return actions

        return choose_actions

    # A pickled agent of stored recurrent weights may ask for that method under this name.
    _with_our_memory = begin_with_memory

    def _batches_of_live_rows(self, masks: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the indices of the games that have a legal action, a batch at a time."""
        live_rows = np.flatnonzero(masks.any(1))
        batch_size = self.scorer.batch_size
        for start in range(0, len(live_rows), batch_size):
            yield live_rows[start : start + batch_size]


def _mask_scores(scores: Tensor, masks: np.ndarray) -> np.ndarray:
    """Return a network's scores as a NumPy array, with minus infinity for the illegal actions."""
    array = as_array(scores)
    if np.isnan(array).any():
        raise InputError("the network's output is NaN: its training diverged")
    return np.where(masks, array, -np.inf)
