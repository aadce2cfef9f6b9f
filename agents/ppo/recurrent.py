"""MaskablePPO for policies that remember.

Only collecting and batching differ from sb3-contrib's: its `train` runs unchanged, on unbroken
sequences of a few environments at a time. A subclass has to use SB3's `_last_obs` and its kin,
so pyproject.toml caps SB3's version.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from p13agents.ppo.lean_policy import choose_actions
from p13agents.ppo.memory import NEW_EPISODE
from p13agents.ppo.recurrent_policies import History, MlpLstmPolicy, RecurrentPolicy
from p13env import InputError

State = tuple[np.ndarray, np.ndarray]  # each environment's memory and last action


class _HistoryBuffer(MaskableRolloutBuffer):
    states: dict[int, State]  # before each step that a sequence starts at
    random: Any = np.random  # the generator that SB3 seeds

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        following = np.where(self.episode_starts[1:], NEW_EPISODE, self.actions[:-1, :, 0])
        last_actions = np.concatenate([self.states[0][1][None], following]).astype(np.int64)
        targets = self.actions, self.values, self.log_probs, self.advantages, self.returns
        spans = [slice(*ends) for ends in pairwise([*self.states, self.buffer_size])]
        order = self.random.permutation(len(spans) * self.n_envs)
        batches = round(self.n_envs * self.buffer_size / batch_size) if batch_size else 1
        # Sequences of a rollout that was cut are each long enough for a batch.
        batches = len(order) if len(spans) > 1 else min(max(batches, 1), self.n_envs)
        for sequences in np.array_split(order, batches):
            steps, envs = spans[sequences[0] // self.n_envs], sequences % self.n_envs
            memory = self.states[steps.start][0][envs]
            history = self.observations[steps, envs], last_actions[steps, envs], memory
            yield MaskableRolloutBufferSamples._make(
                [
                    History(*map(self.to_torch, history)),
                    *(self.to_torch(part[steps, envs].flatten()) for part in targets),
                    self.to_torch(self.action_masks[steps, envs].reshape(-1, self.mask_dims)),
                ]
            )


class RecurrentMaskablePPO(MaskablePPO):
    """Recurrent PPO under an action mask, for any environment with `Discrete` actions.

    It takes MaskablePPO's arguments. `policy` is "MlpLstmPolicy" or `RecurrentRankPolicy`.
    A batch holds whole rollouts of about `batch_size / n_steps` environments, or else a piece of
    about `batch_size` steps of one, and gradients flow back through those steps. Pass the state
    that `predict` returns to its next call.
    """

    __module__ = "p13agents.ppo"
    policy_aliases: ClassVar[dict[str, Any]] = {"MlpLstmPolicy": MlpLstmPolicy}
    policy: RecurrentPolicy

    def _setup_model(self) -> None:
        if not issubclass(self.policy_class, RecurrentPolicy):
            raise InputError(
                'this needs a recurrent policy: "MlpLstmPolicy" or RecurrentRankPolicy'
            )
        if not isinstance(self.action_space, spaces.Discrete) or self.action_space.start:
            raise InputError(f"this needs Discrete actions from 0, not {self.action_space}")
        self.rollout_buffer_class = _HistoryBuffer
        super()._setup_model()
        self.state = self.policy.new_state(self.n_envs)
        self._carries_state = False

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "state", "rollout_buffer_class"]

    def carry_state(self, state: State) -> None:
        """Go on from this state after the next reset, which will bring back unfinished episodes."""
        self.state, self._carries_state = state, True

    def collect_rollouts(  # type: ignore[override]
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: _HistoryBuffer,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        if use_masking and not is_masking_supported(env):
            raise InputError("the environment has no action_masks(): wrap it in ActionMasker")
        seen: Any = self._last_obs
        starts: Any = self._last_episode_starts
        if not self._carries_state:
            self.state = self.state[0], np.where(starts, NEW_EPISODE, self.state[1])
        self._carries_state = False
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        rollout_buffer.states = {}
        pieces = max(n_rollout_steps // (self.batch_size or n_rollout_steps), 1)
        firsts = {piece * n_rollout_steps // pieces for piece in range(pieces)}
        callback.on_rollout_start()

        for step in range(n_rollout_steps):
            if step in firsts:
                rollout_buffer.states[step] = self.state
            action_masks = get_action_masks(env) if use_masking else None
            logits, values, memory = self._look(seen, *self.state)
            chosen, log_probs = choose_actions(logits, action_masks, deterministic=False)
            actions = chosen.cpu().numpy()
            new_obs, rewards, dones, infos = env.step(actions)
            self.num_timesteps += env.num_envs
            self._last_obs, self._last_episode_starts = new_obs, dones  # type: ignore[assignment]
            self.state = memory, np.where(dones, NEW_EPISODE, actions)
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            self._update_info_buffer(infos, dones)
            cut = [i for i in np.flatnonzero(dones) if infos[i].get("TimeLimit.truncated")]
            if cut:  # these episodes would have gone on
                last = np.stack([infos[i]["terminal_observation"] for i in cut])
                to_come = self._look(last, memory[cut], actions[cut])[1]
                rewards[cut] += self.gamma * to_come.cpu().numpy()[:, 0]
            rollout_buffer.add(
                seen, actions, rewards, starts, values, log_probs, action_masks=action_masks
            )
            seen, starts = new_obs, dones

        rollout_buffer.compute_returns_and_advantage(self._look(seen, *self.state)[1], starts)
        callback.on_rollout_end()
        return True

    @torch.no_grad()
    def _look(
        self, observations: Any, memory: np.ndarray, last_actions: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor, np.ndarray]:
        history = self.policy.history(observations, last_actions, memory)
        logits, values, kept = self.policy.unroll(history)
        return logits, values, kept.cpu().numpy()
