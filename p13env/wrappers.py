"""Other forms of the observation."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from .engine.layout import (
    ACTIONS,
    HAND_COLUMN,
    KING,
    OBSERVATION_SIZE,
    PILE_COLUMN,
    ROW_SIZE,
    UNSEEN_COLUMN,
)
from .support.errors import InputError

__all__ = ["MaskInObservation", "TopOnly"]


def _require_single(env: Any, wrapper: str) -> None:
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"{wrapper} wraps one environment. For a batch, use gym.make_vec(..., "
            f'vectorization_mode="sync", wrappers=[{wrapper}])'
        )


class MaskInObservation(gymnasium.Wrapper, RecordConstructorArgs):
    """Observe a `Dict` of the observation and the mask, under the keys that a library wants."""

    def __init__(
        self,
        env: gymnasium.Env,
        observation_key: str = "observation",
        mask_key: str = "action_mask",
    ) -> None:
        _require_single(env, "MaskInObservation")
        if observation_key == mask_key:
            raise InputError(f"observation_key and mask_key are both {mask_key!r}: change one")
        RecordConstructorArgs.__init__(self, observation_key=observation_key, mask_key=mask_key)
        gymnasium.Wrapper.__init__(self, env)
        self._keys = observation_key, mask_key
        self.observation_space = spaces.Dict(
            {
                observation_key: env.observation_space,
                mask_key: spaces.Box(0, 1, (ACTIONS,), np.int8),
            }
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._combine(observation, info), info

    def step(self, action: int) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._combine(observation, info), reward, terminated, truncated, info

    def _combine(self, observation: np.ndarray, info: dict[str, Any]) -> dict[str, np.ndarray]:
        return dict(zip(self._keys, (observation, info["action_mask"].copy()), strict=True))


class TopOnly(gymnasium.ObservationWrapper, RecordConstructorArgs):
    """Blank the buried pile and the unseen counts, which makes the game a test of memory."""

    def __init__(self, env: gymnasium.Env) -> None:
        _require_single(env, "TopOnly")
        if not isinstance(env.observation_space, spaces.Box):
            raise InputError("TopOnly needs the flat observation: apply it before other wrappers")
        RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        shown = observation.copy()
        rows = shown[:OBSERVATION_SIZE].reshape(KING, ROW_SIZE)
        rows[:, PILE_COLUMN + 1 : HAND_COLUMN] = 0
        rows[:, UNSEEN_COLUMN:] = 0
        return shown
