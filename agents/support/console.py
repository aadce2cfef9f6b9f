"""Output to the terminal: notices, progress bars, and the safe display of users' text."""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
import time
import unicodedata
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

_SECONDS_BETWEEN_LINES = 20  # of progress, where it goes to a log and not to a terminal
_UNSAFE_CATEGORIES = ("Cc", "Cs")  # Unicode's control characters and surrogates
# The code points that change the direction of the text after them.
_BIDI_CONTROLS = {*range(0x202A, 0x202F), *range(0x2066, 0x206A)}
_WORD_THAT_WINDOWS_LEAVES_ALONE = re.compile(r"[\w./\\:=+-]+")


def printable(text: object) -> str:
    """Return text with its control characters escaped, so that it cannot steer a terminal."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(map(_escape_if_unsafe, text))


def _escape_if_unsafe(character: str) -> str:
    """Return a control character as Python's escape for it, and any other as it is."""
    is_control = unicodedata.category(character) in _UNSAFE_CATEGORIES
    if is_control or ord(character) in _BIDI_CONTROLS:
        return ascii(character).strip("'")
    return character


def command_line(words: Iterable[object]) -> str:
    """Return a command as it would be typed in this system's shell."""
    texts = map(str, words)
    if sys.platform == "win32":
        return " ".join(map(_quote_for_windows, texts))
    return shlex.join(texts)


def _quote_for_windows(word: str) -> str:
    """Quote one word of a command for cmd and PowerShell, if it needs it."""
    if _WORD_THAT_WINDOWS_LEAVES_ALONE.fullmatch(word):
        return word
    # The library quotes only a word with a space, but the shells also act on & , ; ( and ).
    # So a space is put in front of the word, and is taken out again once it is quoted.
    quoted_with_space = subprocess.list2cmdline([f" {word}"])
    return '"' + quoted_with_space.removeprefix('" ')


def set_output_encodings() -> None:
    """Write UTF-8 to pipes and files, and never fail on a character that cannot be encoded.

    Windows would give a pipe or a file its old code page, which has no symbols for the suits.
    """
    for stream in (sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper):
            continue
        keeps_its_encoding = stream.isatty() or "PYTHONIOENCODING" in os.environ
        if keeps_its_encoding:
            stream.reconfigure(errors="replace")
        else:
            stream.reconfigure(encoding="utf-8", errors="replace")


def plain_console(stderr: bool = False) -> Console:
    """Return a Rich console that prints text as it is, without reading markup in it."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def notice(text: str) -> None:
    """Tell the user something that is not an error, on the standard error."""
    print(f"note: {printable(text)}", file=sys.stderr, flush=True)


class ProgressBar:
    """The progress of one piece of work. `progress_bar` makes one.

    Args:
        title: What the work is called.
        total: The amount of work in all.
        done: The amount that is done at the start.
        display: Rich's live display, on which a bar is drawn, or None if there is no terminal.
        prints_lines: Whether to print a line now and then, if there is no display.

    Attributes:
        done: The amount that is done so far.
    """

    def __init__(
        self, title: str, total: int, done: int, display: Progress | None, prints_lines: bool
    ) -> None:
        self.done = done
        self._title = title
        self._total = total
        self._display = display
        self._prints_lines = prints_lines
        self._last_line_time = time.monotonic()
        if display is not None:
            self._task_id = display.add_task(title, total=total, completed=done, status="")

    def update(self, done: int, status: str = "") -> None:
        """Set the amount that is done, and the text that is shown beside it."""
        self.done = min(done, self._total)
        if self._display is not None:
            self._display.update(self._task_id, completed=self.done, status=printable(status))
        elif self._prints_lines:
            self._print_line_if_due(status)

    def advance(self, amount: int, status: str = "") -> None:
        """Add to the amount that is done, and set the text that is shown beside it."""
        self.update(self.done + amount, status)

    def _print_line_if_due(self, status: str) -> None:
        """Print the progress, unless it was printed a short time ago."""
        now = time.monotonic()
        if now - self._last_line_time <= _SECONDS_BETWEEN_LINES:
            return
        self._last_line_time = now
        line = f"{self._title}: {self.done:,} of {self._total:,}  {printable(status)}"
        print(line.rstrip(), file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress_bar(title: str, total: int, enabled: bool, done: int = 0) -> Iterator[ProgressBar]:
    """Show progress on the standard error: a bar in a terminal or a notebook, or lines in a log.

    Args:
        title: What the work is called.
        total: The amount of work in all.
        enabled: Whether to show anything.
        done: The amount that is done at the start.
    """
    console = plain_console(stderr=True)
    can_draw_bar = console.is_terminal or console.is_jupyter
    if not enabled or not can_draw_bar:
        yield ProgressBar(title, total, done, display=None, prints_lines=enabled)
        return

    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[status]}", markup=False),
        console=console,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    with display:
        yield ProgressBar(title, total, done, display=display, prints_lines=False)
