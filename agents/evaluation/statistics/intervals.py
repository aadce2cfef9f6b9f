"""Figures with their 95% intervals."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

_Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    value: float  # NaN where there is nothing to take a share of
    low: float
    high: float

    def widened(self, *margins: float, low: float = 0, high: float = 1) -> "Estimate":
        """An interval over deals, with the margins over seeds added to each side, in quadrature."""
        value, *ends = self
        if any(margins):
            below, above = (math.hypot(end - value, *margins) for end in ends)
            ends = [value - below, value + above]
        return Estimate(value, float(max(ends[0], low)), float(min(ends[1], high)))

    def reaching(self, low: float, high: float) -> "Estimate":
        return Estimate(self.value, min(self.low, low), max(self.high, high))

    def negated(self) -> "Estimate":
        return Estimate(0 - self.value, 0 - self.high, 0 - self.low)


def wilson(successes: float, trials: float) -> Estimate:
    """Wilson's score interval. Successes may be a mean over runs, which scipy's does not take."""
    if not trials:
        return Estimate(math.nan, 0.0, 1.0)
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(successes * (1 - successes / trials) + _Z**2 / 4) / (trials + _Z**2)
    low, high = centre - half if successes else 0.0, centre + half if successes < trials else 1.0
    return Estimate(successes / trials, low, high)


def bounded_mean(values: np.ndarray, low: float, high: float) -> Estimate:
    """For a mean over deals of values between two bounds.

    Half an observation at each bound and one in the middle keep it from collapsing when all values
    agree. For paired wins this is Agresti and Min's interval.
    """
    count, middle = len(values) + 2, (low + high) / 2
    values = values.astype(np.float64)
    mean = float(values.sum() + 2 * middle) / count
    squares = (values @ values + (low**2 + high**2) / 2 + middle**2) / count
    half, actual = _Z * math.sqrt(max(squares - mean**2, 0) / count), float(values.mean())
    return Estimate(actual, max(min(mean - half, actual), low), min(max(mean + half, actual), high))


def margin(values: Sequence[float] | np.ndarray) -> float:
    """How far Student's t interval reaches from a mean. One value gives no width."""
    from scipy.special import stdtrit

    count = len(values)
    return (
        float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5) if count > 1 else 0
    )


def student(values: Sequence[float] | np.ndarray) -> Estimate:
    mean, half = float(np.mean(values)), margin(values)
    return Estimate(mean, mean - half, mean + half)


def paired_gap(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The first's wins less the second's, deal by deal. Each is (runs, deals)."""
    seeds = (margin(wins.mean(1)) for wins in (first, second))
    return bounded_mean(first.mean(0) - second.mean(0), -1, 1).widened(*seeds, low=-1)
