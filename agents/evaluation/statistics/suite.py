"""From several tasks' games to the statistics across them.

A run's score on a task is the share of the possible deals that it won. A deal is possible unless
the solver proved it unwinnable. The suite score is the mean of the scores over runs and tasks, and
the IQM, or interquartile mean, is the mean of their middle half. Twin tasks have the same rules and
deals, and differ in what the player sees.
"""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from p13agents.evaluation.records import UNWINNABLE, WINNABLE, TaskGames
from p13agents.evaluation.statistics.intervals import (
    LOWER_QUANTILE,
    UPPER_QUANTILE,
    Estimate,
    bounded_mean,
    paired_win_difference,
    t_quantile,
    wilson,
)
from p13agents.evaluation.statistics.protocol import standing
from p13agents.evaluation.statistics.types import AcrossTasks, SuiteDifference, SuiteScore, Twins
from p13env import TASKS
from p13env.toolkit.game import find_task

# Each pair of twins, with the skill that the gap between them tests. The first task shows more.
TWINS = {
    ("open3", "hand3"): "planning",
    ("open2", "hand2"): "planning",
    ("hand3", "memory"): "memory",
}
# Just above `greedy`, which neither plans nor remembers: below it, neither has been learned.
WEAKEST_SCORE = 0.2
_RESAMPLES = 400
_MOST_DRAWS_AT_ONCE = 2**22  # This bounds the bootstrap's memory.

# A function from scores of shape (..., runs, tasks) to their summary, of shape (...).
Aggregate = Callable[[np.ndarray], np.ndarray]
# By the task's name, whether an agent won each game, of shape (runs, deals).
WinsByTask = dict[str, np.ndarray]


class Aggregates(NamedTuple):
    """An agent's suite score and IQM, and the scores behind them: a row a run, a column a task."""

    mean: Estimate
    iqm: Estimate
    scores: list[list[float]]


def across_tasks(tasks: Sequence[TaskGames], n_asked: int) -> AcrossTasks:
    """Return the suite scores, their paired differences, and the gaps between twins.

    Args:
        tasks: The games of each task that was played.
        n_asked: How many tasks were asked for. An agent has a suite score only if it played that
            many, and each of them has a ceiling.
    """
    scored_tasks = []
    possible = {}  # by task, a mask of the deals
    proved = []  # for each task, a mask of the deals that are proved winnable
    wins: dict[str, WinsByTask] = {}  # by label
    for task in tasks:
        if task.verdicts is None or (task.verdicts == UNWINNABLE).all():
            continue
        name = find_task(task.rules.task).name
        scored_tasks.append(task)
        possible[name] = task.verdicts != UNWINNABLE
        proved.append(task.verdicts == WINNABLE)
        for label, runs in task.by_label().items():
            wins.setdefault(label, {})[name] = np.array([run.won() for run in runs])

    is_partial = n_asked < len(TASKS)
    suite_scores = {}
    twins = []
    for label, wins_by_task in wins.items():
        twins += _twins(label, wins_by_task, possible)
        if len(wins_by_task) == n_asked:
            summary = aggregates(list(wins_by_task.values()), list(possible.values()), proved)
            suite_scores[label] = SuiteScore(
                score=summary.mean,
                iqm=summary.iqm,
                scores=summary.scores,
                partial=is_partial,
                standing=standing(scored_tasks, label),
            )

    return AcrossTasks(
        partial=is_partial,
        suite=suite_scores,
        twins=twins,
        differences=_paired_differences(suite_scores, wins, possible),
    )


def skill_tested_by(twins: Twins) -> str:
    """Return what the gap between two twin tasks tests: "planning" or "memory"."""
    return TWINS[find_task(twins.first).name, find_task(twins.second).name]


