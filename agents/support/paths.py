"""Paths as users type them, and as shared files may show them."""

import os
import re
from pathlib import Path


def path_exists(text: str | os.PathLike[str]) -> bool:
    return os.path.exists(text)  # noqa: PTH110 (Path.exists raises on an over-long name)


def without_home(text: str) -> str:
    """With `~` for the home folder, whose path names its owner."""
    home = os.path.expanduser("~")  # noqa: PTH111 (Path.home raises where there is none)
    if not Path(home).name:
        return text
    spellings = "|".join(map(re.escape, (home, repr(home)[1:-1])))
    return re.sub(rf"(?<![\w.~-])(?:{spellings})(?![\w.-])", "~", text)
