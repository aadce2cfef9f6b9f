"""What each kind of result's page shows: its title, findings, charts and tables.

There is one module for each kind in `statistics/kinds/`. Its page is laid out by the template of
the same name in `../templates/`.
"""

from typing import NamedTuple

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.report.pages.base import OneTaskPage, Page
from p13agents.evaluation.report.pages.ladder import LadderPage
from p13agents.evaluation.report.pages.solo import SoloPage
from p13agents.evaluation.report.pages.solved import SolvedPage
from p13agents.evaluation.report.pages.suite import SuitePage
from p13agents.evaluation.report.pages.teams import TeamsPage
from p13agents.evaluation.report.pages.tournament import TournamentPage
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.result import Result
from p13agents.evaluation.statistics.kinds.base import Statistics
from p13agents.evaluation.statistics.kinds.ladder import LadderStatistics
from p13agents.evaluation.statistics.kinds.solo import SoloStatistics
from p13agents.evaluation.statistics.kinds.solved import SolvedStatistics
from p13agents.evaluation.statistics.kinds.suite import SuiteStatistics
from p13agents.evaluation.statistics.kinds.teams import TeamStatistics
from p13agents.evaluation.statistics.kinds.tournament import TournamentStatistics
from p13agents.evaluation.statistics.tables import task_name

_ONE_TASK_PAGES: dict[type[Statistics], type[OneTaskPage]] = {
    SoloStatistics: SoloPage,
    SolvedStatistics: SolvedPage,
    TournamentStatistics: TournamentPage,
    TeamStatistics: TeamsPage,
}


class ReportPages(NamedTuple):
    """A report's main page and, with several tasks, each task's own page by the task's name.

    A suite beside a ladder has its page among those, under the name "suite".
    """

    main: Page
    by_task: dict[str, Page]


def pages_of(result: Result, baseline: str | None = None) -> ReportPages:
    """Return the pages of a result's report, which compare the agents with any `baseline`."""
    statistics = result.statistics
    roster = Roster(result, baseline)
    if not isinstance(statistics, SuiteStatistics | LadderStatistics):
        return ReportPages(_one_task_page(statistics, result.tasks[0], roster), by_task={})

    games_by_rules = {games.rules: games for games in result.tasks}
    by_task = {}
    for of_task in statistics.each_task:
        games = games_by_rules[of_task.task.rules]
        by_task[task_name(of_task.task)] = _one_task_page(of_task, games, roster)
    if isinstance(statistics, SuiteStatistics):
        return ReportPages(SuitePage(statistics, roster), by_task)
    if statistics.suite:
        by_task["suite"] = SuitePage(statistics.suite, roster)
    return ReportPages(LadderPage(statistics, roster), by_task)


def _one_task_page(statistics: Statistics, games: TaskGames, roster: Roster) -> Page:
    """Return the page of one task, of the class that belongs to its kind of statistics."""
    page_class = _ONE_TASK_PAGES[type(statistics)]
    return page_class(statistics, games, roster)
