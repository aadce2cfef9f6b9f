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

from p13env import __version__
from p13env.support.errors import check_format

from ..support.console import notice
from ..support.storage import sole_writer

FORMAT = 1
NAME = "progress.jsonl"


def key_of(*parts: Any) -> str:
    digest = hashlib.sha256(__version__.encode())
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:32]


def _checksum(result: Any) -> int:
    return zlib.crc32(json.dumps(result).encode())


class Journal:
    """One line a chunk. A line that was cut short or damaged is skipped, and its chunk redone."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._finished: dict[str, Any] = {}
        self._has_spoken = False
        if path is not None and path.exists():
            with path.open("rb") as lines:
                for line in lines:
                    self._read(line)

    def _read(self, line: bytes) -> None:
        try:
            record = json.loads(line)
            version, key, result, checksum = (record[k] for k in ("format", "key", "result", "crc"))
        except (ValueError, KeyError, TypeError):
            return
        check_format(str(self._path), version, FORMAT)
        if checksum == _checksum(result):
            self._finished[str(key)] = result

    def take(self, key: str) -> Any:
        with self._lock:
            result = self._finished.pop(key, None)
            if result is not None and not self._has_spoken:
                self._has_spoken = True
                notice(f"going on from the finished games in {self._path}")
        return result

    def add(self, key: str, result: Any) -> None:
        if self._path is not None:
            record = {"format": FORMAT, "key": key, "result": result, "crc": _checksum(result)}
            with self._lock, self._path.open("a") as file:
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
    """The journal is removed once the work is done, and so is a `temporary` folder."""
    if folder is None:
        yield Journal(None)
        return
    with sole_writer(folder):
        if not resume:
            (folder / NAME).unlink(missing_ok=True)
        yield Journal(folder / NAME)
        (folder / NAME).unlink(missing_ok=True)
    if temporary:
        shutil.rmtree(folder, ignore_errors=True)
