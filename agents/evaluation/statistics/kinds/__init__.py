"""The kinds of result: solo, mid-game, tournament, teams and suite.

The kind is decided here, once. Each has a subclass of `Statistics`, which knows how its agents are
ranked and compared, its headline table, and its summaries in the terminal and in `summary.json`.
What its report's page shows is in the module of the same name in `report/pages/`.
"""

from collections.abc import Sequence

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.statistics.kinds.base import OneTaskStatistics, Statistics
from p13agents.evaluation.statistics.kinds.mid_game import MidGameStatistics
from p13agents.evaluation.statistics.kinds.solo import SoloStatistics
from p13agents.evaluation.statistics.kinds.suite import SuiteStatistics
from p13agents.evaluation.statistics.kinds.teams import TeamStatistics
from p13agents.evaluation.statistics.kinds.tournament import TournamentStatistics
from p13agents.evaluation.statistics.solo import solo_statistics
from p13agents.evaluation.statistics.suite import across_tasks
from p13agents.evaluation.statistics.tournament import tournament_statistics


def statistics_of(tasks: Sequence[TaskGames], n_asked: int) -> Statistics:
    """Compute the statistics of a result's games, in the class of its kind.

    Args:
        tasks: The games of each task that some agent played.
        n_asked: How many tasks were asked for. More than one make a suite.
    """
    each_task = [_statistics_of_task(games) for games in tasks]
    if n_asked > 1:
        return SuiteStatistics(each_task, across_tasks(tasks, n_asked))
    return each_task[0]


def _statistics_of_task(games: TaskGames) -> OneTaskStatistics:
    """Compute the statistics of one task's games, in the class of their kind."""
    if games.rules.players > 1:
        if games.rules.cooperative:
            return TeamStatistics(games)
        return TournamentStatistics(games.deals, tournament_statistics(games))

    task = solo_statistics(games)
    # Games in mid-game are shown as plain solo games if there is no optimum to take a share of.
    if task.optimum:
        return MidGameStatistics(games.deals, task)
    return SoloStatistics(games.deals, task)
