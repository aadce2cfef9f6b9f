"""Telling apart the versions of a row of the scoreboard.

A row may be trained or played again for a later release, while a stored result keeps the version
that it joined. When two versions meet, both are shown. The one that ships, or else the one that
is named first, keeps the label. The other gets a label such as "ref-ppo@3fa9c1".
"""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

from p13agents.evaluation.planning.entries import first_difference
from p13agents.evaluation.planning.joining import StoredResult
from p13agents.evaluation.planning.naming import AgentArgument
from p13agents.evaluation.planning.selection import Selection
from p13agents.evaluation.records import Match, TaskGames
from p13agents.evaluation.storage.scoreboard import source_of_row
from p13agents.loading.names import SCOREBOARD, built_in_name
from p13agents.support.console import notice
from p13env import Rules

_CHECKSUM_DIGITS = 6

_RunsByTask = dict[Rules, list[Match]]


def with_versions_apart(arguments: list[AgentArgument], selection: Selection) -> Selection:
    """Return the selection with a label of its own for each other version of a row."""
    stored_results = dict(selection.stored_results)
    specs = []
    for argument in arguments:
        # A result that was given a label has its agents under that.
        if argument.label in (None, SCOREBOARD):
            specs += [run.spec for run in argument.runs if id(run.spec) in stored_results]
    specs.sort(key=lambda spec: built_in_name(spec) is None)  # the shipped rows come first

    known_rows: dict[str, _RunsByTask] = {}
    for spec in specs:
        stored = stored_results[id(spec)]
        new_labels = {}
        for label, runs in _rows_of(stored).items():
            known_runs = known_rows.get(label, {})
            if _are_alike(known_runs, runs):
                known_rows[label] = runs | known_runs
            else:
                new_labels[label] = f"{label}@{_checksum_of(runs)}"
                notice(f"{stored.name} has another version of {label}: it is {new_labels[label]}")
        if new_labels:
            stored_results[id(spec)] = _relabelled(stored, new_labels)
    return replace(selection, stored_results=stored_results)


def _rows_of(stored: StoredResult) -> dict[str, _RunsByTask]:
    """Return, by label, the games of a result's agents that came from the scoreboard."""
    sources = {origin.source for origin in stored.result.joined}
    rows: dict[str, _RunsByTask] = {}
    for task in stored.result.tasks:
        for label, runs in task.by_label().items():
            # An agent of the user's may have a row's name, but only it has a source.
            has_source = any(run.entrant.about.source for run in runs)
            if source_of_row(label) in sources and not has_source:
                rows.setdefault(label, {})[task.rules] = runs
    return rows


def _are_alike(first: _RunsByTask, second: _RunsByTask) -> bool:
    """Return whether two rows are the same on the tasks that both have."""
    shared_tasks = first.keys() & second.keys()
    return all(first_difference(first[rules], second[rules]) is None for rules in shared_tasks)


def _checksum_of(runs_by_task: _RunsByTask) -> str:
    """Return a few digits that depend on who played a row, and not on how many games."""
    abouts = [run.entrant.about for runs in runs_by_task.values() for run in runs]
    identities = sorted({f"{about.version} {about.weights_sha256}" for about in abouts})
    return hashlib.sha256(" ".join(identities).encode()).hexdigest()[:_CHECKSUM_DIGITS]


def _relabelled(stored: StoredResult, new_labels: Mapping[str, str]) -> StoredResult:
    """Return a result in which some rows have new labels, in its games and in its origins."""
    new_sources: dict[str | None, str] = {
        source_of_row(label): source_of_row(new_label) for label, new_label in new_labels.items()
    }
    joined = tuple(
        replace(origin, source=new_sources.get(origin.source, origin.source))
        for origin in stored.result.joined
    )
    tasks = tuple(_relabelled_task(task, new_labels) for task in stored.result.tasks)
    return StoredResult(stored.name, replace(stored.result, tasks=tasks, joined=joined))


def _relabelled_task(task: TaskGames, new_labels: Mapping[str, str]) -> TaskGames:
    """Return one task's solo games and curves under their new labels."""
    matches = []
    for match in task.matches:
        label = new_labels.get(match.entrant.label, match.entrant.label)
        matches.append(replace(match, lineup=(match.entrant._replace(label=label),)))
    curves = {new_labels.get(label, label): curves for label, curves in task.curves.items()}
    return replace(task, matches=tuple(matches), curves=curves)
