"""From a tournament's games to their figures."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from p13agents.evaluation.records import Match, TaskGames
from p13agents.evaluation.statistics.intervals import Estimate, bounded_mean
from p13agents.evaluation.statistics.solo import seat_figures
from p13agents.evaluation.statistics.types import AgentStatistics, Meeting, TaskStatistics
from p13env import Rules

Seats: TypeAlias = list[tuple[Match, int]]


def tournament_figures(task: TaskGames) -> TaskStatistics:
    matches, rules = task.matches, task.rules
    seats: dict[str, Seats] = {}
    meetings: dict[tuple[str, str], Seats] = {}
    for match in matches:
        labels = [entrant.label for entrant in match.lineup]
        for seat, label in enumerate(labels):
            seats.setdefault(label, []).append((match, seat))
            others = set(labels[:seat] + labels[seat + 1 :])
            if len(others) == 1 and (label not in others or seat == 0):
                meetings.setdefault((label, others.pop()), []).append((match, seat))
    agents = {label: _own_figures(held, task) for label, held in seats.items()}
    rows = [_meeting(*pair, held, rules) for pair, held in meetings.items()]
    if rules.cooperative:
        return TaskStatistics(rules, agents, task.curves, teams=rows)
    later = range(1, rules.players)
    edges = [match.won(0) - np.mean([match.won(seat) for seat in later], 0) for match in matches]
    return TaskStatistics(
        rules,
        agents,
        task.curves,
        head_to_head=rows,
        nobody_wins=_mean([match.records["winners"] == 0 for match in matches]),
        first_seat_advantage=_mean(edges, low=-1),
    )


def _mean(by_game: list[np.ndarray], low: float = 0) -> Estimate:
    """Games on one deal are not independent, so the interval is over the deals' means."""
    return bounded_mean(np.nanmean(by_game, 0), low, 1)


def _own_figures(held: Seats, task: TaskGames) -> AgentStatistics:
    """A game that a partner broke off is not held against an agent."""
    wins = [match.won(seat).astype(float) for match, seat in held]
    for won, (match, seat) in zip(wins, held, strict=True):
        for game, fault in match.faults.items() if task.rules.cooperative else ():
            if match.lineup[fault.seat].label != match.lineup[seat].label:
                won[game] = np.nan
    return replace(seat_figures(held, task.deals, _mean(wins)), games=int(np.isfinite(wins).sum()))


def _meeting(label: str, others: str, held: Seats, rules: Rules) -> Meeting:
    wins = [match.won(seat) for match, seat in held]
    meeting = Meeting(label, others, np.size(wins), _mean(wins))
    if rules.cooperative:
        return meeting
    winners = [match.records["winners"] for match, _ in held]
    sole = [match.records["winners"] == 1 << seat for match, seat in held]
    leads = [
        own - ((np.bitwise_count(seats) == 1) & ~own) / (rules.players - 1)
        for own, seats in zip(sole, winners, strict=True)
    ]
    nobody = _mean([seats == 0 for seats in winners])
    return replace(
        meeting, sole_wins=_mean(sole), sole_win_lead=_mean(leads, -1), nobody_wins=nobody
    )
