"""From solo games to the figures of `summary.json`."""

import math
from collections import Counter
from itertools import combinations
from typing import Any

import numpy as np

from p13env.solver.post_mortem import KINDS

from .ceiling import UNKNOWN, UNWINNABLE, WINNABLE
from .contestants import Member
from .deals import Deals
from .intervals import envelope, mean_interval, share_with_unknowns, student, wilson
from .losing_moves import Findings
from .matches import Match, by_label

_FAULTS_LISTED = 20


def summarise_solo(
    matches: list[Match], deals: Deals, verdicts: np.ndarray | None, findings: list[Findings]
) -> dict[str, Any]:
    ceiling = None if verdicts is None else _ceiling(verdicts)
    agents, wins = {}, {}
    for label, numbers in by_label(matches).items():
        runs = [matches[number] for number in numbers]
        wins[label] = np.array([run.won() for run in runs])
        agents[label] = _solo_figures(runs, deals)
        if ceiling is not None:
            agents[label] |= _share(wins[label], ceiling)
            agents[label]["losing_moves"] = _losing_moves([findings[n] for n in numbers], deals)
    differences = [
        {"first": first, "second": second} | _difference(wins[first], wins[second])
        for first, second in combinations(agents, 2)
    ]
    return {"ceiling": ceiling, "agents": agents, "differences": differences}


def seat_figures(seats: list[tuple[Match, int]], deals: Deals) -> dict[str, Any]:
    """What solo and table summaries share, over every seat that an agent held."""
    games = len(seats) * len(deals)
    wins = sum(int(match.won(seat).sum()) for match, seat in seats)
    scores = np.mean([match.results["score"] for match, _ in seats], 0)
    moves = sum(match.moves[seat] for match, seat in seats)
    faults = [
        fault for match, seat in seats for fault in match.faults.values() if fault.seat == seat
    ]
    return {
        "games": games,
        "wins": wins,
        "win_rate": wins / games,
        "mean_score": float(scores.mean()),
        "mean_score_interval": student(scores),
        "mean_cards_left": float(
            np.mean([match.results["cards_left"].mean() for match, _ in seats])
        ),
        "seconds_per_move": float(
            sum(match.seconds[seat] for match, seat in seats) / max(moves, 1)
        ),
        "faults": len(faults),
        "first_faults": [
            {"deal": deals.label(fault.game), "move": fault.move, "reason": fault.reason}
            for fault in faults[:_FAULTS_LISTED]
        ],
    }


def identity(member: Member) -> dict[str, Any]:
    description = member.entry.weights.description if member.entry.weights else {}
    trained = {"trained_on": description["rules"]} if "rules" in description else {}
    return {"source": member.source or None, **member.entry.identity, **trained}


def _solo_figures(runs: list[Match], deals: Deals) -> dict[str, Any]:
    figures = seat_figures([(run, 0) for run in runs], deals)
    figures["win_rate_interval"] = wilson(figures["wins"] / len(runs), len(deals))
    if len(runs) == 1:
        return figures | identity(runs[0].lineup[0])
    rates = [float(run.won().mean()) for run in runs]
    over_seeds = envelope(student(rates))
    return figures | {
        "seed_interval": over_seeds,
        "win_rate_interval": envelope(figures["win_rate_interval"], over_seeds),
        "runs": [
            {"win_rate": rate} | identity(run.lineup[0])
            for run, rate in zip(runs, rates, strict=True)
        ],
    }


def _ceiling(verdicts: np.ndarray) -> dict[str, Any]:
    winnable, unwinnable, unknown = (
        int((verdicts == letter).sum()) for letter in (WINNABLE, UNWINNABLE, UNKNOWN)
    )
    count = len(verdicts)
    return {
        "deals": count,
        "winnable": winnable,
        "unwinnable": unwinnable,
        "unknown": unknown,
        "rate": winnable / count,
        "interval": [wilson(winnable, count)[0], wilson(winnable + unknown, count)[1]],
    }


def _share(wins: np.ndarray, ceiling: dict[str, Any]) -> dict[str, Any]:
    winnable, each = ceiling["winnable"], wins.sum(1)
    interval = share_with_unknowns(float(each.mean()), winnable, winnable + ceiling["unknown"])
    return {
        "share_of_winnable": float(each.mean() / winnable) if winnable else None,
        "share_of_winnable_interval": envelope(interval, student(each / max(winnable, 1))),
    }


def _difference(first: np.ndarray, second: np.ndarray) -> dict[str, Any]:
    """The first's win rate less the second's, deal by deal. Groups add their spread over seeds."""
    gaps = first.mean(0) - second.mean(0)
    gap, (low, high) = float(gaps.mean()), mean_interval(gaps, -1, 1)
    seeds = [student(wins.mean(1))[1] - wins.mean() for wins in (first, second)]
    low, high = gap - math.hypot(gap - low, *seeds), gap + math.hypot(high - gap, *seeds)
    return {"win_rate_difference": gap, "interval": [max(low, -1.0), min(high, 1.0)]}


def _losing_moves(runs: list[Findings], deals: Deals) -> dict[str, Any]:
    found = [
        {"deal": deals.label(game), "run": run, **move._asdict()}
        for run, findings in enumerate(runs)
        for game, move in findings.items()
        if move is not None and move.proved
    ]
    kinds = Counter(move["kind"] for move in found)
    analysed = sum(map(len, runs))
    return {
        "analysed": analysed,
        "undecided": analysed - len(found),
        "kinds": {kind: kinds[kind] for kind in KINDS},
        "moves": [{key: value for key, value in move.items() if key != "proved"} for move in found],
    }