def _twins(label: str, wins: WinsByTask, possible: dict[str, np.ndarray]) -> list[Twins]:
    """Return an agent's gap between each pair of twins that it played."""
    gaps = []
    for first, second in TWINS:
        if first not in wins or second not in wins:
            continue
        first_wins = wins[first][:, possible[first]]
        second_wins = wins[second][:, possible[second]]
        twins = Twins(
            agent=label,
            first=find_task(first).id,
            second=find_task(second).id,
            gap=paired_win_difference(first_wins, second_wins),
            too_weak=bool(max(first_wins.mean(), second_wins.mean()) < WEAKEST_SCORE),
        )
        gaps.append(twins)
    return gaps


def _paired_differences(
    suite_scores: dict[str, SuiteScore],
    wins: dict[str, WinsByTask],
    possible: dict[str, np.ndarray],
) -> list[SuiteDifference]:
    """Return the difference in suite score between each pair of agents, paired by deal.

    For that, a suite score is written as a mean over the deals. A deal adds a task's weight for a
    win on that task, and a task with fewer possible deals has the larger weight.
    """
    n_tasks = len(possible)
    weights = {name: 1 / (n_tasks * is_possible.mean()) for name, is_possible in possible.items()}
    most_by_deal = sum(weights.values())

    score_by_deal = {}
    seed_margins = {}
    for label, suite_score in suite_scores.items():
        by_task = [weights[name] * won.mean(axis=0) for name, won in wins[label].items()]
        score_by_deal[label] = sum(by_task)
        run_counts = [len(won) for won in wins[label].values()]
        seed_margins[label] = _margin_over_seeds(np.array(suite_score.scores), run_counts, _mean)

    differences = []
    for first, second in combinations(suite_scores, 2):
        difference_by_deal = np.asarray(score_by_deal[first] - score_by_deal[second])
        over_deals = bounded_mean(difference_by_deal, low=-most_by_deal, high=most_by_deal)
        difference = over_deals.widened(seed_margins[first], seed_margins[second], low=-1)
        differences.append(SuiteDifference(first, second, difference))
    return differences


def aggregates(
    wins: list[np.ndarray], possible: list[np.ndarray], proved: list[np.ndarray]
) -> Aggregates:
    """Return an agent's suite score and IQM, with bootstrap intervals.

    Args:
        wins: For each task, whether each game was won, of shape (runs, deals).
        possible: For each task, a mask of the deals that are not proved unwinnable.
        proved: For each task, a mask of the deals that are proved winnable.
    """
    table = _WinTable(wins)
    each_deal_once = np.ones(table.n_deals, np.float32)
    scores = table.scores(each_deal_once, possible)
    scores_if_unknown_are_unwinnable = table.scores(each_deal_once, proved)
    resampled_scores = _resample_deals(table, possible)
    n_trials = int(np.sum(possible))

    def estimate(aggregate: Aggregate) -> Estimate:
        """Return one aggregate of the scores, with the errors over deals and over seeds."""
        value = float(aggregate(scores))
        if resampled_scores is None:
            low, high = 0.0, 1.0
        else:
            quantiles = (LOWER_QUANTILE, UPPER_QUANTILE)
            low, high = np.quantile(aggregate(resampled_scores), quantiles).tolist()
        # A bootstrap has no width where all games end alike, and Wilson's interval does.
        low, high = wilson(value * n_trials, n_trials).covering(low, high).interval
        high += float(aggregate(scores_if_unknown_are_unwinnable)) - value
        seed_margin = _margin_over_seeds(scores, table.run_counts, aggregate)
        return Estimate(value, low, high).widened(seed_margin)

    return Aggregates(mean=estimate(_mean), iqm=estimate(_iqm), scores=scores.tolist())


