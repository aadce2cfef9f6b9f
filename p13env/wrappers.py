"""Wrappers that give the observation, the action or the reward another form.

Each wraps one environment. For a batch, pass them to `gymnasium.make_vec` as `wrappers=`, with
`vectorization_mode="sync"` or `"async"`.
"""

import math
import string
from collections import UserDict
from typing import Any, SupportsFloat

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

# An observation has a row for each rank. `TOP_SIGHT_COLUMNS` has a bit for each column of a row.
_IS_COLUMN_HIDDEN_BY_TOP = (TOP_SIGHT_COLUMNS >> np.arange(ROW_SIZE)) & 1 == 0
_ENTRIES_HIDDEN_BY_TOP = np.flatnonzero(np.tile(_IS_COLUMN_HIDDEN_BY_TOP, KING))
_MAX_TEXT_LENGTH = 4096


def _require_single_env(env: Any, wrapper_name: str) -> None:
    """Refuse a vector environment, and say how to wrap one."""
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"{wrapper_name} wraps one environment. For a batch, use gym.make_vec(..., "
            f'vectorization_mode="sync", wrappers=[{wrapper_name}])'
        )


def _begins_with_one_observation(env: gymnasium.Env) -> bool:
    """Return whether no wrapper has stacked the game's observations, or put entries before them."""
    space = env.observation_space
    game_space = env.unwrapped.observation_space
    is_unchanged = space.shape == game_space.shape == (OBSERVATION_SIZE,)
    if is_unchanged:
        return True

    # An outer wrapper has flattened this space, which puts its first part first.
    if isinstance(space, spaces.Dict):
        space = next(iter(space.values()))
    elif isinstance(space, spaces.Tuple):
        space = space[0]

    # A few more entries are a table's sizes, or a clock. Twice as many are stacked observations.
    entries = math.prod(space.shape or ())
    if not OBSERVATION_SIZE <= entries < 2 * OBSERVATION_SIZE:
        return False
    if isinstance(env, gymnasium.Wrapper):
        return _begins_with_one_observation(env.env)
    return True


class MaskInObservation(gymnasium.Wrapper, RecordConstructorArgs):
    """Observe a `Dict` of the observation and the action mask, for libraries that want it there.

    The mask is an int8 array of shape (58,). It stays in the `info` too.

    Args:
        env: one environment.
        observation_key: the key of the observation. RLlib's masking module wants "observations".
        mask_key: the key of the mask.

    Raises:
        InputError: if `env` is a vector environment, or the two keys are the same.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        observation_key: str = "observation",
        mask_key: str = "action_mask",
    ) -> None:
        _require_single_env(env, "MaskInObservation")
        if observation_key == mask_key:
            raise InputError(f"observation_key and mask_key are both {mask_key!r}: change one")
        RecordConstructorArgs.__init__(self, observation_key=observation_key, mask_key=mask_key)
        gymnasium.Wrapper.__init__(self, env)
        self._keys = (observation_key, mask_key)
        mask_space = spaces.Box(low=0, high=1, shape=(ACTIONS,), dtype=np.int8)
        self.observation_space = spaces.Dict(
            {observation_key: env.observation_space, mask_key: mask_space}
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Reset the environment, and return its observation with the mask, and its `info`.

        Args:
            seed: passed on to the environment, where it is the deal's number.
            options: passed on to the environment.
        """
        observation, info = self.env.reset(seed=seed, options=options)
        return self._with_mask(observation, info), info

    def step(self, action: int) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Step the environment, and return its results with the mask added to the observation.

        Args:
            action: passed on to the environment.
        """
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._with_mask(observation, info), reward, terminated, truncated, info

    def _with_mask(self, observation: np.ndarray, info: dict[str, Any]) -> dict[str, np.ndarray]:
        """Put an observation and a copy of its mask into one dict."""
        observation_key, mask_key = self._keys
        return {observation_key: observation, mask_key: info["action_mask"].copy()}


class TopOnly(gymnasium.ObservationWrapper, RecordConstructorArgs):
    """Hide what `sight="top"` hides: the pile's buried cards, the unseen counts and an open stock.

    Those entries of the observation become 0, and the environment renders none of those cards.
    Making the environment with `sight="top"` does the same, and is faster.

    Args:
        env: one environment with a flat observation. Apply this before wrappers that stack
            observations or put them into a `Dict`.

    Raises:
        InputError: if `env` is not such an environment, or is a seat at a table with a render mode.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        _require_single_env(env, "TopOnly")
        is_box = isinstance(env.observation_space, spaces.Box)
        if not (is_box and _begins_with_one_observation(env)):
            raise InputError(
                "TopOnly needs one flat observation, and no stack or Dict of them: "
                'apply it before other wrappers, or make the environment with sight="top"'
            )
        RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)
        self.observation_space = with_rules(env.observation_space, self.rules)
        self._narrow_rendering()

    def __setstate__(self, stored: dict[str, Any]) -> None:
        """Restore the wrapper, and narrow the rendering of the restored environment too."""
        vars(self).update(stored)
        self._narrow_rendering()

    def _narrow_rendering(self) -> None:
        """Make the environment itself render under the sight "top".

        Overriding `render` would not do: neither a window nor a recorder beneath this wrapper ever
        calls the wrapper's method.
        """
        if isinstance(self.unwrapped, Pyramid13Env):
            self.unwrapped.render_sight = "top"
        elif self.render_mode is not None:
            raise InputError("a table is rendered with every card shown: leave render_mode out")

    @property
    def rules(self) -> Rules:
        """The environment's rules, with the sight "top"."""
        return with_sight(self.env.get_wrapper_attr("rules"), "top")

    def get_state(self) -> State:
        """Return a copy of the game, with all its cards, that is shown under the sight "top"."""
        get_inner_state = self.env.get_wrapper_attr("get_state")
        return in_sight(get_inner_state(), "top")

    def observation(self, observation: np.ndarray) -> np.ndarray:
        """Return a copy of an observation in which the hidden entries are 0."""
        shown = observation.copy()
        shown.reshape(-1)[_ENTRIES_HIDDEN_BY_TOP] = 0
        return shown


