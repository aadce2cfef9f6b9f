"""Learning curves as data, a panel a task. Places are shares of a panel, from its top left."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from p13agents.core.about import Curve
from p13agents.evaluation.report.cast import Cast, Look
from p13agents.evaluation.statistics.tables import task_name
from p13agents.evaluation.statistics.types import Statistics

_SLIVER = 4  # where one run is this many times as long as another, the scale is logarithmic
_TICKS_APART = 0.15  # of a panel
_MOST_POINTS, _MARKERS = 200, 4

Points = list[list[float]]
Ticks = list[tuple[float, str]]
Scale = Callable[[np.ndarray], np.ndarray]


class Line(NamedTuple):
    key: int  # its place in the legend
    mean: Points  # over the steps at which all the seeds have figures
    band: Points  # the outline of their worst and best
    runs: list[Points]  # those that go on beyond the mean
    markers: Points


class Plot(NamedTuple):
    title: str
    lines: list[Line]
    across: Ticks
    up: Ticks


class Key(NamedTuple):
    name: str
    is_own: bool
    look: Look


@dataclass(frozen=True)
class Curves:
    caption: str
    axis: str
    legend: list[Key]
    panels: list[Plot]


def learning_curves(figures: Statistics, cast: Cast) -> dict[str, Curves]:
    tasks = [task for task in figures.tasks if task.curves.keys() & cast.looks]
    if not tasks:
        return {}
    labels = [label for label in cast.looks if any(label in task.curves for task in tasks)]
    groups = [task.curves[label] for task in tasks for label in labels if label in task.curves]
    is_log, across, steps = _steps_scale([run[-1][0] for runs in groups for run in runs])
    panels = []
    for task in tasks:
        own = {key: task.curves[label] for key, label in enumerate(labels) if label in task.curves}
        rates = _round_ticks(
            max(r for runs in own.values() for run in runs for _, r in run) or 1, 5
        )
        lines = [_line(key, runs, across, rates[-1]) for key, runs in own.items()]
        up = [(1 - rate / rates[-1], f"{100 * rate:g}%") for rate in rates]
        ticks = [(float(across(np.array(step))), _in_short(step)) for step in steps]
        panels.append(Plot(task_name(task) if figures.whole else "", lines[::-1], ticks, up))
    caption = "Validation games won during training, under each run's own rules."
    caption += " A line is the mean of its seeds, in a band from the worst to the best." * any(
        runs[1:] for runs in groups
    )
    caption += " A thin line is a seed that covers other steps than the rest." * any(
        line.runs for panel in panels for line in panel.lines
    )
    legend = [Key(cast.names[label], label in cast.own, cast.looks[label]) for label in labels]
    return {"curves": Curves(caption, "training moves" + ", log scale" * is_log, legend, panels)}


def _steps_scale(lengths: Sequence[float]) -> tuple[bool, Scale, list[float]]:
    """A logarithmic one is straight near 0, where every run begins."""
    longest = max(max(lengths), 1)
    shortest = min(length or longest for length in lengths)
    if longest < _SLIVER * shortest:
        ticks = [tick for tick in _round_ticks(longest, 4) if tick <= longest]
        return False, lambda steps: steps / longest, ticks
    knee = shortest / 4

    def scale(steps: np.ndarray) -> np.ndarray:
        return np.asarray(np.arcsinh(steps / knee) / math.asinh(longest / knee))

    ticks = [0.0]
    for tick in 10.0 ** np.arange(int(math.log10(longest)) + 1):
        ticks += [tick] * bool(scale(tick) - scale(np.array(ticks[-1])) > _TICKS_APART)
    return True, scale, ticks


def _round_ticks(most: float, parts: int) -> list[float]:
    """From 0 to the first that reaches `most`."""
    power = 10.0 ** math.floor(math.log10(most / parts))
    step = next(size * power for size in (1, 2, 2.5, 5, 10) if size * power * parts >= most * 0.999)
    return [step * count for count in range(math.ceil(most / step - 1e-9) + 1)]


def _in_short(number: float) -> str:
    thousands = min(int(math.log10(max(number, 1)) // 3), 4)
    return f"{number / 1000**thousands:g}{' kMGT'[thousands]}".strip()


def _line(key: int, curves: list[Curve], across: Scale, highest: float) -> Line:
    def placed(steps: np.ndarray, rates: np.ndarray) -> Points:
        points = np.column_stack([across(steps), 1 - rates / highest])
        kept = np.linspace(0, len(steps) - 1, min(len(steps), _MOST_POINTS)).round().astype(int)
        return list(points[kept].round(4).tolist())

    runs = [np.array(run, float).T for run in curves]
    steps = np.unique(np.concatenate([run[0] for run in runs]))
    steps = steps[(steps >= max(r[0, 0] for r in runs)) & (steps <= min(r[0, -1] for r in runs))]
    rates = np.array([np.interp(steps, *run) for run in runs])
    mean = placed(steps, rates.mean(0))
    band = placed(steps, rates.min(0)) + placed(steps, rates.max(0))[::-1] if runs[1:] else []
    beyond = [placed(*run) for run in runs if not np.isin(run[0], steps).all()]
    markers = mean[:: -max(len(mean) // _MARKERS, 1)] + [run[-1] for run in beyond if not mean]
    return Line(key, mean, band, beyond, markers)
