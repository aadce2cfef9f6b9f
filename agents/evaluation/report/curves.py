"""The charts of learning curves, with a panel for each task.

A run's curve is its validation win rate against its training steps. A second chart has the same
curves as shares of the winnable: each is divided by the share of its validation deals that can be
won.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from p13agents.core.about import Curve
from p13agents.evaluation.analysis.ceiling import shipped_verdicts
from p13agents.evaluation.records import UNKNOWN, WINNABLE
from p13agents.evaluation.report.lines import (
    Line,
    LineChart,
    LinePanel,
    ShareAxis,
    Tick,
    abbreviate,
    round_ticks,
)
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.statistics.kinds.base import Statistics
from p13agents.evaluation.statistics.tables import task_name
from p13agents.evaluation.statistics.types import TaskStatistics
from p13env import VALIDATION_DEALS, Rules

_RATIO_FOR_LOG_SCALE = 4  # of the longest run's steps to the shortest's
_LINEAR_SHARE = 0.25  # of the shortest run, over which a logarithmic scale is still straight
_LEAST_TICK_GAP = 0.15  # of a panel's width, on a logarithmic scale
_X_INTERVALS = 4  # between ticks, at most
_MOST_POINTS = 200  # of one line
_MARKERS_A_LINE = 4


class RunCurve(NamedTuple):
    """One run's learning curve, as two arrays of the same length."""

    steps: np.ndarray
    win_rates: np.ndarray

    @classmethod
    def from_points(cls, curve: Curve) -> "RunCurve":
        """Return the arrays of a curve that is a list of [steps, win rate]."""
        steps, win_rates = np.array(curve, float).T
        return cls(steps, win_rates)


_RunsByLabel = dict[str, list[RunCurve]]


class _StepsAxis:
    """The x axis, which all the panels share.

    It is logarithmic if a short run would otherwise be a sliver. Such an axis is still straight
    near 0, where every run begins.

    Args:
        run_lengths: The steps at which each run's curve ends.
    """

    def __init__(self, run_lengths: Sequence[float]) -> None:
        self._longest = max(*run_lengths, 1)
        shortest = min((length for length in run_lengths if length), default=self._longest)
        self.is_logarithmic = self._longest >= _RATIO_FOR_LOG_SCALE * shortest
        self._linear_steps = _LINEAR_SHARE * shortest

    def positions(self, steps: np.ndarray) -> np.ndarray:
        """Return where these steps lie, as shares of a panel's width."""
        if not self.is_logarithmic:
            return steps / self._longest
        full_width = math.asinh(self._longest / self._linear_steps)
        return np.asarray(np.arcsinh(steps / self._linear_steps) / full_width)

    def ticks(self) -> list[Tick]:
        """Return ticks at round numbers of steps."""
        if not self.is_logarithmic:
            round_steps = round_ticks(0, self._longest, _X_INTERVALS)
            return [self._tick_at(steps) for steps in round_steps if steps <= self._longest]
        ticks = [self._tick_at(0.0)]
        for exponent in range(int(math.log10(self._longest)) + 1):
            tick = self._tick_at(10.0**exponent)
            if tick.position - ticks[-1].position > _LEAST_TICK_GAP:
                ticks.append(tick)
        return ticks

    def _tick_at(self, steps: float) -> Tick:
        """Return the tick at a number of steps."""
        return Tick(float(self.positions(np.array(steps))), abbreviate(steps))


def learning_curves(
    statistics: Statistics, roster: Roster, name_tasks: bool = False
) -> dict[str, LineChart]:
    """Return the charts of learning curves by their files' names, or nothing if there are none.

    Args:
        statistics: The statistics that hold the curves.
        roster: The report's agents.
        name_tasks: Whether each panel has its task's name as a title.
    """
    win_rates: dict[str, _RunsByLabel] = {}  # by the panel's title
    shares: dict[str, _RunsByLabel] = {}
    for task in statistics.tasks:
        title = task_name(task) if name_tasks else ""
        for label in roster.line_styles:
            if label not in task.curves:
                continue
            runs = [RunCurve.from_points(curve) for curve in task.curves[label]]
            win_rates.setdefault(title, {})[label] = runs
            ceiling = _validation_ceiling(task, label)
            if ceiling:
                scaled = [RunCurve(run.steps, run.win_rates / ceiling) for run in runs]
                shares.setdefault(title, {})[label] = scaled

    charts = {}
    if win_rates:
        caption = "Validation games won during training, under each run's own rules."
        charts["curves"] = _chart(win_rates, roster, caption, "validation games won")
    if shares:
        caption = (
            "The share of the winnable validation deals that was won during training. A run that "
            f"does not record its deals is taken to have played all {len(VALIDATION_DEALS):,}."
        )
        charts["curves_of_winnable"] = _chart(shares, roster, caption, "winnable deals won")
    return charts


