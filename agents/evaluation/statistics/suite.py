"""From several tasks' games to the suite's figures: its score, its IQM, and the gaps of twins."""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import combinations, pairwise

import numpy as np

from p13agents.evaluation.records import UNWINNABLE, WINNABLE, TaskGames
from p13agents.evaluation.statistics.intervals import Estimate, bounded_mean, paired_gap, wilson
from p13agents.evaluation.statistics.protocol import standing
from p13agents.evaluation.statistics.types import (
    SuiteDifference,
    SuiteScore,
    SuiteStatistics,
    Twins,
)
from p13env import TASKS
from p13env.toolkit.game import find_task

# Tasks with the same rules and other sights, and what the first's lead shows an agent to have.
TWINS = {
    ("open3", "hand3"): "planning",
    ("open2", "hand2"): "planning",
    ("hand3", "memory"): "memory",
}
# Just above `greedy`, which neither plans nor remembers: below it, neither has been learned.
WEAKEST_SCORE = 0.2
_RESAMPLES = 400

Aggregate = Callable[[np.ndarray], np.ndarray]  # (..., runs, tasks) -> (...)


def suite_figures(tasks: Sequence[TaskGames], asked: int) -> SuiteStatistics:
    """An agent has a score only if it has played all the `asked` tasks, and each has a ceiling."""
    scored = [t for t in tasks if t.verdicts is not None and (t.verdicts != UNWINNABLE).any()]
    wins: dict[str, dict[str, np.ndarray]] = {}  # by label and task
    possible = {
        find_task(task.rules.task).name: np.asarray(task.verdicts != UNWINNABLE) for task in scored
    }
    for name, task in zip(possible, scored, strict=True):
        for label, runs in task.by_label().items():
            wins.setdefault(label, {})[name] = np.array([run.won() for run in runs])
    partial, proved = asked < len(TASKS), [np.asarray(t.verdicts == WINNABLE) for t in scored]
    suite = {
        label: SuiteScore(
            *aggregates([*own.values()], [*possible.values()], proved),
            partial,
            standing(scored, label),
        )
        for label, own in wins.items()
        if len(own) == asked
    }
    twins = [
        Twins(
            label,
            find_task(a).id,
            find_task(b).id,
            paired_gap(*(own[n][:, possible[n]] for n in (a, b))),
            all(own[n][:, possible[n]].mean() < WEAKEST_SCORE for n in (a, b)),
        )
        for label, own in wins.items()
        for a, b in TWINS
        if a in own and b in own
    ]
    return SuiteStatistics(partial, suite, twins, _differences(suite, wins, possible))


def _differences(
    suite: dict[str, SuiteScore],
    wins: dict[str, dict[str, np.ndarray]],
    possible: dict[str, np.ndarray],
) -> list[SuiteDifference]:
    """A score is a mean over the deals, each of which counts for every task that it can win."""
    worth = {name: 1 / (len(possible) * deals.mean()) for name, deals in possible.items()}
    most, by_deal, seeds = sum(worth.values()), {}, {}
    for label, own in suite.items():
        by_deal[label] = sum(worth[name] * runs.mean(0) for name, runs in wins[label].items())
        counts = list(map(len, wins[label].values()))
        seeds[label] = _over_seeds(np.array(own.scores), counts, _mean)
    gaps = {
        (a, b): bounded_mean(np.asarray(by_deal[a] - by_deal[b]), -most, most)
        for a, b in combinations(suite, 2)
    }
    return [
        SuiteDifference(a, b, gap.widened(seeds[a], seeds[b], low=-1))
        for (a, b), gap in gaps.items()
    ]


def _mean(scores: np.ndarray) -> np.ndarray:
    return np.asarray(scores.mean((-2, -1)))


def _iqm(scores: np.ndarray) -> np.ndarray:
    ranked = np.sort(scores.reshape(*scores.shape[:-2], -1))
    count = ranked.shape[-1]
    return np.asarray(ranked[..., count // 4 : count - count // 4].mean(-1))


def aggregates(
    wins: list[np.ndarray], possible: list[np.ndarray], proved: list[np.ndarray]
) -> tuple[Estimate, Estimate, list[list[float]]]:
    """The mean, the IQM and every run's task scores.

    For each task: wins (runs, deals), the deals not proved lost, and those proved winnable.
    """
    counts = [len(task) for task in wins]
    # A task with fewer runs repeats them, so that every task weighs the same.
    runs = np.arange(math.lcm(*counts))[:, None] % counts + np.cumsum([0, *counts[:-1]])
    won = np.concatenate(wins).T.astype(np.float32)  # (deals, every task's runs)

    def scores_on(weights: np.ndarray, deals: list[np.ndarray] = possible) -> np.ndarray:
        """(..., deals), how often each deal counts -> (..., runs, tasks)."""
        totals = (weights @ np.array(deals, np.float32).T).astype(float)
        return np.asarray((weights @ won)[..., runs] / np.maximum(totals, 1)[..., None, :])

    once = np.ones(len(won), np.float32)
    scores, figures, trials = scores_on(once), [], int(np.sum(possible))
    for aggregate, interval in zip((_mean, _iqm), _over_deals(scores_on, len(won)), strict=True):
        # A bootstrap has no width where all games end alike. Unknown deals may be lost ones too.
        centre = float(aggregate(scores))
        _, low, high = wilson(centre * trials, trials).reaching(*interval)
        high += float(aggregate(scores_on(once, proved))) - centre
        figures.append(Estimate(centre, low, high).widened(_over_seeds(scores, counts, aggregate)))
    return figures[0], figures[1], scores.tolist()


@functools.lru_cache(maxsize=1)  # every agent gets the same ones
def _weights(deals: int, first: int, last: int) -> np.ndarray:
    """How often each of these resamples draws each deal."""
    drawn = np.random.default_rng(first).integers(deals, size=(last - first, deals))
    return np.array([np.bincount(row, minlength=deals) for row in drawn], np.float32)


def _over_deals(scores_on: Aggregate, deals: int) -> list[list[float]]:
    """A percentile bootstrap. Every task and run has the same deals, so they are drawn together."""
    if deals < 2:
        return [[0.0, 1.0]] * 2
    batches = pairwise([*range(0, _RESAMPLES, max(2**22 // deals, 1)), _RESAMPLES])
    scores = np.concatenate([scores_on(_weights(deals, *batch)) for batch in batches])
    return [np.quantile(aggregate(scores), (0.025, 0.975)).tolist() for aggregate in (_mean, _iqm)]


def _over_seeds(scores: np.ndarray, counts: list[int], aggregate: Aggregate) -> float:
    """Student's margin on the bootstrap's error, whose own percentiles are too narrow for few runs.

    Whole rows are resampled, since a seed that is good at one task may be good at all.
    """
    from scipy.special import stdtrit

    fewest = min((count for count in counts if count > 1), default=0)
    if not fewest:
        return 0.0
    rows = np.random.default_rng(0).integers(len(scores), size=(_RESAMPLES, len(scores)))
    error = aggregate(scores[rows]).std(ddof=1)
    return float(stdtrit(fewest - 1, 0.975) * error * math.sqrt(len(scores) / (fewest - 1)))
