"""A result on a solved task: a rung of the ladder, or a task in mid-game.

The optimum is the chance to win of the best play that does not know the stock's order. Agents are
ranked by their share of it, which holds less luck than their wins do.
"""

from p13agents.evaluation.statistics.kinds.base import Cells
from p13agents.evaluation.statistics.kinds.solo import SoloStatistics
from p13agents.evaluation.statistics.tables import share_cell, share_in_words
from p13agents.evaluation.statistics.types import AgentStatistics
from p13agents.support.tabular import Cell, Row
from p13agents.support.wording import percent


class SolvedStatistics(SoloStatistics):
    """The statistics of solo games that have an exact optimum."""

    score_name = "share of the optimum"
    _terminal_share_heading = "of optimum (95%)"

    def _success_cells(self, agent: AgentStatistics) -> Cells:
        return {
            "Of the optimum": share_cell(agent.share_of_optimum),
            "Win rate": share_cell(agent.win_rate),
        }

    def _rows_above_agents(self, columns: list[str]) -> list[Row]:
        optimum = self._win_rate_row("Optimum", Cell(self._optimum_in_words()), columns)
        return [*super()._rows_above_agents(columns), optimum]

    def _terminal_share(self, agent: AgentStatistics) -> str:
        return share_in_words(agent.share_of_optimum)

    def _best_possible_notes(self) -> list[str]:
        optimum = f"The optimum, with the stock hidden: {self._optimum_in_words()}"
        return [optimum, *super()._best_possible_notes()]

    def _optimum_in_words(self) -> str:
        """Return the optimum in percent. It is exact for these deals, so it needs no interval."""
        assert self.task.optimum
        return percent(self.task.optimum.rate)
