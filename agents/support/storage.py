"""Files that are whole or absent, and that say which format they are in."""

import contextlib
import itertools
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from p13agents.support.console import notice
from p13env import InputError
from p13env.toolkit.support import MAX_SMALL_FILE_BYTES, check_format, read_text

LOCK_NAME = ".p13env.lock"
_PARTIAL = ".partial"


def _partial_name(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{_PARTIAL}")


@contextlib.contextmanager
def atomic_write(path: Path, encoding: str | None = None) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` only once all of it is on disk."""
    partial = _partial_name(path)
    try:
        if encoding is None:
            opened: IO[Any] = partial.open("wb")
        else:
            opened = partial.open("w", encoding=encoding, errors="backslashreplace", newline="")
        with opened as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def private_opener(path: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)


def write_bytes(path: Path, data: bytes) -> None:
    with atomic_write(path) as file:
        file.write(data)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with atomic_write(path, "utf-8") as file:
        json.dump(content, file, indent=2, allow_nan=False)
        file.write("\n")


def parse_json(text: str | bytes, what: str, supported: int) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} is damaged, or not from p13env: {error}") from None
    check_format(what, content.get("format") if isinstance(content, dict) else None, supported)
    return dict(content)


def read_json(path: Path, supported: int) -> dict[str, Any]:
    return parse_json(read_text(path, MAX_SMALL_FILE_BYTES), str(path), supported)


@contextlib.contextmanager
def report_damage_in(what: object) -> Iterator[None]:
    """Whatever goes wrong while a file's contents are put to use is that file's fault."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        cause = " ".join(cause.split())[:200]
        raise InputError(f"{what} is damaged, or not from p13env: {cause}") from None


@contextlib.contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Make a folder and hold it. The system lets go when the process ends, however it ends."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: name a folder to write into")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK_NAME)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"another process is writing to {folder}: wait for it, or choose another folder"
        ) from None
    try:
        for leftover in folder.glob(f".*.{'[0-9a-f]' * 8}{_PARTIAL}"):
            (shutil.rmtree if leftover.is_dir() else Path.unlink)(leftover)
        yield
    finally:
        lock.release()


def move_aside(folder: Path, names: Sequence[str]) -> None:
    """Move those of these files that exist into a new `earlier-N` in their folder, and say so."""
    found = [name for name in names if os.path.lexists(folder / name)]
    if not found:
        return
    numbered = (folder / f"earlier-{number}" for number in itertools.count(1))
    aside = next(path for path in numbered if not os.path.lexists(path))
    aside.mkdir()
    with contextlib.ExitStack() as undo:
        undo.callback(aside.rmdir)
        for name in found:
            try:
                (folder / name).rename(aside / name)
            except PermissionError:  # as on Windows, while Excel has it open
                raise InputError(
                    f"{folder / name} cannot be moved aside: close any program that has it open, "
                    "and run the same command again. Nothing is lost"
                ) from None
            undo.callback((aside / name).rename, folder / name)
        undo.pop_all()
    notice(f"{folder} already held {', '.join(found)}: moved to {aside}")


@contextlib.contextmanager
def atomic_write_together(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """A place to write these files. Once all are written, the old ones make way for them.

    The first name leaves first and arrives last, so where it stands, so do the rest.
    """
    staging = _partial_name(folder / "new")
    try:
        staging.mkdir()
        yield staging
        move_aside(folder, names)
        for name in reversed(names):
            if (staging / name).exists():
                (staging / name).rename(folder / name)
    except OSError as error:
        name = str(error.filename or folder).replace(str(staging), str(folder))
        raise OSError(error.errno, error.strerror, name) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
