"""The page of cooperative games: which team wins most.

A team is one agent, in each seat in turn, with another agent in all the other seats.
"""

from markupsafe import Markup

from p13agents.evaluation.report.findings import bold_name, describe_share, list_in_words, sentence
from p13agents.evaluation.report.pages.base import MultiplayerPage
from p13agents.evaluation.statistics.kinds.teams import TeamStatistics
from p13agents.evaluation.statistics.tables import difference_cell, share_cell
from p13agents.support.tabular import Cell, Table

_Team = tuple[str, str]  # the labels of its agent and of that agent's partners


class TeamsPage(MultiplayerPage[TeamStatistics]):
    """The page of a result of teams."""

    template = "teams.html.jinja"
    _other_agent_heading = "Other agent"

    def title(self) -> str:
        """Return the agents, and the size of the teams."""
        return f"Pyramid13: {self._agents_in_title()} in teams of {self.task.rules.players}"

    def findings(self) -> list[Markup]:
        """Return a paragraph on the best team, and one on each of the user's agents."""
        return [self._best_team_sentence(), *self._users_agents_paragraphs()]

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

    def _comparison_caption(self, agent: str, other: str) -> str:
        return (
            f"The win rate of {agent} over all its seats less that of {other}, deal by deal, "
            "and the games that it won with that agent in every other seat."
        )

    def _comparison_cells(self, label: str, other: str) -> dict[str, Cell]:
        return {
            "Lead in points": difference_cell(self.statistics.lead(label, other)),
            "Won together": share_cell(self.statistics.teams[label, other].win_rate),
        }

    def _best_team_sentence(self) -> Markup:
        """Name the team that won most, and any that it is not shown to lead, deal by deal."""
        teams = self.statistics.teams
        distinct_teams = [team for team in teams if not self._repeats_another(team)]
        best, *others = sorted(distinct_teams, key=lambda team: -teams[team].win_rate.value)
        name = _team_name(best)
        achievement = f"won {describe_share(teams[best].win_rate)} of its games"

        level = [team for team in others if self.statistics.team_lead(best, team).low <= 0]
        if not level:
            return sentence("The best team is {}, which {}.", name, achievement)
        return sentence(
            "No team is clearly the best: {} {}, which these games cannot tell from {}.",
            name,
            achievement,
            Markup(list_in_words([_team_name(team) for team in level], "or")),
        )

    def _repeats_another(self, team: _Team) -> bool:
        """Return whether a team is another one the other way round, as at a table of two."""
        agent, partner = team
        return self.task.rules.players == 2 and agent > partner


def _team_name(team: _Team) -> Markup:
    """Return a team's name, such as "tips with careful"."""
    agent, partner = team
    partner_name = "itself" if partner == agent else bold_name(partner)
    return sentence("{} with {}", bold_name(agent), partner_name)
