"""The statistics that an agent has in every kind of game, over all the seats that it held.

A match is one lineup's games on all the deals. In solo games an agent holds the only seat of one
match for each of its runs. In a tournament it holds each seat in turn.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, Match
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.protocol import reference_encoder_of
from p13agents.evaluation.statistics.samples import Sample
from p13agents.evaluation.statistics.settings import shared_settings
from p13agents.evaluation.statistics.types import AgentStatistics, Difference, ListedFault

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


def agent_statistics(
    seats: list[HeldSeat], deals: Deals, win_rate: Estimate, scores: Sample
) -> AgentStatistics:
    """Return an agent's statistics over the seats that it held.

    Args:
        seats: The agent's seats.
        deals: The deals that every match played.
        win_rate: The agent's win rate, whose interval depends on the kind of game.
        scores: The scores at the ends of its games.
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
    abouts = [held.entrant.about for held in seats]
    cards_left = [held.match.records["cards_left"].mean() for held in seats]

    return AgentStatistics(
        games=len(seats) * len(deals),
        wins=sum(int(held.won().sum()) for held in seats),
        win_rate=win_rate,
        mean_score=scores.student_mean(0, HIGHEST_SCORE),
        mean_cards_left=float(np.mean(cards_left)),
        seconds_per_move=_seconds_per_move(seats),
        faults=len(faults),
        first_faults=first_faults,
        replies=len(replies) if replies else None,
        rejected_replies=len(rejected_replies) if replies else None,
        about=abouts[0],
        settings=shared_settings(abouts),
        reference_encoder=reference_encoder_of(abouts),
    )


def paired_difference(
    first: str, second: str, wins: Mapping[str, Sample], scores: Mapping[str, Sample]
) -> Difference:
    """Return the statistics of the agent `first` less those of `second`, from samples by label."""
    in_wins = wins[first] - wins[second]
    in_scores = scores[first] - scores[second]
    return Difference(
        first=first,
        second=second,
        mean_score_difference=in_scores.student_mean(-HIGHEST_SCORE, HIGHEST_SCORE),
        win_rate_difference=in_wins.bounded_mean(-1, 1),
    )


def _seconds_per_move(seats: list[HeldSeat]) -> float | None:
    """Return the mean time of a move, or None if any seat was not timed."""
    times = [match.seconds_per_move[seat] for match, seat in seats]
    if None in times:
        return None
    return float(np.mean(np.array(times, float)))
