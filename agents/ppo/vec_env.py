"""The game's compiled batch of games, as a Stable-Baselines3 (SB3) `VecEnv`."""

import inspect
import time
import traceback
from collections.abc import Sequence
from typing import Any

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
    StepOutputs,
    check_settable,
)
from p13env.toolkit.game import as_uint64_seed, rules_from
from p13env.toolkit.layout import ACTIONS
from p13env.toolkit.support import check_choice

_RENDER_MODES = (None, "rgb_array")
_RULE_OPTIONS = ("task", "goal", "hand_size", "sight", "start")
_ENV_OPTIONS = ("reward", "illegal", "deals", "dtype", "render_mode")
_ALL_GAMES = slice(None)


def make_vec_env(n: int, seed: int | None = 0, **options: Any) -> VecEnv:
    """Make an SB3 `VecEnv` that steps `n` solo games together in compiled code.

    It gives action masks to sb3-contrib, and reports finished episodes as SB3's `Monitor` does.

    Args:
        n: the number of games.
        seed: decides the deals. Each game gets a hash of this seed and its index, so that runs on
            neighbouring seeds share no deals. None takes a random seed.
        **options: those of `gymnasium.make_vec("Pyramid13-v0")`, except `autoreset_mode`. They are
            `task`, `goal`, `hand_size`, `sight`, `start`, `reward`, `illegal`, `deals`, `dtype`,
            `max_episode_steps`, `num_threads`, and `render_mode`, which is None or "rgb_array".

    Returns:
        The environment. Its observations are (n, 780), and its `action_masks()` are (n, 58).

    Raises:
        InputError: if an option is unknown, or has a value that is not allowed.
    """
    rules = rules_from({name: options.pop(name, None) for name in _RULE_OPTIONS})
    max_steps = options.pop("max_episode_steps", None)
    n_threads = options.pop("num_threads", 1)
    check_choice("render_mode", options.get("render_mode"), _RENDER_MODES)
    for name in options:
        check_choice("an option", name, _ENV_OPTIONS)

    batch = GameBatch(EnvSettings(rules, **options), n, max_steps, n_threads, warns=True)
    env = BatchVecEnv(batch)
    env.seed(seed)
    return env


