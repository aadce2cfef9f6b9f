"""Writing files so that a crash cannot leave half of one, and reading them with clear errors.

A file is first written under a hidden, *partial* name beside its place, and is renamed once it is
complete. Files that are in the way are moved aside and never deleted. Every JSON file has a key
"format", whose number says which releases can read it.
"""

import contextlib
import itertools
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from p13agents.support.console import notice
from p13env import InputError
from p13env.toolkit.support import MAX_SMALL_FILE_BYTES, check_format, read_unicode

# A partial name is ".NAME.ID.partial", where the id is random and hexadecimal.
_PARTIAL_ID_LENGTH = 8
_PARTIAL_NAME_PATTERN = f".*.{'[0-9a-f]' * _PARTIAL_ID_LENGTH}.partial"
_OWNER_ONLY = 0o600
# What code raises when the data that it is given lacks a part, or has one of the wrong kind.
_ERRORS_OF_BAD_DATA = (KeyError, IndexError, TypeError, ValueError, AttributeError, RuntimeError)
_MAX_CAUSE_LENGTH = 200  # characters


@contextlib.contextmanager
def atomic_write(path: Path, encoding: str | None = None) -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` only once all of it is on disk.

    Args:
        path: The file to make or replace.
        encoding: The encoding of a text file. Without one, the file is binary.

    Raises:
        OSError: If it cannot be written. The error names `path`, and not the partial file.
    """
    partial_path = _new_partial_path(path)
    file: IO[Any]
    try:
        if encoding is None:
            file = partial_path.open("wb")
        else:
            file = partial_path.open("w", encoding=encoding, errors="backslashreplace", newline="")
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial_path.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):  # it is gone already, unless something went wrong
            partial_path.unlink()


@contextlib.contextmanager
def atomic_write_together(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a staging folder to write several files in, and then move them into `folder`.

    Old files of these names are moved aside only once the block has ended without an error. The
    first name leaves first and arrives last. So wherever that file is present, the others that
    were written with it are too.

    Raises:
        OSError: If a file cannot be written. The error names its place in `folder`.
    """
    staging = _new_partial_path(folder / "new")
    try:
        staging.mkdir()
        yield staging
        move_aside(folder, names)
        for name in reversed(names):
            if (staging / name).exists():
                (staging / name).rename(folder / name)
    except OSError as error:
        failed_path = str(error.filename or folder)
        final_path = failed_path.replace(str(staging), str(folder))
        raise OSError(error.errno, error.strerror, final_path) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def write_bytes(path: Path, data: bytes) -> None:
    """Write a binary file atomically."""
    with atomic_write(path) as file:
        file.write(data)


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Write a JSON file atomically. NaN is refused, since JSON does not allow it."""
    with atomic_write(path, "utf-8") as file:
        json.dump(content, file, indent=2, allow_nan=False)
        file.write("\n")


def private_opener(path: str, flags: int) -> int:
    """Serve as the `opener` of `open`, to make a file that only its owner may read."""
    return os.open(path, flags, _OWNER_ONLY)


def read_json(path: Path, supported: int) -> dict[str, Any]:
    """Read a JSON file of ours, whose format may be no newer than `supported`."""
    text = read_unicode(path, MAX_SMALL_FILE_BYTES)
    return parse_json(text, str(path), supported)


def parse_json(text: str | bytes, what: str, supported: int) -> dict[str, Any]:
    """Parse a JSON object of ours, and check its format.

    Args:
        text: The JSON.
        what: What errors call it, such as its file's path.
        supported: The newest format that can be read.

    Raises:
        InputError: If it is not JSON, has no format, or has one that is too new.
    """
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} is damaged, or not from p13env: {error}") from None
    stored_format = content.get("format") if isinstance(content, dict) else None
    check_format(what, stored_format, supported)
    return dict(content)


@contextlib.contextmanager
def report_damage_in(what: object) -> Iterator[None]:
    """Blame a file for whatever goes wrong in a block that puts its contents to use.

    Raises:
        InputError: In place of the block's error. It says that `what` is damaged.
    """
    try:
        yield
    except _ERRORS_OF_BAD_DATA as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        short_cause = " ".join(cause.split())[:_MAX_CAUSE_LENGTH]
        raise InputError(f"{what} is damaged, or not from p13env: {short_cause}") from None


def move_aside(folder: Path, names: Sequence[str]) -> None:
    """Move any files of these names into a new subfolder `earlier-N`, and tell the user.

    If one of them cannot be moved, the others are put back.

    Raises:
        InputError: If another program holds one of them open.
    """
    existing_names = [name for name in names if os.path.lexists(folder / name)]
    if not existing_names:
        return

    destination = _make_earlier_folder(folder)
    with contextlib.ExitStack() as undo:
        undo.callback(destination.rmdir)
        for name in existing_names:
            old_path = folder / name
            new_path = destination / name
            try:
                old_path.rename(new_path)
            except PermissionError:  # as on Windows, while Excel has the file open
                raise InputError(
                    f"{old_path} cannot be moved aside: close any program that has it open, "
                    "and run the same command again. Nothing is lost"
                ) from None
            undo.callback(new_path.rename, old_path)
        undo.pop_all()  # all have moved, so nothing is undone
    notice(f"{folder} already held {', '.join(existing_names)}: moved to {destination}")


def _make_earlier_folder(folder: Path) -> Path:
    """Make the subfolder `earlier-N` with the lowest number that is free, and return it."""
    for number in itertools.count(1):
        subfolder = folder / f"earlier-{number}"
        if not os.path.lexists(subfolder):
            break
    subfolder.mkdir()
    return subfolder


def _new_partial_path(path: Path) -> Path:
    """Return a hidden path beside `path`, which no other writer will pick."""
    random_id = uuid.uuid4().hex[:_PARTIAL_ID_LENGTH]
    return path.with_name(f".{path.name}.{random_id}.partial")


def delete_partial_files(folder: Path) -> None:
    """Delete the partial files and staging folders that a killed process has left."""
    for leftover in folder.glob(_PARTIAL_NAME_PATTERN):
        if leftover.is_dir():
            shutil.rmtree(leftover)
        else:
            leftover.unlink()
