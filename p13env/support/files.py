"""Reading text files as editors and spreadsheets save them, within limits on their size.

A file in a code page does not say which one it is in, and a guess can turn "Renée’s" into other
letters. So text that may become a path or a label is read with `read_unicode`, which never guesses.
`open_text` does guess. It is for cards and curves, where a misread letter is refused or unused, and
a refusal then says that the encoding was a guess.
"""

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from p13env.support.errors import InputError, prefix_errors
from p13env.support.limits import MAX_LINE_LENGTH

_STANDARD_INPUT = "-"  # in place of a path
_MEBIBYTE = 2**20
_CODE_PAGES = {"gb18030": "GB 18030", "cp1252": "Windows-1252"}  # as Excel and older Notepads save
_SAVE_IN_UTF_8 = 'save the file in UTF-8 (in a spreadsheet, as "CSV UTF-8")'
_LINE_WITHOUT_INDENT = re.compile(r"\S[^\r\n]*")
_NOT_TEXT = "this is not a text file: save it as plain text or CSV, in UTF-8"


def read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
    """Read a whole file.

    Args:
        path: The file, or "-" for standard input.
        limit: The most bytes to accept. An endless stream is refused too.

    Returns:
        The file's bytes.

    Raises:
        InputError: If the file is missing, is a folder, cannot be read, or is over the limit.
    """
    try:
        data = _read_within_limit(path, limit)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file; check the path") from None
    except OSError as error:
        # The error's class would not tell, since Windows reports a folder as a lack of permission.
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on an over-long name)
            raise InputError(f"{path} is a folder: name a file") from None
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    _check_size(path, len(data), limit)
    return data


def _read_within_limit(path: str | os.PathLike[str], limit: int) -> bytes:
    """Read at most one byte more than the limit, which is enough to show that it is passed."""
    if path == _STANDARD_INPUT:
        return sys.stdin.buffer.read(limit + 1)
    with Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        _check_size(path, size, limit)
        # `read` allocates all that it is asked for. A pipe or a device gives its size as 0.
        expected_size = size if size > 0 else limit
        return file.read(expected_size + 1)


def _check_size(path: str | os.PathLike[str], size: int, limit: int) -> None:
    """Refuse a file of more than `limit` bytes."""
    if size > limit:
        raise InputError(
            f"{path} is over the limit of {limit // _MEBIBYTE} MiB: is it the right file?"
        )


def read_unicode(path: str | os.PathLike[str], limit: int) -> str:
    """Read a whole text file that is in UTF-8, UTF-16 or UTF-32.

    Args:
        path: The file, or "-" for standard input.
        limit: The most bytes to accept.

    Returns:
        The file's text.

    Raises:
        InputError: If the file cannot be read, is over the limit, or is in another encoding.
    """
    data = read_bytes(path, limit)
    with prefix_errors(path):
        return decode_unicode(data)


def decode_unicode(data: bytes) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a byte order mark.

    Args:
        data: The bytes of a text file.

    Returns:
        The text, without any byte order mark.

    Raises:
        InputError: If the data is in a code page such as Windows-1252, or is not text.
    """
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        if b"\0" in data:
            raise InputError(_NOT_TEXT) from None
        line_number = len(error.object[: error.end].splitlines())
        raise InputError(
            f"line {line_number} is not in UTF-8, so its letters cannot be known: {_SAVE_IN_UTF_8}"
        ) from None
    if "\0" in text:
        raise InputError(_NOT_TEXT)
    return text


@contextlib.contextmanager
def open_text(path: str | os.PathLike[str], limit: int) -> Iterator[str]:
    """Read a whole text file, in any encoding that `decode_text` knows, for a block to parse.

    Args:
        path: The file, or "-" for standard input.
        limit: The most bytes to accept.

    Yields:
        The file's text.

    Raises:
        InputError: If the file cannot be read, is over the limit, or is not text. One that the
            block raises gets the file's path, and a warning if the encoding was a guess.
    """
    data = read_bytes(path, limit)
    with prefix_errors(path):
        text, code_page = decode_text(data)
        try:
            yield text
        except InputError as error:
            if code_page is None:
                raise
            raise InputError(
                f"{error}. The file does not say which encoding it is in, and was read as "
                f"{code_page}. If that is wrong, {_SAVE_IN_UTF_8}"
            ) from None


class DecodedText(NamedTuple):
    """A file's text.

    Attributes:
        text: The text, without any byte order mark.
        code_page: The name of the code page that was guessed, or None for Unicode.
    """

    text: str
    code_page: str | None


def decode_text(data: bytes) -> DecodedText:
    """Decode a text file whose encoding is not known, by the library's guess.

    Args:
        data: Text in UTF-8, UTF-16, UTF-32, GB 18030 or Windows-1252. Some bytes fit both of the
            last two, and are then read as GB 18030.

    Returns:
        The text, and any code page that it was read in.

    Raises:
        InputError: If the data is not text.
    """
    from charset_normalizer import from_bytes

    # The library mistakes UTF-16 that has no byte order mark, unless it is offered nothing else.
    unicode_form: str = json.detect_encoding(data)
    encodings = ["utf_8", *_CODE_PAGES] if unicode_form.startswith("utf-8") else [unicode_form]
    # Cards are no prose, and judged as prose "5♠" in UTF-8 can pass for Chinese. With no sample to
    # judge, the library goes by which encodings fit the bytes, and prefers UTF-8.
    best = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    if best is None or "\0" in str(best):
        raise InputError(_NOT_TEXT)
    return DecodedText(str(best), _CODE_PAGES.get(best.encoding))


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Go through the lines of a text that are not blank, without making a list of them.

    Args:
        text: The text. Its lines may end as on Unix, Windows or the classic Mac OS.

    Yields:
        Each line's number, counted from 1, and the line without its indent.

    Raises:
        InputError: If `text` is not a string, or a line is too long.
    """
    if not isinstance(text, str):
        raise InputError(f"expected text, not {type(text).__name__}")
    number = 1
    previous_end = 0
    for line in _LINE_WITHOUT_INDENT.finditer(text):
        start, end = line.span()
        number += _count_line_breaks(text, previous_end, start)
        previous_end = end
        if end - start > MAX_LINE_LENGTH:
            raise InputError(
                f"line {number} has over {MAX_LINE_LENGTH:,} characters: is a line break missing?"
            )
        yield number, line.group()


def _count_line_breaks(text: str, start: int, end: int) -> int:
    """Count the line breaks in `text[start:end]`. Windows's two characters are one break."""
    line_feeds = text.count("\n", start, end)
    carriage_returns = text.count("\r", start, end)
    windows_breaks = text.count("\r\n", start, end)
    return line_feeds + carriage_returns - windows_breaks
