"""One agent's scores on several tasks, and the figures that sum them up.

A run's score on a task is the share of the possible deals that it won. A deal is possible unless
the solver proved it unwinnable. Every task weighs the same, however many runs it has. The figures
are those of Agarwal et al.'s library rliable, and have its values:

- The suite score is the mean of the scores, and the IQM is the mean of their middle half.
- The performance profile gives, for each threshold, the share of the scores that lie above it.
- The probability of improvement is the chance that a run of one agent scores above a run of
  another, on a task that is drawn at random. A tie counts as a half.

Their intervals are not rliable's, which leave out the deals and are too narrow for few runs.
"""

import functools
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from p13agents.evaluation.statistics.intervals import (
    LOWER_QUANTILE,
    UPPER_QUANTILE,
    Estimate,
    wilson,
)
from p13agents.evaluation.statistics.samples import Sample
from p13agents.evaluation.statistics.types import Profile

_THRESHOLDS = np.arange(101) / 100  # of a profile: every whole percent
_RESAMPLES = 400
_MOST_DRAWS_AT_ONCE = 2**22  # This bounds the bootstrap's memory.
_ROUNDING = 1e-9  # A smaller weight is none.


class _Populations(NamedTuple):
    """Normal distributions that a task's scores may have come from, each of (resamples, tasks)."""

    means: np.ndarray
    deviations: np.ndarray


