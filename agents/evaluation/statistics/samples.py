"""A mean over runs and deals, with an interval that allows for the noise of both.

Every run plays every deal, so the games form a table, and their mean has three sources of noise:
the deals that were drawn, the seeds that were drawn, and the luck of one run on one deal. The
spread of the deals' means holds the first and the third. The spread of the runs' means holds the
second and the third. An interval is therefore taken over the deals, and is then widened by what the
runs' spread has beyond that luck.

Games that begin alike are not independent, so they count as one *cluster*.
`benchmarks/interval_coverage.py` measures how often the intervals hold the truth.
"""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.statistics.intervals import (
    Estimate,
    padded_mean,
    t_quantile,
    wilson,
)
from p13env.toolkit.game import ENDGAME_STOCK, numbered_decks

# The median of a chi-squared variable lies about this far below its mean.
_MEDIAN_BELOW_MEAN = 0.7


def clusters_of(task: TaskGames) -> np.ndarray:
    """Return the number of each deal's cluster, of shape (deals,).

    The shuffles of one position of `endgame` are a cluster, and so are the copies of a deal that is
    listed more than once. If that leaves only one, the result is about that start alone, and each
    game is a new trial of it.
    """
    deals = task.deals.items
    each_alone = np.arange(len(deals))
    if task.rules.start == "endgame":
        without_stocks = numbered_decks(deals, task.rules.start)[:, :-ENDGAME_STOCK]
        _, clusters = np.unique(without_stocks, axis=0, return_inverse=True)
    elif isinstance(deals, range):
        return each_alone
    else:
        numbers = {deal: number for number, deal in enumerate(dict.fromkeys(deals))}
        clusters = np.array([numbers[deal] for deal in deals])
    return clusters if clusters.any() else each_alone


class _SeedNoise(NamedTuple):
    """What the spread of one group's runs says of the variance of its mean.

    Attributes:
        variance: The squared standard error over the runs.
        luck: The part of that which is expected from the luck of single games.
        degrees_of_freedom: The number of runs less one.
    """

    variance: float
    luck: float
    degrees_of_freedom: int


