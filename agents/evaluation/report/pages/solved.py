"""The page of a solved task: a solo page that speaks of the optimum, and not of wins.

The optimum is the chance to win of the best play that does not know the stock's order.
"""

from p13agents.evaluation.report.bars import ReferenceLine, given_away_chart
from p13agents.evaluation.report.findings import describe_share
from p13agents.evaluation.report.pages.base import Chart
from p13agents.evaluation.report.pages.solo import SoloPage


class SolvedPage(SoloPage):
    """The page of a rung of the ladder, or of a task in mid-game."""

    template = "solved.html.jinja"
    _lead_heading = "Of the optimum, in points"

    def charts(self) -> dict[str, Chart]:
        """Return a solo page's charts and, on a rung, where the agents gave their chances away."""
        return super().charts() | given_away_chart(self.statistics, self.roster)

    def _achievement(self, label: str) -> str:
        return f"reached {describe_share(self.statistics.performance(label))} of the exact optimum"

    def _ceiling_sentence(self, label: str) -> str:
        return ""

    def _best_possible_line(self) -> ReferenceLine:
        assert self.task.optimum
        rate = self.task.optimum.rate
        return ReferenceLine(rate, f"optimum {rate:.1%}")