class _WinTable:
    """An agent's wins on all the tasks, as one matrix, so that a resample is one product.

    Args:
        wins: For each task, whether each game was won, of shape (runs, deals).
    """

    def __init__(self, wins: list[np.ndarray]) -> None:
        self.run_counts = [len(task_wins) for task_wins in wins]
        # A row for each deal. The columns are the first task's runs, then the second's, and so on.
        self._wins = np.concatenate(wins).T.astype(np.float32)
        self.n_deals = len(self._wins)

        # A task with fewer runs repeats them, so that every task weighs the same.
        n_runs = math.lcm(*self.run_counts)
        run_in_task = np.arange(n_runs)[:, np.newaxis] % self.run_counts
        first_columns = np.cumsum([0, *self.run_counts[:-1]])
        self._columns = run_in_task + first_columns  # (runs, tasks)

    def scores(self, deal_counts: np.ndarray, winnable: list[np.ndarray]) -> np.ndarray:
        """Return each run's score on each task, of shape (..., runs, tasks).

        Args:
            deal_counts: How often each deal counts, of shape (..., deals).
            winnable: For each task, a mask of the deals that a score is a share of.
        """
        n_won = (deal_counts @ self._wins)[..., self._columns]
        n_winnable = (deal_counts @ np.array(winnable, np.float32).T).astype(float)
        return np.asarray(n_won / np.maximum(n_winnable, 1)[..., np.newaxis, :])


def _mean(scores: np.ndarray) -> np.ndarray:
    """Return the mean over the last two axes, which are runs and tasks."""
    return np.asarray(scores.mean(axis=(-2, -1)))


def _iqm(scores: np.ndarray) -> np.ndarray:
    """Return the mean of the middle half of the scores, over the last two axes."""
    ranked = np.sort(scores.reshape(*scores.shape[:-2], -1))
    count = ranked.shape[-1]
    quarter = count // 4
    return np.asarray(ranked[..., quarter : count - quarter].mean(axis=-1))


def _resample_deals(table: _WinTable, possible: list[np.ndarray]) -> np.ndarray | None:
    """Return the scores on resampled deals, (resamples, runs, tasks), or None for a single deal.

    Every task and run has the same deals, so they are drawn together.
    """
    if table.n_deals < 2:
        return None
    batch_size = max(_MOST_DRAWS_AT_ONCE // table.n_deals, 1)
    batches = []
    for start in range(0, _RESAMPLES, batch_size):
        n_resamples = min(batch_size, _RESAMPLES - start)
        deal_counts = _draw_deal_counts(table.n_deals, n_resamples, seed=start)
        batches.append(table.scores(deal_counts, possible))
    return np.concatenate(batches)


@functools.lru_cache(maxsize=1)  # Every agent gets the same resamples.
def _draw_deal_counts(n_deals: int, n_resamples: int, seed: int) -> np.ndarray:
    """Return how often each resample draws each deal, of shape (resamples, deals)."""
    resamples = np.random.default_rng(seed).integers(n_deals, size=(n_resamples, n_deals))
    return np.array([np.bincount(drawn, minlength=n_deals) for drawn in resamples], np.float32)


def _margin_over_seeds(scores: np.ndarray, run_counts: list[int], aggregate: Aggregate) -> float:
    """Return Student's margin on the standard error of a bootstrap over the runs.

    The bootstrap's own percentiles are too narrow for few runs. Whole rows are resampled, since a
    seed that is good at one task may be good at all.

    Args:
        scores: Each run's score on each task, of shape (runs, tasks).
        run_counts: How many distinct runs each task has.
        aggregate: The summary of the scores whose margin is wanted.
    """
    group_sizes = [count for count in run_counts if count > 1]
    if not group_sizes:
        return 0.0
    degrees_of_freedom = min(group_sizes) - 1
    n_runs = len(scores)
    drawn_runs = np.random.default_rng(0).integers(n_runs, size=(_RESAMPLES, n_runs))
    standard_error = aggregate(scores[drawn_runs]).std(ddof=1)
    few_runs_correction = math.sqrt(n_runs / degrees_of_freedom)
    return float(t_quantile(degrees_of_freedom) * standard_error * few_runs_correction)
