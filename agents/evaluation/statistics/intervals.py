"""Estimates with their 95% confidence intervals.

An agent's result has two sources of error: which deals it played, and which training seeds it came
from. An interval is first taken over the deals, and is then widened by the margin over the seeds.
A margin is the distance from an estimate to either end of its interval.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

# A 95% interval lies between these quantiles.
LOWER_QUANTILE = 0.025
UPPER_QUANTILE = 0.975
_Z = NormalDist().inv_cdf(UPPER_QUANTILE)


class Estimate(NamedTuple):
    """A value with its 95% confidence interval.

    Attributes:
        value: The point estimate. It is NaN for a share of nothing.
        low: The lower end of the interval.
        high: The upper end of the interval.
    """

    value: float
    low: float
    high: float

    @property
    def interval(self) -> tuple[float, float]:
        """The lower and the upper end."""
        return self.low, self.high

    def clipped(self, low: float = 0, high: float = 1) -> "Estimate":
        """Return this estimate with its interval cut off at the bounds `low` and `high`."""
        return Estimate(self.value, float(max(self.low, low)), float(min(self.high, high)))

    def widened(self, *margins: float, low: float = 0, high: float = 1) -> "Estimate":
        """Return this estimate with independent errors added to each side, in quadrature.

        Args:
            *margins: The margins to add, such as the one over an agent's seeds.
            low: The least that the quantity can be. The interval is cut off there.
            high: The most that the quantity can be.
        """
        if not any(margins):
            return self.clipped(low, high)
        below = math.hypot(self.low - self.value, *margins)
        above = math.hypot(self.high - self.value, *margins)
        return Estimate(self.value, self.value - below, self.value + above).clipped(low, high)

    def covering(self, low: float, high: float) -> "Estimate":
        """Return this estimate with its interval stretched to at least `low` and `high`."""
        return Estimate(self.value, min(self.low, low), max(self.high, high))

    def negated(self) -> "Estimate":
        """Return the estimate of the opposite quantity, such as b - a for a - b."""
        # A unary minus would turn 0.0 into -0.0, which is printed with its sign.
        return Estimate(0 - self.value, 0 - self.high, 0 - self.low)


def wilson(successes: float, trials: float) -> Estimate:
    """Return a proportion with Wilson's score interval.

    The successes may be a mean over runs. scipy's version takes only whole numbers.
    """
    if not trials:
        return Estimate(math.nan, 0.0, 1.0)
    proportion = successes / trials
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    margin = _Z * math.sqrt(successes * (1 - proportion) + _Z**2 / 4) / (trials + _Z**2)
    low = centre - margin if successes else 0.0
    high = centre + margin if successes < trials else 1.0
    return Estimate(proportion, low, high)


def bounded_mean(values: np.ndarray, low: float, high: float) -> Estimate:
    """Return the mean of values that lie between two bounds, with a normal interval.

    The interval is computed as if there were two more observations: half of one at each bound, and
    one in the middle. That keeps it from collapsing when all the values agree. For paired wins this
    is Agresti and Min's interval.

    Args:
        values: One value for each deal, of shape (deals,).
        low: The least that a value can be.
        high: The most that a value can be.
    """
    values = values.astype(np.float64)
    middle = (low + high) / 2
    padded_count = len(values) + 2
    padded_mean = float(values.sum() + 2 * middle) / padded_count
    mean_square = (values @ values + (low**2 + high**2) / 2 + middle**2) / padded_count
    variance = max(mean_square - padded_mean**2, 0)
    margin = _Z * math.sqrt(variance / padded_count)

    # The interval holds the plain mean, and stays within the bounds.
    mean = float(values.mean())
    lower_end = min(padded_mean - margin, mean)
    upper_end = max(padded_mean + margin, mean)
    return Estimate(mean, max(lower_end, low), min(upper_end, high))


def student_margin(values: Sequence[float] | np.ndarray) -> float:
    """Return the margin of Student's t interval for the values' mean, or 0 for a single value."""
    count = len(values)
    if count <= 1:
        return 0.0
    return float(t_quantile(count - 1) * np.std(values, ddof=1) / count**0.5)


def t_quantile(degrees_of_freedom: int) -> float:
    """Return how many standard errors Student's 95% interval reaches from its centre."""
    from scipy.special import stdtrit  # scipy is slow to import

    return float(stdtrit(degrees_of_freedom, UPPER_QUANTILE))


def student(values: Sequence[float] | np.ndarray) -> Estimate:
    """Return the values' mean with Student's t interval."""
    mean = float(np.mean(values))
    margin = student_margin(values)
    return Estimate(mean, mean - margin, mean + margin)


def paired_win_difference(first_wins: np.ndarray, second_wins: np.ndarray) -> Estimate:
    """Return one win rate less another, paired by deal.

    Args:
        first_wins: Whether each game was won, of shape (runs, deals).
        second_wins: The same for the other side, on the same deals. Its number of runs may differ.
    """
    difference_by_deal = first_wins.mean(axis=0) - second_wins.mean(axis=0)
    over_deals = bounded_mean(difference_by_deal, low=-1, high=1)
    first_seed_margin = student_margin(first_wins.mean(axis=1))
    second_seed_margin = student_margin(second_wins.mean(axis=1))
    return over_deals.widened(first_seed_margin, second_seed_margin, low=-1)
