"""A run's settings file, `config.toml`, and the comparison of two runs' settings.

Settings are a flat dictionary here. Which names and values are valid is the method's business.
A run's files hold them in a *stored form*, which JSON takes, with `~` for the home folder.
"""

import contextlib
import enum
import math
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from p13agents.runs import layout
from p13agents.runs.finding import holds_run
from p13agents.support.paths import without_home
from p13agents.support.storage import write_bytes
from p13agents.support.weights import read_run_file
from p13env import InputError
from p13env.toolkit.support import (
    MAX_SMALL_FILE_BYTES,
    check_format,
    decode_unicode,
    prefix_errors,
    read_unicode,
    short_repr,
)

FORMAT = 1

# These say where a run trains rather than what it learns. So a resumed run may change them, and
# the seeds of one experiment may differ in them.
MACHINE_SETTINGS = ("device", "threads", "precision")

MAX_SEED = 2**63 - 1  # torch takes no larger one on every system
MAX_FACTOR = 1e18  # of a weight or a rate: the product of two must fit in a float32

_HOME_PREFIXES = ("~/", f"~{os.sep}")
_NO_BREAK_SPACE = "\xa0"
_CODE_FENCE = "```"
_LONGEST_VALUE_SHOWN = 80  # characters, in a message


def stored_form(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings as a run's files hold them.

    Raises:
        InputError: if a value is of a type that no file can hold.
    """
    return {name: _stored_value(name, value) for name, value in settings.items()}


def _stored_value(name: str, value: Any) -> Any:
    """Return one setting's value in its stored form."""
    if isinstance(value, list | tuple):
        return [_stored_value(name, item) for item in value]
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, str | os.PathLike):
        text = os.fspath(value)
        shortened = without_home(text)
        can_be_restored = with_home(shortened) == text
        return shortened if can_be_restored else text
    if value is None or isinstance(value, int | float):
        return value
    raise InputError(
        f"the setting {name} is a {type(value).__name__}: a setting may be a bool, a number, text, "
        "None or a tuple of those"
    )


def with_home(value: Any) -> Any:
    """Return a value with the home folder in place of `~`, in any path that begins so."""
    if isinstance(value, list):
        return [with_home(item) for item in value]
    if isinstance(value, str) and value.startswith(_HOME_PREFIXES):
        return os.path.expanduser(value)  # noqa: PTH111 (Path would tidy the rest of the text)
    return value


def _with_none_as_text(value: Any) -> Any:
    """Write None as its flag takes it, since TOML has no such value."""
    if isinstance(value, list):
        return [_with_none_as_text(item) for item in value]
    return "None" if value is None else value


def settings_to_toml(settings: Mapping[str, Any]) -> str:
    """Return the text of a settings file."""
    values = {name: _with_none_as_text(value) for name, value in stored_form(settings).items()}
    return tomli_w.dumps({"format": FORMAT, **values})


def settings_from_toml(text: str) -> dict[str, Any]:
    """Return the settings in the text of a settings file, without checking them.

    Raises:
        InputError: if the text is not TOML, or a newer release wrote it.
    """
    try:
        settings = _parse_possibly_pasted_toml(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f'this is not TOML ({error}): write lines like policy = "mlp"') from None
    file_format = settings.pop("format", FORMAT)
    check_format("the file", file_format, FORMAT)
    return {name: with_home(value) for name, value in settings.items()}


def _parse_possibly_pasted_toml(text: str) -> dict[str, Any]:
    """Parse TOML. If that fails, remove what pasting from a web page adds, and try again."""
    with contextlib.suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text)

    text = text.replace(_NO_BREAK_SPACE, " ")
    cleaned_lines = []
    for line in re.split(r"\r\n?|\n", text):
        if _CODE_FENCE in line:
            cleaned_lines.append("")  # so that an error still gives the right line number
        else:
            cleaned_lines.append(line.lstrip())
    return tomllib.loads("\n".join(cleaned_lines))


def read_settings_file(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the settings in a user's TOML file, without checking them.

    Raises:
        InputError: if it cannot be read, or is not TOML in Unicode.
    """
    text = read_unicode(path, MAX_SMALL_FILE_BYTES)
    with prefix_errors(path):
        return settings_from_toml(text)


def write_run_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    """Write a run's settings file."""
    write_bytes(folder / layout.SETTINGS, settings_to_toml(settings).encode())


def read_run_settings(
    folder: Path, check: Callable[[Mapping[str, Any]], dict[str, Any]] = dict
) -> dict[str, Any]:
    """Read a run's settings file.

    Args:
        folder: the run's folder.
        check: takes the file's settings and returns them as the method wants them. The file's path
            is put before the message of any InputError that it raises.

    Raises:
        InputError: if the file is not TOML, or `check` refuses its settings.
    """
    path = folder / layout.SETTINGS
    data = read_run_file(path)
    with prefix_errors(path):
        return check(settings_from_toml(decode_unicode(data)))


def is_settings_file_of_run(path: Path) -> bool:
    """Return whether a run wrote this file, rather than a user."""
    return path.name == layout.SETTINGS and holds_run(path.parent)


def describe_changes(now: Mapping[str, Any], before: Mapping[str, Any]) -> str:
    """Say which settings have changed in a way that would make a different run.

    Machine settings are ignored, and so are settings that only one side has.

    Returns:
        Text such as "gamma is 0.5 but was 0.99; seed is 4 but was 3", or "" if nothing changed.
    """
    before = stored_form(before)
    changes = []
    for name, value in stored_form(now).items():
        is_compared = name in before and name not in MACHINE_SETTINGS
        if is_compared and _with_none_as_text(value) != _with_none_as_text(before[name]):
            new_text = short_repr(value, _LONGEST_VALUE_SHOWN)
            old_text = short_repr(before[name], _LONGEST_VALUE_SHOWN)
            changes.append(f"{name} is {new_text} but was {old_text}")
    return "; ".join(changes)
