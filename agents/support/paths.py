"""Paths as users type them, and as files that are shared may show them."""

import os
import re
from pathlib import Path


def path_exists(text: str | os.PathLike[str]) -> bool:
    """Return whether a user's text names a file or a folder. It may be any text at all."""
    return os.path.exists(text)  # noqa: PTH110 (Path.exists raises on an over-long name)


def without_home(text: str) -> str:
    """Return text with `~` in place of the home folder, whose path names its owner."""
    home = os.path.expanduser("~")  # noqa: PTH111 (Path.home raises where there is none)
    home_is_root = not Path(home).name
    if home_is_root:
        return text

    home_in_a_repr = repr(home)[1:-1]  # without the quotes, and with any backslashes doubled
    spellings = f"{re.escape(home)}|{re.escape(home_in_a_repr)}"
    # The path must stand alone: /home/ann is not replaced in /home/anna, or in /mnt/home/ann.
    return re.sub(rf"(?<![\w.~-])(?:{spellings})(?![\w.-])", "~", text)
