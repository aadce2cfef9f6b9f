"""The chart of learning curves, as plain data, with a panel for each task.

`templates/charts.html.jinja` draws it on the page, and `drawing` as files. A run's curve is its
validation win rate against its training steps. In the chart, a position is given as shares of the
panel's width and height, from its top left corner.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from p13agents.core.about import Curve
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.report.styles import LineStyle
from p13agents.evaluation.statistics.kinds.base import Statistics
from p13agents.evaluation.statistics.tables import task_name

_RATIO_FOR_LOG_SCALE = 4  # of the longest run's steps to the shortest's
_LINEAR_SHARE = 0.25  # of the shortest run, over which a logarithmic scale is still straight
_LEAST_TICK_GAP = 0.15  # of a panel's width, on a logarithmic scale
_X_INTERVALS = 4  # between ticks, at most
_Y_INTERVALS = 5
_ROUND_NUMBERS = (1, 2, 2.5, 5, 10)  # Times a power of ten, these are the gaps between ticks.
_SUFFIXES = ("", "k", "M", "G", "T")  # for each power of 1,000
_MOST_POINTS = 200  # of one line
_MARKERS_A_LINE = 4
_DECIMALS = 4  # of a position

Points = list[list[float]]  # Each is [x, y].


class RunCurve(NamedTuple):
    """One run's learning curve, as two arrays of the same length."""

    steps: np.ndarray
    win_rates: np.ndarray

    @classmethod
    def from_points(cls, curve: Curve) -> "RunCurve":
        """Return the arrays of a curve that is a list of [steps, win rate]."""
        steps, win_rates = np.array(curve, float).T
        return cls(steps, win_rates)


class AgentLine(NamedTuple):
    """What a panel shows of one agent.

    Attributes:
        legend_index: The agent's index in the chart's legend.
        mean: The mean of its runs, over the steps that they all cover.
        band: The outline around its worst and best run, or nothing for a single run.
        runs: Each run that covers other steps than the mean does.
        markers: Where its markers stand.
    """

    legend_index: int
    mean: Points
    band: Points
    runs: list[Points]
    markers: Points


class Tick(NamedTuple):
    """A labelled position on an axis."""

    position: float
    label: str


class CurvePanel(NamedTuple):
    """One task's curves. The lines are in the order in which they are drawn."""

    title: str
    lines: list[AgentLine]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


class LegendEntry(NamedTuple):
    """An agent in the legend: its short name, whether it is the user's, and its line's style."""

    name: str
    is_users: bool
    style: LineStyle


@dataclass(frozen=True)
class CurveChart:
    """A chart of learning curves. `axis_label` is that of the x axis."""

    caption: str
    axis_label: str
    legend: list[LegendEntry]
    panels: list[CurvePanel]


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
            round_steps = _round_ticks(self._longest, _X_INTERVALS)
            return [self._tick_at(steps) for steps in round_steps if steps <= self._longest]
        ticks = [self._tick_at(0.0)]
        for exponent in range(int(math.log10(self._longest)) + 1):
            tick = self._tick_at(10.0**exponent)
            if tick.position - ticks[-1].position > _LEAST_TICK_GAP:
                ticks.append(tick)
        return ticks

    def _tick_at(self, steps: float) -> Tick:
        """Return the tick at a number of steps."""
        return Tick(float(self.positions(np.array(steps))), _abbreviate(steps))


def learning_curves(
    statistics: Statistics, roster: Roster, name_tasks: bool = False
) -> dict[str, CurveChart]:
    """Return the chart of learning curves under its file name, or nothing if there are none.

    Args:
        statistics: The statistics that hold the curves.
        roster: The report's agents.
        name_tasks: Whether each panel has its task's name as a title.
    """
    tasks = [task for task in statistics.tasks if task.curves.keys() & roster.line_styles.keys()]
    if not tasks:
        return {}
    labels = [label for label in roster.line_styles if any(label in task.curves for task in tasks)]

    runs_by_panel = []  # for each task, each agent's runs by its index in the legend
    run_lengths = []
    has_groups = False
    for task in tasks:
        runs_by_agent = {}
        for legend_index, label in enumerate(labels):
            if label in task.curves:
                runs = [RunCurve.from_points(curve) for curve in task.curves[label]]
                runs_by_agent[legend_index] = runs
                run_lengths += [float(run.steps[-1]) for run in runs]
                has_groups |= len(runs) > 1
        runs_by_panel.append(runs_by_agent)

    axis = _StepsAxis(run_lengths)
    panels = [
        _panel(task_name(task) if name_tasks else "", runs_by_agent, axis)
        for task, runs_by_agent in zip(tasks, runs_by_panel, strict=True)
    ]
    legend = [
        LegendEntry(roster.short_names[label], roster.is_users(label), roster.line_styles[label])
        for label in labels
    ]
    axis_label = "training moves, log scale" if axis.is_logarithmic else "training moves"
    return {"curves": CurveChart(_caption(panels, has_groups), axis_label, legend, panels)}


