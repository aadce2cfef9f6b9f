"""Text files as editors and spreadsheets save them."""

import codecs
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from .errors import InputError, errors_at
from .limits import MAX_LINE_LENGTH

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
    """A file's bytes, or those of standard input for "-". An endless one is refused too."""
    try:
        if path == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with Path(path).open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                data = b"" if size > limit else file.read((size or limit) + 1)
                if size > limit:
                    raise _too_large(path, limit)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file; check the path") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder: name a file") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise _too_large(path, limit)
    return data


def _too_large(path: object, limit: int) -> InputError:
    return InputError(f"{path} is over the limit of {limit // 2**20} MiB: is it the right file?")


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    data = read_bytes(path, limit)
    with errors_at(path):
        return decode_text(data)


def decode_text(data: bytes) -> str:
    for encoding in _likely_encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.removeprefix("\ufeff")
    raise InputError("this is not a text file: save it as plain text or CSV, in UTF-8")


def _likely_encodings(data: bytes) -> list[str]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return [encoding]
    start = data[:4096]
    if b"\0" in start:  # UTF-16 with no mark: plain letters have one empty byte each
        return ["utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"]
    # Windows' Western no-break space before a letter would also pass for a Chinese character.
    if not data.translate(None, bytes(range(128)) + b"\xa0\x91\x92\x93\x94\x96\x97"):
        return ["utf-8", "cp1252"]
    return ["utf-8", "gb18030", "cp1252"]


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    if not isinstance(text, str):
        raise InputError(f"expected text, not {type(text).__name__}")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(
                f"line {number} has over {MAX_LINE_LENGTH:,} characters: is a line break missing?"
            )
        yield number, line
