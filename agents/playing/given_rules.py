"""A user's code that requires a parameter named `rules` is handed the `Rules` of its game."""

import inspect
from collections.abc import Callable
from typing import Any

from p13env import Rules

from ..support.protocol import copy_traits
from .text import TextAgent

_METHODS = {"act": 2, "new_game": 1}  # and how many arguments each is called with


def with_rules(agent: Any, rules: Rules) -> Any:
    """The agent itself, unless it asks for the rules."""
    if isinstance(agent, TextAgent):
        return agent.for_rules(rules)
    methods = {name: getattr(agent, name) for name in _METHODS if hasattr(agent, name)}
    if not methods:
        return bind_rules(agent, rules, 2)
    bound = {name: bind_rules(method, rules, _METHODS[name]) for name, method in methods.items()}
    asks = any(bound[name] is not methods[name] for name in methods)
    return _BoundMethods(agent, bound) if asks else agent


def bind_rules(function: Any, rules: Rules, arguments: int) -> Any:
    """`function`, given `rules` if it asks. It will be called with that many other arguments."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # not callable, or written in C
        return function
    wanted = parameters.get("rules")
    if wanted is None or wanted.default is not wanted.empty or len(parameters) <= arguments:
        return function
    if wanted.kind in (wanted.VAR_POSITIONAL, wanted.VAR_KEYWORD):
        return function
    place = None if wanted.kind is wanted.KEYWORD_ONLY else list(parameters).index("rules")
    return _BoundFunction(function, rules, place)


class _BoundFunction:
    def __init__(self, function: Callable[..., Any], rules: Rules, place: int | None) -> None:
        self._function, self._rules, self._place = function, rules, place
        copy_traits(function, self)

    def __call__(self, *arguments: Any) -> Any:
        if self._place is None:
            return self._function(*arguments, rules=self._rules)
        return self._function(*arguments[: self._place], self._rules, *arguments[self._place :])


class _BoundMethods:
    def __init__(self, agent: Any, methods: dict[str, Any]) -> None:
        vars(self).update(methods)
        copy_traits(agent, self)
