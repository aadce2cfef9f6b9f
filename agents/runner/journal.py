"""The journal: a file of finished jobs' results, from which work that was stopped can go on.

Each line is a JSON object with a job's key, its result and a checksum. A key is a hash of all that
the result depends on, so a result is reused only by a job that would compute the same one.
"""

import contextlib
import hashlib
import json
import shutil
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from p13agents.support.console import notice
from p13agents.support.locks import lock_folder
from p13agents.support.storage import move_aside
from p13env import __version__

FORMAT = 1
JOURNAL_NAME = "progress.jsonl"
_KEY_LENGTH = 32  # hexadecimal digits


def key_of(*parts: Any) -> str:
    """Hash the package's version and these values: bytes as they are, and others by repr."""
    digest = hashlib.sha256(__version__.encode())
    for part in parts:
        if isinstance(part, bytes):
            digest.update(part)
        else:
            digest.update(repr(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:_KEY_LENGTH]


class Journal:
    """The stored results of jobs. Several threads may share it.

    Args:
        path: The file, which is read if it exists. With None, nothing is stored.

    Attributes:
        unused: By key, the results that were read from the file and have not been taken yet.
    """

    def __init__(self, path: Path | None) -> None:
        self.unused: dict[str, Any] = {}
        if path is not None and path.is_file():
            self.unused = _read_results(path)
        self._path = path
        self._lock = threading.Lock()
        self._has_announced_resuming = False

    def take(self, key: str) -> Any:
        """Return the stored result for a key, or None. Each result is given out only once."""
        with self._lock:
            result = self.unused.pop(key, None)
            if result is not None and not self._has_announced_resuming:
                self._has_announced_resuming = True
                notice(f"going on from the finished games in {self._path}")
        return result

    def add(self, key: str, result: Any) -> None:
        """Append a result to the file."""
        if self._path is None:
            return
        record = {"format": FORMAT, "key": key, "result": result, "crc": _checksum(result)}
        with self._lock, self._path.open("a") as file:
            # The line break comes first, so that it ends any line that a crash cut short.
            file.write("\n" + json.dumps(record))


@contextlib.contextmanager
def open_journal(
    folder: Path | None, resume: bool = True, temporary: bool = False
) -> Iterator[Journal]:
    """Lock a folder and open its journal, which is deleted if the block ends without an error.

    A file under the journal's name that holds anything else, whether the user's own data or the
    results of other jobs, is moved aside and never deleted.

    Args:
        folder: Where the journal is kept. With None, nothing is stored.
        resume: Whether to use the results that an earlier journal in the folder holds.
        temporary: Whether the folder exists only for this journal. Then its results are always
            used, and the whole folder is deleted at the end.

    Raises:
        InputError: If another process is writing to the folder.
    """
    if folder is None:
        yield Journal(None)
        return

    path = folder / JOURNAL_NAME
    with lock_folder(folder):
        journal = Journal(path)
        is_resuming = resume and len(journal.unused) > 0
        if not is_resuming and not temporary:
            move_aside(folder, [JOURNAL_NAME])
            journal.unused.clear()

        yield journal

        holds_other_results = len(journal.unused) > 0
        if holds_other_results and not temporary:
            move_aside(folder, [JOURNAL_NAME])
        path.unlink(missing_ok=True)
    if temporary:
        shutil.rmtree(folder, ignore_errors=True)


def _read_results(path: Path) -> dict[str, Any]:
    """Return a journal's results by key. A damaged line is skipped, so its job runs again."""
    results = {}
    with path.open("rb") as lines:
        for line in lines:
            with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
                record = json.loads(line)
                if record["format"] == FORMAT and record["crc"] == _checksum(record["result"]):
                    results[str(record["key"])] = record["result"]
    return results


def _checksum(result: Any) -> int:
    """Return the CRC-32 of a result's JSON."""
    return zlib.crc32(json.dumps(result).encode())
