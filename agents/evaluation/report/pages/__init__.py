"""What each kind of result's page shows: its title, findings, charts and tables.

There is one module for each kind in `statistics/kinds/`. Its page is laid out by the template of
the same name in `../templates/`.
"""

from typing import NamedTuple

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.report.pages.base import OneTaskPage, Page
from p13agents.evaluation.report.pages.mid_game import MidGamePage
from p13agents.evaluation.report.pages.solo import SoloPage
from p13agents.evaluation.report.pages.suite import SuitePage
from p13agents.evaluation.report.pages.teams import TeamsPage
from p13agents.evaluation.report.pages.tournament import TournamentPage
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.result import Result
from p13agents.evaluation.statistics.kinds.base import Statistics
from p13agents.evaluation.statistics.kinds.mid_game import MidGameStatistics
from p13agents.evaluation.statistics.kinds.solo import SoloStatistics
from p13agents.evaluation.statistics.kinds.suite import SuiteStatistics
from p13agents.evaluation.statistics.kinds.teams import TeamStatistics
from p13agents.evaluation.statistics.kinds.tournament import TournamentStatistics
from p13agents.evaluation.statistics.tables import task_name

_ONE_TASK_PAGES: dict[type[Statistics], type[OneTaskPage]] = {
    SoloStatistics: SoloPage,
    MidGameStatistics: MidGamePage,
    TournamentStatistics: TournamentPage,
    TeamStatistics: TeamsPage,
}


class ReportPages(NamedTuple):
    """A report's main page and, for a suite, each task's own page by the task's name."""

    main: Page
    by_task: dict[str, Page]


def pages_of(result: Result, baseline: str | None = None) -> ReportPages:
    """Return the pages of a result's report, which compare the agents with any `baseline`."""
    statistics = result.statistics
    roster = Roster(result, baseline)
    if not isinstance(statistics, SuiteStatistics):
        return ReportPages(_one_task_page(statistics, result.tasks[0], roster), by_task={})

    by_task = {}
    for of_task, games in zip(statistics.each_task, result.tasks, strict=True):
        by_task[task_name(of_task.task)] = _one_task_page(of_task, games, roster)
    return ReportPages(SuitePage(statistics, roster), by_task)


def _one_task_page(statistics: Statistics, games: TaskGames, roster: Roster) -> Page:
    """Return the page of one task, of the class that belongs to its kind of statistics."""
    page_class = _ONE_TASK_PAGES[type(statistics)]
    return page_class(statistics, games, roster)