def _caption(panels: list[CurvePanel], has_groups: bool) -> str:
    """Return the chart's caption, which explains only what is drawn."""
    caption = "Validation games won during training, under each run's own rules."
    if has_groups:
        caption += " A line is the mean of its seeds, in a band from the worst to the best."
    for panel in panels:
        if any(line.runs for line in panel.lines):
            return caption + " A thin line is a seed that covers other steps than the rest."
    return caption


def _panel(title: str, runs_by_agent: dict[int, list[RunCurve]], axis: _StepsAxis) -> CurvePanel:
    """Return one task's panel, whose y axis ends at a round rate above its best run."""
    best_rate = 0.0
    for runs in runs_by_agent.values():
        best_rate = max(best_rate, *(float(run.win_rates.max()) for run in runs))
    tick_rates = _round_ticks(best_rate or 1, _Y_INTERVALS)
    top_rate = tick_rates[-1]
    y_ticks = [Tick(1 - rate / top_rate, f"{100 * rate:g}%") for rate in tick_rates]

    lines = [_line(index, runs, axis, top_rate) for index, runs in runs_by_agent.items()]
    lines.reverse()  # The legend's first agent is drawn last, on top of the others.
    return CurvePanel(title, lines, axis.ticks(), y_ticks)


def _line(legend_index: int, runs: list[RunCurve], axis: _StepsAxis, top_rate: float) -> AgentLine:
    """Return what a panel shows of one agent's runs."""

    def as_points(steps: np.ndarray, win_rates: np.ndarray) -> Points:
        """Return a curve's positions in the panel, thinned out evenly if it has many."""
        points = np.column_stack([axis.positions(steps), 1 - win_rates / top_rate])
        n_kept = min(len(steps), _MOST_POINTS)
        kept = np.linspace(0, len(steps) - 1, n_kept).round().astype(int)
        return list(points[kept].round(_DECIMALS).tolist())

    # Interpolate every run at all the steps within the range that they share.
    all_steps = np.unique(np.concatenate([run.steps for run in runs]))
    latest_start = max(run.steps[0] for run in runs)
    earliest_end = min(run.steps[-1] for run in runs)
    shared_steps = all_steps[(all_steps >= latest_start) & (all_steps <= earliest_end)]
    win_rates = np.array([np.interp(shared_steps, run.steps, run.win_rates) for run in runs])

    mean = as_points(shared_steps, win_rates.mean(axis=0))
    band: Points = []
    if len(runs) > 1:
        lower_edge = as_points(shared_steps, win_rates.min(axis=0))
        upper_edge = as_points(shared_steps, win_rates.max(axis=0))
        band = [*lower_edge, *reversed(upper_edge)]
    longer_runs = [
        as_points(run.steps, run.win_rates)
        for run in runs
        if not np.isin(run.steps, shared_steps).all()
    ]

    if mean:
        stride = max(len(mean) // _MARKERS_A_LINE, 1)
        markers = mean[::-stride]  # Counting from the end puts a marker on the last point.
    else:  # The runs share no steps.
        markers = [run[-1] for run in longer_runs]
    return AgentLine(legend_index, mean, band, longer_runs, markers)


def _round_ticks(most: float, n_intervals: int) -> list[float]:
    """Return evenly spaced round numbers, from 0 to the first that reaches `most`."""
    power_of_ten = 10.0 ** math.floor(math.log10(most / n_intervals))
    gaps = [number * power_of_ten for number in _ROUND_NUMBERS]
    # Both tolerances keep a rounding error from costing a wider gap, or one more tick.
    gap = next(gap for gap in gaps if gap * n_intervals >= most * 0.999)
    n_gaps = math.ceil(most / gap - 1e-9)
    return [gap * count for count in range(n_gaps + 1)]


def _abbreviate(number: float) -> str:
    """Write a number of steps in short, such as "250k" or "1M"."""
    power = int(math.log10(max(number, 1)) // 3)  # of 1,000
    power = min(power, len(_SUFFIXES) - 1)
    return f"{number / 1000**power:g}{_SUFFIXES[power]}"