def _validation_ceiling(task: TaskStatistics, label: str) -> float | None:
    """Return the share of an agent's validation deals that can be won, under its own rules.

    It is None if no verdicts ship for those rules, or if the agent's runs validated differently.
    """
    abouts = task.agents[label].abouts if label in task.agents else []
    validations = set()
    for about in abouts:
        rules = about.trained_on or task.rules
        n_deals = (about.settings or {}).get("validation_games")
        if type(n_deals) is not int:  # The run does not record it, so all the deals are taken.
            n_deals = None
        validations.add((rules, n_deals))
    if len(validations) > 1:
        return None

    rules, n_deals = validations.pop() if validations else (task.rules, None)
    verdicts = _validation_verdicts(rules)[:n_deals]
    if not len(verdicts) or UNKNOWN in verdicts:
        return None
    return float(np.mean(verdicts == WINNABLE))


@functools.cache
def _validation_verdicts(rules: Rules) -> np.ndarray:
    """Return the shipped verdict of each validation deal."""
    return shipped_verdicts(VALIDATION_DEALS, rules)


def _chart(
    runs_by_title: dict[str, _RunsByLabel], roster: Roster, caption: str, y_label: str
) -> LineChart:
    """Return a chart with a panel for each title. Its caption goes on to explain what is drawn."""
    drawn: set[str] = set()
    run_lengths = []
    for runs_by_label in runs_by_title.values():
        drawn.update(runs_by_label)
        for runs in runs_by_label.values():
            run_lengths += [float(run.steps[-1]) for run in runs]
    labels = [label for label in roster.line_styles if label in drawn]

    axis = _StepsAxis(run_lengths)
    panels = [_panel(title, runs, labels, axis) for title, runs in runs_by_title.items()]
    lines = [line for panel in panels for line in panel.lines]
    if any(line.band for line in lines):
        caption += " A line is the mean of its seeds, in a band from the worst to the best."
    if any(line.runs for line in lines):
        caption += " A thin line is a seed that covers other steps than the rest."

    x_label = "training moves, log scale" if axis.is_logarithmic else "training moves"
    return LineChart(caption, x_label, y_label, roster.legend(labels), panels)


def _panel(
    title: str, runs_by_label: _RunsByLabel, legend_labels: list[str], x_axis: _StepsAxis
) -> LinePanel:
    """Return one task's panel, whose y axis ends at a round rate above its best run."""
    best_rate = 0.0
    for runs in runs_by_label.values():
        best_rate = max(best_rate, *(float(run.win_rates.max()) for run in runs))
    y_axis = ShareAxis(0, best_rate)

    lines = [
        _line(legend_labels.index(label), runs, x_axis, y_axis)
        for label, runs in runs_by_label.items()
    ]
    lines.reverse()  # The legend's first agent is drawn last, on top of the others.
    return LinePanel(title, lines, x_axis.ticks(), y_axis.ticks())


def _line(legend_index: int, runs: list[RunCurve], x_axis: _StepsAxis, y_axis: ShareAxis) -> Line:
    """Return what a panel shows of one agent's runs."""
    # Interpolate every run at all the steps within the range that they share.
    all_steps = np.unique(np.concatenate([run.steps for run in runs]))
    latest_start = max(run.steps[0] for run in runs)
    earliest_end = min(run.steps[-1] for run in runs)
    is_shared = (all_steps >= latest_start) & (all_steps <= earliest_end)
    shared_steps = _thinned(all_steps[is_shared])
    win_rates = np.array([np.interp(shared_steps, run.steps, run.win_rates) for run in runs])

    xs = x_axis.positions(shared_steps)
    mean = y_axis.points(xs, win_rates.mean(axis=0))
    band = y_axis.band(xs, win_rates.min(axis=0), win_rates.max(axis=0)) if len(runs) > 1 else []
    longer_runs = [
        y_axis.points(x_axis.positions(_thinned(run.steps)), _thinned(run.win_rates))
        for run in runs
        if run.steps[0] < latest_start or run.steps[-1] > earliest_end
    ]

    if mean:
        stride = max(len(mean) // _MARKERS_A_LINE, 1)
        markers = mean[::-stride]  # Counting from the end puts a marker on the last point.
    else:  # The runs share no steps.
        markers = [run[-1] for run in longer_runs]
    return Line(legend_index, mean, markers, band, longer_runs)


def _thinned(values: np.ndarray) -> np.ndarray:
    """Return a curve's values, thinned out evenly if they are more than a line needs."""
    n_kept = min(len(values), _MOST_POINTS)
    kept = np.linspace(0, len(values) - 1, n_kept).round().astype(int)
    return np.asarray(values[kept])
