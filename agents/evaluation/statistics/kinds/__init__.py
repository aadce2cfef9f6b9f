"""The kinds of result: solo, solved, tournament, teams, suite and ladder.

The kind is decided here, once. Each has a subclass of `Statistics`, which knows how its agents are
ranked and compared, its headline table, and its summaries in the terminal and in `summary.json`.
What its report's page shows is in the module of the same name in `report/pages/`.
"""

from collections.abc import Sequence

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.statistics.kinds.base import OneTaskStatistics, Statistics
from p13agents.evaluation.statistics.kinds.ladder import LadderStatistics
from p13agents.evaluation.statistics.kinds.solo import SoloStatistics
from p13agents.evaluation.statistics.kinds.solved import SolvedStatistics
from p13agents.evaluation.statistics.kinds.suite import SuiteStatistics
from p13agents.evaluation.statistics.kinds.teams import TeamStatistics
from p13agents.evaluation.statistics.kinds.tournament import TournamentStatistics
from p13agents.evaluation.statistics.ladder import across_rungs
from p13agents.evaluation.statistics.solo import solo_statistics
from p13agents.evaluation.statistics.suite import across_tasks
from p13agents.evaluation.statistics.tournament import tournament_statistics
from p13env.toolkit.game import is_rung


def statistics_of(tasks: Sequence[TaskGames], n_asked: int) -> Statistics:
    """Compute the statistics of a result's games, in the class of its kind.

    Args:
        tasks: The games of each task that some agent played.
        n_asked: How many tasks were asked for. More than one make a suite or, with a rung among
            them, a ladder.
    """
    if n_asked == 1:
        return _statistics_of_task(tasks[0])

    rungs = [games for games in tasks if is_rung(games.rules.start)]
    others = [games for games in tasks if not is_rung(games.rules.start)]
    each_other = [_statistics_of_task(games) for games in others]
    suite = None
    if not rungs or len(others) > 1:
        suite = SuiteStatistics(each_other, across_tasks(others, n_asked - len(rungs)))
    if suite and not rungs:
        return suite
    each_rung = [_statistics_of_task(games) for games in rungs]
    return LadderStatistics(each_rung + each_other, across_rungs(rungs), suite)


def _statistics_of_task(games: TaskGames) -> OneTaskStatistics:
    """Compute the statistics of one task's games, in the class of their kind."""
    if games.rules.players > 1:
        if games.rules.cooperative:
            return TeamStatistics(games)
        return TournamentStatistics(games.deals, tournament_statistics(games))

    task = solo_statistics(games)
    # A solved task is shown as plain solo games if there is no optimum to take a share of.
    if task.optimum and task.optimum.rate:
        return SolvedStatistics(games.deals, task)
    return SoloStatistics(games.deals, task)
