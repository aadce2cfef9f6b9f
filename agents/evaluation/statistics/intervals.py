"""Estimates with their 95% confidence intervals.

These are the formulas for independent observations. `samples` applies them to runs and deals.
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

    def widened(self, margin: float, low: float = 0, high: float = 1) -> "Estimate":
        """Return this estimate with an independent error added to each side, in quadrature.

        Args:
            margin: The margin to add, such as the one over an agent's seeds.
            low: The least that the quantity can be. The interval is cut off there.
            high: The most that the quantity can be.
        """
        if not margin:
            return self.clipped(low, high)
        below = math.hypot(self.low - self.value, margin)
        above = math.hypot(self.high - self.value, margin)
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


def padded_mean(mean: float, variance: float, count: int, low: float, high: float) -> Estimate:
    """Return the mean of values that lie between two bounds, with a normal interval.

    The interval is computed as if there were two more observations: half of one at each bound, and
    one in the middle. That keeps it from collapsing when all the values agree. For paired wins this
    is Agresti and Min's interval.

    Args:
        mean: The values' mean.
        variance: Their mean squared distance from it.
        count: Their number.
        low: The least that a value can be.
        high: The most that a value can be.
    """
    middle = (low + high) / 2
    padded_count = count + 2
    centre = (count * mean + 2 * middle) / padded_count
    sum_of_squares = count * (variance + mean**2) + (low**2 + high**2) / 2 + middle**2
    padded_variance = max(sum_of_squares / padded_count - centre**2, 0)
    margin = _Z * math.sqrt(padded_variance / padded_count)
    return Estimate(mean, centre - margin, centre + margin).covering(mean, mean).clipped(low, high)


def t_quantile(degrees_of_freedom: float) -> float:
    """Return how many standard errors Student's 95% interval reaches from its centre."""
    from scipy.special import stdtrit  # scipy is slow to import

    return float(stdtrit(degrees_of_freedom, UPPER_QUANTILE))


def student(values: Sequence[float] | np.ndarray) -> Estimate:
    """Return the values' mean with Student's t interval, which has no width for a single value."""
    mean = float(np.mean(values))
    count = len(values)
    if count == 1:
        return Estimate(mean, mean, mean)
    margin = t_quantile(count - 1) * float(np.std(values, ddof=1)) / math.sqrt(count)
    return Estimate(mean, mean - margin, mean + margin)
