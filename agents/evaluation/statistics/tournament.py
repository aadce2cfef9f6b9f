"""From the games of several players to their statistics, as rivals or as teams.

In a meeting, one agent takes each seat in turn, and another agent fills all the other seats. A game
can have several winners or none. A sole win is one that no other seat shares.
"""

from dataclasses import replace

import numpy as np

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.statistics.intervals import Estimate, bounded_mean
from p13agents.evaluation.statistics.seats import HeldSeat, agent_statistics
from p13agents.evaluation.statistics.types import Meeting, TaskStatistics

# A record's "winners" has one bit for each seat that won.
_NO_WINNERS = 0


def tournament_statistics(task: TaskGames) -> TaskStatistics:
    """Return the statistics of games in which the seats play against each other."""
    agents = {}
    for label, seats in seats_by_label(task).items():
        win_rate = _mean_over_deals([held.won().astype(float) for held in seats])
        agents[label] = agent_statistics(seats, task.deals, win_rate)

    head_to_head = [
        _meeting_of_rivals(label, other_label, seats, task.rules.players)
        for (label, other_label), seats in _seats_by_meeting(task).items()
    ]

    first_seat_leads = []
    for match in task.matches:
        later_seats_wins = [match.won(seat) for seat in range(1, task.rules.players)]
        first_seat_leads.append(match.won(0) - np.mean(later_seats_wins, axis=0))
    nobody_won = [match.records["winners"] == _NO_WINNERS for match in task.matches]

    return TaskStatistics(
        task.rules,
        agents,
        task.curves,
        head_to_head=head_to_head,
        nobody_wins=_mean_over_deals(nobody_won),
        first_seat_advantage=_mean_over_deals(first_seat_leads, low=-1),
    )


def team_statistics(task: TaskGames) -> TaskStatistics:
    """Return the statistics of games in which all the seats win or lose together."""
    agents = {}
    for label, seats in seats_by_label(task).items():
        wins = [_wins_without_partners_faults(held) for held in seats]
        agent = agent_statistics(seats, task.deals, _mean_over_deals(wins))
        agents[label] = replace(agent, games=int(np.isfinite(wins).sum()))

    teams = [
        _meeting(label, other_label, seats)
        for (label, other_label), seats in _seats_by_meeting(task).items()
    ]
    return TaskStatistics(task.rules, agents, task.curves, teams=teams)


def seats_by_label(task: TaskGames) -> dict[str, list[HeldSeat]]:
    """Return all the seats that each agent held."""
    seats: dict[str, list[HeldSeat]] = {}
    for match in task.matches:
        for seat, entrant in enumerate(match.lineup):
            seats.setdefault(entrant.label, []).append(HeldSeat(match, seat))
    return seats


def _seats_by_meeting(task: TaskGames) -> dict[tuple[str, str], list[HeldSeat]]:
    """Return an agent's seats in each meeting, by its label and that of the other agent."""
    meetings: dict[tuple[str, str], list[HeldSeat]] = {}
    for match in task.matches:
        labels = [entrant.label for entrant in match.lineup]
        for seat, label in enumerate(labels):
            other_labels = set(labels[:seat] + labels[seat + 1 :])
            if len(other_labels) != 1:
                continue
            other_label = other_labels.pop()
            # Where an agent fills every seat, its games count once.
            if other_label == label and seat > 0:
                continue
            meetings.setdefault((label, other_label), []).append(HeldSeat(match, seat))
    return meetings


def _mean_over_deals(values: list[np.ndarray], low: float = 0) -> Estimate:
    """Return the mean of a value of each game, leaving out NaN.

    Games on one deal are not independent, so the interval is taken over the deals' means.

    Args:
        values: An array of shape (deals,) for each match.
        low: The least that a value can be. The most is 1.
    """
    return bounded_mean(np.nanmean(values, axis=0), low, 1)


def _wins_without_partners_faults(held: HeldSeat) -> np.ndarray:
    """Return a seat's wins, with NaN for each game that another agent broke off."""
    wins = held.won().astype(float)
    for game, fault in held.match.faults.items():
        if held.match.lineup[fault.seat].label != held.entrant.label:
            wins[game] = np.nan
    return wins


def _meeting(label: str, other_label: str, seats: list[HeldSeat]) -> Meeting:
    """Return a meeting with its number of games and the first agent's win rate."""
    wins = [held.won() for held in seats]
    return Meeting(label, other_label, games=np.size(wins), win_rate=_mean_over_deals(wins))


def _meeting_of_rivals(
    label: str, other_label: str, seats: list[HeldSeat], n_players: int
) -> Meeting:
    """Return a meeting that also has the sole wins, and the games that nobody won."""
    sole_wins = []
    leads = []
    nobody_won = []
    for match, seat in seats:
        winners = match.records["winners"]
        won_alone = winners == (1 << seat)
        an_opponent_won_alone = (np.bitwise_count(winners) == 1) & ~won_alone
        sole_wins.append(won_alone)
        # The other agent has several seats, so the lead is over the mean one.
        leads.append(won_alone - an_opponent_won_alone / (n_players - 1))
        nobody_won.append(winners == _NO_WINNERS)
    return replace(
        _meeting(label, other_label, seats),
        sole_wins=_mean_over_deals(sole_wins),
        sole_win_lead=_mean_over_deals(leads, low=-1),
        nobody_wins=_mean_over_deals(nobody_won),
    )
