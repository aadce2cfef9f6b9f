"""Charts of lines, as plain data: what learning curves, sweeps and profiles are made of.

`templates/charts.html.jinja` draws them on the page, and `drawing` as files. A position is given as
shares of the panel's width and height, from its top left corner.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from p13agents.evaluation.report.styles import LineStyle

_Y_INTERVALS = 5  # between ticks, at most, on an axis that starts at 0
_ROUND_NUMBERS = (1, 2, 2.5, 5, 10)  # Times a power of ten, these are the gaps between ticks.
_SUFFIXES = ("", "k", "M", "G", "T")  # for each power of 1,000
_DECIMALS = 4  # of a position

Points = list[list[float]]  # Each is [x, y].


class Line(NamedTuple):
    """What a panel shows of one entry of the legend.

    Attributes:
        legend_index: The entry's index in the chart's legend.
        mean: The line itself.
        markers: Where its markers stand.
        band: The outline of a shaded band around it, if it has one.
        runs: Thin lines, for the runs that cover other steps than the mean does.
        intervals: The two ends of each error bar.
    """

    legend_index: int
    mean: Points
    markers: Points
    band: Sequence[list[float]] = ()
    runs: Sequence[Points] = ()
    intervals: Sequence[Points] = ()


class Tick(NamedTuple):
    """A labelled position on an axis."""

    position: float
    label: str


class LinePanel(NamedTuple):
    """One panel of a chart. The lines are in the order in which they are drawn."""

    title: str
    lines: list[Line]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


class LegendEntry(NamedTuple):
    """A line in the legend: its short name, whether it is the user's, and its style."""

    name: str
    is_users: bool
    style: LineStyle


@dataclass(frozen=True)
class LineChart:
    """A chart of lines, whose panels share their legend and their axes' labels."""

    caption: str
    x_label: str
    y_label: str
    legend: list[LegendEntry]
    panels: list[LinePanel]


class ShareAxis:
    """A y axis in percent, which runs between round numbers and holds two given shares."""

    def __init__(self, least: float, most: float) -> None:
        if most <= least:  # All the values are alike.
            least, most = 0, 1
        self._tick_shares = round_ticks(least, most, _Y_INTERVALS)
        self._top = self._tick_shares[-1]

    @classmethod
    def up_to_one(cls, most: float) -> "ShareAxis":
        """Return an axis whose ticks run from 0 to 100%, with room above them for `most`."""
        axis = cls(0, 1)
        axis._top = max(most, 1)
        return axis

    def ticks(self) -> list[Tick]:
        """Return its ticks, from the bottom."""
        return [Tick(float(self._y(share)), f"{100 * share:g}%") for share in self._tick_shares]

    def points(self, xs: ArrayLike, shares: ArrayLike) -> Points:
        """Return the points in the panel of these shares, at these positions across it."""
        return list(np.column_stack([xs, self._y(shares)]).round(_DECIMALS).tolist())

    def band(self, xs: ArrayLike, lows: ArrayLike, highs: ArrayLike) -> Points:
        """Return the outline of the band between two lines."""
        return [*self.points(xs, lows), *reversed(self.points(xs, highs))]

    def _y(self, shares: ArrayLike) -> np.ndarray:
        """Return how far down the panel these shares lie."""
        bottom = self._tick_shares[0]
        return np.asarray((self._top - np.asarray(shares)) / (self._top - bottom))


def round_ticks(least: float, most: float, n_intervals: int) -> list[float]:
    """Return evenly spaced round numbers, the fewest that reach from `least` to `most`."""
    extent = most - least
    power_of_ten = 10.0 ** math.floor(math.log10(extent / n_intervals))
    gaps = [number * power_of_ten for number in _ROUND_NUMBERS]
    # The tolerances keep a rounding error from costing a wider gap, or one more tick.
    gap = next(gap for gap in gaps if gap * n_intervals >= extent * 0.999)
    first = math.floor(least / gap + 1e-9)
    last = math.ceil(most / gap - 1e-9)
    return [gap * count for count in range(first, last + 1)]


def abbreviate(number: float) -> str:
    """Write a number in short, such as "0.003", "250k" or "1M"."""
    power = int(math.log10(max(abs(number), 1)) // 3)  # of 1,000
    power = min(power, len(_SUFFIXES) - 1)
    return f"{number / 1000**power:g}{_SUFFIXES[power]}"
