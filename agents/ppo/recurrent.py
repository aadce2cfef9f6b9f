"""MaskablePPO for policies that remember earlier steps of an episode.

Only the collecting of rollouts and the making of minibatches differ from sb3-contrib's. Its `train`
runs unchanged, on minibatches of *sequences*: unbroken runs of one environment's steps, through
which gradients flow back. A policy's *state* is its memory together with its last action.

A subclass has to use SB3's private attributes, such as `_last_obs`, so pyproject.toml caps SB3's
version.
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
from p13agents.ppo.rank_network.memory import NEW_EPISODE
from p13agents.ppo.recurrent_policies import (
    History,
    MlpLstmPolicy,
    RecurrentPolicy,
    RecurrentState,
)
from p13env import InputError


class _SequenceBuffer(MaskableRolloutBuffer):
    """A rollout buffer whose minibatches are whole sequences, with a `History` as observations.

    Attributes:
        states: for each step at which sequences start, the policy's state before that step.
        random: what shuffles the sequences. By default it is NumPy's global generator, which SB3
            seeds.
    """

    states: dict[int, RecurrentState]
    random: Any = np.random

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        """Yield minibatches of about `batch_size` steps, which cover the rollout once."""
        last_actions = self._last_actions()
        boundaries = [*self.states, self.buffer_size]
        segments = [slice(start, stop) for start, stop in pairwise(boundaries)]

        # Each environment has one sequence in each segment, numbered `segment * n_envs + env`.
        shuffled = self.random.permutation(len(segments) * self.n_envs)
        if len(segments) > 1:  # the rollout was cut so that one sequence fills a minibatch
            n_minibatches = len(shuffled)
        elif batch_size:
            n_minibatches = round(self.n_envs * self.buffer_size / batch_size)
            n_minibatches = min(max(n_minibatches, 1), self.n_envs)
        else:
            n_minibatches = 1

        for sequences in np.array_split(shuffled, n_minibatches):
            steps = segments[sequences[0] // self.n_envs]  # the same for the whole minibatch
            envs = sequences % self.n_envs
            yield self._minibatch(steps, envs, last_actions)

    def _last_actions(self) -> np.ndarray:
        """Return (steps, envs): the action that led to each observation, or NEW_EPISODE."""
        _, before_first_step = self.states[0]
        before_later_steps = np.where(self.episode_starts[1:], NEW_EPISODE, self.actions[:-1, :, 0])
        return np.concatenate([before_first_step[None], before_later_steps]).astype(np.int64)

    def _minibatch(
        self, steps: slice, envs: np.ndarray, last_actions: np.ndarray
    ) -> MaskableRolloutBufferSamples:
        """Return these steps of these environments, as SB3's `train` takes them."""
        memory, _ = self.states[steps.start]
        history = History(
            observations=self.to_torch(self.observations[steps, envs]),
            last_actions=self.to_torch(last_actions[steps, envs]),
            memory=self.to_torch(memory[envs]),
        )
        return MaskableRolloutBufferSamples(
            observations=history,  # type: ignore[arg-type]  # `train` only hands it to the policy
            actions=self.to_torch(self.actions[steps, envs].flatten()),
            old_values=self.to_torch(self.values[steps, envs].flatten()),
            old_log_prob=self.to_torch(self.log_probs[steps, envs].flatten()),
            advantages=self.to_torch(self.advantages[steps, envs].flatten()),
            returns=self.to_torch(self.returns[steps, envs].flatten()),
            action_masks=self.to_torch(self.action_masks[steps, envs].reshape(-1, self.mask_dims)),
        )


