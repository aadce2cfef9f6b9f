"""A result of teams: each agent plays with each other one, and all seats win or lose together.

Agents are ranked by their win rate over all their teams.
"""

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.base import MultiplayerStatistics, TerminalSummary
from p13agents.evaluation.statistics.tables import share_in_words
from p13agents.evaluation.statistics.types import Meeting


class TeamStatistics(MultiplayerStatistics):
    """The statistics of cooperative games."""

    @property
    def teams(self) -> dict[tuple[str, str], Meeting]:
        """Each team, by the labels of its agent and of that agent's partners."""
        return {(team.agent, team.others): team for team in self.task.teams or []}

    def lead(self, first: str, second: str) -> Estimate:
        """Return the win rate of `first` less that of `second`. Partners are not paired."""
        return self.unpaired_lead(first, second)

    def terminal_summary(self) -> TerminalSummary:
        """Return a row for each team."""
        head = ["agent", "with", "games", "win rate (95%)"]
        rows = [
            [team.agent, team.others, f"{team.games:,}", share_in_words(team.win_rate)]
            for team in self.teams.values()
        ]
        return TerminalSummary(head, rows, notes=[])
