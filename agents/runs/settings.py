"""A run's settings file, `config.toml`, and the comparison of two runs' settings.

Settings are a flat dictionary here. Which names and values are valid is the method's business.
"""

import contextlib
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from p13agents.runs import layout
from p13agents.runs.finding import holds_run
from p13agents.support.storage import write_bytes
from p13agents.support.weights import read_run_file
from p13env import InputError
from p13env.toolkit.support import check_format, decode_text, prefix_errors, short_repr

FORMAT = 1

# These say where a run trains rather than what it learns. So a resumed run may change them, and
# the seeds of one experiment may differ in them.
MACHINE_SETTINGS = ("device", "threads", "precision")

_NO_BREAK_SPACE = "\xa0"
_CODE_FENCE = "```"
_LONGEST_VALUE_SHOWN = 80  # characters, in a message


def settings_to_toml(settings: Mapping[str, Any]) -> str:
    """Return the text of a settings file."""
    return tomli_w.dumps({"format": FORMAT, **settings})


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
    return settings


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
        return check(settings_from_toml(decode_text(data)))


def is_settings_file_of_run(path: Path) -> bool:
    """Return whether a run wrote this file, rather than a user."""
    return path.name == layout.SETTINGS and holds_run(path.parent)


def describe_changes(now: Mapping[str, Any], before: Mapping[str, Any]) -> str:
    """Say which settings have changed in a way that would make a different run.

    Machine settings are ignored, and so are settings that only one side has.

    Returns:
        Text such as "gamma is 0.5 but was 0.99; seed is 4 but was 3", or "" if nothing changed.
    """
    changes = []
    for name, value in now.items():
        is_compared = name in before and name not in MACHINE_SETTINGS
        if is_compared and value != before[name]:
            new_text = short_repr(value, _LONGEST_VALUE_SHOWN)
            old_text = short_repr(before[name], _LONGEST_VALUE_SHOWN)
            changes.append(f"{name} is {new_text} but was {old_text}")
    return "; ".join(changes)
