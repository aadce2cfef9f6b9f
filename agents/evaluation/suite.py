"""From several tasks' games to the suite's figures: its score, its IQM, and the gaps of twins."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from p13env import TASKS
from p13env.plain.tasks import find_task

from .ceiling import UNWINNABLE, WINNABLE
from .intervals import Interval, envelope, paired_gap, widen, wilson
from .protocol import standing
from .results import Result

# Tasks with the same rules and other sights, and what the first's lead shows an agent to have.
TWINS = {
    ("open3", "hand3"): "planning",
    ("open2", "hand2"): "planning",
    ("hand3", "memory"): "memory",
}
_RESAMPLES = 400

Aggregate = Callable[[np.ndarray], np.ndarray]  # (..., runs, tasks) -> (...)


def summarise_suite(results: list[Result], asked: int) -> dict[str, Any]:
    """An agent has a score only if it has played all the `asked` tasks, and each has a ceiling."""
    scored = [r for r in results if r.verdicts is not None and (r.verdicts == WINNABLE).any()]
    wins = {
        find_task(result.rules.task).name: {
            label: np.array([run.won() for run in runs])
            for label, runs in result.by_label().items()
        }
        for result in scored
    }
    verdicts = [np.asarray(result.verdicts) for result in scored]
    winnable = {name: one == WINNABLE for name, one in zip(wins, verdicts, strict=True)}
    possible = [one != UNWINNABLE for one in verdicts]
    labels = list(dict.fromkeys(label for by_label in wins.values() for label in by_label))
    suite = {
        label: suite_figures([wins[name][label] for name in wins], [*winnable.values()], possible)
        | {"partial": asked < len(TASKS)}
        | standing(scored, label)
        for label in labels
        if sum(label in by_label for by_label in wins.values()) == asked
    }
    twins = []
    for label in labels:
        for pair in TWINS:
            if all(label in wins.get(name, ()) for name in pair):
                gap, interval = paired_gap(*(wins[n][label][:, winnable[n]] for n in pair))
                first, second = (find_task(name).id for name in pair)
                row = {"agent": label, "first": first, "second": second}
                twins.append(row | {"gap": gap, "interval": interval})
    return {"partial": asked < len(TASKS), "suite": suite, "twins": twins}


def _mean(scores: np.ndarray) -> np.ndarray:
    return np.asarray(scores.mean((-2, -1)))


def _iqm(scores: np.ndarray) -> np.ndarray:
    from scipy.stats import trim_mean

    return np.asarray(trim_mean(scores.reshape(*scores.shape[:-2], -1), 0.25, axis=-1))


def suite_figures(
    wins: list[np.ndarray], winnable: list[np.ndarray], possible: list[np.ndarray]
) -> dict[str, Any]:
    """For each task: wins (runs, deals), the deals proved winnable, and those not proved lost."""
    counts = [len(task) for task in wins]
    # A task with fewer runs repeats them, so that every task weighs the same.
    runs = np.arange(math.lcm(*counts))[:, None] % counts + np.cumsum([0, *counts[:-1]])
    won = np.concatenate(wins).T.astype(np.float32)  # (deals, every task's runs)

    def scores_on(weights: np.ndarray, deals: list[np.ndarray] = winnable) -> np.ndarray:
        """(..., deals), how often each deal counts -> (..., runs, tasks)."""
        totals = (weights @ np.array(deals, np.float32).T).astype(float)
        return np.asarray((weights @ won)[..., runs] / np.maximum(totals, 1)[..., None, :])

    once = np.ones(len(won), np.float32)
    scores, figures = scores_on(once), dict[str, Any]()
    aggregates: dict[str, Aggregate] = {"score": _mean, "iqm": _iqm}
    over_deals = _over_deals(scores_on, len(won), list(aggregates.values()))
    for (name, aggregate), interval in zip(aggregates.items(), over_deals, strict=True):
        centre, trials = float(aggregate(scores)), int(np.sum(winnable))
        # A bootstrap has no width where all games end alike. Unknown deals may be winnable too.
        low, high = envelope(interval, wilson(centre * trials, trials))
        low -= centre - float(aggregate(scores_on(once, possible)))
        seeds = _over_seeds(scores, counts, aggregate)
        figures |= {name: centre, f"{name}_interval": widen(centre, [low, high], seeds)}
    return figures | {"scores": scores.tolist()}


def _bootstrap(count: int, statistic: Callable[[np.ndarray], np.ndarray]) -> Any:
    """`statistic` takes rows of indices below `count`."""
    from scipy.stats import bootstrap

    return bootstrap(
        (np.arange(count),),
        lambda chosen, axis: statistic(chosen),
        n_resamples=_RESAMPLES,
        batch=max(2**22 // count, 1),
        method="percentile",
        rng=np.random.default_rng(0),
    )


def _over_deals(scores_on: Aggregate, deals: int, aggregates: list[Aggregate]) -> list[Interval]:
    """Every task and run has the same deals, so they are resampled together."""
    if deals < 2:
        return [[0.0, 1.0]] * len(aggregates)

    def statistic(chosen: np.ndarray) -> np.ndarray:
        weights = np.array([np.bincount(row, minlength=deals) for row in chosen], np.float32)
        scores = scores_on(weights)
        return np.array([aggregate(scores) for aggregate in aggregates])

    return list(np.transpose(_bootstrap(deals, statistic).confidence_interval).tolist())


def _over_seeds(scores: np.ndarray, counts: list[int], aggregate: Aggregate) -> float:
    """Student's margin on the bootstrap's error, whose own percentiles are too narrow for few runs.

    Whole rows are resampled, since a seed that is good at one task may be good at all.
    """
    from scipy.special import stdtrit

    fewest = min((count for count in counts if count > 1), default=0)
    if not fewest:
        return 0.0
    error = _bootstrap(len(scores), lambda rows: aggregate(scores[rows])).standard_error
    return float(stdtrit(fewest - 1, 0.975) * error * math.sqrt(len(scores) / (fewest - 1)))
