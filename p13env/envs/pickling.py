"""What a pickle or a deep copy of an environment holds.

It holds no engine memory, threads or windows, so that it opens in later releases and in other
processes. It is a dict of:

- "arguments", with which `__setstate__` calls the constructor again;
- "format" and "games", the games in progress as `Episodes.save` gives them;
- "vars", the attributes that the constructor does not make again. These are the public ones, and
  any that Gymnasium, a subclass or the user has added.

An environment's constructor ends with `self._rebuilt_names = private_attribute_names(self)`.
"""

from typing import Any

from p13env.envs.episodes import Episodes


def private_attribute_names(env: object) -> set[str]:
    """Return the names of the private attributes that a constructor has made so far."""
    names = {name for name in vars(env) if name.startswith("_")}
    return names | {"_rebuilt_names"}


def stored_environment(env: Any, episodes: Episodes, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the dict for an environment's `__getstate__`."""
    attributes = {
        name: value for name, value in vars(env).items() if name not in env._rebuilt_names
    }
    return episodes.save() | {"arguments": arguments, "vars": attributes}
