"""The page of games that start in mid-game: a solo page that speaks of the optimum, not of wins.

The optimum is the chance to win of the best play that does not know the stock's order.
"""

from p13agents.evaluation.report.findings import describe_share
from p13agents.evaluation.report.pages.solo import SoloPage


class MidGamePage(SoloPage):
    """The page of a mid-game result."""

    template = "mid_game.html.jinja"
    _lead_heading = "Of the optimum, in points"

    def _achievement(self, label: str) -> str:
        return f"reached {describe_share(self.statistics.performance(label))} of the exact optimum"
