"""The terminal: notices, progress bars, and users' text shown as text."""

import contextlib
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

_SECONDS_BETWEEN_LINES = 20
_BIDI_CONTROLS = {*range(0x202A, 0x202F), *range(0x2066, 0x206A)}


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that it cannot steer a terminal."""
    if (text := str(text)).isprintable():
        return text
    return "".join(
        ascii(char)[1:-1]
        if unicodedata.category(char) in ("Cc", "Cs") or ord(char) in _BIDI_CONTROLS
        else char
        for char in text
    )


def command_line(words: Iterable[object]) -> str:
    """A command as it is typed in this system's shell."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    return " ".join(map(_quoted_for_windows, map(str, words)))


def _quoted_for_windows(word: str) -> str:
    if re.fullmatch(r"[\w./\\:=+-]+", word):
        return word
    # The library quotes only where there is a space, and cmd and PowerShell also act on & , ; ( ).
    return '"' + subprocess.list2cmdline([f" {word}"])[2:]


def plain_console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def notice(text: str) -> None:
    print(f"note: {printable(text)}", file=sys.stderr, flush=True)


class Bar:
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(
        self, title: str, total: int, done: int, shown: Progress | None, logs: bool
    ) -> None:
        self._title, self._total, self._shown, self._logs = title, total, shown, logs
        self.done = done
        self._logged = time.monotonic()
        if shown is not None:
            self._task = shown.add_task(title, total=total, completed=done, status="")

    def update(self, done: int, status: str = "") -> None:
        self.done = done = min(done, self._total)
        if self._shown is not None:
            self._shown.update(self._task, completed=done, status=printable(status))
        elif self._logs and time.monotonic() - self._logged > _SECONDS_BETWEEN_LINES:
            self._logged = time.monotonic()
            line = f"{self._title}: {done:,} of {self._total:,}  {printable(status)}"
            print(line.rstrip(), file=sys.stderr, flush=True)

    def advance(self, amount: int, status: str = "") -> None:
        self.update(self.done + amount, status)


@contextlib.contextmanager
def progress_bar(title: str, total: int, enabled: bool, done: int = 0) -> Iterator[Bar]:
    console = plain_console(stderr=True)
    if not (enabled and (console.is_terminal or console.is_jupyter)):
        yield Bar(title, total, done, None, enabled)
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[status]}", markup=False),
    )
    with Progress(*columns, console=console, refresh_per_second=4, redirect_stdout=False) as shown:
        yield Bar(title, total, done, shown, False)
