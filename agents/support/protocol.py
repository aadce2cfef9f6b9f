"""What every agent comes down to: `act` for a batch, or `new_game` for one game at a time."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from p13env.engine.layout import ACTIONS, OBSERVATION_SIZE
from p13env.plain.view import as_observations
from p13env.support.errors import InputError, check_integer

Policy: TypeAlias = Callable[[np.ndarray, np.ndarray], Any]

MAX_GAMES_AT_ONCE = 256
ONE_GAME_AT_A_TIME = "this agent follows one game at a time: play through its new_game(rng)"

# Part of every agent's seed, so that its random numbers are unrelated to anything else's.
_SALT = 0x13A6E27
_TRAITS = ("sees_table", "version", "games_at_once", "counts_cards")


def agent_rng(*keys: int) -> np.random.Generator:
    return np.random.default_rng([_SALT, *keys])


def as_batch(observations: Any, masks: Any) -> tuple[np.ndarray, np.ndarray]:
    if np.ndim(masks) == 1:
        raise InputError("act() takes a batch: for one game, pass observation[None], mask[None]")
    observations, masks = as_observations(observations, 2), np.asarray(masks)
    if masks.shape != (len(observations), ACTIONS):
        raise InputError(f"expected masks of shape ({len(observations)}, 58), not {masks.shape}")
    return observations, masks != 0


def sees_table(agent: object) -> bool:
    """Whether an agent wants a table's whole observation, rather than its solo part."""
    return bool(getattr(agent, "sees_table", False))


def games_at_once(agent: object) -> int:
    """How many of an agent's games may be asked at the same time, each in a thread."""
    return check_integer("games_at_once", getattr(agent, "games_at_once", 1), 1, MAX_GAMES_AT_ONCE)


def copy_traits(agent: object, wrapper: object) -> None:
    """What an agent says of itself holds for whatever wraps it."""
    for name in _TRAITS:
        if hasattr(agent, name):
            setattr(wrapper, name, getattr(agent, name))


class FunctionAgent:
    """A function `(observation, mask) -> action` as an agent."""

    sees_table = False

    def __init__(self, function: Policy) -> None:
        self.function = function
        copy_traits(function, self)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, allowed = as_batch(observations, masks)
        if not self.sees_table:
            observations = observations[:, :OBSERVATION_SIZE]
        actions = np.zeros(len(allowed), np.int64)
        for row in np.flatnonzero(allowed.any(1)):
            actions[row] = self.function(observations[row].copy(), allowed[row].astype(np.int8))
        return actions

    def new_game(self, rng: np.random.Generator) -> Policy:
        return self.function


class RememberingAgent:
    """An object that has `new_game` alone."""

    sees_table = False

    def __init__(self, agent: Any) -> None:
        self.new_game = agent.new_game
        copy_traits(agent, self)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        raise InputError(ONE_GAME_AT_A_TIME)