class RunScores:
    """The score of each of an agent's runs on each task.

    Args:
        wins: For each task, whether each game was won, of shape (runs, deals).
        possible: For each task, a mask of the deals that are not proved unwinnable.
        proved: For each task, a mask of the deals that are proved winnable.
        clusters: The number of each deal's cluster, of shape (deals,).

    Attributes:
        by_task: For each task, its runs' scores.
    """

    def __init__(
        self,
        wins: list[np.ndarray],
        possible: list[np.ndarray],
        proved: list[np.ndarray],
        clusters: np.ndarray,
    ) -> None:
        self._clusters = clusters
        # All the runs stand in one row: the first task's, then the second's, and so on.
        run_counts = np.array([len(task_wins) for task_wins in wins])
        self._task_of_run = np.repeat(np.arange(len(wins)), run_counts)
        self._task_starts = np.cumsum(run_counts)[:-1]
        self._weights = 1 / (len(wins) * run_counts[self._task_of_run])
        self._wins_by_deal = np.concatenate(wins).T.astype(np.float32)  # (deals, runs)

        each_deal_once = np.ones(len(clusters), np.float32)
        self._scores = self._scores_on(each_deal_once, possible)
        self._scores_if_unknown_are_unwinnable = self._scores_on(each_deal_once, proved)
        self._resampled_scores = self._resample_deals(possible)
        self.by_task = np.split(self._scores, self._task_starts)

        self._tables = []  # They add up to the suite score, as a mean over the deals.
        self._effective_games = 0
        self._most_by_deal = 0.0
        for task_wins, is_possible, scores in zip(wins, possible, self.by_task, strict=True):
            self._tables.append(_as_mean_over_deals(task_wins, is_possible, scores) / len(wins))
            self._most_by_deal += 1 / (len(wins) * is_possible.mean())
            on_possible = Sample.of(task_wins[:, is_possible], clusters=clusters[is_possible])
            self._effective_games += on_possible.effective_games
        self._sample = Sample.of(*self._tables, clusters=clusters)

    def rows(self) -> list[list[float | None]]:
        """Return a row for each run and a column for each task, with None where runs are fewer."""
        columns = [scores.tolist() for scores in self.by_task]
        return [list(row) for row in zip_longest(*columns)]

    def mean(self) -> Estimate:
        """Return the suite score."""
        return self._over_deals(trimmed=0).widened(self._sample.seed_margin)

    def lead_over(self, other: "RunScores") -> Estimate:
        """Return this suite score less that of `other`, paired by deal."""
        difference = self._sample - other._sample
        return difference.bounded_mean(-self._most_by_deal, self._most_by_deal).clipped(low=-1)

    def iqm(self) -> Estimate:
        """Return the mean of the middle half of the scores.

        As Tukey and McLaughlin showed, it varies like the mean of scores that are pulled in to the
        middle's bounds, divided by the share that is kept. That gives the margin over the seeds.
        """
        n_scores = len(self._scores)
        trimmed = (n_scores // 4) / n_scores  # whole scores, as scipy's `trim_mean` cuts them
        middle = self._scores[self._kept_weights(self._scores, trimmed) > _ROUNDING]

        tables = []
        for table, scores in zip(self._tables, self.by_task, strict=True):
            pulled_in = scores.clip(middle.min(), middle.max())
            shrinkage = pulled_in.std() / scores.std() if np.ptp(scores) else 0.0
            tables.append(table * shrinkage / (1 - 2 * trimmed))
        seed_margin = Sample.of(*tables, clusters=self._clusters).seed_margin
        return self._over_deals(trimmed).widened(seed_margin)

    def profile(self, thresholds: np.ndarray = _THRESHOLDS) -> Profile:
        """Return the share of the scores that lie above each threshold."""
        as_column = thresholds[:, np.newaxis]
        by_task = [np.mean(scores > as_column, axis=1) for scores in self.by_task]
        shares = np.mean(by_task, axis=0)

        means, deviations = self._populations
        leads = means - as_column[..., np.newaxis]  # (thresholds, resamples, tasks)
        plausible = _chance_above_zero(leads, deviations, if_zero=0).mean(axis=-1)
        lows, highs = self._interval_around(shares, plausible)
        return Profile(thresholds.tolist(), shares.tolist(), lows.tolist(), highs.tolist())

    def chance_to_beat(self, other: "RunScores") -> Estimate:
        """Return the probability of improvement of this agent over `other`."""
        by_task = []
        for our_scores, their_scores in zip(self.by_task, other.by_task, strict=True):
            leads = np.subtract.outer(our_scores, their_scores)
            by_task.append(np.heaviside(leads, 0.5).mean())
        chance = np.mean(by_task)

        ours = self._populations
        theirs = other._populations
        deviations = np.hypot(ours.deviations, theirs.deviations)
        plausible = _chance_above_zero(ours.means - theirs.means, deviations, if_zero=0.5)
        low, high = self._interval_around(chance, plausible.mean(axis=-1))
        return Estimate(float(chance), float(low), float(high))

    # The interval over the deals.

    def _over_deals(self, trimmed: float) -> Estimate:
        """Return the mean without the share `trimmed` at each end, with a bootstrap's interval."""
        value = float(self._trimmed_mean(self._scores, trimmed))
        low, high = self._central_range(self._trimmed_mean(self._resampled_scores, trimmed))
        # A bootstrap has no width where all games end alike, and Wilson's interval does.
        n_games = self._effective_games
        low, high = wilson(value * n_games, n_games).covering(low, high).interval
        high += self._trimmed_mean(self._scores_if_unknown_are_unwinnable, trimmed) - value
        return Estimate(value, float(low), float(high))

    def _trimmed_mean(self, scores: np.ndarray, trimmed: float) -> np.ndarray:
        """Return the mean over the last axis, without the share `trimmed` at each end."""
        return np.asarray(np.average(scores, axis=-1, weights=self._kept_weights(scores, trimmed)))

    def _kept_weights(self, scores: np.ndarray, trimmed: float) -> np.ndarray:
        """Return each score's weight, once the share `trimmed` is cut from each end."""
        order = scores.argsort(axis=-1)
        weight_so_far = self._weights[order].cumsum(axis=-1).clip(trimmed, 1 - trimmed)
        kept = np.empty_like(scores)
        np.put_along_axis(kept, order, np.diff(weight_so_far, prepend=trimmed), axis=-1)
        return kept

    def _central_range(self, resampled: np.ndarray) -> np.ndarray:
        """Return the two ends of the central 95% of a share, over the last axis."""
        ends = np.quantile(resampled, (LOWER_QUANTILE, UPPER_QUANTILE), axis=-1)
        if len(self._clusters) == 1:  # One deal says nothing of the others.
            ends[0] = 0
            ends[1] = 1
        return ends

    def _scores_on(self, deal_counts: np.ndarray, winnable: list[np.ndarray]) -> np.ndarray:
        """Return every run's score, of shape (..., runs).

        Args:
            deal_counts: How often each deal counts, of shape (..., deals).
            winnable: For each task, a mask of the deals that a score is a share of.
        """
        n_won = deal_counts @ self._wins_by_deal
        n_winnable = (deal_counts @ np.array(winnable, np.float32).T).astype(float)
        return np.asarray(n_won / np.maximum(n_winnable, 1)[..., self._task_of_run])

    def _resample_deals(self, possible: list[np.ndarray]) -> np.ndarray:
        """Return the scores on resampled deals, of shape (resamples, runs).

        Every task and run has the same deals, so they are drawn together.
        """
        clusters = tuple(self._clusters.tolist())
        batch_size = max(_MOST_DRAWS_AT_ONCE // len(self._clusters), 1)
        batches = []
        for start in range(0, _RESAMPLES, batch_size):
            n_resamples = min(batch_size, _RESAMPLES - start)
            deal_counts = _draw_deal_counts(clusters, n_resamples, seed=start)
            batches.append(self._scores_on(deal_counts, possible))
        return np.concatenate(batches)

    # The interval of a profile, and of a probability of improvement.

    def _interval_around(self, share: np.ndarray, plausible: np.ndarray) -> np.ndarray:
        """Return the two ends of a counted share's interval, from its plausible values.

        Those come from smooth distributions, which draw them towards a half. So the interval holds
        their central range both where it lies, and where it would lie if centred on the count.
        """
        lows, highs = self._central_range(plausible)
        shift = share - np.median(plausible, axis=-1)
        lows = np.clip(lows + np.minimum(shift, 0), 0, share)
        highs = np.clip(highs + np.maximum(shift, 0), share, 1)
        return np.array([lows, highs])

    @functools.cached_property
    def _populations(self) -> _Populations:
        """The distributions of scores that are plausible, given these runs.

        Resampling a few runs never gives a score outside their range. So each task's mean and
        deviation are drawn as Student's interval would have them, around the mean on resampled
        deals. A task whose runs all score the same, as a single run does, has no deviation.
        """
        # The scores seed the draws, so two agents' draws are independent, in any order of agents.
        rng = np.random.default_rng(self._scores.view(np.uint64))
        most_runs = max(len(scores) for scores in self.by_task)
        # The tasks share a draw for each seed, so their means vary together as their runs do.
        draws_by_seed = rng.standard_normal((_RESAMPLES, most_runs))
        resampled_by_task = np.split(self._resampled_scores, self._task_starts, axis=1)

        means = np.column_stack([resampled.mean(axis=1) for resampled in resampled_by_task])
        deviations = np.zeros_like(means)
        for task, scores in enumerate(self.by_task):
            if not np.ptp(scores):
                continue
            n_runs = len(scores)
            residuals = scores - scores.mean()
            variances = (residuals @ residuals) / rng.chisquare(n_runs - 1, _RESAMPLES)
            deviations[:, task] = np.sqrt(variances)

            # Runs differ by the luck of their games too, which the resampled deals have counted.
            luck = (resampled_by_task[task] - scores).var(axis=1, ddof=1).mean()
            standard_errors = np.sqrt(np.maximum(variances - luck, 0) / n_runs)
            standard_draws = draws_by_seed[:, :n_runs] @ residuals / np.linalg.norm(residuals)
            means[:, task] += standard_draws * standard_errors
        return _Populations(means, deviations)


def _as_mean_over_deals(
    wins: np.ndarray, is_possible: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """Return values of shape (runs, deals) whose mean is a task's score, and varies as it does.

    A score is a ratio, whose divisor varies with the deals too. This is its linear approximation.
    """
    score = scores.mean()
    return np.asarray(score + (wins - score * is_possible) / is_possible.mean())


def _chance_above_zero(means: np.ndarray, deviations: np.ndarray, if_zero: float) -> np.ndarray:
    """Return the chance that a normal variable is above 0, or `if_zero` if it is always 0."""
    from scipy.special import ndtr  # scipy is slow to import

    varies = deviations > _ROUNDING
    if_it_varies = ndtr(means / np.where(varies, deviations, 1))
    return np.where(varies, if_it_varies, np.heaviside(means, if_zero))


@functools.lru_cache(maxsize=1)  # Every agent gets the same resamples.
def _draw_deal_counts(clusters: tuple[int, ...], n_resamples: int, seed: int) -> np.ndarray:
    """Return how often each resample draws each deal's cluster, of shape (resamples, deals)."""
    n_clusters = max(clusters) + 1
    resamples = np.random.default_rng(seed).integers(n_clusters, size=(n_resamples, n_clusters))
    counts = np.array([np.bincount(drawn, minlength=n_clusters) for drawn in resamples], np.float32)
    return counts.take(clusters, axis=1)