class RecurrentMaskablePPO(MaskablePPO):
    """Recurrent PPO under an action mask, for any environment with `Discrete` actions.

    It takes the arguments of sb3-contrib's `MaskablePPO`, with "MlpLstmPolicy" or
    `RecurrentRankPolicy` as its `policy`. When you play the model, pass the state that `predict`
    returns to its next call.

    A minibatch holds the whole rollouts of about `batch_size / n_steps` environments. If one
    rollout is longer than that, a minibatch holds about `batch_size` consecutive steps of it.
    Gradients flow back through all the steps of a minibatch.

    Attributes:
        state: for each training environment, the policy's memory, (envs, memory size), and its
            last action, (envs,).

    Raises:
        InputError: if the policy is not recurrent, or the actions are not `Discrete` from 0.
    """

    __module__ = "p13agents.ppo"
    policy_aliases: ClassVar[dict[str, Any]] = {"MlpLstmPolicy": MlpLstmPolicy}
    policy: RecurrentPolicy

    def _setup_model(self) -> None:
        """Check the policy and the actions, and then build the policy, the buffer and the state."""
        if not issubclass(self.policy_class, RecurrentPolicy):
            raise InputError(
                'this needs a recurrent policy: "MlpLstmPolicy" or RecurrentRankPolicy'
            )
        if not isinstance(self.action_space, spaces.Discrete) or self.action_space.start != 0:
            raise InputError(f"this needs Discrete actions from 0, not {self.action_space}")
        self.rollout_buffer_class = _SequenceBuffer
        super()._setup_model()
        self.state = self.policy.new_state(self.n_envs)
        self._carries_state = False

    def _excluded_save_params(self) -> list[str]:
        """Return the attributes that `save` leaves out, since loading makes them anew."""
        return [*super()._excluded_save_params(), "state", "rollout_buffer_class"]

    def carry_state(self, state: RecurrentState) -> None:
        """Start the next rollout from this state, even though the environment is reset first.

        This is for an environment whose `reset` brings back its unfinished episodes.

        Args:
            state: an earlier value of the attribute `state`.
        """
        self.state = state
        self._carries_state = True

    def collect_rollouts(  # type: ignore[override]
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: _SequenceBuffer,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        """Play the policy, and fill the buffer with its steps and their advantages.

        Args:
            env: the training environment.
            callback: is called at the start and the end of the rollout, and at every step.
            rollout_buffer: the buffer to fill.
            n_rollout_steps: the number of steps to take in each environment.
            use_masking: whether to choose among the legal actions alone.

        Returns:
            True, or False if the callback stopped the rollout.

        Raises:
            InputError: if `use_masking` is set and the environment has no action masks.
        """
        if use_masking and not is_masking_supported(env):
            raise InputError("the environment has no action_masks(): wrap it in ActionMasker")
        observations: Any = self._last_obs
        episode_starts: Any = self._last_episode_starts
        if not self._carries_state:
            memory, last_actions = self.state
            self.state = (memory, np.where(episode_starts, NEW_EPISODE, last_actions))
        self._carries_state = False

        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        rollout_buffer.states = {}
        sequence_starts = self._sequence_starts(n_rollout_steps)
        callback.on_rollout_start()

        for step in range(n_rollout_steps):
            if step in sequence_starts:
                rollout_buffer.states[step] = self.state

            action_masks = get_action_masks(env) if use_masking else None
            logits, values, memory = self._step_policy(observations, self.state)
            sampled, log_probs = choose_actions(logits, action_masks, deterministic=False)
            actions = sampled.cpu().numpy()

            new_obs, rewards, dones, infos = env.step(actions)
            self.num_timesteps += env.num_envs
            self._last_obs = new_obs  # type: ignore[assignment]
            self._last_episode_starts = dones
            self.state = (memory, np.where(dones, NEW_EPISODE, actions))

            # Callbacks read these variables under the names that SB3's own loop gives them.
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            self._update_info_buffer(infos, dones)

            # A truncated episode would have gone on, so bootstrap from its last observation.
            truncated = [i for i in np.flatnonzero(dones) if infos[i].get("TimeLimit.truncated")]
            if truncated:
                final_observations = np.stack([infos[i]["terminal_observation"] for i in truncated])
                final_state = (memory[truncated], actions[truncated])
                _, final_values, _ = self._step_policy(final_observations, final_state)
                rewards[truncated] += self.gamma * final_values.cpu().numpy()[:, 0]

            rollout_buffer.add(
                obs=observations,
                action=actions,
                reward=rewards,
                episode_start=episode_starts,
                value=values,
                log_prob=log_probs,
                action_masks=action_masks,
            )
            observations = new_obs
            episode_starts = dones

        _, last_values, _ = self._step_policy(observations, self.state)
        rollout_buffer.compute_returns_and_advantage(last_values, dones=episode_starts)
        callback.on_rollout_end()
        return True

    def _sequence_starts(self, n_steps: int) -> set[int]:
        """Return the steps that cut a rollout into even segments of at least a minibatch each."""
        batch_size = self.batch_size or n_steps
        n_segments = max(n_steps // batch_size, 1)
        return {segment * n_steps // n_segments for segment in range(n_segments)}

    @torch.no_grad()
    def _step_policy(
        self, observations: Any, state: RecurrentState
    ) -> tuple[torch.Tensor, torch.Tensor, np.ndarray]:
        """Return the logits, the values and the next memory, for one step of each environment."""
        memory, last_actions = state
        history = self.policy.history(observations, last_actions, memory)
        logits, values, next_memory = self.policy.unroll(history)
        return logits, values, next_memory.cpu().numpy()
