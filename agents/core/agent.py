"""The `Agent` class: the one form in which the rest of the package handles a player.

Whatever a user brings, such as a function, a network or a language model, is adapted to an `Agent`
once, in `p13agents.loading`. Users then ask it for moves through `act`, `new_game` or `new_games`.
The package's own play loop uses `start`, whose terms `p13agents.core.policy` defines.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from p13agents.core.about import About, Curve
from p13agents.core.policy import (
    ActionFunction,
    Answers,
    BatchContext,
    Policy,
    Turn,
    as_batch,
    one_per_game,
)
from p13agents.support.weights import Weights
from p13env import InputError, Rules
from p13env.toolkit.game import Trackers, as_action
from p13env.toolkit.layout import OBSERVATION_SIZE
from p13env.toolkit.support import check_integer

_UNKNOWN_IDENTITY = About(source=None)


class NetworkProtocol(Protocol):
    """What an agent needs from its neural network, whichever library trained it.

    Attributes:
        weights: The stored weights that it was built from, or None for a live model.
        policy: The underlying model, such as a torch module.
    """

    weights: Weights | None
    policy: Any

    def predict(
        self, observations: np.ndarray, masks: np.ndarray, /
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the action probabilities, of shape (n, 58), and the values, of shape (n,)."""

    def digest(self) -> str:
        """Return a hash of the weights."""


@dataclass(frozen=True, repr=False)
class Agent:
    """An agent for one game's rules, as `p13agents.load` returns it.

    Every agent can play through `new_game` and `new_games`. One that needs no memory of a game's
    earlier moves can also play through `act`. Agents are made by `p13agents.load`, `from_sb3` and
    `from_text`, and are not meant to be constructed directly.

    An observation has 780 entries in a solo game, and 848 at a table of several players. A mask
    has an entry for each of the 58 actions, which is nonzero where the action is legal.

    Example:
        >>> agent = p13agents.load("careful")
        >>> state = p13env.State(7)
        >>> policy = agent.new_game()
        >>> while not state.over:
        ...     state.step(policy(state.observation(), state.mask()))

    Attributes:
        begin: A function that makes the agent's policy for a batch of games. `start` wraps it.
        without_memory: A function from a batch's observations and masks to its actions, or None
            if the agent needs to remember its games.
        about: The agent's identity, and how it was trained.
        rules: The rules that it was loaded for, or None if it was not loaded for any.
        remake: A function that makes the same agent for other rules.
        sees_table: Whether it is shown a table's whole observation. If not, it is shown the first
            780 entries, which are those of a solo game.
        tracked: Whether it is shown the observations that `p13env.Tracker` rebuilds from the
            game so far, in place of the environment's.
        runs_users_code: Whether its moves come from a user's code. Only such an agent is given a
            time limit.
        is_language_model: Whether it calls a language model. Such calls may cost money, so an
            evaluation saves every one.
        games_at_once: The most games that it is asked about at one time, or None for no limit.
        network: Its neural network, if it is one.
        curve: Its learning curve, as points of [training steps, win rate], if one was recorded.
    """

    __module__ = "p13agents"

    begin: Callable[[BatchContext], Policy]
    without_memory: ActionFunction | None = None
    about: About = _UNKNOWN_IDENTITY
    rules: Rules | None = None
    remake: "Callable[[Rules], Agent] | None" = None
    sees_table: bool = False
    tracked: bool = False
    runs_users_code: bool = False
    is_language_model: bool = False
    games_at_once: int | None = None
    network: NetworkProtocol | None = None
    curve: Curve | None = None

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Choose an action in each of `n` unrelated positions.

        An exception that the agent's own code raises is passed on as it is.

        Args:
            observations: An array of shape (n, 780), or (n, 848) at a table.
            masks: An array of shape (n, 58).

        Returns:
            The int64 actions, of shape (n,). A row whose mask is all 0 gets the action 0.

        Raises:
            InputError: If the agent remembers its games, if an array has the wrong shape, or if
                the agent answers with something that is not an action.
        """
        choose_actions = self.without_memory
        if choose_actions is None or self.tracked:
            raise InputError("this agent remembers its games: play through new_game or new_games")

        def policy(turn: Turn) -> Any:
            return choose_actions(self._visible_part(turn.observations), turn.masks)

        return _ask_in_unfinished_games(policy, observations, masks)

    def new_game(self, rng: np.random.Generator | None = None) -> ActionFunction:
        """Start one game.

        Args:
            rng: The source of the agent's random choices. By default it is a new, unseeded one.

        Returns:
            A function `policy(observation, mask) -> action`, to be called for each of the agent's
            moves in order. The observation has shape (780,), or (848,) at a table, the mask has
            shape (58,), and the action is an int.
        """
        batch_policy = self.new_games(1, rng)

        def policy(observation: np.ndarray, mask: np.ndarray) -> int:
            (action,) = batch_policy([observation], [mask])  # type: ignore[arg-type]
            return int(action)

        return policy

    def new_games(self, count: int, rng: np.random.Generator | None = None) -> ActionFunction:
        """Start a batch of games that are played side by side.

        Args:
            count: The number of games.
            rng: The source of the agent's random choices. By default it is a new, unseeded one.

        Returns:
            A function `policy(observations, masks) -> actions`. The observations have shape
            (count, 780), or (count, 848) at a table, the masks (count, 58) and the actions
            (count,). Row i must always be game i. Give a finished game a mask that is all 0, and
            it gets the action 0.

        Raises:
            InputError: If `count` is not a positive integer. The returned function raises it for
                arrays of the wrong shape.
        """
        rng = np.random.default_rng(rng)
        check_integer("count", count, 1)
        game_rngs = [rng]
        if count > 1:
            game_rngs += rng.spawn(count - 1)
        is_solo = self.rules is None or self.rules.players == 1
        turn_policy = self.start(BatchContext(count, rng=game_rngs.__getitem__, in_step=is_solo))
        are_new = np.ones(count, bool)

        def policy(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
            return _ask_in_unfinished_games(turn_policy, observations, masks, are_new)

        return policy

    def predict(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Run the agent's network on `n` positions.

        Args:
            observations: An array of shape (n, 780), or (n, 848) at a table.
            masks: An array of shape (n, 58).

        Returns:
            Each action's probability, of shape (n, 58), and each position's value, of shape (n,).
            A masked action has probability 0, and a finished game has nothing but zeros. A model
            that learns action values gives its best action probability 1. A value is in the units
            of the model's training reward, and is NaN if the model has no critic.

        Raises:
            InputError: If the agent is not a network, if it has a memory or is given the tracker,
                or if an array has the wrong shape.
        """
        has_memory = self.without_memory is None or self.tracked
        if self.network is None or has_memory:
            raise InputError("only a network with no memory and no tracker can predict")
        observations, allowed = as_batch(observations, masks)
        return self.network.predict(observations, allowed)

    def weights_digest(self) -> str | None:
        """Return a hash of the network's weights, or None if the agent has no network."""
        if self.network is None:
            return None
        return self.network.digest()

    @property
    def is_trusted(self) -> bool:
        """Whether the agent's identity alone decides how it plays.

        This holds for an agent that runs none of the user's code, and for a language model that
        the user has given a version.
        """
        if not self.runs_users_code:
            return True
        return self.is_language_model and self.about.version is not None

    def start(self, batch: BatchContext) -> Policy:
        """Start a batch of games for the package's own play loop. Users want `new_games`.

        Args:
            batch: What the agent is told about the games.

        Returns:
            A function from a `Turn` to one unchecked answer for each of its games.
        """
        inner_policy = self.begin(batch)
        if self.tracked:
            inner_policy = _with_trackers(inner_policy, batch.count)

        def policy(turn: Turn) -> Answers:
            visible = self._visible_part(turn.observations)
            return inner_policy(turn._replace(observations=visible))

        return policy

    def __repr__(self) -> str:
        if self.about.source:
            return f"<Agent {self.about.source}>"
        return "<Agent>"

    def _visible_part(self, observations: np.ndarray) -> np.ndarray:
        """Cut off the entries about the rest of the table, unless the agent asks for them."""
        if self.sees_table:
            return observations
        return np.ascontiguousarray(observations[:, :OBSERVATION_SIZE])


