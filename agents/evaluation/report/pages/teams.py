"""The page of cooperative games: which team wins most.

A team is one agent, in each seat in turn, with another agent in all the other seats.
"""

from markupsafe import Markup

from p13agents.evaluation.report.findings import bold_name, describe_share, sentence
from p13agents.evaluation.report.pages.base import MultiplayerPage
from p13agents.evaluation.statistics.kinds.teams import TeamStatistics
from p13agents.evaluation.statistics.tables import share_cell
from p13agents.support.tabular import Cell, Table


class TeamsPage(MultiplayerPage[TeamStatistics]):
    """The page of a result of teams."""

    template = "teams.html.jinja"
    _other_agent_heading = "With"

    def title(self) -> str:
        """Return the agents, and the size of the teams."""
        return f"Pyramid13: {self._agents_in_title()} in teams of {self.task.rules.players}"

    def findings(self) -> list[Markup]:
        """Return one paragraph: which team is best, and whether that is clear."""
        teams = self.statistics.teams.values()
        best = max(teams, key=lambda team: team.win_rate.value)
        partner = "itself" if best.others == best.agent else bold_name(best.others)
        text = sentence("The best team is {} with {}", bold_name(best.agent), partner)
        text += f", which won {describe_share(best.win_rate)} of its games."

        # The same two agents the other way round do not count as another team.
        members = {best.agent, best.others}
        other_teams = [team for team in teams if {team.agent, team.others} != members]
        if any(team.win_rate.high >= best.win_rate.low for team in other_teams):
            text += " Its interval overlaps another team's."
        return [text]

    def tables(self) -> dict[str, Table]:
        """Return the results over all seats, and each team's win rate."""
        win_rates = {
            pair: share_cell(team.win_rate) for pair, team in self.statistics.teams.items()
        }
        caption_start = "The win rate of the row's agent, in each seat in turn, together with"
        return {
            "results": self._headline_table(),
            "teams": self._matrix(win_rates, caption_start),
        }

    def _comparison_caption(self, label: str) -> str:
        return (
            f"Games won by {label}, in each seat in turn, with the other agent in every other seat."
        )

    def _comparison_cells(self, label: str, other: str) -> dict[str, Cell]:
        return {"Win rate": share_cell(self.statistics.teams[label, other].win_rate)}
