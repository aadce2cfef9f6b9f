"""Stored results as parts of a new one."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from p13agents.evaluation.deals import Deals, choose_deals, of_positions
from p13agents.evaluation.planning.naming import Named, is_inspect_log, is_stored, name_of
from p13agents.evaluation.records import Match, Origin, TaskGames
from p13agents.evaluation.result import Result
from p13agents.evaluation.storage.folder import read_result
from p13agents.evaluation.storage.inspect_logs import read_inspect_log
from p13agents.evaluation.storage.scoreboard import read_scoreboard
from p13agents.loading.names import built_in_name
from p13agents.migrations.results import without_secrets
from p13agents.support.paths import without_home
from p13env import TEST_DEALS, InputError, Rules
from p13env.toolkit.game import rules_of_each_task


class Source(NamedTuple):
    name: str
    result: Result

    def task(self, rules: Rules) -> TaskGames | None:
        return next((task for task in self.result.tasks if task.rules == rules), None)

    def origins(self) -> list[Origin]:
        own = [replace(self.result.origin, source=self.name)] * bool(self.result.origin.command)
        return [
            replace(
                one, source=without_home(one.source or ""), command=without_home(one.command or "")
            )
            for one in [*own, *self.result.joined]
        ]

    def under(self, label: str | None, task: TaskGames) -> dict[str, str]:
        """The new label of each of its agents and curves."""
        old = dict.fromkeys([*task.by_label(), *task.curves])
        only = next(iter(old)) if len(task.by_label()) == 1 else None
        if label is None or (label == self.name and only is None):
            return {name: without_home(name) for name in old}
        return {name: label if name == only else f"{label}/{without_home(name)}" for name in old}


def open_result(folder: str | os.PathLike[str]) -> Result:
    """The result that `evaluate` wrote into a folder, the "scoreboard", or a log of Inspect's."""
    if (name := built_in_name(folder)) and is_stored(folder):
        return read_scoreboard(name.options)
    return read_inspect_log(folder) if is_inspect_log(Path(folder)) else read_result(folder)


def choose_games(
    named: list[Named], options: dict[str, object], deals: object, games: int | None, secret: str
) -> tuple[list[Rules], Deals, dict[int, Source]]:
    """The rules and deals that are asked for, or else the stored results'; and those, by `id`."""
    picks = [pick for one in named for pick in one.picks]
    specs = {id(pick.spec): pick.spec for pick in picks if is_stored(pick.spec)}
    boards = {key: ours for key, spec in specs.items() if (ours := built_in_name(spec))}
    sources = {key: _opened(spec) for key, spec in specs.items() if key not in boards}
    own, tasks = list(sources.values()), [pick.task for pick in picks if pick.task]

    wanted, ruler, needed = rules_of_each_task(options), "this evaluation", any
    if all(value is None for value in options.values()):
        if own and not tasks:
            ruler, narrowest = min(own, key=lambda source: len(source.result.tasks))
            wanted, needed = [task.rules for task in narrowest.tasks], all
        elif tasks or boards:
            wanted = rules_of_each_task({"task": tasks or "all"})
    if deals is None and own:
        dealer, stored = own[0].name, own[0].result.deals
        chosen = stored.first(len(choose_deals(range(len(stored)), games)))
    else:
        dealer = "this evaluation"
        chosen = choose_deals(TEST_DEALS if deals is None else deals, games, secret=secret)
        if start := wanted[0].start:
            chosen = of_positions(chosen, start, games)

    for key, board in boards.items():
        sources[key] = Source(
            name_of(specs[key]), read_scoreboard(board.options, wanted, len(chosen))
        )
    for key, (name, result) in sources.items():
        if games is not None:
            result = replace(result, tasks=tuple(task.first(games) for task in result.tasks))
        theirs = [task.rules for task in result.tasks]
        if not needed(rules in theirs for rules in wanted):
            raise InputError(
                f"{name} has other rules ({_listed(theirs)}) than {ruler} ({_listed(wanted)}): "
                "join results of the same rules, or name all their tasks with --task"
            )
        _check_deals(name, result.deals, dealer, chosen)
        sources[key] = Source(name, result)
    return wanted, chosen, sources


def _opened(spec: object) -> Source:
    if isinstance(spec, Result):
        return Source("the given result", spec)
    assert isinstance(spec, str | os.PathLike)
    return Source(name_of(spec), open_result(spec))


def _listed(games: Sequence[Rules]) -> str:
    return "; ".join(map(str, games))


def _check_deals(name: str, theirs: Deals, dealer: str, ours: Deals) -> None:
    if len(theirs) != len(ours) or theirs.sha256 != ours.sha256:
        fewer = min(len(theirs), len(ours))
        begin_alike = theirs.first(fewer).sha256 == ours.first(fewer).sha256
        fix = f"give --games {fewer}" if begin_alike else "play its agents again on those deals"
        raise InputError(f"{name} has other deals, {theirs}, than {dealer}, {ours}: {fix}")


def shareable(match: Match) -> Match:
    """Without what an older release stored, and a new result must not."""
    lineup = (
        one._replace(
            about=replace(one.about, source=one.about.source and without_home(one.about.source))
        )
        for one in match.lineup
    )
    faults = {game: without_secrets(fault) for game, fault in match.faults.items()}
    return replace(match, lineup=tuple(lineup), faults=faults)