class GradeMoves(gymnasium.Wrapper, RecordConstructorArgs):
    """Replace the reward by the solver's grade of each move.

    The move after which the game can no longer be won earns -1, the win earns 1, and every other
    move earns 0. So the return is 1 for a win, -1 for a winnable deal that is lost, and 0 for a
    deal that has no win, however long the game lasts.

    A game that could still be won also earns -1 if it reaches the time limit after a masked action.
    Under `illegal="terminate"`, a masked action keeps its own -1.

    Args:
        env: one environment with `sight="open"`. Grades would give a hidden stock away.

    Raises:
        InputError: if `env` is a vector environment, or its stock is not open.
    """

    _stalled = False  # whether this episode has had a masked action

    def __init__(self, env: gymnasium.Env) -> None:
        _require_single_env(env, "GradeMoves")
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
        """Reset the environment, and return its observation and `info`.

        Args:
            seed: passed on to the environment, where it is the deal's number.
            options: passed on to the environment.
        """
        self._stalled = False
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Step the environment, and return its results with the move's grade as the reward.

        Args:
            action: passed on to the environment.
        """
        get_state = self.env.get_wrapper_attr("get_state")
        state_before = get_state()
        observation, reward, terminated, truncated, info = self.env.step(action)

        was_masked = info["illegal_action"]
        if was_masked:
            self._stalled = True
        is_forfeited = terminated and was_masked
        # Running down the clock with masked actions must be no cheaper than a wrong move.
        has_given_up = truncated and self._stalled

        grade: SupportsFloat
        if info["is_success"]:
            grade = 1.0
        elif is_forfeited:
            grade = reward  # the environment's own penalty
        elif not can_win(state_before):
            grade = 0.0
        elif has_given_up or not can_win(get_state()):
            grade = -1.0
        else:
            grade = 0.0
        return observation, grade, terminated, truncated, info


class AsText(gymnasium.Wrapper, RecordConstructorArgs):
    """Observe the table and the legal moves as text, and act with a reply that names a move.

    This is the form for language models. `info["moves"]` maps each legal action to its words. A
    reply that names no legal move counts as a masked action, and the next observation says why.

    Args:
        env: one environment with the flat observation. Apply this before other wrappers that change
            the observation's shape.

    Attributes:
        instructions: the rules of the game in words, for a system prompt.

    Raises:
        InputError: if `env` is not such an environment.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        _require_single_env(env, "AsText")
        self._rules: Rules = env.get_wrapper_attr("rules")
        if env.observation_space.shape != (self._rules.observation_size,):
            raise InputError("AsText needs the flat observation: apply it before other wrappers")
        RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)
        self.instructions = rules_text(self._rules)
        self.observation_space = SharedText(_MAX_TEXT_LENGTH, charset=string.printable)
        self.action_space = spaces.Text(_MAX_TEXT_LENGTH, min_length=0, charset=string.printable)
        self._failures = 0  # the number of replies that have named no legal move

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Reset the environment, and return the first position as text, and its `info`.

        Args:
            seed: passed on to the environment, where it is the deal's number.
            options: passed on to the environment.
        """
        observation, info = self.env.reset(seed=seed, options=options)
        return self._as_text(observation, info)

    def step(self, action: str) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        """Play the move that a reply names.

        Args:
            action: the reply, which names a move by its words or by its number in the list.

        Returns:
            The environment's results, with the new position as text.

        Raises:
            InputError: if the reply is not a string, or names no move under `illegal="raise"`.
        """
        if not isinstance(action, str):
            raise InputError(
                f'AsText takes a move in words, as in info["moves"], not {type(action).__name__}'
            )
        # The last observation's moves may be out of date, since `set_state` can replace the game.
        get_state = self.env.get_wrapper_attr("get_state")
        state = get_state()
        moves = moves_in_words(state.observation(), state.mask())

        complaint = None
        try:
            action_number = read_reply(action, moves)
        except InputError as error:
            complaint = f"That was no move: {error}."
            action_number = self._next_masked_action(moves)

        try:
            observation, reward, terminated, truncated, info = self.env.step(action_number)
        except InputError as error:  # under illegal="raise"
            raise InputError(complaint or str(error)) from None

        text, info = self._as_text(observation, info)
        if complaint is not None:
            text = f"{complaint}\n\n{text}"
        return text, reward, terminated, truncated, info

    def _next_masked_action(self, moves: dict[int, str]) -> int:
        """Return a masked action to play for a reply that named no move.

        Two take turns, since the environment would warn that a repeated one ignores the mask.
        """
        self._failures += 1
        masked_actions = [action for action in range(ACTIONS) if action not in moves]
        return masked_actions[self._failures % 2]

    def _as_text(self, observation: np.ndarray, info: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """Return a position as text, and its `info` with the legal moves added."""
        mask = info["action_mask"]
        text = position_text(observation, mask, self._rules)
        # Gymnasium's vector environments would merge the games' plain dicts key by key.
        moves = UserDict(moves_in_words(observation, mask))
        return text, info | {"moves": moves}
