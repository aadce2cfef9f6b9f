"""A tournament: each agent meets each other one, and the seats play against each other.

Agents are ranked by their win rate over all their seats, and two agents are compared by their sole
wins when they meet. A sole win is one that no other seat shares.
"""

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.base import MultiplayerStatistics, TerminalSummary
from p13agents.evaluation.statistics.tables import cell_in_words, difference_cell, share_cell
from p13agents.evaluation.statistics.types import Meeting


class TournamentStatistics(MultiplayerStatistics):
    """The statistics of a tournament."""

    @property
    def meetings(self) -> dict[tuple[str, str], Meeting]:
        """Each meeting, by the labels of its agent and of that agent's opponents."""
        head_to_head = self.task.head_to_head or []
        return {(meeting.agent, meeting.others): meeting for meeting in head_to_head}

    def lead(self, first: str, second: str) -> Estimate:
        """Return the lead of `first` in sole wins, in its games against `second`."""
        for meeting in self.task.head_to_head or []:
            if meeting.agent == first and meeting.others == second and meeting.sole_win_lead:
                return meeting.sole_win_lead
        return self.unpaired_lead(first, second)

    def terminal_summary(self) -> TerminalSummary:
        """Return a row for each meeting, and a note on the first seat's advantage."""
        head = ["agent", "against", "games", "sole wins", "lead in points", "nobody wins"]
        rows = [
            [
                meeting.agent,
                meeting.others,
                f"{meeting.games:,}",
                share_cell(meeting.sole_wins).text,
                cell_in_words(difference_cell(meeting.sole_win_lead)),
                share_cell(meeting.nobody_wins).text,
            ]
            for meeting in self.meetings.values()
            if meeting.sole_win_lead
        ]
        assert self.task.first_seat_advantage
        advantage = cell_in_words(difference_cell(self.task.first_seat_advantage))
        return TerminalSummary(head, rows, [f"The first seat's advantage, in points: {advantage}"])
