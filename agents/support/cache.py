"""This package's part of the user's cache folder."""

import os
from pathlib import Path

from p13agents.support.console import notice


def cache_path(name: str) -> Path:
    """Return a path in this package's part of the user's cache.

    Raises:
        RuntimeError: If the user has no home folder.
    """
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache, "p13env", name)


def cache_folder(name: str) -> Path | None:
    """Make a folder in the user's cache, for the journal of work that has no folder of its own.

    Returns:
        The folder, or None if it cannot be made. The user is then told so.
    """
    try:
        folder = cache_path(name)
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        notice("there is no writable cache folder, so finished work is lost if this is stopped")
        return None
    return folder
