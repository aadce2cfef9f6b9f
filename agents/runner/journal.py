"""Finished chunks on disk, so that work that was stopped goes on from them."""

import contextlib
import hashlib
import json
import os
import shutil
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from p13agents.support.console import notice
from p13agents.support.storage import lock_folder, move_aside, private_opener
from p13env import __version__

FORMAT = 1
JOURNAL_NAME = "progress.jsonl"


def key_of(*parts: Any) -> str:
    digest = hashlib.sha256(__version__.encode())
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:32]


def _checksum(result: Any) -> int:
    return zlib.crc32(json.dumps(result).encode())


def _read_line(line: bytes) -> tuple[str, Any] | None:
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        record = json.loads(line)
        if record["format"] == FORMAT and record["crc"] == _checksum(record["result"]):
            return str(record["key"]), record["result"]
    return None


class Journal:
    """One line a chunk. A line that was cut short or damaged is skipped, and its chunk redone."""

    def __init__(self, path: Path | None) -> None:
        self._path, self.is_kept = path, path is not None
        self._lock = threading.Lock()
        self.unused: dict[str, Any] = {}
        self._has_spoken = False
        if path is not None and path.is_file():
            with path.open("rb") as lines:
                self.unused = dict(filter(None, map(_read_line, lines)))

    def take(self, key: str) -> Any:
        with self._lock:
            result = self.unused.pop(key, None)
            if result is not None and not self._has_spoken:
                self._has_spoken = True
                notice(f"going on from the finished games in {self._path}")
        return result

    def add(self, key: str, result: Any) -> None:
        if self._path is not None:  # it may hold the whole text of an agent's errors
            record = {"format": FORMAT, "key": key, "result": result, "crc": _checksum(result)}
            with self._lock, open(self._path, "a", opener=private_opener) as file:
                file.write("\n" + json.dumps(record))  # the break first ends any torn line


def cache_folder(name: str) -> Path | None:
    """A folder for the journal of work that has no folder of its own; None if none is writable."""
    with contextlib.suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "p13env", name)
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    notice("there is no writable cache folder, so finished work is lost if this is stopped")
    return None


@contextlib.contextmanager
def open_journal(
    folder: Path | None, resume: bool = True, temporary: bool = False
) -> Iterator[Journal]:
    """The journal is removed once the work is done, and so is a `temporary` folder.

    One that holds anything else, the user's own or another job's, is moved aside instead.
    """
    if folder is None:
        yield Journal(None)
        return
    with lock_folder(folder):
        journal = Journal(folder / JOURNAL_NAME)
        if not (temporary or (resume and journal.unused)):
            move_aside(folder, [JOURNAL_NAME])
            journal.unused.clear()
        yield journal
        if journal.unused and not temporary:
            move_aside(folder, [JOURNAL_NAME])
        (folder / JOURNAL_NAME).unlink(missing_ok=True)
    if temporary:
        shutil.rmtree(folder, ignore_errors=True)
