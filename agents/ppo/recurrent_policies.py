"""Policies that remember, for `RecurrentMaskablePPO`."""

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import MlpExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from p13agents.ppo.lean_policy import LeanPolicy, choose_actions
from p13agents.ppo.memory import NEW_EPISODE, RankMemory, unroll_lstm
from p13agents.ppo.policy import RankPolicy
from p13env import InputError
from p13env.toolkit.support import check_integer


class History(NamedTuple):
    """Some environments' consecutive steps."""

    observations: Tensor  # (steps, envs, ...)
    last_actions: Tensor  # (steps, envs): what led to each, or NEW_EPISODE
    memory: Tensor  # (envs, memory_size), before the first


class RecurrentPolicy(LeanPolicy):
    """Its state is a pair: its memory, and its last action."""

    memory_size: int
    _last_state: tuple[np.ndarray, ...] | None = None

    def unroll(self, history: History) -> tuple[Tensor, Tensor, Tensor]:
        """Logits (steps * envs, actions), values (steps * envs, 1), and the last memory."""
        raise NotImplementedError

    def logits_and_values(self, observations: Any) -> tuple[Tensor, Tensor]:
        if not isinstance(observations, History):
            raise InputError(
                "a recurrent policy needs its state: train it with RecurrentMaskablePPO, "
                "and play it through predict"
            )
        return self.unroll(observations)[:2]

    def new_state(self, envs: int) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros((envs, self.memory_size), np.float32), np.full(envs, NEW_EPISODE)

    def history(self, observations: Any, last_actions: Any, memory: Any) -> History:
        """One step of each environment."""
        seen, last, memory = (
            torch.as_tensor(part, device=self.device)
            for part in (observations, last_actions, memory)
        )
        return History(seen[None], last[None], memory)

    @torch.no_grad()
    def predict(  # type: ignore[override]
        self,
        observation: np.ndarray,
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        self.set_training_mode(False)
        seen, batched = self.obs_to_tensor(observation)
        if state is None and episode_start is not None and not np.all(episode_start):
            state = self._last_state  # sb3-contrib's masked evaluate_policy hands none back
        memory, last_actions = self.new_state(len(seen)) if state is None else state
        if episode_start is not None:
            last_actions = np.where(episode_start, NEW_EPISODE, last_actions)
        logits, _, kept = self.unroll(self.history(seen, last_actions, memory))
        actions = choose_actions(logits, action_masks, deterministic)[0].cpu().numpy()
        self._last_state = kept.cpu().numpy(), actions.copy()
        return actions if batched else actions[0], self._last_state


class MlpLstmPolicy(RecurrentPolicy):
    """An LSTM over the features and the last action, then SB3's MLPs over it and the features."""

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
        self.lstm_hidden_size = check_integer("lstm_hidden_size", lstm_hidden_size, 1, 8192)
        self.memory_size = 2 * self.lstm_hidden_size
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def _build_mlp_extractor(self) -> None:
        assert isinstance(self.action_space, spaces.Discrete)
        self.actions = int(self.action_space.n)
        self.lstm = nn.LSTMCell(self.features_dim + self.actions + 1, self.lstm_hidden_size)
        inputs = self.features_dim + self.lstm_hidden_size
        self.mlp_extractor = MlpExtractor(inputs, self.net_arch, self.activation_fn, self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"lstm_hidden_size": self.lstm_hidden_size}

    def unroll(self, history: History) -> tuple[Tensor, Tensor, Tensor]:
        observations, last_actions, memory = history
        features = self.extract_features(observations.flatten(0, 1))  # (steps * envs, features)
        assert isinstance(features, Tensor), "the actor and the critic share their features"
        moves = nn.functional.one_hot(last_actions - NEW_EPISODE, self.actions + 1)
        inputs = torch.cat([features.unflatten(0, last_actions.shape), moves], 2)
        hidden, memory = unroll_lstm(self.lstm, inputs, last_actions != NEW_EPISODE, memory)
        acting, judging = self.mlp_extractor(torch.cat([features, hidden.flatten(0, 1)], 1))
        return self.action_net(acting), self.value_net(judging), memory


class RecurrentRankPolicy(RecurrentPolicy, RankPolicy):
    """The rank network with a memory for each rank, for `RecurrentMaskablePPO`.

    It takes `RankPolicy`'s arguments, and `memory_width`: the numbers that it keeps for each rank.
    """

    __module__ = "p13agents.ppo"
    _SIGHT_OF_OLDER_FILES = "top"

    def __init__(self, *spaces_and_schedule: Any, memory_width: int = 32, **kwargs: Any) -> None:
        self.memory_width = check_integer("memory_width", memory_width, 1, 1024)
        super().__init__(*spaces_and_schedule, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        self.memory = RankMemory(self.memory_width, self.settings["width"])
        self.memory_size = self.memory.size
        super()._build(lr_schedule)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"memory_width": self.memory_width}

    def unroll(self, history: History) -> tuple[Tensor, Tensor, Tensor]:
        recalled, memory = self.memory(*history)
        logits, values = self.network(history.observations.flatten(0, 1), recalled.flatten(0, 1))
        return logits, values, memory
