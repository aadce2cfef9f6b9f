"""A method's settings: from what a user gave, and as a run's files hold them."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from p13agents.runs.deals import deals_as_text
from p13agents.runs.flags import standard_name, typed_value, types_of
from p13agents.runs.settings import stored_form
from p13env import InputError
from p13env.toolkit.game import find_task, find_tasks, rules_from

RULE_OPTIONS = ("goal", "hand_size", "sight")  # those that a method's settings may change

# These are flags of `p13 train`, rule options, or keys in a run's files.
_RESERVED_NAMES = (
    "allow_pickle",
    "config",
    "cooperative",
    "format",
    "help",
    "method",
    "overwrite",
    "players",
    "ray",
    "resume",
    "seeds",
    "start",
    "sweep",
    "workers",
)


def setting_types(kind: type) -> dict[str, Any]:
    """Return the type of each of a method's settings, by its name.

    Raises:
        InputError: if a setting has no default, or a name that `p13 train` uses itself.
    """
    for field in dataclasses.fields(kind):
        if field.name in _RESERVED_NAMES:
            raise InputError(
                f"a setting cannot be named {field.name}, since training uses that name itself: "
                "give it another"
            )
        has_default = field.default is not dataclasses.MISSING
        has_factory = field.default_factory is not dataclasses.MISSING
        if field.init and not (has_default or has_factory):
            raise InputError(f"the setting {field.name} has no default: give it one")
    return types_of(kind)


def checked_settings(kind: type, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the given settings, each as a value of its type. "task" may name several tasks.

    Raises:
        InputError: if a setting is unknown, a value has another type, or a rule option contradicts
            the task.
    """
    types = setting_types(kind)
    checked: dict[str, Any] = {}
    for typed_name, value in settings.items():
        if typed_name in ("players", "cooperative"):
            raise InputError(f"a method trains on solo games: leave {typed_name} out")
        name = standard_name(typed_name, types)
        if name == "task":
            checked[name] = ",".join(task.name for task in find_tasks(value))
        elif name == "deals":
            checked[name] = deals_as_text(value)
        else:
            checked[name] = typed_value(name, types[name], value)

    if "task" in checked:
        options = {name: checked.get(name) for name in RULE_OPTIONS}
        for task_name in checked["task"].split(","):
            rules_from({"task": task_name, **options})
    return checked


def as_stored(settings: Any, method_name: str) -> dict[str, Any]:
    """Return a `RunSettings` as its run's files hold it, with its rules spelled out."""
    values = {name: getattr(settings, name) for name in types_of(type(settings))}
    del values["out"]
    rules = settings.rules
    values["task"] = rules.task or find_task(settings.task).id
    for name in RULE_OPTIONS:
        values[name] = getattr(rules, name)
    values["method"] = method_name
    return stored_form(values)


def from_stored(kind: type, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords for a method's `Settings` that its run's files hold."""
    types = setting_types(kind)
    return {name: typed_value(name, types[name], stored[name]) for name in types if name in stored}
