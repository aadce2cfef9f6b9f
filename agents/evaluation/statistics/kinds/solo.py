"""A solo result: each agent plays the same deals alone, and is ranked by its win rate.

The ceiling is the share of the deals that can be won with the stock's order known.
"""

from itertools import pairwise

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.base import Cells, OneTaskStatistics, TerminalSummary
from p13agents.evaluation.statistics.serialising import Json
from p13agents.evaluation.statistics.tables import (
    cell_in_words,
    score_difference_cell,
    share_cell,
    share_in_words,
)
from p13agents.evaluation.statistics.types import AgentStatistics
from p13agents.support.tabular import Cell, Row
from p13agents.support.wording import duration


class SoloStatistics(OneTaskStatistics):
    """The statistics of solo games on one task."""

    _terminal_share_heading = "of winnable"

    def lead(self, first: str, second: str) -> Estimate:
        """Return the performance of `first` less that of `second`, paired by deal."""
        return self.task.difference(first, second).lead

    def is_ahead(self, first: str, second: str) -> bool:
        """Return whether `first` is shown to be better, by its wins or else by its mean score."""
        return super().is_ahead(first, second) or self.is_ahead_in_score(first, second)

    def is_ahead_in_score(self, first: str, second: str) -> bool:
        """Return whether `first` is shown to have the better mean score, which is the lower."""
        return self.task.difference(first, second).mean_score_difference.high < 0

    def json_summary(self, header: Json) -> Json:
        """Return the task's summary, which has the key "ceiling" even if there is none."""
        summary = super().json_summary(header)
        summary.setdefault("ceiling", None)
        return summary

    # The headline table.

    def _success_cells(self, agent: AgentStatistics) -> Cells:
        cells = super()._success_cells(agent)
        if self.task.ceiling:
            cells["Of the winnable"] = share_cell(agent.share_of_winnable)
        return cells

    def _rows_above_agents(self, columns: list[str]) -> list[Row]:
        ceiling = self.task.ceiling
        if not ceiling:
            return []
        name = f"Ceiling ({ceiling.unknown:,} unknown)" if ceiling.unknown else "Ceiling"
        return [self._win_rate_row(name, share_cell(ceiling.rate), columns)]

    @staticmethod
    def _win_rate_row(name: str, win_rate: Cell, columns: list[str]) -> Row:
        """Return a row that has no place, and no number but a win rate."""
        cells = [win_rate if column == "Win rate" else Cell("") for column in columns]
        return ["", name, *cells]

    # The terminal.

    def terminal_summary(self) -> TerminalSummary:
        """Return a row for each agent, and notes on close pairs and on the best possible."""
        head = ["agent", "games", "win rate (95%)", self._terminal_share_heading, "score", "a move"]
        rows = [
            [
                label,
                f"{agent.games:,}",
                share_in_words(agent.win_rate),
                self._terminal_share(agent),
                f"{agent.mean_score.value:.1f}",
                duration(agent.seconds_per_move),
            ]
            for label, agent in self.task.agents.items()
        ]
        return TerminalSummary(head, rows, self._score_notes() + self._best_possible_notes())

    def _terminal_share(self, agent: AgentStatistics) -> str:
        """Return an agent's share of the best possible, for the terminal's table."""
        return share_cell(agent.share_of_winnable).text or "n/a"

    def _score_notes(self) -> list[str]:
        """Return a note on each two neighbours in the ranking that only scores tell apart."""
        notes = []
        for first, second in pairwise(self.ranking):
            difference = self.task.difference(first, second)
            in_score = difference.mean_score_difference
            scores_differ = in_score.low > 0 or in_score.high < 0
            if difference.lead.low <= 0 and scores_differ:
                notes.append(
                    f"Wins do not tell {first} from {second}. Their scores, where lower is better, "
                    f"differ by {cell_in_words(score_difference_cell(in_score))}"
                )
        return notes

    def _best_possible_notes(self) -> list[str]:
        """Return the terminal's notes on how many games could have been won."""
        ceiling = self.task.ceiling
        if not ceiling:
            return []
        return [
            f"The ceiling, with the stock's order known: {share_in_words(ceiling.rate)}, "
            f"{ceiling.unknown:,} deals unknown"
        ]
