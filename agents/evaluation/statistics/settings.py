"""The settings that agents were trained with, and the ones in which they differ."""

from collections.abc import Mapping, Sequence
from typing import Any

from p13agents.core.about import About
from p13env.toolkit.game import LADDER

# These say which run of an agent it is, and nothing of the agent.
_SETTINGS_OF_A_RUN: tuple[str, ...] = ("seed", "task")


def shared_settings(abouts: Sequence[About]) -> dict[str, Any] | None:
    """Return the settings that all these runs have alike, or None if a run's are not known."""
    known = [about.settings for about in abouts if about.settings is not None]
    if not known or len(known) < len(abouts):
        return None
    first, *others = known
    return {
        name: value
        for name, value in first.items()
        if all(name in other and other[name] == value for other in others)
    }


def without_those_of_a_run(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings without the seed and the task, and the hand size if a rung fixes it."""
    left_out = _SETTINGS_OF_A_RUN
    if any(settings.get("task") == rung.id for rung in LADDER):
        left_out += ("hand_size",)
    return {name: value for name, value in settings.items() if name not in left_out}


def differing_settings(
    settings_by_label: Mapping[str, Mapping[str, Any]],
) -> dict[str, dict[str, Any]]:
    """Return each setting that has more than one value, with its value by label.

    An agent that has no such setting, as one of another method may not, has no entry under it.
    """
    values_by_name: dict[str, dict[str, Any]] = {}
    for label, settings in settings_by_label.items():
        for name, value in settings.items():
            values_by_name.setdefault(name, {})[label] = value

    differing = {}
    for name, value_by_label in values_by_name.items():
        first, *others = value_by_label.values()
        if any(other != first for other in others):
            differing[name] = value_by_label
    return differing
