"""Deciding what a string that names an agent stands for: a built-in agent, a path or code.

A string that could be both a built-in agent and a path is refused, with the way to write each.
"""

import os
import re
import zipfile
from pathlib import Path
from typing import NamedTuple

from p13agents.core.about import AgentOptions
from p13agents.loading.built_in import EVERY_BUILT_IN
from p13agents.runs.finding import playable_runs_in
from p13agents.runs.sweeps import point_folders_in
from p13agents.support.paths import path_exists
from p13env import InputError

BUILT_IN_PREFIX = "p13:"  # "p13:best" is the built-in agent, whatever the working folder holds
SCOREBOARD = "scoreboard"  # the built-in name of the stored results that ship with the package
SUMMARY = "summary.json"  # the file by which the folder of an evaluation's result is known

# "module:attribute" or "module.py:attribute". Both parts may have dots, and neither starts with a
# digit.
MODULE_AND_ATTRIBUTE = re.compile(
    r"(?P<module>[^\W\d][\w.]*?)(?:\.py)?:(?P<attribute>[^\W\d][\w.]*)"
)

# "search", "p13:search" or "search[effort=64]".
_NAME_WITH_OPTION = re.compile(
    rf"(?P<prefix>{BUILT_IN_PREFIX})?(?P<name>[\w-]+)(?:\[(?P<option>\w+)=?(?P<value>.*)\])?"
)
_INTEGER = re.compile("[0-9]{1,18}")


class BuiltInName(NamedTuple):
    """A built-in name as a user wrote it.

    Attributes:
        name: a key of `EVERY_BUILT_IN`, or `SCOREBOARD`.
        options: the option that followed it in square brackets, if there was one.
    """

    name: str
    options: AgentOptions


def built_in_name(spec: object) -> BuiltInName | None:
    """Return the built-in name that `spec` is, or None if it is anything else.

    Raises:
        InputError: if the name is also the path of a run, a result or an SB3 file.
    """
    if not isinstance(spec, str):
        return None
    match = _NAME_WITH_OPTION.fullmatch(spec)
    if match is None:
        return None
    name = match["name"]
    if name not in EVERY_BUILT_IN and name != SCOREBOARD:
        return None

    if not match["prefix"] and _could_be_evaluated(Path(spec)):
        raise InputError(
            f"{spec} is both built in and a path here: write ./{spec} for yours, "
            f"or {BUILT_IN_PREFIX}{spec} for ours"
        )
    if match["option"] is None:
        return BuiltInName(name, options={})
    return BuiltInName(name, options={match["option"]: _parse_option_value(match["value"])})


def _could_be_evaluated(path: Path) -> bool:
    """Return whether a path is an SB3 file, a folder with runs, or the folder of a result."""
    return zipfile.is_zipfile(path) or holds_agents(path) or path_exists(path / SUMMARY)


def holds_agents(path: Path) -> bool:
    """Return whether a path is a folder of training runs that have weights, or of a sweep."""
    return bool(playable_runs_in(path) or point_folders_in(path))


def _parse_option_value(text: str) -> int | list[str]:
    """Return "64" as an integer, and any other text as the list of its words between "+" signs."""
    if _INTEGER.fullmatch(text):
        return int(text)
    return text.split("+")


def as_path(spec: object) -> Path | None:
    """Return the path that `spec` is, or None if it is anything else.

    A path object always counts. A string counts if its path exists and it is no built-in name.
    """
    if isinstance(spec, str) and built_in_name(spec) is None and path_exists(spec):
        return Path(spec)
    if isinstance(spec, os.PathLike):
        return Path(spec)
    return None


def names_code(text: str) -> bool:
    """Return whether a string has the form "module:attribute", and is no built-in name or path."""
    if built_in_name(text) is not None or path_exists(text):
        return False
    return MODULE_AND_ATTRIBUTE.fullmatch(text) is not None
