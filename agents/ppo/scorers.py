"""How SB3's policies score observations, for `core.network_adapter`.

There is one scorer for each way in which a policy can remember a game, and `make_scorer` picks the
right one. All of them first give an observation the form that the policy was trained on, which
`sb3_inputs.Inputs` describes.
"""

import collections
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from p13agents.core.about import About, TrainingRecord
from p13agents.core.network_adapter import Scorer
from p13agents.ppo.architectures import build_policy
from p13agents.ppo.lean_policy import masked_log_probs
from p13agents.ppo.policy import RankPolicy
from p13agents.ppo.recurrent_policies import RecurrentPolicy
from p13agents.ppo.sb3_inputs import Inputs
from p13agents.support.sights import restrict_to_sight
from p13agents.support.weights import Weights, digest
from p13env import InputError, Rules
from p13env.toolkit.layout import ACTIONS, TABLE_OBSERVATION_SIZE

# A user's function from a batch of the game's observations to what a model was trained on.
Transform: TypeAlias = Callable[[np.ndarray], Any]


class SB3Scorer(Scorer):
    """Scores with any SB3 or sb3-contrib policy that has no memory.

    Args:
        policy: the policy.
        inputs: what it was fed in training.
        transform: a user's function that prepares its observations, in place of our preparation.
        weights: the stored weights that it was built from, or None if it is a user's live object.
    """

    batch_size = 512  # larger batches leave the cache, and gain nothing

    def __init__(
        self, policy: Any, inputs: Inputs, transform: Transform | None, weights: Weights | None
    ) -> None:
        self.policy = policy
        self.weights = weights
        self.sees_table = inputs.size == TABLE_OBSERVATION_SIZE
        self.scores_are_values = hasattr(policy, "q_net") or hasattr(policy, "quantile_net")
        self._inputs = inputs
        self._transform = transform
        self._expects_blanks = False

    def for_rules(self, rules: Rules) -> "SB3Scorer":
        """Return this scorer, after telling its network if the rules hide cards."""
        if rules.sight == "top":
            self.expect_blanks()
        return self

    def expect_blanks(self) -> None:
        """Let a rank network read observations of the sight "top", which it otherwise refuses."""
        if isinstance(self.policy, RankPolicy):
            self.policy.network.expects_blanks = True
            self._expects_blanks = True

    def describe(self, rules: Rules | None, training: TrainingRecord | None) -> About:
        """Return the record of the agent that plays under `rules`, if those are known."""
        return About(
            source=None,
            weights_sha256=self.digest(),
            trained_on=self._training_rules(rules),
            training=training,
        )

    def _training_rules(self, rules: Rules | None) -> Rules | None:
        """Return the rules of the training. What is not known of them is taken from `rules`."""
        known_options = self._inputs.options
        if rules is None or not known_options:
            return None
        # No observation shows the goal, so it comes from a record of all the rules. Such a record
        # names its start unless that was a whole deal.
        if "goal" in known_options:
            known_options = {"start": None} | known_options
        all_known_options_match = known_options.items() <= vars(rules).items()
        if all_known_options_match:
            return rules
        return replace(Rules(goal=rules.goal, hand_size=rules.hand_size), **known_options)

    def digest(self) -> str:
        """Return the SHA-256 hash of the weights, in the form of their file if they have one."""
        if self.weights is not None:
            return digest(self.weights.tensors)
        return super().digest()

    def score(self, observations: np.ndarray, masks: np.ndarray) -> Tensor:
        """Return the scores of the actions, (n, 58)."""
        return _score_actions(self.policy, self._policy_input(observations, masks))

    @torch.no_grad()
    def score_with_values(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[Tensor, Tensor | None]:
        """Return the logits, (n, 58), and the values, (n,), or None if there is no critic."""
        policy_input = self._policy_input(observations, masks)
        if hasattr(self.policy, "logits_and_values"):  # ours give both in one pass
            logits, values = self.policy.logits_and_values(policy_input)
            return logits, values[:, 0]
        logits = _score_actions(self.policy, policy_input)
        if hasattr(self.policy, "predict_values"):
            return logits, self.policy.predict_values(policy_input)[:, 0]
        return logits, None

    def _policy_input(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        """Return observations as the tensor, or dict of tensors, that the policy takes."""
        observations = self._restrict_to_training_view(observations)
        if self._transform is not None:
            return self._to_tensor(self._transform(observations.astype(np.float32)))
        batch = _fit_to_space(self.policy.observation_space, observations, masks)
        if self._inputs.normaliser is not None:
            batch = self._inputs.normaliser.normalize_obs(batch)
        return self._to_tensor(batch)

    def _restrict_to_training_view(self, observations: np.ndarray) -> np.ndarray:
        """Return no more of the observations than the policy has learned to read."""
        if observations.shape[1] < self._inputs.size:
            raise InputError("this agent was trained at a table: give it a table's observations")
        observations = observations[:, : self._inputs.size]
        sight = self._inputs.options.get("sight", "open")
        if sight == "open":
            return observations
        return restrict_to_sight(observations, sight)

    def _to_tensor(self, batch: Any) -> Any:
        """Put the policy into evaluation mode, and a batch onto its device, as `predict` does."""
        self.policy.set_training_mode(False)
        tensor, _ = self.policy.obs_to_tensor(batch)
        return tensor

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.weights is not None:  # the policy is built again from them
            return stored_scorer, (self.weights, self._expects_blanks)
        # After training, the policy's last distribution holds a graph that cannot be pickled.
        action_distribution: Any = getattr(self.policy, "action_dist", None)
        if hasattr(action_distribution, "distribution"):
            action_distribution.distribution = None
        return super().__reduce_ex__(protocol)


class RecurrentScorer(SB3Scorer):
    """Scores with one of our recurrent policies. A game's memory is the policy's state."""

    remembers = True

    def new_memory(self, n_games: int) -> np.ndarray:
        """Return a structured array with each game's "memory" and "last_action"."""
        fields = [("memory", np.float32, (self.policy.memory_size,)), ("last_action", np.int64)]
        states = np.empty(n_games, np.dtype(fields, align=True))
        states["memory"], states["last_action"] = self.policy.new_state(n_games)
        return states

    @torch.no_grad()
    def score_with_memory(
        self, observations: np.ndarray, masks: np.ndarray, memory: np.ndarray
    ) -> tuple[Tensor, np.ndarray]:
        """Return the actions' log probabilities, (n, 58), and the games' next states."""
        history = self.policy.history(
            observations=self._policy_input(observations, masks),
            last_actions=memory["last_action"].copy(),  # torch cannot take every field's strides
            memory=memory["memory"].copy(),
        )
        logits, _, next_memory = self.policy.unroll(history)
        log_probs = masked_log_probs(logits, masks)

        next_states = np.empty_like(memory)
        next_states["memory"] = next_memory.cpu().numpy()
        next_states["last_action"] = log_probs.argmax(1).cpu().numpy()
        return log_probs, next_states


@dataclass
class _GameMemory:
    """What a `OneGameScorer` remembers of a game."""

    frames: collections.deque[np.ndarray]  # the latest observations, if the model stacks them
    lstm_state: tuple[Tensor, Tensor] | None = None  # if the model has an LSTM


class OneGameScorer(SB3Scorer):
    """Scores one game at a time, with a model that stacks frames or is a RecurrentPPO's."""

    batch_size = 1
    remembers = True

    def new_memory(self, n_games: int) -> np.ndarray:
        """Return an array with a `_GameMemory` for each game."""
        stack_size = self._inputs.frames
        games = [_GameMemory(collections.deque(maxlen=stack_size)) for _ in range(n_games)]
        return np.array(games, dtype=object)

    @torch.no_grad()
    def score_with_memory(
        self, observations: np.ndarray, masks: np.ndarray, memory: np.ndarray
    ) -> tuple[Tensor, np.ndarray]:
        """Return the scores of a batch of one game, (1, 58), and its memory, updated in place."""
        (game,) = memory
        if self._inputs.frames > 1:
            (frame,) = self._restrict_to_training_view(observations)
            policy_input = self._to_tensor(self._push_frame(frame, game.frames))
        else:
            policy_input = self._policy_input(observations, masks)

        if _has_sb3_lstm(self.policy):
            return self._step_lstm(policy_input, game), memory
        return _score_actions(self.policy, policy_input), memory

    def _push_frame(self, frame: Any, frames: collections.deque[np.ndarray]) -> Any:
        """Add a frame to a game's stack, and return the stack as a batch of one observation."""
        inputs = self._inputs
        normaliser = inputs.normaliser
        if normaliser is not None and not inputs.normalises_stacks:
            frame = normaliser.normalize_obs(frame)
        is_first_frame = len(frames) == 0
        if is_first_frame:
            padding = frame if inputs.padding is None else inputs.padding
            frames.extend([padding] * inputs.frames)
        frames.append(frame)

        stack = np.array(frames, np.float32).reshape(1, *self.policy.observation_space.shape)
        if normaliser is not None and inputs.normalises_stacks:
            return normaliser.normalize_obs(stack)
        return stack

    def _step_lstm(self, policy_input: Any, game: _GameMemory) -> Tensor:
        """Return the logits of a RecurrentPPO's policy, and advance the game's LSTM state."""
        device = self.policy.device
        if game.lstm_state is None:
            zeros = torch.zeros(self.policy.lstm_hidden_state_shape, device=device)
            game.lstm_state = (zeros, zeros)
        episode_starts = torch.zeros(1, device=device)  # a new game has a new state already
        distribution, game.lstm_state = self.policy.get_distribution(
            policy_input, game.lstm_state, episode_starts
        )
        return distribution.distribution.logits


def make_scorer(
    policy: Any, inputs: Inputs, transform: Transform | None = None, weights: Weights | None = None
) -> SB3Scorer:
    """Return the scorer that suits a policy. The arguments are those of `SB3Scorer`."""
    if isinstance(policy, RecurrentPolicy):
        return RecurrentScorer(policy, inputs, transform, weights)
    if inputs.frames > 1 or _has_sb3_lstm(policy):
        return OneGameScorer(policy, inputs, transform, weights)
    return SB3Scorer(policy, inputs, transform, weights)


def stored_scorer(weights: Weights, expects_blanks: bool = False) -> SB3Scorer:
    """Build a policy from stored weights, and return its scorer.

    Args:
        weights: the weights of one of our training runs, or those read from an SB3 file.
        expects_blanks: whether the policy is to play under the sight "top".
    """
    description = weights.description
    if "rules" in description:
        options = Rules(**description["rules"]).as_dict()
    else:  # an SB3 file has no rules, but its observations may have shown some of their options
        options = description.get("observed", {})
    policy = build_policy(weights)
    scorer = make_scorer(policy, Inputs(description["inputs"], options), weights=weights)
    if expects_blanks:
        scorer.expect_blanks()
    return scorer


def _has_sb3_lstm(policy: Any) -> bool:
    """Return whether a policy is one of sb3-contrib's RecurrentPPO."""
    return hasattr(policy, "lstm_actor")


def _fit_to_space(space: Any, observations: np.ndarray, masks: np.ndarray) -> Any:
    """Return a batch in the shape of an observation space. A `Dict` may hold the masks too."""
    if not isinstance(space, spaces.Dict):
        return observations.reshape(-1, *space.shape)
    batch = {}
    for key, part in space.items():
        holds_masks = part.shape == (ACTIONS,)
        batch[key] = (
            masks.astype(np.int8) if holds_masks else _fit_to_space(part, observations, masks)
        )
    return batch


@torch.no_grad()
def _score_actions(policy: Any, policy_input: Any) -> Tensor:
    """Return (n, 58) numbers, of which the policy would play the highest."""
    if hasattr(policy, "q_net"):  # DQN
        scores = policy.q_net(policy_input)
    elif hasattr(policy, "quantile_net"):  # QR-DQN
        scores = policy.quantile_net(policy_input).mean(1)
    elif hasattr(policy, "get_distribution"):  # any actor-critic
        scores = policy.get_distribution(policy_input).distribution.logits
    else:  # ARS
        features = policy.extract_features(policy_input, policy.features_extractor)
        scores = policy.action_net(features)
    return torch.as_tensor(scores)
