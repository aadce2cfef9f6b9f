"""The learning half of PPO, which can work in a thread while the other half plays on."""

import contextlib
import copy
from collections.abc import Iterator

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from p13agents.training.config import Config
from p13env.toolkit.support import ThreadPool

_LARGEST_SANE_WEIGHT = 1e4


class DivergedError(ArithmeticError):
    pass


class Learner:
    """Takes over `player`'s gradient steps. It has a policy of its own, and hands on the weights.

    It has its own random numbers too, and the two meet only between rollouts. So a run does not
    depend on which of them is faster.
    """

    def __init__(self, model: MaskablePPO, player: MaskablePPO, config: Config) -> None:
        self.policy, self._model, self._player, self._config = model.policy, model, player, config
        self.mean: dict[str, torch.Tensor] = {}  # of the weights, with the setting `averaging`
        self.random: np.random.RandomState = vars(model.rollout_buffer)["random"]
        self._has_rollout = False
        model.lr_schedule = self._learning_rate
        player.train = lambda: None  # type: ignore[method-assign]

    def _learning_rate(self, _: float) -> float:
        config, steps = self._config, self._model.num_timesteps
        rise = min(steps / (config.warmup * config.steps), 1) if config.warmup else 1
        return config.learning_rate * rise * (1 - (steps - config.rollout) / config.steps)

    def take_rollout(self) -> None:
        self._model.rollout_buffer = copy.copy(self._player.rollout_buffer)  # which gets new arrays
        vars(self._model.rollout_buffer)["random"] = self.random
        self._model.num_timesteps, self._has_rollout = self._player.num_timesteps, True

    @contextlib.contextmanager
    def learning(self, thread: ThreadPool) -> Iterator[None]:
        """Learn from the rollout that is waiting, if one is, while the block plays the next."""
        lesson = thread.submit(self._learn)
        if self._model.device.type not in ("cpu", "cuda"):  # MPS takes one thread at a time
            lesson.wait()
        yield
        lesson.result()
        self.hand_on()

    def catch_up(self) -> None:
        self._learn()
        self.hand_on()

    def hand_on(self) -> None:
        self._player.policy.load_state_dict(self.policy.state_dict())

    def take_figures(self) -> dict[str, float]:
        """SB3's, of the rollout last learned from. Each is given once."""
        logger = self._model.logger
        figures = {tag: float(value) for tag, value in logger.name_to_value.items()}
        logger.dump()
        return figures

    def _learn(self) -> None:
        if not self._has_rollout:
            return
        self._has_rollout = False
        self._model.train()
        weights = torch.nn.utils.parameters_to_vector(self.policy.parameters())
        if not weights.abs().max() < _LARGEST_SANE_WEIGHT:
            raise DivergedError
        if self._config.averaging:
            self._add_to_mean()

    def _add_to_mean(self) -> None:
        """A high learning rate keeps the weights jumping around better ones, which a mean finds."""
        config, weights = self._config, self.policy.state_dict()
        self.mean = self.mean or copy.deepcopy(weights)
        share = min(config.rollout / (config.averaging * self._model.num_timesteps), 1)
        for name, mean in self.mean.items():
            mean.lerp_(weights[name], share)
