"""Other forms of the observation, the action and the reward."""

import math
import string
from collections import UserDict
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from p13env.engine.layout import ACTIONS, KING, OBSERVATION_SIZE, ROW_SIZE, TOP_SIGHT_COLUMNS
from p13env.envs.settings import with_rules
from p13env.envs.shared_text import SharedText
from p13env.envs.single import Pyramid13Env
from p13env.game.state import State, in_sight
from p13env.notation.prompts import moves_in_words, position_text, rules_text
from p13env.notation.replies import read_reply
from p13env.plain.variant import Rules, with_sight
from p13env.solver import can_win
from p13env.support.errors import InputError

__all__ = ["AsText", "GradeMoves", "MaskInObservation", "TopOnly"]

_HIDDEN_FROM_TOP = np.flatnonzero(
    np.tile((TOP_SIGHT_COLUMNS >> np.arange(ROW_SIZE)) & 1, KING) == 0
)
_LONGEST_TEXT = 4096


def _require_single(env: Any, wrapper: str) -> None:
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"{wrapper} wraps one environment. For a batch, use gym.make_vec(..., "
            f'vectorization_mode="sync", wrappers=[{wrapper}])'
        )


def _leads_with_one_frame(env: gymnasium.Env) -> bool:
    """Whether no wrapper has stacked observations, or put something ahead of them."""
    space = env.observation_space
    if space.shape == env.unwrapped.observation_space.shape == (OBSERVATION_SIZE,):
        return True
    if isinstance(space, spaces.Dict):
        space = next(iter(space.values()))
    elif isinstance(space, spaces.Tuple):
        space = space[0]
    # A few more entries are a table's sizes, or a clock. Twice as many are stacked frames.
    return math.prod(space.shape or ()) // OBSERVATION_SIZE == 1 and (
        not isinstance(env, gymnasium.Wrapper) or _leads_with_one_frame(env.env)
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
    """Blank what `sight="top"` hides, and render none of it. That option is the faster way."""

    def __init__(self, env: gymnasium.Env) -> None:
        _require_single(env, "TopOnly")
        if not (isinstance(env.observation_space, spaces.Box) and _leads_with_one_frame(env)):
            raise InputError(
                "TopOnly needs one flat observation, and no stack or Dict of them: "
                'apply it before other wrappers, or make the environment with sight="top"'
            )
        RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)
        self.observation_space = with_rules(env.observation_space, self.rules)
        self._narrow_rendering()

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        self._narrow_rendering()

    def _narrow_rendering(self) -> None:
        """A window, or a recorder beneath this wrapper, never calls the wrapper's `render`."""
        if isinstance(self.unwrapped, Pyramid13Env):
            self.unwrapped.render_sight = "top"
        elif self.render_mode is not None:
            raise InputError("a table is rendered with every card shown: leave render_mode out")

    @property
    def rules(self) -> Rules:
        return with_sight(self.env.get_wrapper_attr("rules"), "top")

    def get_state(self) -> State:
        return in_sight(self.env.get_wrapper_attr("get_state")(), "top")

    def observation(self, observation: np.ndarray) -> np.ndarray:
        shown = observation.copy()
        shown.reshape(-1)[_HIDDEN_FROM_TOP] = 0
        return shown


class GradeMoves(gymnasium.Wrapper, RecordConstructorArgs):
    """Pay -1 for the move that throws the win away, as the solver proves it, and 1 for the win.

    Every other move pays 0, so a game's length earns nothing. The stock must be open.
    """

    _stalled = False  # whether this game has had a masked action

    def __init__(self, env: gymnasium.Env) -> None:
        _require_single(env, "GradeMoves")
        if env.get_wrapper_attr("rules").sight != "open":
            raise InputError(
                "GradeMoves needs an open stock, since its grades would tell of a hidden one: "
                'use Pyramid13-Open3-v0, Pyramid13-Open2-v0 or sight="open"'
            )
        RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._stalled = False
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        get_state = self.env.get_wrapper_attr("get_state")
        before = get_state()
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._stalled |= info["illegal_action"]
        if info["is_success"]:
            reward = 1.0
        elif not (terminated and info["illegal_action"]):  # a forfeit keeps its penalty
            # Running down the clock with masked actions must be no cheaper than a wrong move.
            gave_up = truncated and self._stalled
            reward = -1.0 if can_win(before) and (gave_up or not can_win(get_state())) else 0.0
        return observation, reward, terminated, truncated, info


class AsText(gymnasium.Wrapper, RecordConstructorArgs):
    """Observe the table and the legal moves as text, and act with a reply that names one.

    `instructions` has the rules, for a system prompt. `info["moves"]` maps each legal action to its
    words. A reply that is no legal move counts as a masked action, and the next text says why.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        _require_single(env, "AsText")
        self._rules: Rules = env.get_wrapper_attr("rules")
        if env.observation_space.shape != (self._rules.observation_size,):
            raise InputError("AsText needs the flat observation: apply it before other wrappers")
        RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)
        self.instructions = rules_text(self._rules)
        self.observation_space = SharedText(_LONGEST_TEXT, charset=string.printable)
        self.action_space = spaces.Text(_LONGEST_TEXT, min_length=0, charset=string.printable)
        self._failures = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        return self._show(*self.env.reset(seed=seed, options=options))

    def step(self, action: str) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        if not isinstance(action, str):
            raise InputError(
                f'AsText takes a move in words, as in info["moves"], not {type(action).__name__}'
            )
        state = self.env.get_wrapper_attr("get_state")()  # which `set_state` may have replaced
        moves = moves_in_words(state.observation(), state.mask())
        try:
            number, complaint = read_reply(action, moves), ""
        except InputError as error:
            number, complaint = self._masked_action(moves), f"That was no move: {error}.\n\n"
        try:
            observation, reward, terminated, truncated, info = self.env.step(number)
        except InputError as error:  # illegal="raise"
            raise InputError(complaint.strip() or str(error)) from None
        text, info = self._show(observation, info)
        return complaint + text, reward, terminated, truncated, info

    def _masked_action(self, moves: dict[int, str]) -> int:
        """Another each time: the environment takes repeats for a policy that lacks its mask."""
        self._failures += 1
        return [action for action in range(ACTIONS) if action not in moves][self._failures % 2]

    def _show(self, observation: np.ndarray, info: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        mask = info["action_mask"]
        text = position_text(observation, mask, self._rules)
        # Gymnasium's vector environments would merge the games' dicts key by key.
        return text, info | {"moves": UserDict(moves_in_words(observation, mask))}
