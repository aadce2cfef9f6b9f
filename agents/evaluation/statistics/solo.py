"""From one task's solo games to their statistics.

An agent is a label with one run, or a group of runs that differ in their training seed. Each run
has one match: a game on every deal. The solver's verdict on a deal is winnable, unwinnable or
unknown, and the ceiling is the share of the deals that are winnable.
"""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np

from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import UNKNOWN, UNWINNABLE, WINNABLE, Match, TaskGames
from p13agents.evaluation.statistics.intervals import (
    Estimate,
    paired_win_difference,
    student,
    student_margin,
    wilson,
)
from p13agents.evaluation.statistics.protocol import standing
from p13agents.evaluation.statistics.regret import regret_of, share_of_optimum_difference
from p13agents.evaluation.statistics.seats import HIGHEST_SCORE, HeldSeat, agent_statistics
from p13agents.evaluation.statistics.types import (
    AgentStatistics,
    Ceiling,
    Difference,
    ListedMove,
    LosingMoves,
    RunStatistics,
    TaskStatistics,
)
from p13env import TASKS
from p13env.toolkit.solver import LOSING_MOVE_KINDS


def solo_statistics(task: TaskGames) -> TaskStatistics:
    """Return the statistics of each agent on one task, and of the difference between each pair."""
    ceiling = None if task.verdicts is None else _ceiling(task.verdicts)
    starts_in_mid_game = bool(task.rules.start)
    runs_by_label = task.by_label()

    agents = {}
    wins = {}  # by label, of shape (runs, deals)
    scores = {}
    for label, runs in runs_by_label.items():
        wins[label] = np.array([run.won() for run in runs])
        scores[label] = np.array([run.records["score"] for run in runs])
        regret = regret_of(runs, task.rules)
        agents[label] = replace(
            _statistics_of_runs(runs, task.deals),
            share_of_winnable=_share_of_winnable(wins[label], ceiling) if ceiling else None,
            losing_moves=_losing_moves(runs, task.deals) if ceiling else None,
            regret=regret,
            # In mid-game every move is graded, so the share kept is that of the whole optimum.
            share_of_optimum=regret.kept if regret and starts_in_mid_game else None,
            standing=standing([task], label) if task.rules.task in TASKS else None,
        )

    differences = []
    for first, second in combinations(runs_by_label, 2):
        of_optimum = None
        if starts_in_mid_game:
            of_optimum = share_of_optimum_difference(runs_by_label[first], runs_by_label[second])
        difference = Difference(
            first=first,
            second=second,
            mean_score_difference=_paired_score_difference(scores[first], scores[second]),
            win_rate_difference=paired_win_difference(wins[first], wins[second]),
            share_of_optimum_difference=of_optimum,
        )
        differences.append(difference)

    return TaskStatistics(task.rules, agents, task.curves, ceiling=ceiling, differences=differences)


def _statistics_of_runs(runs: list[Match], deals: Deals) -> AgentStatistics:
    """Return an agent's statistics. For a group, the intervals add the error over its seeds."""
    wins_by_run = np.array([run.won().sum() for run in runs])
    win_rates = (wins_by_run / len(deals)).tolist()
    win_rate = wilson(float(wins_by_run.mean()), len(deals)).widened(student_margin(win_rates))
    agent = agent_statistics([HeldSeat(run, seat=0) for run in runs], deals, win_rate)
    if len(runs) == 1:
        return agent

    score_margin = student_margin([run.records["score"].mean() for run in runs])
    each_run = [
        RunStatistics(rate, run.entrant.about) for run, rate in zip(runs, win_rates, strict=True)
    ]
    return replace(
        agent,
        mean_score=agent.mean_score.widened(score_margin, high=HIGHEST_SCORE),
        about=None,
        runs=each_run,
        seed_interval=student(win_rates).clipped().interval,
    )


def _paired_score_difference(first_scores: np.ndarray, second_scores: np.ndarray) -> Estimate:
    """Return one mean score less another, paired by deal. Each array is (runs, deals)."""
    difference_by_deal = first_scores.mean(axis=0) - second_scores.mean(axis=0)
    over_deals = student(difference_by_deal)
    if len(difference_by_deal) <= 1:  # One deal says nothing of the others.
        over_deals = over_deals.covering(-HIGHEST_SCORE, HIGHEST_SCORE)
    return over_deals.widened(
        student_margin(first_scores.mean(axis=1)),
        student_margin(second_scores.mean(axis=1)),
        low=-HIGHEST_SCORE,
        high=HIGHEST_SCORE,
    )


def _ceiling(verdicts: np.ndarray) -> Ceiling:
    """Count the verdicts. The rate's interval allows for every unknown deal being winnable."""
    n_deals = len(verdicts)
    n_winnable = int((verdicts == WINNABLE).sum())
    n_unknown = int((verdicts == UNKNOWN).sum())
    at_least = wilson(n_winnable, n_deals)
    at_most = wilson(n_winnable + n_unknown, n_deals)
    return Ceiling(
        deals=n_deals,
        winnable=n_winnable,
        unwinnable=int((verdicts == UNWINNABLE).sum()),
        unknown=n_unknown,
        rate=at_least.covering(at_most.low, at_most.high),
    )


def _share_of_winnable(wins: np.ndarray, ceiling: Ceiling) -> Estimate:
    """Return the share of the winnable deals that were won. `wins` is (runs, deals).

    An unknown deal may be winnable, so the value is the least that the share can be. The interval's
    upper end allows for no unknown deal being winnable.
    """
    wins_by_run = wins.sum(axis=1)
    mean_wins = float(wins_by_run.mean())
    n_maybe_winnable = ceiling.winnable + ceiling.unknown
    at_least = wilson(mean_wins, n_maybe_winnable)
    at_most = wilson(mean_wins, ceiling.winnable)
    over_deals = at_least.covering(at_least.low, at_most.high)
    return over_deals.widened(student_margin(wins_by_run / max(n_maybe_winnable, 1)))


def _losing_moves(runs: list[Match], deals: Deals) -> LosingMoves:
    """List and count the losing moves that the solver found in an agent's lost games."""
    moves = []
    n_analysed = 0
    for run_number, run in enumerate(runs):
        for game, finding in run.findings.items():
            # A game that was broken off with a win still in it has no losing move to find.
            if finding is None and game in run.faults:
                continue
            n_analysed += 1
            if finding is not None and finding.proved:
                move = ListedMove(
                    deal=deals.label(game),
                    run=run_number,
                    move=finding.move,
                    action=finding.action,
                    better_action=finding.better_action,
                    kind=finding.kind,
                    winning_actions=list(finding.winning_actions),
                )
                moves.append(move)

    count_by_kind = Counter(move.kind for move in moves)
    return LosingMoves(
        analysed=n_analysed,
        undecided=n_analysed - len(moves),
        kinds={kind: count_by_kind[kind] for kind in LOSING_MOVE_KINDS},
        moves=moves,
        sample=max(len(run.findings) for run in runs),
    )
