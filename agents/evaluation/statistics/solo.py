"""From solo games to their figures."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np

from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import UNKNOWN, UNWINNABLE, WINNABLE, Match, TaskGames
from p13agents.evaluation.statistics.intervals import Estimate, margin, paired_gap, student, wilson
from p13agents.evaluation.statistics.protocol import standing
from p13agents.evaluation.statistics.regret import regret_of, share_gap
from p13agents.evaluation.statistics.types import (
    AgentStatistics,
    Ceiling,
    Difference,
    ListedFault,
    ListedMove,
    LosingMoves,
    RunStatistics,
    TaskStatistics,
)
from p13env import TASKS
from p13env.toolkit.solver import KINDS

HIGHEST_SCORE = 280
FAULTS_LISTED = 20


def solo_figures(task: TaskGames) -> TaskStatistics:
    ceiling, groups = None if task.verdicts is None else _ceiling(task.verdicts), task.by_label()
    wins = {label: np.array([run.won() for run in runs]) for label, runs in groups.items()}
    agents = {
        label: replace(
            _group_figures(runs, task.deals),
            share_of_winnable=_share(wins[label], ceiling) if ceiling else None,
            losing_moves=_losing_moves(runs, task.deals) if ceiling else None,
            regret=(regret := regret_of(runs, task.rules)),
            share_of_optimum=regret.kept if regret and task.rules.start else None,
            standing=standing([task], label) if task.rules.task in TASKS else None,
        )
        for label, runs in groups.items()
    }
    scores = {
        label: np.array([run.records["score"] for run in runs]) for label, runs in groups.items()
    }
    differences = [
        Difference(
            a,
            b,
            _score_gap(scores[a], scores[b]),
            paired_gap(wins[a], wins[b]),
            share_gap(groups[a], groups[b]) if task.rules.start else None,
        )
        for a, b in combinations(groups, 2)
    ]
    return TaskStatistics(task.rules, agents, task.curves, ceiling, differences)


def seat_figures(
    seats: list[tuple[Match, int]], deals: Deals, win_rate: Estimate
) -> AgentStatistics:
    """What solo games and a table's share, over every seat that an agent held."""
    score = student(np.mean([match.records["score"] for match, _ in seats], 0))
    times = [match.seconds_per_move[seat] for match, seat in seats]
    faults = [fault for m, seat in seats for fault in m.faults.values() if fault.seat == seat]
    calls = [call for match, seat in seats for call in match.calls if call.seat == seat]
    accepted = [call.accepted for call in calls if call.reply is not None]
    return AgentStatistics(
        games=len(seats) * len(deals),
        wins=sum(int(match.won(seat).sum()) for match, seat in seats),
        win_rate=win_rate,
        mean_score=score.widened(high=HIGHEST_SCORE)
        if len(deals) > 1
        else score.reaching(0, HIGHEST_SCORE),
        mean_cards_left=float(np.mean([match.records["cards_left"].mean() for match, _ in seats])),
        seconds_per_move=None if None in times else float(np.mean(np.array(times, float))),
        faults=len(faults),
        first_faults=[
            ListedFault(deals.label(fault.game), fault.move, fault.reason, fault.traceback or None)
            for fault in faults[:FAULTS_LISTED]
        ],
        replies=len(accepted) if accepted else None,
        rejected_replies=accepted.count(False) if accepted else None,
        about=seats[0][0].lineup[seats[0][1]].about,
    )


def _group_figures(runs: list[Match], deals: Deals) -> AgentStatistics:
    wins = np.array([run.won().sum() for run in runs])
    rates = (wins / len(deals)).tolist()
    win_rate = wilson(float(wins.mean()), len(deals)).widened(margin(rates))
    figures = seat_figures([(run, 0) for run in runs], deals, win_rate)
    if len(runs) == 1:
        return figures
    seeds = margin([run.records["score"].mean() for run in runs])
    return replace(
        figures,
        mean_score=figures.mean_score.widened(seeds, high=HIGHEST_SCORE),
        about=None,
        runs=[
            RunStatistics(rate, run.entrant.about) for run, rate in zip(runs, rates, strict=True)
        ],
        seed_interval=student(rates).widened()[1:],
    )


def _score_gap(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The first's scores less the second's, deal by deal. Each is (runs, deals)."""
    gaps, most = first.mean(0) - second.mean(0), HIGHEST_SCORE
    gap = student(gaps) if len(gaps) > 1 else student(gaps).reaching(-most, most)
    return gap.widened(margin(first.mean(1)), margin(second.mean(1)), low=-most, high=most)


def _ceiling(verdicts: np.ndarray) -> Ceiling:
    won, lost, unknown = (int((verdicts == one).sum()) for one in (WINNABLE, UNWINNABLE, UNKNOWN))
    rate = wilson(won, len(verdicts)).reaching(*wilson(won + unknown, len(verdicts))[1:])
    return Ceiling(len(verdicts), won, lost, unknown, rate)


def _share(wins: np.ndarray, ceiling: Ceiling) -> Estimate:
    """An unknown deal may be winnable, so the figure is the least that the share can be."""
    each, possible = wins.sum(1), ceiling.winnable + ceiling.unknown
    highest = wilson(float(each.mean()), ceiling.winnable).high
    share = wilson(float(each.mean()), possible).reaching(1, highest)
    return share.widened(margin(each / max(possible, 1)))


def _losing_moves(runs: list[Match], deals: Deals) -> LosingMoves:
    found = [
        ListedMove(deals.label(game), number, *move[:4], list(move.winning_actions))
        for number, run in enumerate(runs)
        for game, move in run.findings.items()
        if move is not None and move.proved
    ]
    counts = Counter(move.kind for move in found)
    # A game that was broken off with a win still in it has no losing move to find.
    analysed = sum(
        bool(move) or game not in run.faults for run in runs for game, move in run.findings.items()
    )
    kinds, sample = {kind: counts[kind] for kind in KINDS}, max(len(r.findings) for r in runs)
    return LosingMoves(analysed, analysed - len(found), kinds, found, sample)
