"""What an agent gained in the last third of its training, as far as its learning curves show.

A curve does not say how many games each of its points stands for. So a straight line is fitted to
the end of each run: its rise is the gain, and the scatter around it is the noise. Each task is
judged by itself, and a change is claimed only if its 95% interval leaves out 0.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from p13agents.core.about import Curve
from p13agents.evaluation.report.curves import RunCurve
from p13agents.evaluation.report.findings import bold_name, describe_lead, sentence
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.statistics.intervals import Estimate, t_quantile
from p13agents.evaluation.statistics.kinds.base import Statistics
from p13agents.evaluation.statistics.tables import task_name
from p13agents.support.wording import points, span

# Neighbours in a dense curve share their noise, as those of a running mean do. So a line is fitted
# to the means of at most this many stretches.
_MOST_STRETCHES = 6
_LINE_PARAMETERS = 2
_FEWEST_DEGREES_OF_FREEDOM = 2  # Three rates out of a few games often lie on a line by chance.
_LEAST_CHANGE = 0.0005  # A smaller one would be written as 0.0 points.


class _Trend(NamedTuple):
    """The least-squares line through the end of one run.

    Attributes:
        rise: How much it rises over the run's last third.
        leverage: The variance of `rise`, for each unit of variance in the points.
        squared_error: The sum of the points' squared distances from the line.
        degrees_of_freedom: How many more points there are than a line needs.
    """

    rise: float
    leverage: float
    squared_error: float
    degrees_of_freedom: int


def late_gain_sentences(statistics: Statistics, roster: Roster) -> list[Markup]:
    """Say what each agent gained in the last third of its training.

    They are the user's own agents if any has curves, and never rows of the scoreboard.
    """
    labels = [label for label in roster.line_styles if label not in roster.scoreboard_labels]
    users_labels = [label for label in labels if roster.is_users(label)]

    sentences = []
    for label in users_labels or labels:
        if len(statistics.tasks) > 1:
            change = _describe_each_task(statistics, label)
        else:
            change = _describe_runs(statistics.tasks[0].curves.get(label, []))
        if change:
            name = bold_name(label)
            sentences.append(sentence("In the last third of its training, {} {}.", name, change))
    return sentences


def late_gain(curves: Sequence[Curve]) -> Estimate | None:
    """Return the mean gain of some runs in their last third, or None if points are too few."""
    trends = []
    for curve in curves:
        trend = _late_trend(RunCurve.from_points(curve))
        if trend is None:
            return None
        trends.append(trend)
    degrees_of_freedom = sum(trend.degrees_of_freedom for trend in trends)
    if degrees_of_freedom < _FEWEST_DEGREES_OF_FREEDOM:
        return None

    gain = sum(trend.rise for trend in trends) / len(trends)
    noise_variance = sum(trend.squared_error for trend in trends) / degrees_of_freedom
    leverage = sum(trend.leverage for trend in trends) / len(trends) ** 2
    margin = t_quantile(degrees_of_freedom) * math.sqrt(noise_variance * leverage)
    return Estimate(gain, gain - margin, gain + margin)


def _late_trend(run: RunCurve) -> _Trend | None:
    """Fit a line to a run's points, from the last one before its last third begins.

    The result is None if that is its very first point, since the line would span all its learning.
    """
    third = run.steps[-1] / 3
    first = int(np.count_nonzero(run.steps <= 2 * third)) - 1
    if first < 1:
        return None

    late_points = np.column_stack([run.steps / third, run.win_rates])[first:]
    stretches = np.array_split(late_points, min(len(late_points), _MOST_STRETCHES))
    means = np.array([stretch.mean(axis=0) for stretch in stretches])
    centred = means - means.mean(axis=0)
    thirds, win_rates = centred.T

    spread = float(thirds @ thirds)
    rise = float(thirds @ win_rates) / spread
    errors = win_rates - rise * thirds
    return _Trend(
        rise=rise,
        leverage=1 / spread,
        squared_error=float(errors @ errors),
        degrees_of_freedom=len(means) - _LINE_PARAMETERS,
    )


def _describe_runs(curves: Sequence[Curve]) -> str:
    """Say what an agent's runs on one task gained, or return "" if their points are too few."""
    gain = late_gain(curves)
    if gain is None:
        return ""
    text = _describe_clear_change(gain)
    if not text:
        size = f"{points(gain.value)} points ({span(gain.interval, signed=True)})"
        text = f"showed no change beyond the noise: {size}"
    if len(curves) > 1:
        text += f", as the mean of {len(curves)} runs"
    return text


def _describe_each_task(statistics: Statistics, label: str) -> str:
    """Say what an agent gained on each task of a suite that it has enough points for."""
    clauses = []
    unchanged = []
    for task in statistics.tasks:
        gain = late_gain(task.curves.get(label, []))
        if gain is None:
            continue
        change = _describe_clear_change(gain)
        if change:
            clauses.append(f"{change} on {task_name(task)}")
        else:
            unchanged.append(task_name(task))
    if unchanged:
        clauses.append(f"showed no change beyond the noise on {', '.join(unchanged)}")
    return "; it ".join(clauses)


def _describe_clear_change(gain: Estimate) -> str:
    """Say what was gained or lost, or return "" if the interval holds 0."""
    if gain.low > _LEAST_CHANGE:
        return f"gained {describe_lead(gain)}"
    if gain.high < -_LEAST_CHANGE:
        return f"lost {describe_lead(gain.negated())}"
    return ""
