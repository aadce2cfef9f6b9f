"""Policies that remember earlier steps of an episode, for `RecurrentMaskablePPO`.

Such a policy's *memory* is a vector for each environment. Its *state*, which is what passes from
one step to the next, is the memory together with the last action.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import MlpExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from p13agents.ppo.lean_policy import LeanPolicy, choose_actions
from p13agents.ppo.policy import RankPolicy
from p13agents.ppo.rank_network.memory import NEW_EPISODE, RankMemory
from p13agents.ppo.torch_ops import unroll_lstm
from p13env import InputError
from p13env.toolkit.support import check_integer

# The memory, (envs, memory_size), and the last actions, (envs,). SB3's `predict` passes its state
# as a plain tuple of arrays.
RecurrentState: TypeAlias = tuple[np.ndarray, np.ndarray]

_MAX_LSTM_SIZE = 8192
_MAX_MEMORY_WIDTH = 1024


class History(NamedTuple):
    """Consecutive steps of some environments, which a recurrent policy takes as its input.

    Attributes:
        observations: (steps, envs, ...).
        last_actions: (steps, envs), the action that led to each observation, or NEW_EPISODE.
        memory: (envs, memory_size), before the first step.
    """

    observations: Tensor
    last_actions: Tensor
    memory: Tensor


class RecurrentPolicy(LeanPolicy):
    """The base class of recurrent policies. A subclass supplies `memory_size` and `unroll`.

    Attributes:
        memory_size: the length of one environment's memory.
    """

    memory_size: int
    _last_state: tuple[np.ndarray, ...] | None = None  # what `predict` last returned

    def unroll(self, history: History) -> tuple[Tensor, Tensor, Tensor]:
        """Run the policy over consecutive steps.

        Args:
            history: the steps' observations and last actions, and the memory before them.

        Returns:
            The logits before masking, (steps * envs, actions), the values, (steps * envs, 1), and
            the memory after the last step, (envs, memory_size).
        """
        raise NotImplementedError

    def logits_and_values(self, observations: Any) -> tuple[Tensor, Tensor]:
        """Return the logits and the values that `unroll` gives for a `History`.

        Raises:
            InputError: if it is given bare observations, which come with no memory.
        """
        if not isinstance(observations, History):
            raise InputError(
                "a recurrent policy needs its state: train it with RecurrentMaskablePPO, "
                "and play it through predict"
            )
        logits, values, _ = self.unroll(observations)
        return logits, values

    def new_state(self, envs: int) -> RecurrentState:
        """Return the state of `envs` environments at the start of their episodes."""
        memory = np.zeros((envs, self.memory_size), np.float32)
        last_actions = np.full(envs, NEW_EPISODE)
        return memory, last_actions

    def history(self, observations: Any, last_actions: Any, memory: Any) -> History:
        """Return a `History` of a single step.

        Args:
            observations: (n, observation size), with a row for each environment.
            last_actions: (n,), the action that led to each observation.
            memory: each environment's memory before this step.
        """
        return History(
            observations=torch.as_tensor(observations, device=self.device)[None],
            last_actions=torch.as_tensor(last_actions, device=self.device)[None],
            memory=torch.as_tensor(memory, device=self.device),
        )

    @torch.no_grad()
    def predict(  # type: ignore[override]
        self,
        observation: np.ndarray,
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """Choose an action for one observation, or for each of a batch.

        Args:
            observation: one observation, or one for each environment.
            state: the state that the previous call returned, or None at the start of episodes.
            episode_start: (envs,), true where the observation is the first of an episode. If it is
                false anywhere and `state` is None, the previous call's state is used.
            deterministic: whether to take the most likely action, instead of sampling one.
            action_masks: (envs, actions), non-zero for the legal actions. None allows all.

        Returns:
            The action or actions, and the state to pass to the next call.
        """
        self.set_training_mode(False)
        observations, is_batch = self.obs_to_tensor(observation)

        # sb3-contrib's masked `evaluate_policy` does not pass the state back.
        an_episode_continues = episode_start is not None and not np.all(episode_start)
        if state is None and an_episode_continues:
            state = self._last_state
        if state is None:
            state = self.new_state(len(observations))
        memory, last_actions = state
        if episode_start is not None:
            last_actions = np.where(episode_start, NEW_EPISODE, last_actions)

        logits, _, next_memory = self.unroll(self.history(observations, last_actions, memory))
        chosen, _ = choose_actions(logits, action_masks, deterministic)
        actions = chosen.cpu().numpy()
        self._last_state = (next_memory.cpu().numpy(), actions.copy())
        if not is_batch:
            actions = actions[0]
        return actions, self._last_state


class MlpLstmPolicy(RecurrentPolicy):
    """A recurrent policy for any environment with `Discrete` actions.

    An LSTM reads the observation's features and the last action. SB3's MLPs then read the features
    and the LSTM's output.

    Args:
        observation_space: any space but a `Dict`.
        action_space: a `Discrete` space.
        lr_schedule: the learning rate, as a function of the share of training that remains.
        lstm_hidden_size: the size of the LSTM's hidden state, from 1 to 8192.
        **kwargs: the other arguments of sb3-contrib's `MaskableActorCriticPolicy`.

    Attributes:
        actions: the number of actions.

    Raises:
        InputError: if the observation is a `Dict`, or `lstm_hidden_size` is out of range.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        *,
        lstm_hidden_size: int = 256,
        **kwargs: Any,
    ) -> None:
        if isinstance(observation_space, spaces.Dict):
            raise InputError("MlpLstmPolicy takes no Dict: wrap the env in FlattenObservation")
        self.lstm_hidden_size = check_integer(
            "lstm_hidden_size", lstm_hidden_size, 1, _MAX_LSTM_SIZE
        )
        self.memory_size = 2 * self.lstm_hidden_size  # the hidden state and the cell state
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def unroll(self, history: History) -> tuple[Tensor, Tensor, Tensor]:
        """Return the logits, the values and the last memory, as `RecurrentPolicy.unroll` says."""
        last_actions = history.last_actions
        features = self.extract_features(history.observations.flatten(0, 1))  # (steps * envs, ...)
        assert isinstance(features, Tensor), "the actor and the critic share their features"

        # NEW_EPISODE takes the first column of the one-hot code, and the actions follow it.
        action_codes = nn.functional.one_hot(last_actions - NEW_EPISODE, self.actions + 1)
        lstm_inputs = torch.cat([features.unflatten(0, last_actions.shape), action_codes], dim=2)
        continues = last_actions != NEW_EPISODE
        hidden, memory = unroll_lstm(self.lstm, lstm_inputs, continues, history.memory)

        mlp_inputs = torch.cat([features, hidden.flatten(0, 1)], dim=1)
        actor_features, critic_features = self.mlp_extractor(mlp_inputs)
        return self.action_net(actor_features), self.value_net(critic_features), memory

    def _build_mlp_extractor(self) -> None:
        """Make the LSTM, and MLPs that are wide enough for its output too."""
        assert isinstance(self.action_space, spaces.Discrete)
        self.actions = int(self.action_space.n)
        self.lstm = nn.LSTMCell(self.features_dim + self.actions + 1, self.lstm_hidden_size)
        self.mlp_extractor = MlpExtractor(
            feature_dim=self.features_dim + self.lstm_hidden_size,
            net_arch=self.net_arch,
            activation_fn=self.activation_fn,
            device=self.device,
        )

    def _get_constructor_parameters(self) -> dict[str, Any]:
        """Return the arguments with which `load` makes a saved policy again."""
        return super()._get_constructor_parameters() | {"lstm_hidden_size": self.lstm_hidden_size}


