"""A run's files as bytes, so that they can be copied to another folder or another machine."""

from pathlib import Path
from typing import TypeAlias

from p13agents.runs import layout
from p13agents.support.locks import LOCK_NAME
from p13agents.support.storage import write_bytes

# Each file's contents by its path relative to the run's folder, in the order of writing.
RunFiles: TypeAlias = dict[str, bytes]


def read_all_files(folder: Path) -> RunFiles:
    """Return all of a run's files but its lock, in an order that is safe to write them in."""
    files = {}
    for path in sorted(folder.rglob("*"), key=_writing_order):
        if path.is_file() and path.name != LOCK_NAME:
            files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files


def _writing_order(path: Path) -> int:
    """Return a file's position in the order of writing. Files in subfolders come first."""
    if path.name in layout.FILES_IN_WRITING_ORDER:
        return layout.FILES_IN_WRITING_ORDER.index(path.name)
    return -1


def read_files_to_resume(folder: Path) -> RunFiles:
    """Return what a worker needs to continue a run: all but its weights and its event files."""
    names = (layout.SETTINGS, layout.LOG_TABLE, layout.CHECKPOINT, layout.RECORD)
    return {name: (folder / name).read_bytes() for name in names if (folder / name).exists()}


def write_files(folder: Path, files: RunFiles) -> None:
    """Write files into a run's folder in their given order, each one atomically."""
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, data)
