"""Telling the user of the games in which an agent failed to move.

A fault has a `reason` and a `traceback` that are safe to share. Its `private` text has the error's
message and whole traceback, which may hold a key or a path. That text goes only to the terminal
and to the error log, and never into the output folder, which is made to be shared.
"""

import contextlib
import hashlib
import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from p13agents.core.faults import Fault, traceback_locations
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, TaskGames
from p13agents.evaluation.statistics.seats import FAULTS_LISTED
from p13agents.loading import describe_rules
from p13agents.support.cache import cache_path
from p13agents.support.console import notice, printable
from p13agents.support.storage import private_opener

_FAULTS_PRINTED = 3  # for each agent on each task
_LOG_NAME_LENGTH = 16  # hexadecimal digits


class ErrorLog:
    """A file in the user's cache with the whole text of each agent's first distinct errors.

    Each output folder has its own log. Errors are written as they come, so an evaluation that goes
    on after a stop still has those of its finished games. Several threads may share the log. If it
    cannot be written, the evaluation goes on, and the terminal still shows the errors' messages.

    Args:
        folder: The evaluation's output folder. With None, nothing is written.
        is_going_on: Whether the evaluation goes on after a stop. If not, the log starts anew.
    """

    def __init__(self, folder: Path | None = None, is_going_on: bool = False) -> None:
        self._path: Path | None = None
        self._texts_by_label: dict[str, set[str]] = defaultdict(set)
        self._lock = threading.Lock()
        if folder is None:
            return
        folder_hash = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()
        with contextlib.suppress(OSError, RuntimeError):
            path = cache_path("errors") / f"{folder_hash[:_LOG_NAME_LENGTH]}.log"
            if not is_going_on:
                path.unlink(missing_ok=True)
            # The cache itself may be inside the output folder, as when that is the home folder.
            if not path.resolve().is_relative_to(folder.resolve()):
                self._path = path

    def add(self, faults: Sequence[Fault], lineup: Sequence[Entrant], deals: Deals) -> None:
        """Write the errors of some games that have just been played."""
        for fault in faults:
            if not fault.private:  # a hang or a crash has no text
                continue
            label = lineup[fault.seat].label
            with self._lock:
                texts = self._texts_by_label[label]
                if fault.private not in texts and len(texts) < FAULTS_LISTED:
                    texts.add(fault.private)
                    self._append(f"{_headline(fault, label, deals)}\n{_private_traceback(fault)}")

    def announce(self) -> None:
        """Tell the user where the log is, if it has any error."""
        with contextlib.suppress(OSError):
            if self._path is not None and self._path.exists():
                notice(f"the errors' whole text, which may hold keys, is in {self._path}")

    def _append(self, text: str) -> None:
        """Add text to the file, which only its owner may read."""
        if self._path is None:
            return
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with open(self._path, "a", encoding="utf-8", opener=private_opener) as file:
                for line in text.splitlines():
                    file.write(f"{printable(line)}\n")


def report_batch_fault(fault: Fault, lineup: Sequence[Entrant]) -> None:
    """Tell the user that an agent fails in a batch, although it can play the same games alone."""
    notice(
        f"{lineup[fault.seat].label} {_message(fault)} (move {fault.move} of a batch)"
        f"{_place_in_users_code(fault)}, but not in single games. Until it can answer a whole "
        "batch, where `new_games` gets a mask of 0s for each finished game, it is played one game "
        "at a time, which is many times as slow"
    )


def report_faults(tasks: Sequence[TaskGames], name_tasks: bool, error_log: ErrorLog) -> None:
    """Print each agent's first few faults, and the number of games that it lost to faults.

    Args:
        tasks: The games of each task.
        name_tasks: Whether the notices say which task they are about.
        error_log: The log that the user is pointed to.
    """
    for task in tasks:
        for label, faults in _faults_by_label(task).items():
            for fault in _distinct_faults(faults)[:_FAULTS_PRINTED]:
                notice(_headline(fault, label, task.deals) + _place_in_users_code(fault))
            on_task = f" on {describe_rules(task.rules)}" if name_tasks else ""
            notice(f"{label} failed in {len(faults):,} of its games{on_task}, which count as lost")
    if any(map(_faults_by_label, tasks)):
        error_log.announce()


def _faults_by_label(task: TaskGames) -> dict[str, list[Fault]]:
    """Return a task's faults, by the label of the agent that failed."""
    faults: dict[str, list[Fault]] = {}
    for match in task.matches:
        for fault in match.faults.values():
            label = match.lineup[fault.seat].label
            faults.setdefault(label, []).append(fault)
    return faults


def _headline(fault: Fault, label: str, deals: Deals) -> str:
    """Return one line that says who failed, how, and at which move."""
    return f"{label} {_message(fault)} (deal {deals.label(fault.game)}, move {fault.move})"


def _whole_text(fault: Fault) -> str:
    """Return all that is known of a fault. One from a result or the journal has only its reason."""
    return fault.private or fault.reason


def _message(fault: Fault) -> str:
    """Return the first line of a fault's text, which has the error's message."""
    message, _, _ = _whole_text(fault).partition("\n")
    return message


def _private_traceback(fault: Fault) -> str:
    """Return the rest of a fault's text, which is the whole traceback."""
    _, _, traceback = fault.private.partition("\n")
    return traceback


def _distinct_faults(faults: list[Fault]) -> list[Fault]:
    """Return the first fault with each distinct text, in the order of their games."""
    # Going backwards lets an earlier fault overwrite a later one.
    first_with_text = {_whole_text(fault): fault for fault in reversed(faults)}
    return sorted(first_with_text.values(), key=lambda fault: fault.game)


def _place_in_users_code(fault: Fault) -> str:
    """Return where the user's code failed, as in ", at agent.py, line 3, in act", or else ""."""
    # Only the private traceback has the folders, such as site-packages, that give a library away.
    lines = _private_traceback(fault).splitlines()
    users_lines = [line for line in lines if "-packages" not in line]
    locations = traceback_locations("\n".join(users_lines)) or fault.traceback
    if not locations:
        return ""
    innermost = locations.splitlines()[-1]
    return ", at " + innermost.replace('File "', "").replace('",', ",")