def _ask_in_unfinished_games(
    policy: Policy, observations: Any, masks: Any, are_new: np.ndarray | None = None
) -> np.ndarray:
    """Ask a policy about the rows that have a legal action, and give the others the action 0.

    This serves users who call an agent themselves, so the agent's errors are raised as they are.
    `are_new` says in which games the policy has not moved yet, and is updated in place. Without
    it, every game is new.
    """
    observations, allowed = as_batch(observations, masks)
    if are_new is None:
        are_new = np.ones(len(allowed), bool)
    if len(allowed) != len(are_new):
        raise InputError(f"this policy is for {len(are_new)} games: give it a row for each")

    actions = np.zeros(len(allowed), np.int64)
    games = np.flatnonzero(allowed.any(axis=1))
    if len(games) == 0:
        return actions

    turn = Turn(
        games=games,
        observations=observations[games].astype(np.float32, copy=False),
        masks=allowed[games].view(np.int8),
        are_new=are_new[games],
    )
    answers = policy(turn)
    are_new[games] = False
    for game, answer in zip(games, one_per_game(answers, len(games)), strict=True):
        if isinstance(answer, BaseException):
            raise answer
        actions[game] = as_action(answer)
    return actions


def _with_trackers(inner_policy: Policy, count: int) -> Policy:
    """Wrap a policy so that it is shown what a `Tracker` rebuilds from each game so far."""
    trackers = Trackers(count)
    last_actions: dict[int, Any] = {}

    def policy(turn: Turn) -> Answers:
        for game in turn.games[turn.are_new].tolist():
            last_actions[game] = None

        games = turn.games.tolist()
        actions = [last_actions[game] for game in games]
        rebuilt = trackers.update(turn.games, turn.observations, actions)
        answers = inner_policy(turn._replace(observations=rebuilt))
        answers = one_per_game(answers, len(games))
        last_actions.update(zip(games, answers, strict=True))
        return answers

    return policy