class RecurrentRankPolicy(RecurrentPolicy, RankPolicy):
    """The rank network with a small LSTM for each rank, for `RecurrentMaskablePPO`.

    Give the keyword arguments through the algorithm's `policy_kwargs`.

    Args:
        *spaces_and_schedule: the first three arguments of `RankPolicy`, which SB3 supplies.
        memory_width: the size of each LSTM's hidden state, from 1 to 1024.
        **kwargs: the other arguments of `RankPolicy`.

    Attributes:
        memory: the torch module that remembers. Its output is added to the network's first layer.
        network: the rank network.

    Raises:
        InputError: if a wrapper has changed the observation's shape, or a setting is out of range.
    """

    __module__ = "p13agents.ppo"
    _SIGHT_OF_OLDER_FILES = "top"

    def __init__(self, *spaces_and_schedule: Any, memory_width: int = 32, **kwargs: Any) -> None:
        self.memory_width = check_integer("memory_width", memory_width, 1, _MAX_MEMORY_WIDTH)
        super().__init__(*spaces_and_schedule, **kwargs)

    def unroll(self, history: History) -> tuple[Tensor, Tensor, Tensor]:
        """Run the memory and the network over consecutive steps.

        Args:
            history: the `observations`, (steps, envs, observation size), the `last_actions` that
                led to them, (steps, envs), and the `memory` before them, (envs, memory_size).

        Returns:
            The logits before masking, (steps * envs, 58), the values, (steps * envs, 1), and the
            memory after the last step, (envs, memory_size).
        """
        recalled, memory = self.memory(history.observations, history.last_actions, history.memory)
        logits, values = self.network(history.observations.flatten(0, 1), recalled.flatten(0, 1))
        return logits, values, memory

    def _build(self, lr_schedule: Schedule) -> None:
        """Make the memory first, so that the optimiser gets its weights too."""
        self.memory = RankMemory(self.memory_width, self.settings["width"])
        self.memory_size = self.memory.size
        super()._build(lr_schedule)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        """Return the arguments with which `load` makes a saved policy again."""
        return super()._get_constructor_parameters() | {"memory_width": self.memory_width}
