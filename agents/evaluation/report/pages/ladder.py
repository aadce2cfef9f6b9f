"""The main page of a ladder: shares of the optimum against the deck's size, and transfer.

It has no replays. It links to a page for each task, which has them.
"""

from p13agents.evaluation.report.bars import given_away_chart
from p13agents.evaluation.report.pages.base import Chart, SeveralTasksPage
from p13agents.evaluation.report.scale import bounds_table, scale_chart
from p13agents.evaluation.report.transfer import transfer_table
from p13agents.evaluation.statistics.kinds.ladder import LadderStatistics
from p13agents.evaluation.statistics.tables import share_cell, task_name
from p13agents.support.tabular import Row, Table
from p13agents.support.wording import percent


class LadderPage(SeveralTasksPage[LadderStatistics]):
    """The main page of a result that has several tasks, and a rung among them."""

    template = "ladder.html.jinja"
    _what_a_score_needs = "A ladder score needs every rung to be played, and its optimum."

    def title(self) -> str:
        """Return the agents, and that they played the ladder."""
        played = "ladder and suite" if self.statistics.suite else "ladder"
        return f"{self._agents_in_title()} on the Pyramid13 {played}"

    def charts(self) -> dict[str, Chart]:
        """Return the shares by size, where chances were given away, and any charts of training."""
        return {
            **scale_chart(self.statistics, self.roster),
            **given_away_chart(self.statistics, self.roster),
            **self._training_charts(name_tasks=True),
        }

    def tables(self) -> dict[str, Table]:
        """Return the scores, and whichever of the other tables have rows."""
        tables = {
            "ladder": self._headline_table(),
            "optima": self._optima_table(),
            "bounds": bounds_table(self.statistics, self.roster),
            "transfer": transfer_table(self.statistics, self.roster),
        }
        if self.statistics.suite:
            tables["suite"] = self.statistics.suite.headline(self.roster.users_labels)
        return {name: table for name, table in tables.items() if table.rows}

    def _why_no_score(self, label: str) -> str:
        missed = [task_name(rung) for rung in self.statistics.rungs if label not in rung.agents]
        return f"has no ladder score, as it did not play {', '.join(missed)}"

    def _optima_table(self) -> Table:
        """Return each rung's optimum beside its ceiling."""
        rows: list[Row] = []
        for rung in self.statistics.rungs:
            if rung.optimum and rung.ceiling:
                optimum = percent(rung.optimum.rate)
                rows.append([task_name(rung), optimum, share_cell(rung.ceiling.rate)])
        caption = (
            "The win rate of the best play on these deals: with the stock hidden, and with its "
            "order known."
        )
        return Table(caption, ["Task", "Optimum", "Ceiling"], rows)
