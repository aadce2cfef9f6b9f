"""The native `VectorEnv`, which `gymnasium.make_vec("Pyramid13-v0")` returns.

A `GameBatch` steps the games. This module gives it Gymnasium's interface: seeds, the modes of
autoreset, the batched `info`, and access to the attributes that single environments would have.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike

from p13env.engine.layout import ACTIONS
from p13env.engine.stepping import CARDS_LEFT, ILLEGAL, SCORE, SUCCESS, TERMINATED, TRUNCATED
from p13env.envs.batch import GameBatch, StepOutputs
from p13env.envs.episodes import check_stored_format
from p13env.envs.pickling import private_attribute_names, stored_environment
from p13env.envs.renderer import Renderer
from p13env.envs.settings import EnvSettings, check_settable
from p13env.envs.single import Pyramid13Env
from p13env.game.deal import Deal, DealLike
from p13env.game.state import State
from p13env.plain.variant import rules_from
from p13env.render.scene import RENDER_FPS
from p13env.support.errors import InputError, check_choice, check_integer, short_repr

_RENDER_MODES = ("ansi", "rgb_array")
# The attributes of a single environment that all the games share, with their names on the batch.
_SHARED_ATTRIBUTES = {
    "rules": "rules",
    "render_mode": "render_mode",
    "metadata": "metadata",
    "spec": "spec",
    "observation_space": "single_observation_space",
    "action_space": "single_action_space",
}


class Pyramid13VectorEnv(VectorEnv):
    """Many games of `Pyramid13Env`, stepped in one compiled call.

    It steps as Gymnasium's `vectorization_mode="sync"` does, and returns fresh arrays every time.
    See `Pyramid13Env` for the actions, observations, rewards and `info`, which here have one row
    for each game.

    Example:
        >>> envs = gymnasium.make_vec("Pyramid13-v0", num_envs=1024, dtype="int8")
        >>> observations, info = envs.reset(seed=0)
        >>> actions = envs.action_space.sample(tuple(info["action_mask"]))
        >>> observations, rewards, terminated, truncated, info = envs.step(actions)

    Args:
        num_envs: the number of games, up to 1,048,576.
        max_episode_steps: the time limit. None is the registered 200 steps, and -1 is no limit.
        autoreset_mode: a `gymnasium.vector.AutoresetMode`, or its value. In the default mode, a
            finished game shows its last observation for one step, and its next action is ignored.
        num_threads: the most threads that may share a step. Each takes at least 2,048 games.
        task: as for `Pyramid13Env`.
        goal: as for `Pyramid13Env`.
        hand_size: as for `Pyramid13Env`.
        sight: as for `Pyramid13Env`.
        start: as for `Pyramid13Env`.
        reward: as for `Pyramid13Env`.
        illegal: as for `Pyramid13Env`.
        deals: as for `Pyramid13Env`.
        dtype: as for `Pyramid13Env`. `np.int8` is faster in large batches.
        render_mode: "ansi", "rgb_array" or None.

    Attributes:
        rules: the `p13env.Rules` of the games.
        autoreset_mode: the mode of autoreset, as an `AutoresetMode`.
        game_attributes: by name, the value for each game that `set_attr` has stored.

    Raises:
        InputError: if an argument is not valid, or contradicts the task.
    """

    __module__ = "p13env"
    metadata = {  # noqa: RUF012
        "render_modes": list(_RENDER_MODES),
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        *,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        num_threads: int = 1,
        task: str | None = None,
        goal: str | None = None,
        hand_size: int | None = None,
        sight: str | None = None,
        start: str | None = None,
        reward: str | None = None,
        illegal: str = "ignore",
        deals: Sequence[DealLike] | None = None,
        dtype: DTypeLike = np.float32,
        render_mode: str | None = None,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        check_choice("render_mode", render_mode, (None, *_RENDER_MODES))
        rules = rules_from(
            {"task": task, "goal": goal, "hand_size": hand_size, "sight": sight, "start": start}
        )
        settings = EnvSettings(
            rules, reward=reward, illegal=illegal, deals=deals, dtype=dtype, render_mode=render_mode
        )
        self._batch = GameBatch(
            settings, count=num_envs, max_steps=max_episode_steps, threads=num_threads, warns=True
        )

        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.num_envs = self._batch.count
        self.render_mode = render_mode
        self.rules = rules
        self.single_observation_space = settings.observation_space()
        self.single_action_space = gymnasium.spaces.Discrete(ACTIONS)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.game_attributes: dict[str, tuple[Any, ...]] = {}

        self._renderer = Renderer()
        self._every_game = np.ones(self.num_envs, np.bool_)
        # The observation space is too large to store in a pickle.
        self._rebuilt_names = private_attribute_names(self) | {"observation_space"}

    @cached_property
    def observation_space(self) -> gymnasium.Space:  # type: ignore[override]
        """The space of a batch of observations, of shape (num_envs, 780).

        It is made on first use, since its bounds take more memory than the games and their results.
        """
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start new games.

        Args:
            seed: with one number, game i plays deal `seed + i`, and then deals that no other seed's
                games share. With a list, each game plays the deals of a single environment with its
                seed. With None, each game plays its next deal.
            options: "deal" or "position", as for `Pyramid13Env.reset`, for every game that is
                reset. "reset_mask" is an array of `num_envs` bools that says which games to reset.

        Returns:
            The observations of all the games, of shape (num_envs, 780), and the `info`.

        Raises:
            InputError: if a seed or an option is not valid.
            ResetNeeded: if the first reset leaves a game out.
        """
        seed_by_game = self._seed_for_each_game(seed)
        game_options = dict(options or {})
        reset_mask = game_options.pop("reset_mask", self._every_game)
        self._check_reset_mask(reset_mask)

        which = np.flatnonzero(reset_mask)
        seeds = [seed_by_game[index] for index in which.tolist()]
        self._batch.reset(which, seeds, game_options, entropy=self.np_random)
        if isinstance(seed, Integral):
            super().reset(seed=int(seed))
            self._batch.branch_streams(which, int(seed))
        out = self._batch.observe()
        return out.observations, _batched_info(out, reset_mask)

    def _seed_for_each_game(self, seed: Any) -> Sequence[Any]:
        """Expand the argument of `reset` to one seed, or None, for each game."""
        if seed is None:
            return [None] * self.num_envs
        if not isinstance(seed, Sequence | np.ndarray):
            first_seed = check_integer("seed", seed, 0)
            return range(first_seed, first_seed + self.num_envs)
        if len(seed) != self.num_envs:
            raise InputError(f"expected one seed or {self.num_envs}, not {len(seed)}")
        return list(seed)

    def _check_reset_mask(self, reset_mask: Any) -> None:
        """Refuse a mask of the wrong type or shape, and one that would leave a game undealt."""
        is_valid = (
            isinstance(reset_mask, np.ndarray)
            and reset_mask.dtype == bool
            and reset_mask.shape == (self.num_envs,)
        )
        if not is_valid:
            raise InputError(
                f"reset_mask must be a NumPy array of {self.num_envs} bools, "
                f"not {short_repr(reset_mask)}"
            )
        if not self._batch.started and not reset_mask.all():
            raise ResetNeeded("the first reset() must reset every game: leave reset_mask out")

    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play one action in each game. If this raises, no game is changed.

        Args:
            actions: integers of shape (num_envs,), as a sequence, an array or a tensor.

        Returns:
            The observations, of shape (num_envs, 780); the rewards, terminations and truncations,
            each of shape (num_envs,); and the `info`. In the mode `SAME_STEP`, it has "final_obs"
            and "final_info" whenever a game has ended.

        Raises:
            ResetNeeded: before the first reset, or if a game is over and autoreset is disabled.
            InputError: if an action is not valid, or is masked under `illegal="raise"`.
        """
        autoresets = self.autoreset_mode is not AutoresetMode.DISABLED
        out = self._batch.step(actions, autoresets)
        terminated = out.flags[TERMINATED]
        truncated = out.flags[TRUNCATED]
        info = _batched_info(out, self._every_game)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            self._reset_finished(terminated | truncated, out, info)
        return out.observations, out.rewards, terminated, truncated, info

    def _reset_finished(self, finished: np.ndarray, out: StepOutputs, info: dict[str, Any]) -> None:
        """Move the finished games' last results into `info`, and put new games in their rows."""
        (which,) = finished.nonzero()
        if len(which) == 0:
            return
        # As in Gymnasium, this has an array for each finished game, and None for the others.
        final_observations = np.empty(self.num_envs, object)
        final_observations[which] = np.fromiter(out.observations[which], object, len(which))
        info["final_obs"] = final_observations
        info["_final_obs"] = finished

        # These are copies, since the restart overwrites the finished games' rows of `out`.
        masks = out.masks.copy()
        flags = out.flags.copy()
        counts = out.counts.copy()
        final_outputs = StepOutputs(out.observations, masks, out.rewards, flags, counts)
        info["final_info"] = _batched_info(final_outputs, finished)
        info["_final_info"] = finished.copy()

        self._batch.restart(which, out)

    def action_masks(self) -> np.ndarray:
        """Return the legal actions of every game, as bools of shape (num_envs, 58).

        Raises:
            ResetNeeded: before the first reset.
        """
        self._require_games()
        return self._batch.observe().masks.view(np.bool_)

    def render(self) -> tuple[Any, ...]:
        """Return the text or the picture of each game, as `Pyramid13Env.render` gives it.

        Raises:
            ResetNeeded: before the first reset.
        """
        return tuple(self._renderer.render(state, self.render_mode) for state in self._get_states())

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each game, or read an attribute, as if it were a single environment.

        Args:
            name: "action_masks", "render", "get_state", "set_state" or "deal"; an attribute that
                the games share, such as "rules" or "observation_space"; or a name that was given to
                `set_attr`.
            *args: passed on to a method.
            **kwargs: passed on to a method.

        Returns:
            The result for each game.

        Raises:
            AttributeError: if the name is none of those.
        """
        if name in self.game_attributes:
            values = self.game_attributes[name]
            return tuple(value(*args, **kwargs) if callable(value) else value for value in values)
        if name in _SHARED_ATTRIBUTES:
            shared_value = getattr(self, _SHARED_ATTRIBUTES[name])
            return (shared_value,) * self.num_envs

        # Each of these returns one result for each game.
        methods: dict[str, Callable[..., Any]] = {
            "action_masks": self.action_masks,
            "render": self.render,
            "get_state": self._get_states,
            "set_state": self._set_states,
            "deal": self._get_deals,
        }
        if name not in methods:
            choices = ", ".join([*methods, *_SHARED_ATTRIBUTES, *self.game_attributes])
            raise AttributeError(f"these games have no {name!r}: they have {choices}")
        return tuple(methods[name](*args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return the attribute `name` of each game. As in Gymnasium, this is `call(name)`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Store an attribute of your own on each game, for `get_attr` and `call`.

        Args:
            name: the attribute's name.
            values: one value for all the games, or a list or tuple with one for each.

        Raises:
            InputError: if the name is an option's or one that `Pyramid13Env` uses, or if the number
                of values is wrong.
        """
        check_settable(name)
        if hasattr(Pyramid13Env, name) or name in _SHARED_ATTRIBUTES:
            raise InputError(
                f"the games of one batch cannot be given their own {name}: "
                'pass it to make_vec, or use vectorization_mode="sync"'
            )
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InputError(f"expected one value or {self.num_envs}, not {len(values)}")
        self.game_attributes[name] = tuple(values)

    def _get_states(self) -> list[State]:
        """Return a copy of each game."""
        self._require_games()
        return [self._batch.get_state(index) for index in range(self.num_envs)]

    def _set_states(self, state: State) -> list[None]:
        """Make every game go on from a copy of one state."""
        self._require_games()
        for index in range(self.num_envs):
            self._batch.set_state(index, state)
        self._batch.records["finished"] = state.over
        return [None] * self.num_envs

    def _get_deals(self) -> list[Deal | None]:
        """Return each game's `Pyramid13Env.deal`."""
        if not self._batch.started:
            return [None] * self.num_envs
        return [state.deal for state in self._get_states()]

    def _require_games(self) -> None:
        """Raise `ResetNeeded` before the first reset."""
        if not self._batch.started:
            raise ResetNeeded("there are no games yet: call reset() first")

    def close_extras(self, **kwargs: Any) -> None:
        """Stop the threads. Gymnasium's `close` calls this, and `kwargs` are ignored."""
        if hasattr(self, "_batch"):  # Gymnasium also closes an environment that failed to start
            self._batch.close()

    def __getstate__(self) -> dict[str, Any]:
        arguments = self._batch.settings.as_arguments() | {
            "num_envs": self.num_envs,
            "max_episode_steps": self._batch.max_steps,
            "autoreset_mode": self.autoreset_mode.value,
            "num_threads": self._batch.threads,
        }
        return stored_environment(self, self._batch, arguments)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_stored_format(stored)
        Pyramid13VectorEnv.__init__(self, **stored["arguments"])  # a subclass's may take others
        self._batch.load(stored)
        vars(self).update(stored["vars"])


def _batched_info(out: StepOutputs, is_reported: np.ndarray) -> dict[str, Any]:
    """Return the `info` in Gymnasium's batched form, where "_key" says which games have "key"."""
    flags = out.flags
    counts = out.counts
    return {
        "action_mask": out.masks,
        "_action_mask": is_reported.copy(),
        "illegal_action": flags[ILLEGAL],
        "_illegal_action": is_reported.copy(),
        "is_success": flags[SUCCESS],
        "_is_success": is_reported.copy(),
        "score": counts[SCORE],
        "_score": is_reported.copy(),
        "cards_left": counts[CARDS_LEFT],
        "_cards_left": is_reported.copy(),
    }
