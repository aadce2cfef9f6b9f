"""From solo games to the figures of `summary.json`."""

from collections import Counter
from itertools import combinations, takewhile
from typing import Any

import numpy as np

from p13env.game.deal import as_decks
from p13env.solver.post_mortem import KINDS

from ..playing.many_games import MOST_MOVES, replay_games
from .ceiling import UNKNOWN, UNWINNABLE, WINNABLE
from .deals import Deals
from .intervals import (
    envelope,
    margin,
    paired_gap,
    ratio_interval,
    share_with_unknowns,
    student,
    widen,
    wilson,
)
from .protocol import standing
from .results import Match, Result

HIGHEST_SCORE = 280
_FAULTS_LISTED = 20
_MOST_GRADED = 10_000  # games of a run that never loses


def summarise_solo(result: Result) -> dict[str, Any]:
    ceiling = None if result.verdicts is None else _ceiling(result.verdicts)
    agents, wins = {}, {}
    for label, runs in result.by_label().items():
        wins[label] = np.array([run.won() for run in runs])
        agents[label] = figures = _solo_figures(runs, result.deals)
        if ceiling is not None:
            figures |= _share(wins[label], ceiling)
            figures["losing_moves"] = _losing_moves(runs, result.deals)
            if result.rules.sight == "open":
                figures["choices"] = _choices(result, runs)
        if result.rules.task:
            figures |= standing([result], label)
    differences = []
    for first, second in combinations(agents, 2):
        gap, interval = paired_gap(wins[first], wins[second])
        pair = {"first": first, "second": second}
        differences.append(pair | {"win_rate_difference": gap, "interval": interval})
    return {"ceiling": ceiling, "agents": agents, "differences": differences}


def seat_figures(seats: list[tuple[Match, int]], deals: Deals) -> dict[str, Any]:
    """What solo and table summaries share, over every seat that an agent held."""
    games = len(seats) * len(deals)
    wins = sum(int(match.won(seat).sum()) for match, seat in seats)
    scores = np.mean([match.results["score"] for match, _ in seats], 0)
    over_deals = student(scores) if len(deals) > 1 else [0.0, HIGHEST_SCORE]
    moves = sum(match.moves[seat] for match, seat in seats)
    seconds = sum(match.seconds[seat] for match, seat in seats)  # NaN if it was not kept
    faults = [
        fault for match, seat in seats for fault in match.faults.values() if fault.seat == seat
    ]
    accepted = [
        call["accepted"]
        for match, seat in seats
        for calls in match.calls.values()
        for call in calls
        if call["seat"] == seat
    ]
    return {
        "games": games,
        "wins": wins,
        "win_rate": wins / games,
        "mean_score": float(scores.mean()),
        "mean_score_interval": widen(0, over_deals, high=HIGHEST_SCORE),
        "mean_cards_left": float(
            np.mean([match.results["cards_left"].mean() for match, _ in seats])
        ),
        "seconds_per_move": None if np.isnan(seconds) else float(seconds / max(moves, 1)),
        "faults": len(faults),
        "first_faults": [
            {"deal": deals.label(fault.game), "move": fault.move, "reason": fault.reason}
            | ({"traceback": fault.traceback} if fault.traceback else {})
            for fault in faults[:_FAULTS_LISTED]
        ],
    } | ({"replies": len(accepted), "rejected_replies": accepted.count(False)} if accepted else {})


def _solo_figures(runs: list[Match], deals: Deals) -> dict[str, Any]:
    figures = seat_figures([(run, 0) for run in runs], deals)
    rates = [float(run.won().mean()) for run in runs]
    over_deals = wilson(figures["wins"] / len(runs), len(deals))
    figures["win_rate_interval"] = widen(figures["win_rate"], over_deals, margin(rates))
    if len(runs) == 1:
        return figures | runs[0].lineup[0].about
    scores = margin([run.results["score"].mean() for run in runs])
    return figures | {
        "seed_interval": envelope(student(rates)),
        "mean_score_interval": widen(
            figures["mean_score"], figures["mean_score_interval"], scores, high=HIGHEST_SCORE
        ),
        "runs": [
            {"win_rate": rate} | run.lineup[0].about for run, rate in zip(runs, rates, strict=True)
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
    over_deals = share_with_unknowns(float(each.mean()), winnable, winnable + ceiling["unknown"])
    shares = each / max(winnable, 1)
    return {
        "share_of_winnable": float(each.mean() / winnable) if winnable else None,
        "share_of_winnable_interval": widen(shares.mean(), over_deals, margin(shares)),
    }


def _losing_moves(runs: list[Match], deals: Deals) -> dict[str, Any]:
    found = [
        {"deal": deals.label(game), "run": number, **move._asdict()}
        for number, run in enumerate(runs)
        for game, move in run.findings.items()
        if move is not None and move.proved
    ]
    for move in found:
        del move["proved"]
        move["winning_actions"] = list(move["winning_actions"])
    kinds = Counter(move["kind"] for move in found)
    # A game that was broken off with a win still in it has no losing move to find.
    analysed = sum(
        bool(move) or game not in run.faults for run in runs for game, move in run.findings.items()
    )
    return {
        "analysed": analysed,
        "undecided": analysed - len(found),
        "kinds": {kind: kinds[kind] for kind in KINDS},
        "moves": found,
        "sample": max(len(run.findings) for run in runs),
    }


def _choices(result: Result, runs: list[Match]) -> dict[str, Any] | None:
    """The share of real choices (of two or more moves, with a win left) that kept the win."""
    graded = [_graded_games(result, run) for run in runs]
    if not all(len(games) and games[:, 1].any() for games in graded):
        return None
    _, deal = np.unique(np.concatenate(graded)[:, 0], return_inverse=True)
    made, kept = (np.bincount(deal, column) for column in np.concatenate(graded).T[1:])
    share = float(kept.sum() / made.sum())
    seeds = margin([games[:, 2].sum() / games[:, 1].sum() for games in graded])
    return {
        "games": len(deal),
        "made": int(made.sum()),
        "kept": int(kept.sum()),
        "kept_the_win": share,
        "kept_the_win_interval": widen(share, ratio_interval(kept, made), seeds),
    }


def _graded_games(result: Result, run: Match) -> np.ndarray:
    """A row (game, choices made, choices that kept the win) for the first winnable deals.

    They go as far as every lost one was analysed. Failing to move is a choice that lost.
    """
    won, winnable = run.won(), np.flatnonzero(result.verdicts == WINNABLE)[:_MOST_GRADED].tolist()

    def is_decided(game: int) -> bool:
        move = run.findings.get(game)
        return won[game] or (move.proved if move else game in run.findings and game in run.faults)

    games = list(takewhile(is_decided, winnable))
    played = run.results[games]
    legal = replay_games(result.rules, as_decks([result.deals.items[g] for g in games]), played)
    before_the_loss = [
        move.move - 1 if (move := run.findings.get(g)) else MOST_MOVES for g in games
    ]
    in_time = np.arange(MOST_MOVES) < np.array(before_the_loss)[:, None]
    kept = ((np.bitwise_count(legal) > 1) & in_time).sum(1)
    return np.array([games, kept + ~won[games], kept], np.int64).T
