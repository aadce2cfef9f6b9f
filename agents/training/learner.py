"""The learning half of PPO, which can run in a thread while the other half plays on.

SB3's `learn` alternates between playing a rollout and taking gradient steps on it. Here two copies
of the model share that work. The *actor* only plays. The *learner* only takes gradient steps, on
the actor's previous rollout, and then copies its weights to the actor.

The two have separate weights and random numbers, and meet only between rollouts. So a run's result
does not depend on which of them is faster.
"""

import contextlib
import copy
from collections.abc import Iterator

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from p13agents.runs.folder import MAX_WEIGHT
from p13agents.training.config import Config
from p13env.toolkit.support import ThreadPool

_THREAD_SAFE_DEVICES = ("cpu", "cuda")  # MPS takes one thread at a time


class DivergedError(ArithmeticError):
    """The weights have become NaN or huge."""


class RolloutLearner:
    """Takes over the gradient steps of an actor, whose own `train` is switched off.

    Args:
        model: the learner's own model, from `make_model`.
        actor: the model that plays the rollouts, made in the same way.
        config: the run's settings.

    Attributes:
        policy: the policy that is trained, with its optimiser.
        mean_weights: the running mean of the policy's `state_dict`. It is empty before the first
            update, and stays so if the setting `averaging` is 0.
        random: the generator from which learning draws, for example its minibatches.
    """

    def __init__(self, model: MaskablePPO, actor: MaskablePPO, config: Config) -> None:
        self.policy = model.policy
        self.mean_weights: dict[str, torch.Tensor] = {}
        self.random: np.random.RandomState = vars(model.rollout_buffer)["random"]
        self._model = model
        self._actor = actor
        self._config = config
        self._has_rollout = False

        model.lr_schedule = self._learning_rate
        actor.train = lambda: None  # type: ignore[method-assign]

    def take_rollout(self) -> None:
        """Take the rollout that the actor has just played, as the next one to learn from."""
        # A shallow copy is enough, since the actor's buffer makes new arrays for each rollout.
        self._model.rollout_buffer = copy.copy(self._actor.rollout_buffer)
        vars(self._model.rollout_buffer)["random"] = self.random
        self._model.num_timesteps = self._actor.num_timesteps
        self._has_rollout = True

    @contextlib.contextmanager
    def learning_in_background(self, thread: ThreadPool) -> Iterator[None]:
        """Learn from the waiting rollout, if there is one, while the `with` block plays the next.

        Raises:
            DivergedError: at the end of the block, if the weights have become NaN or huge.
        """
        learning = thread.submit(self._learn)
        if self._model.device.type not in _THREAD_SAFE_DEVICES:
            learning.wait()
        yield
        learning.result()
        self.copy_weights_to_actor()

    def learn_now(self) -> None:
        """Learn from the waiting rollout in this thread.

        Raises:
            DivergedError: if the weights have become NaN or huge.
        """
        self._learn()
        self.copy_weights_to_actor()

    def copy_weights_to_actor(self) -> None:
        """Give the actor the latest weights."""
        self._actor.policy.load_state_dict(self.policy.state_dict())

    def pop_statistics(self) -> dict[str, float]:
        """Return what SB3 has logged since the last call, by tags such as "train/loss"."""
        logger = self._model.logger
        statistics = {tag: float(value) for tag, value in logger.name_to_value.items()}
        logger.dump()  # the logger has no outputs, so this only clears it
        return statistics

    def _learning_rate(self, _progress_remaining: float) -> float:
        """Return the rate for the waiting rollout: a linear warm-up times a linear decay to 0.

        SB3's argument is ignored, since it measures only one call of `learn`.
        """
        config = self._config
        steps = self._model.num_timesteps
        warmup = 1.0
        if config.warmup:
            warmup = min(steps / (config.warmup * config.steps), 1.0)
        steps_before_rollout = steps - config.rollout
        decay = 1 - steps_before_rollout / config.steps
        return config.learning_rate * warmup * decay

    def _learn(self) -> None:
        """Take PPO's gradient steps on the waiting rollout, if there is one."""
        if not self._has_rollout:
            return
        self._has_rollout = False
        self._model.train()

        weights = torch.nn.utils.parameters_to_vector(self.policy.parameters())
        are_weights_sound = weights.abs().max() < MAX_WEIGHT  # false for NaN too
        if not are_weights_sound:
            raise DivergedError
        if self._config.averaging:
            self._update_mean_weights()

    def _update_mean_weights(self) -> None:
        """Move the running mean towards the latest weights.

        A high learning rate keeps the weights jumping around better ones, which their mean finds.
        The mean spans about the last share `averaging` of the steps so far.
        """
        weights = self.policy.state_dict()
        if not self.mean_weights:
            self.mean_weights = copy.deepcopy(weights)
        steps_in_mean = self._config.averaging * self._model.num_timesteps
        share_of_latest = min(self._config.rollout / steps_in_mean, 1)
        for name, mean in self.mean_weights.items():
            mean.lerp_(weights[name], share_of_latest)
