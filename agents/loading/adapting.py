"""Users' functions and objects, of each kind that the docs list, as agents."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from p13agents.core.about import About
from p13agents.core.agent import (
    ActionFunction,
    Agent,
    Answers,
    BatchContext,
    Policy,
    Turn,
    one_per_game,
    stateless_policy,
)
from p13agents.core.calls import UnfinishedError
from p13agents.core.faults import describe_error
from p13env import InputError, Rules
from p13env.toolkit.support import short_repr

_ARGUMENTS = {"new_games": 2, "new_game": 1, "act": 2}  # that each method is called with


def built(kind: type, rules: Rules) -> object:
    try:
        return _with_rules(kind, rules, 0)()
    except (Exception, SystemExit) as error:
        failure = f"{kind.__name__}() failed (it {describe_error(error)})"
        raise InputError(f"{failure}: name an instance") from error


def adapt(given: Any, rules: Rules) -> Agent:
    """Of the ways in which it can be asked, games are played by the first that keeps a memory."""
    new_games, new_game, act = (
        _with_rules(getattr(given, name, None), rules, count) for name, count in _ARGUMENTS.items()
    )
    if not (new_games or new_game or act):
        if not callable(given):
            raise InputError(
                f"{short_repr(given)} is not an agent: give a function (observation, mask) -> action, "
                "or an object with act, new_game or new_games"
            )
        function = _with_rules(given, rules, 2)
        new_game, act = functools.partial(_same, function), functools.partial(_each, function)
    if new_games:
        begin = functools.partial(_in_step, new_games)
    else:
        begin = functools.partial(_by_game if new_game else stateless_policy, new_game or act)
    version = getattr(given, "version", None)
    about = About(None, version if isinstance(version, str | int) else None)
    sees_table = bool(getattr(given, "sees_table", False))
    return Agent(begin, act, about, sees_table=sees_table, runs_users_code=True)


def _same(function: ActionFunction, rng: np.random.Generator) -> ActionFunction:
    return function


def _each(function: ActionFunction, observations: np.ndarray, masks: np.ndarray) -> Answers:
    return [
        function(seen.copy(), mask.copy()) for seen, mask in zip(observations, masks, strict=True)
    ]


def _by_game(
    new_game: Callable[[np.random.Generator], ActionFunction], batch: BatchContext
) -> Policy:
    choosers: dict[int, ActionFunction] = {}

    def answer(game: int, observation: np.ndarray, mask: np.ndarray, is_new: bool) -> object:
        batch.before_a_call()
        try:
            if is_new:
                choosers[game] = new_game(batch.rng(game))
            return choosers[game](observation.copy(), mask.copy())
        except (KeyboardInterrupt, UnfinishedError):
            raise
        except BaseException as error:
            return error

    return lambda turn: list(map(answer, turn.games.tolist(), *turn[1:]))


def _in_step(
    new_games: Callable[[int, np.random.Generator], ActionFunction], batch: BatchContext
) -> Policy:
    """The user's policy moves every row's state on, so games that do not keep step get one each."""
    if not batch.in_step:
        return _by_game(functools.partial(_batch_of_one, new_games), batch)
    batch.before_a_call()
    policy, shown = new_games(batch.count, batch.rng(0)), list[np.ndarray]()

    def choose(turn: Turn) -> Answers:
        if not shown:  # a finished game keeps its last observation
            shown.append(np.zeros((batch.count, turn.observations.shape[1]), np.float32))
        masks = np.zeros((batch.count, turn.masks.shape[1]), np.int8)
        shown[0][turn.games], masks[turn.games] = turn.observations, turn.masks
        batch.before_a_call()
        answers = one_per_game(policy(shown[0].copy(), masks), batch.count)
        if isinstance(answers, np.ndarray):
            return answers[turn.games]
        return [answers[game] for game in turn.games]

    return choose


def _batch_of_one(
    new_games: Callable[..., ActionFunction], rng: np.random.Generator
) -> ActionFunction:
    policy = new_games(1, rng)
    return lambda observation, mask: one_per_game(policy(observation[None], mask[None]), 1)[0]


def _with_rules(function: Any, rules: Rules, arguments: int) -> Any:
    """`function`, given `rules` if it requires them beside that many other arguments."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # not callable, or written in C
        return function
    wanted = parameters.get("rules")
    if wanted is None or wanted.default is not wanted.empty or len(parameters) <= arguments:
        return function
    if wanted.kind is wanted.KEYWORD_ONLY:
        return functools.partial(function, rules=rules)
    if wanted.kind in (wanted.VAR_POSITIONAL, wanted.VAR_KEYWORD):
        return function
    return functools.partial(_call_with, function, list(parameters).index("rules"), rules)


def _call_with(function: Callable[..., Any], place: int, rules: Rules, *arguments: Any) -> Any:
    return function(*arguments[:place], rules, *arguments[place:])
