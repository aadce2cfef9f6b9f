"""From the games of several players to their statistics, as rivals or as teams.

In a meeting, one agent takes each seat in turn, and another agent fills all the other seats. A game
can have several winners or none. A sole win is one that no other seat shares.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.samples import Sample, clusters_of
from p13agents.evaluation.statistics.seats import HeldSeat, agent_statistics, paired_difference
from p13agents.evaluation.statistics.types import Meeting, TaskStatistics

# A record's "winners" has one bit for each seat that won.
_NO_WINNERS = 0


def tournament_statistics(task: TaskGames) -> TaskStatistics:
    """Return the statistics of games in which the seats play against each other."""
    clusters = clusters_of(task)
    agents = {}
    for label, seats in seats_by_label(task).items():
        win_rate = _mean_over_deals([held.won() for held in seats], clusters)
        agents[label] = agent_statistics(seats, task.deals, win_rate, _scores_of(seats, clusters))

    head_to_head = [
        _meeting_of_rivals(label, other_label, seats, task.rules.players, clusters)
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
        nobody_wins=_mean_over_deals(nobody_won, clusters),
        first_seat_advantage=_mean_over_deals(first_seat_leads, clusters, low=-1),
    )


def team_statistics(task: TaskGames) -> TaskStatistics:
    """Return the statistics of games in which all the seats win or lose together."""
    clusters = clusters_of(task)
    agents = {}
    wins = {}  # by label
    scores = {}
    for label, seats in seats_by_label(task).items():
        won = [_wins_without_partners_faults(held) for held in seats]
        wins[label] = _sample_of(won, clusters)
        scores[label] = _scores_of(seats, clusters)
        agent = agent_statistics(seats, task.deals, wins[label].bounded_mean(0, 1), scores[label])
        agents[label] = replace(agent, games=int(np.isfinite(won).sum()))

    differences = [
        paired_difference(first, second, wins, scores) for first, second in combinations(agents, 2)
    ]
    teams = [
        _meeting(label, other_label, seats, clusters)
        for (label, other_label), seats in _seats_by_meeting(task).items()
    ]
    return TaskStatistics(task.rules, agents, task.curves, differences=differences, teams=teams)


def wins_by_team(task: TaskGames) -> dict[tuple[str, str], Sample]:
    """Return each team's wins, by the labels of its agent and of that agent's partners."""
    clusters = clusters_of(task)
    return {
        team: _sample_of([held.won() for held in seats], clusters)
        for team, seats in _seats_by_meeting(task).items()
    }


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


def _sample_of(values: list[np.ndarray], clusters: np.ndarray) -> Sample:
    """Return the sample of a value of each game, leaving out NaN.

    Games on one deal are not independent, so a deal counts once, with their mean.

    Args:
        values: An array of shape (deals,) for each match.
        clusters: The number of each deal's cluster.
    """
    return Sample(by_deal=np.nanmean(values, axis=0), clusters=clusters)


def _mean_over_deals(values: list[np.ndarray], clusters: np.ndarray, low: float = 0) -> Estimate:
    """Return the mean of a value of each game, which lies between `low` and 1."""
    return _sample_of(values, clusters).bounded_mean(low, 1)


def _scores_of(seats: list[HeldSeat], clusters: np.ndarray) -> Sample:
    """Return the sample of the scores at the ends of these seats' games."""
    return _sample_of([held.match.records["score"] for held in seats], clusters)


def _wins_without_partners_faults(held: HeldSeat) -> np.ndarray:
    """Return a seat's wins, with NaN for each game that another agent broke off."""
    wins = held.won().astype(float)
    for game, fault in held.match.faults.items():
        if held.match.lineup[fault.seat].label != held.entrant.label:
            wins[game] = np.nan
    return wins


def _meeting(label: str, other_label: str, seats: list[HeldSeat], clusters: np.ndarray) -> Meeting:
    """Return a meeting with its number of games and the first agent's win rate."""
    wins = [held.won() for held in seats]
    win_rate = _mean_over_deals(wins, clusters)
    return Meeting(label, other_label, games=np.size(wins), win_rate=win_rate)


def _meeting_of_rivals(
    label: str, other_label: str, seats: list[HeldSeat], n_players: int, clusters: np.ndarray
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
        _meeting(label, other_label, seats, clusters),
        sole_wins=_mean_over_deals(sole_wins, clusters),
        sole_win_lead=_mean_over_deals(leads, clusters, low=-1),
        nobody_wins=_mean_over_deals(nobody_won, clusters),
    )
