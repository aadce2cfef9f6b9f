"""A tournament: each agent meets each other one, and the seats play against each other.

Two agents are compared by their sole wins when they meet. A sole win is one that no other seat
shares. Agents are ranked by those comparisons, and by their win rate over all their seats where the
comparisons leave the order open.
"""

import functools
from itertools import compress, permutations

import numpy as np

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.base import MultiplayerStatistics, TerminalSummary
from p13agents.evaluation.statistics.tables import cell_in_words, difference_cell, share_cell
from p13agents.evaluation.statistics.types import Meeting


class TournamentStatistics(MultiplayerStatistics):
    """The statistics of a tournament."""

    _who_shares_a_place = "Places go by who beats whom. Agents that this puts in no order"

    @functools.cached_property
    def meetings(self) -> dict[tuple[str, str], Meeting]:
        """Each meeting, by the labels of its agent and of that agent's opponents."""
        head_to_head = self.task.head_to_head or []
        return {(meeting.agent, meeting.others): meeting for meeting in head_to_head}

    @property
    def ranking(self) -> list[str]:
        """The agents' labels. Each comes before all those that it outranks."""
        return sorted(self.task.ranking, key=lambda label: -len(self._agents_below[label]))

    def lead(self, first: str, second: str) -> Estimate:
        """Return the lead of `first` in sole wins, in its games against `second`."""
        lead = self.meetings[first, second].sole_win_lead
        assert lead
        return lead

    def is_ahead(self, first: str, second: str) -> bool:
        """Return whether `first` beats `second` in one of their meetings, and loses in neither.

        With three players or more they have two, since either can be the one in the single seat.
        """
        leads = [self.lead(first, second), self.lead(second, first).negated()]
        return any(lead.low > 0 for lead in leads) and not any(lead.high < 0 for lead in leads)

    def outranks(self, first: str, second: str) -> bool:
        """Return whether a chain of wins leads from `first` to `second`, and none leads back."""
        return second in self._agents_below[first]

    @functools.cached_property
    def _agents_below(self) -> dict[str, set[str]]:
        """By label, the agents that it outranks. Agents that beat each other in a circle do not."""
        from scipy.sparse.csgraph import shortest_path  # scipy is slow to import

        labels = list(self.task.agents)
        beats = np.zeros((len(labels), len(labels)))
        for first, second in permutations(labels, 2):
            beats[labels.index(first), labels.index(second)] = self.is_ahead(first, second)
        has_chain = np.isfinite(shortest_path(beats))
        is_above = has_chain & ~has_chain.T
        return {
            label: set(compress(labels, row)) for label, row in zip(labels, is_above, strict=True)
        }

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
