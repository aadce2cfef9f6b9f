"""The compiled batch of games as a Stable-Baselines3 `VecEnv`."""

import inspect
import time
import traceback
from collections.abc import Sequence
from typing import Any, cast

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from p13env import InputError
from p13env.toolkit.compiled import write_hashed_numbers
from p13env.toolkit.envs import (
    RENDER_FPS,
    TERMINATED,
    TRUNCATED,
    EnvSettings,
    GameBatch,
    Renderer,
    check_settable,
)
from p13env.toolkit.game import rules_from, seed_word
from p13env.toolkit.layout import ACTIONS
from p13env.toolkit.support import check_choice

_RENDER_MODES = (None, "rgb_array")
_RULE_OPTIONS = ("task", "goal", "hand_size", "sight", "start")
_SETTINGS = ("reward", "illegal", "deals", "dtype")


def make_vec_env(n: int, seed: int | None = 0, **options: Any) -> VecEnv:
    """`n` games as one `VecEnv`. It takes the options of `gym.make_vec`, less `autoreset_mode`."""
    rules = rules_from({name: options.pop(name, None) for name in _RULE_OPTIONS})
    max_steps, threads = options.pop("max_episode_steps", None), options.pop("num_threads", 1)
    check_choice("render_mode", options.get("render_mode"), _RENDER_MODES)
    for name in options:
        check_choice("an option", name, (*_SETTINGS, "render_mode"))
    env = BatchVecEnv(GameBatch(EnvSettings(rules, **options), n, max_steps, threads, warns=True))
    env.seed(seed)
    return env


def _refuse_normalising() -> None:
    """VecNormalize keeps a space's type, to which SB3's buffers then round what it gives them.

    It tells the environment inside it nothing, so it is looked for among the callers.
    """
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        caller = frame.f_locals.get("self") if frame.f_code.co_name == "reset" else None
        normalises = isinstance(caller, VecNormalize) and caller.norm_obs
        if normalises and cast(VecEnv, caller).observation_space.dtype == np.int8:
            raise InputError(
                "SB3 would store what VecNormalize makes of int8 observations as whole numbers: "
                "leave dtype out, or pass norm_obs=False"
            )


class BatchVecEnv(VecEnv):
    def __init__(self, batch: GameBatch) -> None:
        self._batch = batch
        self.render_mode = batch.settings.render_mode
        space = batch.settings.observation_space(batch.settings.rules.observation_size)
        super().__init__(batch.count, space, gymnasium.spaces.Discrete(ACTIONS))
        self.metadata = {**self.metadata, "render_fps": RENDER_FPS}  # type: ignore[dict-item]
        self._masks = np.zeros((batch.count, ACTIONS), np.bool_)
        self._returns = np.zeros(batch.count)
        self._lengths = np.zeros(batch.count, np.int64)
        self._actions = np.zeros(0, np.int64)
        self._began = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Game i gets a hash of (seed, i), so that runs on neighbouring seeds share no deals."""
        if seed is None:
            seed = int(np.random.default_rng().integers(2**63))
        numbers = np.empty(self.num_envs, np.uint64)
        write_hashed_numbers(np.uint64(seed_word(seed, "seed")), numbers)
        self._seeds = list(numbers.tolist())
        return list(self._seeds)

    def reset(self) -> np.ndarray:
        batch, entropy = self._batch, np.random.default_rng()
        if batch.settings.dtype == np.int8:
            _refuse_normalising()
        if any(self._options):
            for index, (seed, options) in enumerate(zip(self._seeds, self._options, strict=True)):
                batch.reset(np.array([index]), [seed], options, entropy)
        else:
            batch.reset(batch.everyone, self._seeds, None, entropy)
        self._reset_seeds()
        self._reset_options()
        self._returns.fill(0)
        self._lengths.fill(0)
        out = batch.observe()
        self.reset_infos = out.infos(slice(None))
        self._masks = out.masks != 0
        return out.observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        out = self._batch.step(self._actions, autoresets=True)
        self._returns += out.rewards
        self._lengths += 1
        infos = out.infos(slice(None))
        for info in infos:
            info["TimeLimit.truncated"] = False
        terminated = out.flags[TERMINATED]
        dones = terminated | out.flags[TRUNCATED]
        which = dones.nonzero()[0]
        if len(which):
            elapsed = round(time.time() - self._began, 6)
            returns, lengths = self._returns[which].tolist(), self._lengths[which].tolist()
            last = zip(which.tolist(), out.observations[which], returns, lengths, strict=True)
            for index, observation, total, length in last:
                infos[index]["terminal_observation"] = observation
                infos[index]["TimeLimit.truncated"] = not terminated[index]
                infos[index]["episode"] = {"r": total, "l": length, "t": elapsed}
            self._returns[which] = self._lengths[which] = 0
            self._batch.restart(which, out)
            for index, info in zip(which.tolist(), out.infos(which), strict=True):
                self.reset_infos[index] = info
        self._masks = out.masks != 0
        return out.observations, out.rewards.astype(np.float32), dones, infos

    def action_masks(self) -> np.ndarray:
        return self._masks.copy()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            rows = slice(None) if indices is None else list(self._get_indices(indices))
            return list(self._masks[rows].copy())
        if method_name == "get_state":
            return [self._batch.get_state(index) for index in self._get_indices(indices)]
        raise AttributeError(f"these games have action_masks and get_state, not {method_name!r}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The games share their attributes."""
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def has_attr(self, attr_name: str) -> bool:
        return hasattr(self, attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise InputError("the games of a batch share their attributes: leave indices out")
        check_settable(attr_name)
        setattr(self, attr_name, value)

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        # Episodes are reported as Monitor reports them, which is what SB3 asks this for.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        return [
            Renderer().render(state, self.render_mode) for state in self.env_method("get_state")
        ]

    def close(self) -> None:
        self._batch.close()
