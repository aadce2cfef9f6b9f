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
        """Return one paragraph: who wins the tournament, and how many games nobody won."""
        assert self.task.nobody_wins
        nobody_won = f" Nobody won {describe_share(self.task.nobody_wins)} of the games."
        return [self._winner_sentence() + nobody_won]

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

    def _comparison_caption(self, label: str) -> str:
        return f"Games of {label}, in each seat in turn, with the other agent in every other seat."

    def _comparison_cells(self, label: str, other: str) -> dict[str, Cell]:
        meeting = self.statistics.meetings[label, other]
        return {
            "Lead in points": difference_cell(self.statistics.lead(label, other)),
            "Sole wins": share_cell(meeting.sole_wins),
            "Nobody wins": share_cell(meeting.nobody_wins),
        }

    def _winner_sentence(self) -> Markup:
        """Name the agent that beats every other, or else the one that comes nearest to that."""
        labels = self.statistics.ranking
        best = min(labels, key=lambda label: len(self._not_beaten_by(label)))
        not_beaten = self._not_beaten_by(best)
        name = bold_name(best)
        achievement = self._achievement(best)

        if len(labels) == 1:
            return sentence("{} played itself, and {}.", name, achievement)
        if not_beaten:
            return sentence(
                "There is no clear winner: {} {}, but is not shown to beat {} head to head.",
                name,
                achievement,
                bold_names(not_beaten, "or"),
            )
        return sentence(
            "{} wins the tournament: it beats every other agent head to head, and {}.",
            name,
            achievement,
        )

    def _not_beaten_by(self, label: str) -> list[str]:
        """Return the other agents that an agent is not shown to beat."""
        others = [other for other in self.statistics.ranking if other != label]
        return [other for other in others if not self.statistics.is_ahead(label, other)]
