"""The losing moves of a sample of each agent's lost, winnable games."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from p13agents.evaluation.analysis.ceiling import without_sight
from p13agents.evaluation.records import Match, TaskGames
from p13agents.runner import FunctionJob, Runner
from p13agents.support.console import progress_bar
from p13env import Deal, Rules, State
from p13env.toolkit.solver import LosingMove, find_losing_move

_DEALS_A_JOB = 8

Line: TypeAlias = tuple[int, ...]
Place: TypeAlias = tuple[Rules, int]  # a game, under any sight


def with_losing_moves(
    tasks: Sequence[TaskGames], sample: int, budget: int | None, runner: Runner, progress: bool
) -> list[TaskGames]:
    """For the matches that have none yet."""
    # All the lines played on a deal stand together, since they share the solver's work.
    found: dict[Place, dict[Line, LosingMove | None]] = {}
    for task in tasks:
        for match in task.matches:
            for place, line in _sampled(task, match, sample):
                found.setdefault(place, {})[line] = None
    asked = [(rules, tasks[0].deals.items[game], list(own)) for (rules, game), own in found.items()]
    parts = (asked[first : first + _DEALS_A_JOB] for first in range(0, len(asked), _DEALS_A_JOB))
    jobs = runner.map(FunctionJob(_analyse, (part, budget)) for part in parts)
    with progress_bar("losing moves", len(found), progress and bool(found)) as bar:
        for own, moves in zip(found.values(), (one for job in jobs for one in job), strict=True):
            for line, move in zip(own, moves, strict=True):
                own[line] = move and LosingMove(*move)
            bar.advance(1)

    def analysed(task: TaskGames, match: Match) -> Match:
        new = {place[1]: found[place][line] for place, line in _sampled(task, match, sample)}
        return replace(match, findings=match.findings or new)

    return [replace(t, matches=tuple(analysed(t, match) for match in t.matches)) for t in tasks]


def _sampled(task: TaskGames, match: Match, sample: int) -> list[tuple[Place, Line]]:
    """A group's runs share one sample's size."""
    runs = len(task.by_label()[match.entrant.label])
    games = [] if match.findings else task.games_to_analyse(match, -(-sample // runs))
    return [((without_sight(task.rules), game), tuple(match.actions(game))) for game in games]


def _analyse(
    deals: list[tuple[Rules, int | Deal, list[Line]]], budget: int | None
) -> list[list[LosingMove | None]]:
    return [
        [find_losing_move(State(deal, **rules.as_dict()), line, budget) for line in lines]
        for rules, deal, lines in deals
    ]
