"""Opening stored results, and preparing them to be joined to a new one.

To join a result is to take over its games without playing them again.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from p13agents.evaluation.planning.naming import is_inspect_log, is_stored
from p13agents.evaluation.records import Match, Origin, TaskGames
from p13agents.evaluation.result import Result
from p13agents.evaluation.storage.folder import read_result
from p13agents.evaluation.storage.inspect_logs import read_inspect_log
from p13agents.evaluation.storage.scoreboard import read_scoreboard
from p13agents.loading.names import built_in_name
from p13agents.migrations.results import shareable_about, shareable_fault
from p13agents.support.paths import without_home
from p13env import Rules


def open_result(folder: str | os.PathLike[str]) -> Result:
    """Open a stored result.

    The stored actions are replayed through the engine, and must end as the files say. The deals,
    verdicts, losing moves and grades must fit those games and the summary's figures.

    Args:
        folder: A folder that `evaluate` wrote, or its `summary.json`; a log of Inspect's; or
            "scoreboard" for the results that ship with the package. "scoreboard[track=short]"
            gives only one track's rows.

    Returns:
        The result, as `evaluate` returns one. It can be passed to `evaluate` among the agents.

    Raises:
        InputError: If the files are missing, damaged or contradict each other, or are from a later
            release.
    """
    built_in = built_in_name(folder)
    if built_in is not None and is_stored(folder):
        return read_scoreboard(built_in.options)
    if is_inspect_log(Path(folder)):
        return read_inspect_log(folder)
    return read_result(folder)


class StoredResult(NamedTuple):
    """A result that a user has named among the agents.

    Attributes:
        name: What messages call it, which is usually its path.
        result: The opened result.
    """

    name: str
    result: Result

    def task(self, rules: Rules) -> TaskGames | None:
        """Return its games under `rules`, or None if it has none."""
        for task in self.result.tasks:
            if task.rules == rules:
                return task
        return None

    def origins(self) -> list[Origin]:
        """Return its origin, and those of the results that were joined to make it."""
        origins = list(self.result.joined)
        if self.result.origin.command:  # the scoreboard has none: each of its rows has one
            origins.insert(0, replace(self.result.origin, source=self.name))
        return [_without_home_folder(origin) for origin in origins]

    def new_labels(self, task: TaskGames, given_label: str | None) -> dict[str, str]:
        """Return the new label for each stored label of a task's agents and curves.

        A label that the user gave to the result replaces that of its only agent. If it has several
        agents, theirs become "given/stored".
        """
        agent_labels = list(task.by_label())
        stored_labels = [*agent_labels, *task.curves]
        only_agent = agent_labels[0] if len(agent_labels) == 1 else None

        # As in {"scoreboard": "scoreboard"}, which has a label only because a dict needs one.
        only_repeats_the_name = given_label == self.name and only_agent is None
        if given_label is None or only_repeats_the_name:
            return {label: without_home(label) for label in stored_labels}

        labels = {label: f"{given_label}/{without_home(label)}" for label in stored_labels}
        if only_agent is not None:
            labels[only_agent] = given_label
        return labels


def shareable_match(match: Match) -> Match:
    """Return a stored match without the private text that a new result must not pass on."""
    lineup = tuple(
        entrant._replace(about=shareable_about(entrant.about)) for entrant in match.lineup
    )
    faults = {game: shareable_fault(fault) for game, fault in match.faults.items()}
    return replace(match, lineup=lineup, faults=faults)


def _without_home_folder(origin: Origin) -> Origin:
    """Return an origin with `~` for the home folder, whose path names its owner."""
    source = without_home(origin.source or "")
    command = without_home(origin.command or "")
    return replace(origin, source=source, command=command)