class BatchVecEnv(VecEnv):
    """SB3's `VecEnv` interface to a batch of games. A game that ends is restarted in the same step.

    Args:
        batch: the games to step.
    """

    def __init__(self, batch: GameBatch) -> None:
        self._batch = batch
        self.render_mode = batch.settings.render_mode  # SB3's constructor reads it
        observation_space = batch.settings.observation_space(batch.settings.rules.observation_size)
        super().__init__(batch.count, observation_space, gymnasium.spaces.Discrete(ACTIONS))
        self.metadata = {**self.metadata, "render_fps": RENDER_FPS}  # type: ignore[dict-item]
        self._masks = np.zeros((batch.count, ACTIONS), np.bool_)
        self._actions = np.zeros(0, np.int64)  # kept from `step_async` for `step_wait`

        # For reporting episodes: each game's return and length so far, and when the clock started.
        self._returns = np.zeros(batch.count)
        self._lengths = np.zeros(batch.count, np.int64)
        self._began = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Set the seeds that the next `reset` uses, and return them.

        Game i gets a hash of (seed, i), so that runs on neighbouring seeds share no deals.
        """
        if seed is None:
            seed = int(np.random.default_rng().integers(2**63))
        game_seeds = np.empty(self.num_envs, np.uint64)
        write_hashed_numbers(np.uint64(as_uint64_seed(seed, "seed")), game_seeds)
        self._seeds = list(game_seeds.tolist())
        return list(self._seeds)

    def reset(self) -> np.ndarray:
        """Start a new episode in every game, and return the observations.

        Raises:
            InputError: if the observations are integers and a `VecNormalize` would normalise them.
        """
        batch = self._batch
        if np.issubdtype(batch.settings.dtype, np.integer):
            _refuse_normalising_integers()

        entropy = np.random.default_rng()  # for games that have never had a seed
        if any(self._options):
            for game, (seed, options) in enumerate(zip(self._seeds, self._options, strict=True)):
                batch.reset(np.array([game]), [seed], options, entropy)
        else:
            batch.reset(batch.everyone, self._seeds, None, entropy)
        self._reset_seeds()
        self._reset_options()
        self._returns.fill(0)
        self._lengths.fill(0)

        outputs = batch.observe()
        self.reset_infos = outputs.infos(_ALL_GAMES)
        self._masks = outputs.masks != 0
        return outputs.observations

    def step_async(self, actions: np.ndarray) -> None:
        """Keep one action for each game, which `step_wait` then plays."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play the kept actions, and return the observations, rewards, dones and infos.

        Where an episode ended, the observation is the first of the next episode, and the last one
        is in the info, as "terminal_observation".
        """
        outputs = self._batch.step(self._actions, autoresets=True)
        self._returns += outputs.rewards
        self._lengths += 1
        infos = outputs.infos(_ALL_GAMES)
        for info in infos:
            info["TimeLimit.truncated"] = False

        dones = outputs.flags[TERMINATED] | outputs.flags[TRUNCATED]
        (ended_games,) = dones.nonzero()
        if len(ended_games):
            self._report_episodes(ended_games, outputs, infos)
            self._restart_games(ended_games, outputs)
        self._masks = outputs.masks != 0
        return outputs.observations, outputs.rewards.astype(np.float32), dones, infos

    def _report_episodes(
        self, games: np.ndarray, outputs: StepOutputs, infos: list[dict[str, Any]]
    ) -> None:
        """Add to the infos of these games what SB3 expects at the end of an episode."""
        terminated = outputs.flags[TERMINATED]
        seconds = round(time.time() - self._began, 6)
        episodes = zip(
            games.tolist(),
            outputs.observations[games],  # a copy, which restarting the games leaves alone
            self._returns[games].tolist(),
            self._lengths[games].tolist(),
            strict=True,
        )
        for game, observation, episode_return, length in episodes:
            infos[game]["terminal_observation"] = observation
            infos[game]["TimeLimit.truncated"] = not terminated[game]
            infos[game]["episode"] = {"r": episode_return, "l": length, "t": seconds}

    def _restart_games(self, games: np.ndarray, outputs: StepOutputs) -> None:
        """Start new episodes in these games, and write their first observations to `outputs`."""
        self._returns[games] = 0
        self._lengths[games] = 0
        self._batch.restart(games, outputs)
        for game, info in zip(games.tolist(), outputs.infos(games), strict=True):
            self.reset_infos[game] = info

    def action_masks(self) -> np.ndarray:
        """Return which actions are legal in each game, as (games, 58) booleans."""
        return self._masks.copy()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Return the result of "action_masks" or "get_state" for each of the games at `indices`.

        Raises:
            AttributeError: for any other method.
        """
        if method_name == "action_masks":
            games = _ALL_GAMES if indices is None else list(self._get_indices(indices))
            return list(self._masks[games].copy())
        if method_name == "get_state":
            return [self._batch.get_state(game) for game in self._get_indices(indices)]
        raise AttributeError(f"these games have action_masks and get_state, not {method_name!r}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return an attribute once for each of the games at `indices`. The games all share it."""
        value = getattr(self, attr_name)
        return [value for _ in self._get_indices(indices)]

    def has_attr(self, attr_name: str) -> bool:
        """Return whether the games have an attribute."""
        return hasattr(self, attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute for all the games.

        Raises:
            InputError: if `indices` are given, or the attribute is an option that is fixed.
        """
        if indices is not None:
            raise InputError("the games of a batch share their attributes: leave indices out")
        check_settable(attr_name)
        setattr(self, attr_name, value)

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        """Return, for each of the games at `indices`, True for `Monitor` and else False.

        SB3 asks this to learn whether episodes are reported as `Monitor` reports them. They are.
        """
        is_monitor = wrapper_class.__name__ == "Monitor"
        return [is_monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        """Return a picture of each game."""
        states = self.env_method("get_state")
        return [Renderer().render(state, self.render_mode) for state in states]

    def close(self) -> None:
        """Stop the batch's threads."""
        self._batch.close()


def _refuse_normalising_integers() -> None:
    """Raise if the caller of `reset` is a `VecNormalize` whose observations would be rounded.

    `VecNormalize` keeps the dtype of the observation space, and SB3's buffers round what it gives
    them to that dtype. It tells the environment inside it nothing, so we look for it on the stack.
    """
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_name != "reset":
            continue
        caller = frame.f_locals.get("self")
        if not isinstance(caller, VecNormalize):
            continue
        holds_integers = np.issubdtype(caller.observation_space.dtype, np.integer)
        if caller.norm_obs and holds_integers:
            raise InputError(
                "SB3 would store what VecNormalize makes of integer observations as whole numbers: "
                "leave dtype out, or pass norm_obs=False"
            )
