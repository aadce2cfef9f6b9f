"""The native `VectorEnv`, which `gym.make_vec("Pyramid13-v0")` returns."""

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
from p13env.envs.episodes import check_stored, private_names, stored_attributes
from p13env.envs.renderer import Renderer
from p13env.envs.settings import EnvSettings, check_settable
from p13env.envs.single import Pyramid13Env
from p13env.game.deal import Deal, DealLike
from p13env.game.state import State
from p13env.plain.variant import rules_from
from p13env.render.scene import RENDER_FPS
from p13env.support.errors import InputError, check_choice, check_integer, short_repr

_RENDER_MODES = ("ansi", "rgb_array")
# A single environment's attributes, and their names on the batch.
_SHARED = {name: name for name in ("rules", "render_mode", "metadata", "spec")} | {
    name: f"single_{name}" for name in ("observation_space", "action_space")
}


class Pyramid13VectorEnv(VectorEnv):
    """Many games in one compiled call, stepped as `vectorization_mode="sync"` steps them.

    It takes the options of `Pyramid13Env`, and:

    Args:
        max_episode_steps: None for the registered 200, -1 for no limit.
        autoreset_mode: a `gymnasium.vector.AutoresetMode`, or its value.
        num_threads: threads that share a step. Each takes at least 2,048 games.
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
        settings = EnvSettings(rules, reward, illegal, deals, dtype, render_mode)
        self._batch = GameBatch(settings, num_envs, max_episode_steps, num_threads, warns=True)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self._renderer = Renderer()
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.num_envs = self._batch.count
        self.render_mode = render_mode
        self.rules = rules
        self.single_observation_space = settings.observation_space()
        self.single_action_space = gymnasium.spaces.Discrete(ACTIONS)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.game_attributes: dict[str, tuple[Any, ...]] = {}
        self._all_rows = np.ones(self.num_envs, np.bool_)
        self._remade = private_names(self) | {"observation_space"}  # which is large

    @cached_property
    def observation_space(self) -> gymnasium.Space:  # type: ignore[override]
        """Made on first use, since its bounds take more memory than the games and their results."""
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Game i plays deal `seed + i`, and then deals that no other seed's games share.

        A list gives each game the deals of a single environment with that seed.
        `options["reset_mask"]` picks games to reset.
        """
        seeds = self._seeds(seed)
        options = dict(options or {})
        rows = self._rows_to_reset(options.pop("reset_mask", self._all_rows))
        which = np.flatnonzero(rows)
        self._batch.reset(
            which, [seeds[index] for index in which.tolist()], options, self.np_random
        )
        if isinstance(seed, Integral):
            super().reset(seed=int(seed))
            self._batch.branch_streams(which, int(seed))
        out = self._batch.observe()
        return out.observations, _info(out, rows)

    def _seeds(self, seed: Any) -> Sequence[Any]:
        if seed is None:
            return [None] * self.num_envs
        if not isinstance(seed, Sequence | np.ndarray):
            first = check_integer("seed", seed, 0)
            return range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise InputError(f"expected one seed or {self.num_envs}, not {len(seed)}")
        return list(seed)

    def _rows_to_reset(self, rows: Any) -> np.ndarray:
        if not isinstance(rows, np.ndarray) or (rows.dtype, rows.shape) != (bool, (self.num_envs,)):
            raise InputError(
                f"reset_mask must be a NumPy array of {self.num_envs} bools, not {short_repr(rows)}"
            )
        if not self._batch.started and not rows.all():
            raise ResetNeeded("the first reset() must reset every game: leave reset_mask out")
        return rows

    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        out = self._batch.step(actions, self.autoreset_mode is not AutoresetMode.DISABLED)
        terminated, truncated = out.flags[TERMINATED], out.flags[TRUNCATED]
        info = _info(out, self._all_rows)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            self._reset_finished(terminated | truncated, out, info)
        return out.observations, out.rewards, terminated, truncated, info

    def _reset_finished(self, finished: np.ndarray, out: StepOutputs, info: dict[str, Any]) -> None:
        which = finished.nonzero()[0]
        if not len(which):
            return
        final_obs = np.empty(self.num_envs, object)
        final_obs[which] = np.fromiter(out.observations[which], object, len(which))
        final = StepOutputs(
            *out[:1], out.masks.copy(), out.rewards, out.flags.copy(), out.counts.copy()
        )
        info["final_obs"], info["_final_obs"] = final_obs, finished
        info["final_info"], info["_final_info"] = _info(final, finished), finished.copy()
        self._batch.restart(which, out)

    def action_masks(self) -> np.ndarray:
        """The legal actions of every game, as bools of shape (num_envs, 58)."""
        self._require_games()
        return self._batch.observe().masks.view(np.bool_)

    def render(self) -> tuple[Any, ...]:
        return tuple(self._renderer.render(state, self.render_mode) for state in self._states())

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """What a single environment's attribute or method gives, for each game.

        It knows `action_masks`, `render`, `get_state`, `set_state`, `deal`, the attributes that the
        games share, and those from `set_attr`.
        """
        each = self.game_attributes.get(name)
        if each is not None:
            return tuple(value(*args, **kwargs) if callable(value) else value for value in each)
        if name in _SHARED:
            return (getattr(self, _SHARED[name]),) * self.num_envs
        methods: dict[str, Callable[..., Any]] = {
            "action_masks": self.action_masks,
            "render": self.render,
            "get_state": self._states,
            "set_state": self._set_states,
            "deal": self._deals,
        }
        if name not in methods:
            known = ", ".join([*methods, *_SHARED, *self.game_attributes])
            raise AttributeError(f"these games have no {name!r}: they have {known}")
        return tuple(methods[name](*args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Keep a value for `get_attr`: one for all the games, or a list with one for each."""
        check_settable(name)
        if hasattr(Pyramid13Env, name) or name in _SHARED:
            raise InputError(
                f"the games of one batch cannot be given their own {name}: "
                'pass it to make_vec, or use vectorization_mode="sync"'
            )
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InputError(f"expected one value or {self.num_envs}, not {len(values)}")
        self.game_attributes[name] = tuple(values)

    def _states(self) -> list[State]:
        self._require_games()
        return [self._batch.get_state(index) for index in range(self.num_envs)]

    def _set_states(self, state: State) -> list[None]:
        self._require_games()
        for index in range(self.num_envs):
            self._batch.set_state(index, state)
        self._batch.records["finished"] = state.over
        return [None] * self.num_envs

    def _deals(self) -> list[Deal | None]:
        return [s.deal for s in self._states()] if self._batch.started else [None] * self.num_envs

    def _require_games(self) -> None:
        if not self._batch.started:
            raise ResetNeeded("there are no games yet: call reset() first")

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_batch"):  # Gymnasium also closes an environment that failed to start
            self._batch.close()

    def __getstate__(self) -> dict[str, Any]:
        arguments = self._batch.settings.as_arguments() | {
            "num_envs": self.num_envs,
            "max_episode_steps": self._batch.max_steps,
            "autoreset_mode": self.autoreset_mode.value,
            "num_threads": self._batch.threads,
        }
        return self._batch.save() | {"arguments": arguments, "vars": stored_attributes(self)}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_stored(stored)
        Pyramid13VectorEnv.__init__(self, **stored["arguments"])
        self._batch.load(stored)
        vars(self).update(stored["vars"])


def _info(out: StepOutputs, rows: np.ndarray) -> dict[str, Any]:
    flags, counts = out.flags, out.counts
    return {
        "action_mask": out.masks,
        "_action_mask": rows.copy(),
        "illegal_action": flags[ILLEGAL],
        "_illegal_action": rows.copy(),
        "is_success": flags[SUCCESS],
        "_is_success": rows.copy(),
        "score": counts[SCORE],
        "_score": rows.copy(),
        "cards_left": counts[CARDS_LEFT],
        "_cards_left": rows.copy(),
    }
