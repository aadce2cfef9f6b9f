"""The page of a tournament: who beats whom.

An agent beats another if it leads in sole wins when they meet, with an interval that leaves out 0.
A sole win is one that no other seat shares.
"""

from markupsafe import Markup

from p13agents.evaluation.report.findings import bold_name, bold_names, describe_share, sentence
from p13agents.evaluation.report.pages.base import MultiplayerPage
from p13agents.evaluation.statistics.kinds.tournament import TournamentStatistics
from p13agents.evaluation.statistics.tables import difference_cell, share_cell
from p13agents.support.tabular import Cell, Table


class TournamentPage(MultiplayerPage[TournamentStatistics]):
    """The page of a tournament."""

    template = "tournament.html.jinja"

    def title(self) -> str:
        """Return the agents, and the size of the tables."""
        n_players = self.task.rules.players
        return f"Pyramid13: {self._agents_in_title()} in a tournament at tables of {n_players}"

    def findings(self) -> list[Markup]:
        """Return a paragraph on who wins the tournament, and one on each of the user's agents."""
        assert self.task.nobody_wins
        nobody_won = f" Nobody won {describe_share(self.task.nobody_wins)} of the games."
        return [self._winner_sentence() + nobody_won, *self._users_agents_paragraphs()]

    def tables(self) -> dict[str, Table]:
        """Return the results over all seats, and each agent's lead over each other one."""
        leads = {
            pair: difference_cell(meeting.sole_win_lead)
            for pair, meeting in self.statistics.meetings.items()
            if meeting.sole_win_lead
        }
        caption_start = "The row's sole wins less one opponent's, in points, against"
        return {
            "results": self._headline_table(),
            "who_beats_whom": self._matrix(leads, caption_start),
        }

    def _comparison_caption(self, agent: str, other: str) -> str:
        return f"Games of {agent}, in each seat in turn, with {other} in every other seat."

    def _comparison_cells(self, label: str, other: str) -> dict[str, Cell]:
        meeting = self.statistics.meetings[label, other]
        return {
            "Lead in points": difference_cell(self.statistics.lead(label, other)),
            "Sole wins": share_cell(meeting.sole_wins),
            "Nobody wins": share_cell(meeting.nobody_wins),
        }

    def _winner_sentence(self) -> Markup:
        """Say whether the agent in the first place beats every other, and if not, why not."""
        leader, *others = self.statistics.ranking
        name = bold_name(leader)
        achievement = self._achievement(leader)
        if not others:
            return sentence("{} played itself, and {}.", name, achievement)

        not_beaten = [other for other in others if not self.statistics.is_ahead(leader, other)]
        if not not_beaten:
            return sentence(
                "{} wins the tournament: it beats every other agent head to head, and {}.",
                name,
                achievement,
            )

        lost_to = [other for other in not_beaten if self.statistics.is_ahead(other, leader)]
        level = [other for other in not_beaten if other not in lost_to]
        clauses = []
        if lost_to:
            clauses.append(sentence("loses to {}", bold_names(lost_to)))
        if level:
            clauses.append(sentence("is not shown to beat {}", bold_names(level, "or")))
        return sentence(
            "There is no clear winner: {} {}, but {} head to head.",
            name,
            achievement,
            Markup(" and ").join(clauses),
        )
