"""The folders of a sweep.

A *sweep* trains the same runs at each *point* of a grid of settings. Each point has a folder
directly under the output folder, such as `learning_rate-0.001`, whose name is the label of its
agent. Inside, it is an output folder like any other, with one more file that holds the point's
values. No file is shared between points, so separate jobs can add theirs at the same time.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from p13agents.runs import layout
from p13agents.support.storage import read_json, report_damage_in, write_json

FORMAT = 1

# What a name may not hold, so that it is a folder on any system, and a label in any command.
_UNSAFE_CHARACTERS = re.compile(r"[^\w.+-]+")
_NUMBER = re.compile(r"(?<=-)(-?\d+(?:\.\d+)?(?:e[+-]\d+)?)(?=\+|$)")


def point_name(values: Mapping[str, Any]) -> str:
    """Return the name of a point's folder, such as `gamma-0.9+learning_rate-0.001`.

    Args:
        values: each swept setting's value, as a run's files hold it. Their order does not matter.
    """
    parts = []
    for name, value in sorted(values.items()):
        items = value if isinstance(value, list) else [value]
        text = "x".join(str(item) for item in items)
        parts.append(f"{name}-{_UNSAFE_CHARACTERS.sub('_', text)}")
    return "+".join(parts)


def write_point(folder: Path, values: Mapping[str, Any]) -> None:
    """Mark an existing folder as the point of a sweep that has these values."""
    write_json(folder / layout.POINT, {"format": FORMAT, "values": values})


def read_point(folder: Path) -> dict[str, Any]:
    """Return each swept setting's value at the point in this folder.

    Raises:
        InputError: if the point's file is damaged.
    """
    contents = read_json(folder / layout.POINT, FORMAT)
    with report_damage_in(folder / layout.POINT):
        return dict(contents["values"])


def point_folders_in(out: Path) -> list[Path]:
    """Return the folders of a sweep's points, by rising values, or [] if `out` holds no sweep."""
    folders = [file.parent for file in out.glob(f"*/{layout.POINT}")]
    return sorted(folders, key=_order_of_values)


def _order_of_values(folder: Path) -> list[str | float]:
    """Return a sort key under which `width-8` comes before `width-16`."""
    pieces = _NUMBER.split(folder.name)  # text and numbers take turns
    return [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
