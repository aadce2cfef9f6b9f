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
from p13agents.evaluation.statistics.intervals import Estimate, student, wilson
from p13agents.evaluation.statistics.optimum import ShareOfOptimum
from p13agents.evaluation.statistics.protocol import standing
from p13agents.evaluation.statistics.regret import regret_of, share_of_optimum_difference
from p13agents.evaluation.statistics.samples import Sample, clusters_of
from p13agents.evaluation.statistics.seats import HeldSeat, agent_statistics, paired_difference
from p13agents.evaluation.statistics.types import (
    AgentStatistics,
    Ceiling,
    ListedMove,
    LosingMoves,
    Optimum,
    RunStatistics,
    TaskStatistics,
)
from p13env import TASKS
from p13env.toolkit.game import is_mid_game, is_rung, shipped_chances
from p13env.toolkit.solver import LOSING_MOVE_KINDS


def solo_statistics(task: TaskGames) -> TaskStatistics:
    """Return the statistics of each agent on one task, and of the difference between each pair."""
    clusters = clusters_of(task)
    ceiling = None if task.verdicts is None else _ceiling(task.verdicts, clusters)
    starts_in_mid_game = is_mid_game(task.rules.start)
    on_a_rung = is_rung(task.rules.start)
    has_tracks = on_a_rung or task.rules.task in TASKS
    runs_by_label = task.by_label()

    agents = {}
    wins = {}  # by label
    scores = {}
    shares = {}  # of the optimum, on a rung
    for label, runs in runs_by_label.items():
        won = np.array([run.won() for run in runs])
        wins[label] = Sample.of(won, clusters=clusters)
        final_scores = np.array([run.records["score"] for run in runs])
        scores[label] = Sample.of(final_scores, clusters=clusters)
        regret = regret_of(runs, task.rules, clusters)
        share_of_optimum = None
        if task.chances is not None and task.chances.any():
            shares[label] = ShareOfOptimum.of([won], [task.chances], clusters)
            share_of_optimum = shares[label].estimate()
        elif regret and starts_in_mid_game:  # Every move of every game is graded.
            share_of_optimum = regret.kept
        agents[label] = replace(
            _statistics_of_runs(runs, task.deals, wins[label], scores[label]),
            share_of_winnable=_share_of_winnable(won, task.verdicts, clusters),
            losing_moves=_losing_moves(runs, task.deals) if ceiling and not on_a_rung else None,
            regret=regret,
            share_of_optimum=share_of_optimum,
            standing=standing([task], label) if has_tracks else None,
        )

    differences = []
    for first, second in combinations(runs_by_label, 2):
        of_optimum = None
        if shares:
            of_optimum = shares[first].lead_over(shares[second])
        elif starts_in_mid_game:
            of_optimum = share_of_optimum_difference(
                runs_by_label[first], runs_by_label[second], clusters
            )
        difference = paired_difference(first, second, wins, scores)
        differences.append(replace(difference, share_of_optimum_difference=of_optimum))

    optimum = _optimum(task, any_agent=next(iter(agents.values())))
    return TaskStatistics(task.rules, agents, task.curves, ceiling, differences, optimum=optimum)


def _optimum(task: TaskGames, any_agent: AgentStatistics) -> Optimum | None:
    """Return a solved task's optimum: from a rung's chances, or in mid-game from the grades."""
    if task.chances is not None:
        assert task.rules.start
        all_ship = not np.isnan(shipped_chances(task.deals.items, task.rules.start)).any()
        return Optimum(float(task.chances.mean()), None if all_ship else task.chances.tolist())
    if any_agent.regret and is_mid_game(task.rules.start):
        return Optimum(any_agent.regret.best_chance)
    return None


def _statistics_of_runs(
    runs: list[Match], deals: Deals, wins: Sample, scores: Sample
) -> AgentStatistics:
    """Return an agent's statistics. A group also has those of each run."""
    seats = [HeldSeat(run, seat=0) for run in runs]
    agent = agent_statistics(seats, deals, wins.proportion(), scores)
    if len(runs) == 1:
        return agent

    each_run = [RunStatistics(float(run.won().mean()), run.entrant.about) for run in runs]
    over_seeds = student([run.win_rate for run in each_run]).clipped()
    return replace(agent, about=None, runs=each_run, seed_interval=over_seeds.interval)


def _ceiling(verdicts: np.ndarray, clusters: np.ndarray) -> Ceiling:
    """Count the verdicts. The rate's interval allows for every unknown deal being winnable."""
    is_winnable = verdicts == WINNABLE
    is_possible = verdicts != UNWINNABLE
    at_least = Sample.of(is_winnable[np.newaxis], clusters=clusters).proportion()
    at_most = Sample.of(is_possible[np.newaxis], clusters=clusters).proportion()
    return Ceiling(
        deals=len(verdicts),
        winnable=int(is_winnable.sum()),
        unwinnable=int((verdicts == UNWINNABLE).sum()),
        unknown=int((verdicts == UNKNOWN).sum()),
        rate=at_least.covering(at_most.low, at_most.high),
    )


def _share_of_winnable(
    won: np.ndarray, verdicts: np.ndarray | None, clusters: np.ndarray
) -> Estimate | None:
    """Return the share of the winnable deals that were won, if known. `won` is (runs, deals).

    An unknown deal may be winnable, so the value is the least that the share can be. The interval's
    upper end allows for no unknown deal being winnable.
    """
    if verdicts is None:
        return None

    def share_of(is_counted: np.ndarray) -> Estimate:
        """Return the share of some of the deals that were won."""
        if not is_counted.any():
            return wilson(successes=0, trials=0)
        return Sample.of(won[:, is_counted], clusters=clusters[is_counted]).proportion()

    at_least = share_of(verdicts != UNWINNABLE)
    at_most = share_of(verdicts == WINNABLE)
    return at_least.covering(at_least.low, at_most.high)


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
