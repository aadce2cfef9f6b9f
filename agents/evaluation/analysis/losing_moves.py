"""Finding the losing move in a sample of the games that each agent lost but could have won.

A game's losing move is the first after which no win was left. A line is the sequence of actions
that was played in one game.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from p13agents.evaluation.analysis.ceiling import without_sight
from p13agents.evaluation.analysis.jobs import map_over_deals
from p13agents.evaluation.records import Match, TaskGames
from p13agents.runner import Runner
from p13env import Deal, Rules, State
from p13env.toolkit.solver import LosingMove, analysis_of, find_losing_move

_DEALS_PER_JOB = 4  # few, since one hard deal can take as long as a hundred others

Line: TypeAlias = tuple[int, ...]


class _LostGame(NamedTuple):
    """A game to analyse. Agents that played a deal alike share one, whatever their sight."""

    rules: Rules  # with the standard sight
    game: int  # the index of its deal
    line: Line


class _LostLines(NamedTuple):
    """All the lines that lost one deal. One job gets them all, as they share the solver's work."""

    rules: Rules
    deal: int | Deal
    lines: list[Line]


def with_losing_moves(
    tasks: Sequence[TaskGames], sample_size: int, budget: int | None, runner: Runner, progress: bool
) -> list[TaskGames]:
    """Return the tasks with `findings` for every match that has none yet.

    Args:
        tasks: Solo games with their verdicts, all on the same deals.
        sample_size: How many games to analyse for each label on each task. The runs of a group
            share that number.
        budget: The positions that the solver may visit for one verdict, or None for no limit.
        runner: The workers that analyse the games.
        progress: Whether to show a progress bar.
    """
    lost_games = []
    for task in tasks:
        for match in task.matches:
            lost_games += _sample_of(task, match, sample_size)
    losing_moves = _find_losing_moves(lost_games, tasks[0].deals.items, budget, runner, progress)

    analysed_tasks = []
    for task in tasks:
        matches = []
        for match in task.matches:
            sample = _sample_of(task, match, sample_size)
            if sample:
                findings = {lost.game: losing_moves[lost] for lost in sample}
                matches.append(replace(match, findings=findings))
            else:
                matches.append(match)
        analysed_tasks.append(replace(task, matches=tuple(matches)))
    return analysed_tasks


def _sample_of(task: TaskGames, match: Match, sample_size: int) -> list[_LostGame]:
    """Return the games of a match to analyse, or none if a stored result brought its findings."""
    if match.findings:
        return []
    rules = without_sight(task.rules)
    games = task.games_to_analyse(match, task.share_of_sample(match, sample_size))
    return [_LostGame(rules, game, tuple(match.actions(game))) for game in games]


def _find_losing_moves(
    lost_games: list[_LostGame],
    deals: Sequence[int | Deal],
    budget: int | None,
    runner: Runner,
    progress: bool,
) -> dict[_LostGame, LosingMove | None]:
    """Return each game's losing move, or None where the solver's budget ran out."""
    requests: dict[tuple[Rules, int], _LostLines] = {}
    for rules, game, line in dict.fromkeys(lost_games):  # each distinct game once
        request = requests.setdefault((rules, game), _LostLines(rules, deals[game], lines=[]))
        request.lines.append(line)

    answers = map_over_deals(
        _analyse_deals,
        list(requests.values()),
        (budget,),
        deals_per_job=_DEALS_PER_JOB,
        runner=runner,
        title="losing moves",
        progress=progress,
    )
    losing_moves = {}
    for (rules, game), moves in zip(requests, answers, strict=True):
        for line, move in zip(requests[rules, game].lines, moves, strict=True):
            losing_moves[_LostGame(rules, game, line)] = None if move is None else LosingMove(*move)
    return losing_moves


def _analyse_deals(requests: list[_LostLines], budget: int | None) -> list[list[LosingMove | None]]:
    """Return the losing move of each line of each deal. This runs on a worker."""
    answers = []
    for request in requests:
        start = State(request.deal, **request.rules.as_dict())
        analysis_of(start, fresh=True)  # what this process has solved before must change nothing
        answers.append([find_losing_move(start, line, budget) for line in request.lines])
    return answers
