"""Adapting a user's function or object to the one interface through which games are played.

A user's agent has one of these forms. If it has several, games use the first in this list, so that
it keeps its memory of them.

| form                       | what it returns                                                 |
| -------------------------- | --------------------------------------------------------------- |
| `new_games(count, rng)`    | a function `(observations, masks) -> actions` for `count` games |
| `new_game(rng)`            | a function `(observation, mask) -> action` for one game         |
| `act(observations, masks)` | the actions for any batch of positions, with no memory          |
| `f(observation, mask)`     | the action for one position                                     |

Each of them may also require an argument named `rules`.

The play loop instead starts a `Policy` for a batch of games. It then calls that with one `Turn`
after another, which holds the games that are waiting for the agent's move.

Agents are pickled to reach workers, so they are built from `functools.partial` and module-level
functions. Stored pickles depend on the order of those functions' arguments.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from p13agents.core.about import About
from p13agents.core.agent import Agent
from p13agents.core.calls import UnfinishedError
from p13agents.core.faults import describe_error
from p13agents.core.policy import (
    ActionFunction,
    Answers,
    BatchContext,
    Policy,
    Turn,
    one_per_game,
    stateless_policy,
)
from p13env import InputError, Rules
from p13env.toolkit.support import check_integer, short_repr


def instantiate(agent_class: type, rules: Rules) -> object:
    """Make an instance of a user's class, passing `rules` if its constructor requires them.

    Raises:
        InputError: if the constructor fails.
    """
    try:
        constructor = bind_rules(agent_class, rules, other_arguments=0)
        return constructor()
    except (Exception, SystemExit) as error:
        failure = f"{agent_class.__name__}() failed (it {describe_error(error)})"
        raise InputError(f"{failure}: name an instance") from error


def adapt(given: Any, rules: Rules) -> Agent:
    """Return a function or an object of one of the forms above as an `Agent`.

    Raises:
        InputError: if it has none of those forms.
    """
    new_games = bind_rules(getattr(given, "new_games", None), rules, other_arguments=2)
    new_game = bind_rules(getattr(given, "new_game", None), rules, other_arguments=1)
    act = bind_rules(getattr(given, "act", None), rules, other_arguments=2)

    has_agent_method = new_games or new_game or act
    if not has_agent_method:
        if not callable(given):
            raise InputError(
                f"{short_repr(given)} is not an agent: give a function (observation, mask) -> "
                "action, or an object with act, new_game or new_games"
            )
        function = bind_rules(given, rules, other_arguments=2)
        new_game = functools.partial(_new_game_of_function, function)
        act = functools.partial(_act_row_by_row, function)

    if new_games:
        begin = functools.partial(_policy_from_new_games, new_games)
    elif new_game:
        begin = functools.partial(_policy_from_new_game, new_game)
    else:
        begin = functools.partial(stateless_policy, act)

    return Agent(
        begin=begin,
        without_memory=act,
        about=_stated_by(given),
        sees_table=bool(getattr(given, "sees_table", False)),
        runs_users_code=True,
    )


def _stated_by(given: Any) -> About:
    """Return what an agent's attributes say of it: its `version` and its `positions_per_move`."""
    version = getattr(given, "version", None)
    about = About(source=None, version=version if isinstance(version, str | int) else None)
    positions = getattr(given, "positions_per_move", None)
    if not positions:
        return about
    positions = check_integer("positions_per_move", positions, 1)
    return replace(about, kind="search", positions_per_move=positions)


def _new_game_of_function(function: ActionFunction, rng: np.random.Generator) -> ActionFunction:
    """Serve as `new_game` for a plain function, which plays every game itself."""
    return function


def _act_row_by_row(
    function: ActionFunction, observations: np.ndarray, masks: np.ndarray
) -> Answers:
    """Serve as `act` for a plain function. It gets copies, so it may change or keep them."""
    rows = zip(observations, masks, strict=True)
    return [function(observation.copy(), mask.copy()) for observation, mask in rows]


def _policy_from_new_game(
    new_game: Callable[[np.random.Generator], ActionFunction], batch: BatchContext
) -> Policy:
    """Return a policy that calls `new_game` for each game, and asks for their moves one by one."""
    function_by_game: dict[int, ActionFunction] = {}

    def answer(game: int, observation: np.ndarray, mask: np.ndarray, is_new: bool) -> object:
        """Return one game's action, or the agent's exception, so that only that game fails."""
        batch.before_a_call()
        try:
            if is_new:
                function_by_game[game] = new_game(batch.rng(game))
            return function_by_game[game](observation.copy(), mask.copy())
        except (KeyboardInterrupt, UnfinishedError):  # these are not the agent's fault
            raise
        except BaseException as error:
            return error

    def policy(turn: Turn) -> Answers:
        games = turn.games.tolist()
        return list(map(answer, games, turn.observations, turn.masks, turn.are_new))

    return policy


def _policy_from_new_games(
    new_games: Callable[[int, np.random.Generator], ActionFunction], batch: BatchContext
) -> Policy:
    """Return a policy that shows the user's function a row for every game of the batch."""
    if not batch.in_step:
        # Each call advances the memory of every row. So games that do not all move together each
        # get a batch of their own.
        return _policy_from_new_game(functools.partial(_new_game_as_batch_of_one, new_games), batch)

    batch.before_a_call()
    choose_actions = new_games(batch.count, batch.rng(0))
    observations: np.ndarray | None = None

    def policy(turn: Turn) -> Answers:
        # A finished game keeps its last observation, and its mask is all 0.
        nonlocal observations
        if observations is None:
            observations = np.zeros((batch.count, turn.observations.shape[1]), np.float32)
        observations[turn.games] = turn.observations
        masks = np.zeros((batch.count, turn.masks.shape[1]), np.int8)
        masks[turn.games] = turn.masks

        batch.before_a_call()
        answers = one_per_game(choose_actions(observations.copy(), masks), batch.count)
        if isinstance(answers, np.ndarray):
            return answers[turn.games]
        return [answers[game] for game in turn.games]

    return policy


def _new_game_as_batch_of_one(
    new_games: Callable[..., ActionFunction], rng: np.random.Generator
) -> ActionFunction:
    """Serve as `new_game` for an agent that has `new_games`."""
    choose_actions = new_games(1, rng)

    def choose_action(observation: np.ndarray, mask: np.ndarray) -> Any:
        (action,) = one_per_game(choose_actions(observation[None], mask[None]), 1)
        return action

    return choose_action


def bind_rules(function: Any, rules: Rules, other_arguments: int) -> Any:
    """Fill in a function's parameter `rules`, if it requires one beside its usual arguments.

    Args:
        function: any object. One that requires no such parameter is returned unchanged.
        rules: the value to fill in.
        other_arguments: the number of positional arguments that the result will be called with.
    """
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # it is not callable, or is written in C
        return function

    parameter = parameters.get("rules")
    if parameter is None:
        return function
    is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    is_required = parameter.default is parameter.empty and not is_variadic
    is_extra = len(parameters) > other_arguments  # otherwise a usual argument has that name
    if not (is_required and is_extra):
        return function

    if parameter.kind is parameter.KEYWORD_ONLY:
        return functools.partial(function, rules=rules)
    position = list(parameters).index("rules")
    return functools.partial(_call_with_rules_at, function, position, rules)


def _call_with_rules_at(
    function: Callable[..., Any], position: int, rules: Rules, *arguments: Any
) -> Any:
    """Call a function with `rules` inserted among its arguments at the given position."""
    return function(*arguments[:position], rules, *arguments[position:])
