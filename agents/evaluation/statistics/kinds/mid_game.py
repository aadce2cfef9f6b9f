"""A mid-game result: solo games that start so late that every move is graded exactly.

The optimum is the chance to win of the best play that does not know the stock's order. Agents are
ranked by their share of it, which holds less luck than their wins do.
"""

from p13agents.evaluation.statistics.kinds.base import Cells
from p13agents.evaluation.statistics.kinds.solo import SoloStatistics
from p13agents.evaluation.statistics.tables import share_cell, share_in_words
from p13agents.evaluation.statistics.types import AgentStatistics
from p13agents.support.tabular import Cell, Row
from p13agents.support.wording import percent


class MidGameStatistics(SoloStatistics):
    """The statistics of solo games that have an exact optimum."""

    score_name = "share of the optimum"
    _terminal_share_heading = "of optimum (95%)"

    def _success_cells(self, agent: AgentStatistics) -> Cells:
        of_optimum = share_cell(agent.share_of_optimum)
        return {"Of the optimum": of_optimum, **super()._success_cells(agent)}

    def _rows_above_agents(self, columns: list[str]) -> list[Row]:
        if self.task.ceiling:
            return super()._rows_above_agents(columns)
        return [self._win_rate_row("Optimum", Cell(percent(self.task.optimum)), columns)]

    def _terminal_share(self, agent: AgentStatistics) -> str:
        return share_in_words(agent.share_of_optimum)

    def _best_possible_notes(self) -> list[str]:
        optimum = f"The optimum, with the stock hidden: {percent(self.task.optimum)}"
        return [optimum, *super()._best_possible_notes()]
