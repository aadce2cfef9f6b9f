"""Telling the user of the games in which an agent failed to move.

A fault has a `reason` and a `traceback` that are safe to share. Its `private` text has the error's
message and whole traceback, which may hold a key or a path. That text goes only to the terminal
and to the private error log.
"""

from collections.abc import Sequence

from p13agents.core.faults import Fault, traceback_locations
from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.statistics.seats import FAULTS_LISTED
from p13agents.loading import describe_rules
from p13agents.support.console import notice

_FAULTS_PRINTED = 3  # for each agent on each task


def report_faults(tasks: Sequence[TaskGames], name_tasks: bool) -> list[str]:
    """Print each agent's first few faults, and the number of games that it lost to faults.

    Args:
        tasks: The games of each task.
        name_tasks: Whether the notices say which task they are about.

    Returns:
        The whole text of each agent's first distinct errors, for the private log.
    """
    private_errors = []
    for task in tasks:
        for label, faults in _faults_by_label(task).items():
            private_errors += _report_first_faults(task, label, faults)
            on_task = f" on {describe_rules(task.rules)}" if name_tasks else ""
            notice(f"{label} failed in {len(faults):,} of its games{on_task}, which count as lost")
    return private_errors


def _faults_by_label(task: TaskGames) -> dict[str, list[Fault]]:
    """Return a task's faults, by the label of the agent that failed."""
    faults: dict[str, list[Fault]] = {}
    for match in task.matches:
        for fault in match.faults.values():
            label = match.lineup[fault.seat].label
            faults.setdefault(label, []).append(fault)
    return faults


def _report_first_faults(task: TaskGames, label: str, faults: list[Fault]) -> list[str]:
    """Print one agent's first distinct faults, and return the whole text of their errors."""
    private_errors = []
    for index, fault in enumerate(_distinct_faults(faults)[:FAULTS_LISTED]):
        message, _, traceback = _whole_text(fault).partition("\n")
        headline = f"{label} {message} (deal {task.deals.label(fault.game)}, move {fault.move})"
        if index < _FAULTS_PRINTED:
            place = _place_in_users_code(fault, traceback)
            notice(f"{headline}, at {place}" if place else headline)
        if fault.private:
            private_errors.append(f"{headline}\n{traceback}")
    return private_errors


def _whole_text(fault: Fault) -> str:
    """Return all that is known of a fault. One from a stored result has only its reason."""
    return fault.private or fault.reason


def _distinct_faults(faults: list[Fault]) -> list[Fault]:
    """Return the first fault with each distinct text, in the order of their games."""
    # Going backwards lets an earlier fault overwrite a later one.
    first_with_text = {_whole_text(fault): fault for fault in reversed(faults)}
    return sorted(first_with_text.values(), key=lambda fault: fault.game)


def _place_in_users_code(fault: Fault, private_traceback: str) -> str:
    """Return where the user's code failed, as in "agent.py, line 3, in act", or "" if unknown."""
    # Only the private traceback has the folders, such as site-packages, that give a library away.
    users_lines = [line for line in private_traceback.splitlines() if "-packages" not in line]
    locations = traceback_locations("\n".join(users_lines)) or fault.traceback
    if not locations:
        return ""
    innermost = locations.splitlines()[-1]
    return innermost.replace('File "', "").replace('",', ",")
