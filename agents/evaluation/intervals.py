"""95% intervals."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

Interval = list[float]
_Z = NormalDist().inv_cdf(0.975)


def wilson(successes: float, trials: float) -> Interval:
    """Wilson's score interval. Successes may be a mean over runs, which scipy's does not take."""
    if not trials:
        return [0.0, 1.0]
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(successes * (1 - successes / trials) + _Z**2 / 4) / (trials + _Z**2)
    return [centre - half if successes else 0.0, centre + half if successes < trials else 1.0]


def share_with_unknowns(successes: float, fewest: int, most: int) -> Interval:
    """A share whose denominator is only known to lie between `fewest` and `most`."""
    return [wilson(successes, most)[0], wilson(successes, fewest)[1]]


def mean_interval(values: np.ndarray, low: float, high: float) -> Interval:
    """For a mean over deals of values between two bounds.

    Half an observation at each bound and one in the middle keep it from collapsing when all values
    agree. For paired wins this is Agresti and Min's interval.
    """
    count, middle = len(values) + 2, (low + high) / 2
    values = values.astype(np.float64)
    mean = (values.sum() + 2 * middle) / count
    squares = (values @ values + (low**2 + high**2) / 2 + middle**2) / count
    half = _Z * math.sqrt(max(squares - mean**2, 0) / count)
    actual = float(values.mean())
    return [max(min(float(mean - half), actual), low), min(max(float(mean + half), actual), high)]


def student(values: Sequence[float] | np.ndarray) -> Interval:
    """Student's t interval for a mean. One value gives no width."""
    from scipy.special import stdtrit

    count, mean = len(values), float(np.mean(values))
    half = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5 if count > 1 else 0
    return [mean - float(half), mean + float(half)]


def envelope(*intervals: Interval) -> Interval:
    """The smallest interval that holds them all, cut to the range of a share."""
    lows, highs = zip(*intervals, strict=True)
    return [max(min(lows), 0.0), min(max(highs), 1.0)]


def margin(values: Sequence[float] | np.ndarray) -> float:
    """How far Student's interval reaches from the mean of some runs' figures."""
    low, high = student(values)
    return (high - low) / 2


def widen(
    centre: float, interval: Interval, *margins: float, low: float = 0, high: float = 1
) -> Interval:
    """An interval over deals, with the margins over seeds added to each side, in quadrature."""
    if any(margins):
        below, above = (math.hypot(end - centre, *margins) for end in interval)
        interval = [centre - below, centre + above]
    return [float(max(interval[0], low)), float(min(interval[1], high))]


def paired_gap(first: np.ndarray, second: np.ndarray) -> tuple[float, Interval]:
    """The first's wins less the second's, deal by deal. Each is (runs, deals)."""
    gaps = first.mean(0) - second.mean(0)
    gap, seeds = float(gaps.mean()), [margin(wins.mean(1)) for wins in (first, second)]
    return gap, widen(gap, mean_interval(gaps, -1, 1), *seeds, low=-1)


def ratio_interval(parts: np.ndarray, wholes: np.ndarray) -> Interval:
    """For a share of moves, from each deal's part and whole. A deal's moves hang together."""
    total = float(wholes.sum())
    share = float(parts.sum()) / total
    half = margin(parts - share * wholes) * len(wholes) / total
    return envelope(wilson(float(parts.sum()), total), [share - half, share + half])
