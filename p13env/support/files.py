"""Text files as editors and spreadsheets save them."""

import contextlib
import json
import math
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from p13env.support.errors import InputError, prefix_errors
from p13env.support.limits import MAX_LINE_LENGTH

_CODE_PAGES = ["gb18030", "cp1252"]  # in which Excel and older Notepads save
# Such lines read alike in every code page, and each that is tried would keep a copy of them.
_LONG_ASCII = re.compile(rb"\n[\x01-\x7f]{1000,}")
_NOT_TEXT = "this is not a text file: save it as plain text or CSV, in UTF-8"
_LINE = re.compile(r"\S[^\r\n]*")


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
    with prefix_errors(path):
        return decode_text(data)


def decode_text(data: bytes) -> str:
    text = None
    with contextlib.suppress(UnicodeDecodeError):
        text = data.decode(json.detect_encoding(data))  # UTF-8, 16 or 32, with or without a mark
    if text is None:
        text = _decode_code_page(data)
    if "\0" in text:
        raise InputError(_NOT_TEXT)
    return text.removeprefix("\ufeff")


def _decode_code_page(data: bytes) -> str:
    from charset_normalizer import from_bytes

    # Cards are no prose, so no reading is too messy, and none is judged by its language.
    best = from_bytes(
        _LONG_ASCII.sub(b"\n", data),
        cp_isolation=_CODE_PAGES,
        threshold=math.inf,
        language_threshold=math.inf,
    ).best()
    if best is None:
        raise InputError(_NOT_TEXT)
    return data.decode(best.encoding)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, without its indent."""
    if not isinstance(text, str):
        raise InputError(f"expected text, not {type(text).__name__}")
    number, end = 1, 0
    for line in _LINE.finditer(text):
        gap = end, line.start()
        number += text.count("\n", *gap) + text.count("\r", *gap) - text.count("\r\n", *gap)
        end = line.end()
        if end - line.start() > MAX_LINE_LENGTH:
            raise InputError(
                f"line {number} has over {MAX_LINE_LENGTH:,} characters: is a line break missing?"
            )
        yield number, line[0]
