"""Policies: how an agent is asked for its moves in a batch of games.

A *batch* is a fixed number of games that are played side by side. An agent is started once for a
batch, with a `BatchContext`, and returns a `Policy`. The policy is then called with one `Turn`
after another, each holding the games that wait for the agent, and returns an answer for each game.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from p13agents.core.calls import CallLog
from p13env import InputError
from p13env.toolkit.game import as_observations
from p13env.toolkit.layout import ACTIONS
from p13env.toolkit.support import short_repr

# This is part of every agent's seed, so that its random numbers are unrelated to any others.
_RNG_SALT = 0x13A6E27

# The form that users write: one game's observation and mask to an action, or a batch's to theirs.
ActionFunction: TypeAlias = Callable[[np.ndarray, np.ndarray], Any]
# One unchecked answer for each game. A game in which the agent failed has the exception instead.
Answers: TypeAlias = np.ndarray | list[Any]


class Turn(NamedTuple):
    """The `n` games of a batch that are waiting for one agent, with a row for each.

    Attributes:
        games: Each game's index in the batch, of shape (n,).
        observations: The float32 observations, of shape (n, observation size).
        masks: The int8 action masks, of shape (n, 58).
        are_new: Whether this is the agent's first move in each game, of shape (n,).
    """

    games: np.ndarray
    observations: np.ndarray
    masks: np.ndarray
    are_new: np.ndarray


Policy: TypeAlias = Callable[[Turn], Answers]


def _do_nothing() -> None:
    """Serve as the hook of a batch that has no time limit."""


@dataclass(frozen=True)
class BatchContext:
    """What an agent is told about the batch of games that it is started for.

    Attributes:
        count: The number of games in the batch.
        rng: A function from a game's index in the batch to the agent's generator for that game.
        in_step: Whether the games begin together, and every turn holds all that are not over.
        first: The number under which the batch's first game appears in `log`.
        seat: The seat that the agent plays.
        log: Where the calls to a language model are recorded.
        before_a_call: A hook that the policy calls just before each call into a user's code. It
            starts that call's time limit.
    """

    count: int
    rng: Callable[[int], np.random.Generator]
    in_step: bool = False
    first: int = 0
    seat: int = 0
    log: CallLog | None = None
    before_a_call: Callable[[], None] = _do_nothing


def stateless_policy(act: ActionFunction, batch: BatchContext) -> Policy:
    """Return the policy of an agent with no memory, whose `act` answers a whole turn at once."""

    def policy(turn: Turn) -> Answers:
        batch.before_a_call()
        answers = act(turn.observations, turn.masks)
        return one_per_game(answers, len(turn.games))

    return policy


def one_per_game(answers: Any, count: int) -> Answers:
    """Return an agent's answers to `count` games as an array or a list.

    Raises:
        TypeError: If there is not exactly one answer for each game.
    """
    # An array or a tensor with no dimensions has a `__len__`, which raises.
    has_length = hasattr(answers, "__len__") and getattr(answers, "ndim", 1) != 0
    if not has_length or len(answers) != count:
        raise TypeError(f"a batch of {count} needs one action a game, not {short_repr(answers)}")
    if isinstance(answers, np.ndarray):
        return answers
    is_flat_tensor = getattr(answers, "ndim", 0) == 1
    if is_flat_tensor:
        return list(answers.tolist())
    return list(answers)


def as_batch(observations: Any, masks: Any) -> tuple[np.ndarray, np.ndarray]:
    """Check a user's batch, and return its observations as an array and its masks as bools.

    Raises:
        InputError: If either has the wrong shape.
    """
    if np.ndim(masks) == 1:
        raise InputError("this takes a batch: for one game, pass observation[None], mask[None]")
    observations = as_observations(observations, 2)
    masks = np.asarray(masks)
    expected_shape = (len(observations), ACTIONS)
    if masks.shape != expected_shape:
        raise InputError(f"expected masks of shape {expected_shape}, not {masks.shape}")
    return observations, masks != 0


def ask_about_one(choose_actions: ActionFunction, observation: Any, mask: Any) -> int:
    """Return the action that a function of batches chooses in one game.

    Raises:
        InputError: If the observation or the mask has the wrong shape.
    """
    observation = as_observations(observation, 1)
    mask = np.asarray(mask)
    if mask.shape != (ACTIONS,):
        raise InputError(f"expected a mask of shape ({ACTIONS},), not {mask.shape}")
    return int(choose_actions(observation[None], mask[None])[0])


def agent_rng(*keys: int) -> np.random.Generator:
    """Return a generator that is decided by `keys`, but from which they cannot be read.

    A NumPy generator keeps its seed in `bit_generator.seed_seq`. One of the keys is usually a
    game's number, which would give its deal away. So the state is moved into a second generator,
    whose own seed is only a hash.
    """
    state = np.random.PCG64([_RNG_SALT, *keys]).state
    state_hash = hashlib.sha256(repr(state).encode()).digest()
    bit_generator = np.random.PCG64(int.from_bytes(state_hash))
    bit_generator.state = state
    return np.random.Generator(bit_generator)