@dataclass(frozen=True)
class Sample:
    """One value of each game, reduced to what the interval of its mean needs.

    Make one with `Sample.of`. One sample less another is their difference, paired by deal, with
    seeds that are independent of each other.

    Attributes:
        by_deal: The mean over the runs, of shape (deals,).
        clusters: The number of each deal's cluster, of the same shape.
        n_runs: The most runs that played a deal.
        variance_within_deals: The variance between the games on one deal, as a mean over the deals.
        seed_noises: The noise of each group of more than one run.
    """

    by_deal: np.ndarray
    clusters: np.ndarray
    n_runs: int = 1
    variance_within_deals: float = 0.0
    seed_noises: tuple[_SeedNoise, ...] = ()

    @classmethod
    def of(cls, *tables: np.ndarray, clusters: np.ndarray) -> "Sample":
        """Return the sample of one agent's games.

        Args:
            *tables: The values, of shape (runs, deals). Several tables, such as one for each task,
                are added up. Their rows of one number count as one seed, since a seed that is good
                at one task may be good at all. A table may have fewer rows than another.
            clusters: The number of each deal's cluster, of shape (deals,).
        """
        by_deal = np.sum([table.mean(axis=0) for table in tables], axis=0)
        groups = [table for table in tables if len(table) > 1]
        if not groups:
            return cls(by_deal, clusters)

        # The deviations are scaled so that their squares add up to a squared standard error.
        n_runs = max(len(table) for table in groups)
        deviations = np.zeros((n_runs, len(by_deal)))
        for table in groups:
            n_rows = len(table)
            deviations[:n_rows] += (table - table.mean(axis=0)) / math.sqrt(n_rows * (n_rows - 1))

        seed_noise = _SeedNoise(
            variance=float(np.square(deviations.mean(axis=1)).sum()),
            luck=sum(_variance_of_mean(run, clusters) for run in deviations),
            degrees_of_freedom=min(len(table) for table in groups) - 1,
        )
        within_deals = float(np.square(deviations).sum(axis=0).mean()) * (n_runs - 1)
        return cls(by_deal, clusters, n_runs, within_deals, (seed_noise,))

    def __sub__(self, other: "Sample") -> "Sample":
        return Sample(
            by_deal=self.by_deal - other.by_deal,
            clusters=self.clusters,
            n_runs=max(self.n_runs, other.n_runs),
            variance_within_deals=self.variance_within_deals + other.variance_within_deals,
            seed_noises=self.seed_noises + other.seed_noises,
        )

    # The three kinds of interval.

    def proportion(self) -> Estimate:
        """Return the mean of values that are 0 or 1, with Wilson's interval over the deals."""
        n_games = self.effective_games
        over_deals = wilson(self.mean * n_games, n_games)
        return over_deals._replace(value=self.mean).widened(self.seed_margin)

    def bounded_mean(self, low: float, high: float) -> Estimate:
        """Return the mean of values between two bounds, which may often be all the same."""
        over_deals = padded_mean(self.mean, self._game_variance, self.effective_games, low, high)
        return over_deals.widened(self.seed_margin, low, high)

    def student_mean(self, low: float, high: float) -> Estimate:
        """Return the mean with Student's interval over the deals, cut off at these bounds."""
        margin = self.deal_margin
        over_deals = Estimate(self.mean, self.mean - margin, self.mean + margin)
        return over_deals.widened(self.seed_margin, low, high)

    # What they are made of.

    @functools.cached_property
    def mean(self) -> float:
        """The mean over all the games."""
        return float(self.by_deal.mean())

    @property
    def deal_margin(self) -> float:
        """Student's margin over the clusters. It is infinite for one, which shows no spread."""
        degrees_of_freedom = self._n_clusters - 1
        if not degrees_of_freedom:
            return math.inf
        unbiased_variance = self._variance_over_deals * self._n_clusters / degrees_of_freedom
        return t_quantile(degrees_of_freedom) * math.sqrt(unbiased_variance)

    @property
    def seed_margin(self) -> float:
        """The margin that the seeds add to the one over the deals, in quadrature.

        It is the margin of Welch's test over the runs, less the luck of single games.
        """
        noises = self.seed_noises
        variance = sum(noise.variance for noise in noises)
        if not variance:
            return 0.0
        # These are Satterthwaite's degrees of freedom.
        spread = sum(
            (noise.variance / variance) ** 2 / noise.degrees_of_freedom for noise in noises
        )
        degrees_of_freedom = 1 / spread

        # Luck alone would give the runs a variance too, which the deals' margin has counted. Taking
        # out about its median leaves that margin as it is in half of the cases where seeds do not
        # matter. Taking out its mean, which is larger, lets three seeds' coverage fall to 91%.
        luck = sum(noise.luck for noise in noises)
        median_luck = luck * (1 - _MEDIAN_BELOW_MEAN / degrees_of_freedom)
        return t_quantile(degrees_of_freedom) * math.sqrt(max(variance - median_luck, 0))

    @property
    def effective_games(self) -> int:
        """How many independent games would tell the mean as exactly as these do, seeds aside.

        More runs on a deal raise it above the number of deals, and clusters lower it.
        """
        if not self._game_variance:
            return self._n_clusters
        n_games = self.n_runs * len(self.by_deal)
        least_variance = self._game_variance / n_games
        return round(self._game_variance / max(self._variance_over_deals, least_variance))

    @functools.cached_property
    def _game_variance(self) -> float:
        """The variance of the value of a single game."""
        return float(self.by_deal.var()) + self.variance_within_deals

    @functools.cached_property
    def _variance_over_deals(self) -> float:
        """The squared standard error of the mean, for these runs on other deals."""
        return _variance_of_mean(self.by_deal, self.clusters)

    @functools.cached_property
    def _n_clusters(self) -> int:
        """The number of clusters."""
        return int(np.count_nonzero(np.bincount(self.clusters)))


def _variance_of_mean(values: np.ndarray, clusters: np.ndarray) -> float:
    """Return the squared standard error of the values' mean, if the clusters are independent."""
    residual_by_cluster = np.bincount(clusters, weights=values - values.mean())
    return float(np.square(residual_by_cluster).sum()) / len(values) ** 2
