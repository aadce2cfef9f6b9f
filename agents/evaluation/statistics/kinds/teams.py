"""A result of teams: each agent plays with each other one, and all seats win or lose together.

Agents are ranked by their win rate over all their teams.
"""

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.base import MultiplayerStatistics, TerminalSummary
from p13agents.evaluation.statistics.tables import share_in_words
from p13agents.evaluation.statistics.tournament import team_statistics, wins_by_team
from p13agents.evaluation.statistics.types import Meeting


class TeamStatistics(MultiplayerStatistics):
    """The statistics of cooperative games.

    Args:
        games: The games of every team.
    """

    def __init__(self, games: TaskGames) -> None:
        super().__init__(games.deals, team_statistics(games))
        self._wins_by_team = wins_by_team(games)

    @property
    def teams(self) -> dict[tuple[str, str], Meeting]:
        """Each team, by the labels of its agent and of that agent's partners."""
        return {(team.agent, team.others): team for team in self.task.teams or []}

    def lead(self, first: str, second: str) -> Estimate:
        """Return the win rate of `first` less that of `second`, paired by deal."""
        return self.task.difference(first, second).lead

    def team_lead(self, first: tuple[str, str], second: tuple[str, str]) -> Estimate:
        """Return one team's win rate less another's, paired by deal. Each is a key of `teams`."""
        difference = self._wins_by_team[first] - self._wins_by_team[second]
        return difference.bounded_mean(-1, 1)

    def terminal_summary(self) -> TerminalSummary:
        """Return a row for each team."""
        head = ["agent", "with", "games", "win rate (95%)"]
        rows = [
            [team.agent, team.others, f"{team.games:,}", share_in_words(team.win_rate)]
            for team in self.teams.values()
        ]
        return TerminalSummary(head, rows, notes=[])
