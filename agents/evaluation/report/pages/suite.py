"""The main page of a suite: the agents' scores over the tasks, and what each agent lacks.

It has no replays. It links to a solo page for each task, which has them.
"""

from typing import Any

from p13agents.evaluation.report.bars import suite_bars
from p13agents.evaluation.report.pages.base import Chart, SeveralTasksPage
from p13agents.evaluation.report.profiles import improvement_chart, profile_chart
from p13agents.evaluation.report.twins import lack_sentences, twins_table
from p13agents.evaluation.statistics.kinds.suite import SuiteStatistics
from p13agents.evaluation.statistics.standings import standings
from p13agents.evaluation.statistics.tables import share_cell, task_name
from p13agents.support.tabular import Row, Table


class SuitePage(SeveralTasksPage[SuiteStatistics]):
    """The main page of a suite."""

    template = "suite.html.jinja"
    _what_a_score_needs = "A suite score needs every task to be played, and its ceiling."

    def title(self) -> str:
        """Return the agents, and that they played the suite."""
        return f"{self._agents_in_title()} on the Pyramid13 suite"

    def charts(self) -> dict[str, Chart]:
        """Return the scores on each task and over all the runs, and any charts of training."""
        return {
            **suite_bars(self.statistics, self.roster),
            **profile_chart(self.statistics, self.roster),
            **improvement_chart(self.statistics, self.roster),
            **self._training_charts(name_tasks=True),
        }

    def tables(self) -> dict[str, Table]:
        """Return the scores, and the gaps between twins, the IQMs and the ceilings if known."""
        tables = {
            "suite": self._headline_table(),
            "twins": twins_table(self.statistics, self.roster),
            "iqm": self._iqm_table(),
            "ceilings": self._ceilings_table(),
        }
        return {name: table for name, table in tables.items() if table.rows}

    def contents(self) -> dict[str, Any]:
        """Return the template's variables, with what each agent lacks and the tasks it missed."""
        return super().contents() | {
            "lacks": lack_sentences(self.statistics, self.roster),
            "missed_tasks": {label: self._missed_tasks(label) for label in self.statistics.ranking},
        }

    def _missed_tasks(self, label: str) -> str:
        """Name the tasks that an agent did not play, or return "" if it played them all."""
        missed = [task for task in self.statistics.tasks if label not in task.agents]
        return ", ".join(task_name(task) for task in missed)

    def _why_no_score(self, label: str) -> str:
        return f"has no suite score, as it did not play {self._missed_tasks(label)}"

    def _iqm_table(self) -> Table:
        """Return each suite score beside its interquartile mean and its track."""
        rows: list[Row] = []
        for label in standings(self.statistics):
            entry = self.statistics.across_tasks.suite.get(label)
            if entry:
                name = self._label_cell(label)
                track = str(entry.standing)
                rows.append([name, share_cell(entry.score), share_cell(entry.iqm), track])
        caption = "The mean over the tasks, and the mean of the middle half of all runs' scores."
        head = ["Agent", "Mean", "IQM", "Track"]
        return Table(caption, head, rows, text_columns=[head.index("Agent"), head.index("Track")])

    def _ceilings_table(self) -> Table:
        """Return how many deals of each task can be won."""
        rows: list[Row] = []
        for task in self.statistics.tasks:
            if task.ceiling:
                winnable = f"{task.ceiling.winnable:,}"
                unknown = f"{task.ceiling.unknown:,}"
                rows.append([task_name(task), share_cell(task.ceiling.rate), winnable, unknown])
        caption = "The deals that can be won with the stock's order known."
        return Table(caption, ["Task", "Ceiling", "Winnable", "Unknown"], rows)
