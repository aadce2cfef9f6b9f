"""The statistics that an agent has in every kind of game, over all the seats that it held.

A match is one lineup's games on all the deals. In solo games an agent holds the only seat of one
match for each of its runs. In a tournament it holds each seat in turn.
"""

from typing import NamedTuple

import numpy as np

from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, Match
from p13agents.evaluation.statistics.intervals import Estimate, student
from p13agents.evaluation.statistics.types import AgentStatistics, ListedFault

HIGHEST_SCORE = 280  # No pyramid's ranks add up to more.
FAULTS_LISTED = 20  # An agent's further faults are only counted.


class HeldSeat(NamedTuple):
    """One seat of one match."""

    match: Match
    seat: int

    @property
    def entrant(self) -> Entrant:
        """The agent in this seat."""
        return self.match.lineup[self.seat]

    def won(self) -> np.ndarray:
        """Return whether this seat won each game, of shape (deals,)."""
        return self.match.won(self.seat)


def agent_statistics(seats: list[HeldSeat], deals: Deals, win_rate: Estimate) -> AgentStatistics:
    """Return an agent's statistics over the seats that it held.

    Args:
        seats: The agent's seats.
        deals: The deals that every match played.
        win_rate: The agent's win rate, whose interval depends on the kind of game.
    """
    faults = []
    calls = []
    for match, seat in seats:
        faults += [fault for fault in match.faults.values() if fault.seat == seat]
        calls += [call for call in match.calls if call.seat == seat]
    first_faults = [
        ListedFault(deals.label(fault.game), fault.move, fault.reason, fault.traceback or None)
        for fault in faults[:FAULTS_LISTED]
    ]
    replies = [call for call in calls if call.reply is not None]
    rejected_replies = [call for call in replies if not call.accepted]
    cards_left = [held.match.records["cards_left"].mean() for held in seats]

    return AgentStatistics(
        games=len(seats) * len(deals),
        wins=sum(int(held.won().sum()) for held in seats),
        win_rate=win_rate,
        mean_score=_mean_score(seats),
        mean_cards_left=float(np.mean(cards_left)),
        seconds_per_move=_seconds_per_move(seats),
        faults=len(faults),
        first_faults=first_faults,
        replies=len(replies) if replies else None,
        rejected_replies=len(rejected_replies) if replies else None,
        about=seats[0].entrant.about,
    )


def _mean_score(seats: list[HeldSeat]) -> Estimate:
    """Return the mean score, with an interval over the deals."""
    score_by_deal = np.mean([held.match.records["score"] for held in seats], axis=0)
    score = student(score_by_deal)
    if len(score_by_deal) > 1:
        return score.clipped(high=HIGHEST_SCORE)
    return score.covering(0, HIGHEST_SCORE)  # One deal says nothing of the others.


def _seconds_per_move(seats: list[HeldSeat]) -> float | None:
    """Return the mean time of a move, or None if any seat was not timed."""
    times = [match.seconds_per_move[seat] for match, seat in seats]
    if None in times:
        return None
    return float(np.mean(np.array(times, float)))
