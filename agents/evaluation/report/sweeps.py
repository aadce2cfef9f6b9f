"""The settings in which the user's agents differ: their table, and the charts of swept ones.

A *series* is a set of agents of one method that differ in one setting alone. That setting is then
*swept*, and its chart has each of its series. A setting whose values are numbers gets a line for
each series. Any other gets a bar for each value.
"""

import json
import math
import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from p13agents.evaluation.report.bars import BarChart, BarPanel, BarRow, share_bar
from p13agents.evaluation.report.lines import (
    LegendEntry,
    Line,
    LineChart,
    LinePanel,
    ShareAxis,
    Tick,
    abbreviate,
)
from p13agents.evaluation.report.roster import MOST_AGENTS, Roster, short_names
from p13agents.evaluation.report.styles import line_style
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.base import Statistics
from p13agents.evaluation.statistics.settings import differing_settings
from p13agents.evaluation.statistics.tables import share_cell
from p13agents.support.console import printable
from p13agents.support.tabular import Row, Table

_MOST_SETTING_COLUMNS = 4  # More settings than these share one column.
_MOST_CHARTS = 6
_LONGEST_FILE_NAME = 60
_NO_VALUE = "–"
# Its default follows `steps`, so a sweep over those would seem to change two settings at once.
_FOLLOWS_OTHER_SETTINGS = "validate_every"

_RATIO_FOR_LOG_SCALE = 4  # of the largest value to the smallest, at least
# These are shares of a panel's width.
_SIDE_MARGIN = 0.06
_SERIES_SHIFT = 0.012  # between two series, so that their intervals do not hide each other
_CHARACTER_WIDTH = 0.03  # of a tick's label, on a phone


class _Point(NamedTuple):
    """An agent in a series, with its value of the swept setting and its score."""

    label: str
    value: Any
    score: Estimate


class _Series(NamedTuple):
    """Agents that differ in one setting alone, in order, and the other settings that they share."""

    points: list[_Point]
    shared: dict[str, Any]


def settings_table(statistics: Statistics, roster: Roster) -> dict[str, Table]:
    """Return the table of the settings in which the user's agents differ, if there are any."""
    settings_by_label = statistics.settings_of(roster.own_labels)
    differing = differing_settings(settings_by_label)
    if not differing:
        return {}
    has_a_column_each = len(differing) <= _MOST_SETTING_COLUMNS

    rows: list[Row] = []
    for label, settings in settings_by_label.items():
        if has_a_column_each:
            cells = [
                _as_text(settings[name]) if name in settings else _NO_VALUE for name in differing
            ]
        else:
            cells = [_describe({name: settings[name] for name in differing if name in settings})]
        rows.append(
            [statistics.name_cell(label), *cells, share_cell(statistics.performance(label))]
        )

    caption = "The settings in which the agents differ."
    if any(_NO_VALUE in row for row in rows):
        caption += " A dash marks a setting that an agent lacks, or in which its runs differ."
    text_head = ["Agent", *(differing if has_a_column_each else ["Settings"])]
    head = [*text_head, statistics.score_name.capitalize()]
    return {"settings": Table(caption, head, rows, text_columns=range(len(text_head)))}


def sweep_charts(statistics: Statistics, roster: Roster) -> dict[str, LineChart | BarChart]:
    """Return a chart of the score against each swept setting, by the names of their files."""
    settings_by_label = statistics.settings_of(roster.own_labels)
    charts: dict[str, LineChart | BarChart] = {}
    for setting in differing_settings(settings_by_label):
        series = _series_of(setting, settings_by_label, statistics)
        if not series or len(charts) == _MOST_CHARTS:
            continue
        safe_name = re.sub(r"\W", "_", setting, flags=re.ASCII)
        file_name = f"sweep_{safe_name[:_LONGEST_FILE_NAME]}"
        values = [point.value for one in series for point in one.points]
        if all(_is_number(value) for value in values):
            charts[file_name] = _line_chart(setting, series, statistics, roster)
        else:
            charts[file_name] = _bar_chart(setting, series, statistics)
    return charts


# Finding the series.


def _series_of(
    setting: str, settings_by_label: dict[str, dict[str, Any]], statistics: Statistics
) -> list[_Series]:
    """Return each series over a setting, which has at least two of its values."""
    series_by_key: dict[str, _Series] = {}
    for label, settings in settings_by_label.items():
        score = statistics.performance(label)
        if setting not in settings or score is None or math.isnan(score.value):
            continue
        shared = {
            name: value
            for name, value in settings.items()
            if name not in (setting, _FOLLOWS_OTHER_SETTINGS)
        }
        method = statistics.abouts(label)[0].source_sha256
        key = json.dumps([method, shared], sort_keys=True)
        series = series_by_key.setdefault(key, _Series([], shared))
        series.points.append(_Point(label, settings[setting], score))

    swept = []
    for series in series_by_key.values():
        series.points.sort(key=lambda point: _sort_key(point.value))
        if series.points[0].value != series.points[-1].value:
            swept.append(series)
    swept = swept[:MOST_AGENTS]  # The agents came with the best first.
    swept.sort(key=lambda series: [_sort_key(value) for value in series.shared.values()])
    return swept


def _series_names(series: list[_Series]) -> list[str]:
    """Name each series by the settings that tell it from the others, or else by its labels."""
    differing = differing_settings({str(index): one.shared for index, one in enumerate(series)})
    names = [
        _describe({name: one.shared[name] for name in differing if name in one.shared})
        for one in series
    ]
    if not all(names) or len(set(names)) < len(names):
        names = [_name_from_labels(one) for one in series]
    shortened = short_names(names)
    return [shortened[name] for name in names]


def _name_from_labels(series: _Series) -> str:
    """Return the whole words with which all the labels of a series begin, or its first label."""
    labels = [point.label for point in series.points]
    common_start = os.path.commonprefix(labels)  # noqa: RUF071
    return common_start.rpartition("-")[0] or labels[0]


def _is_number(value: Any) -> bool:
    """Return whether a setting's value has a place on an axis. A bool has none."""
    return type(value) in (int, float) and math.isfinite(value)


def _sort_key(value: Any) -> tuple[float, str]:
    """Return a key that puts numbers in order, and then all other values by their text."""
    return (value, "") if _is_number(value) else (math.inf, _as_text(value))


def _as_text(value: Any) -> str:
    """Write a setting's value."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _describe(settings: dict[str, Any]) -> str:
    """Write some settings, such as "gamma=0.9, anneal=True"."""
    return ", ".join(f"{name}={_as_text(value)}" for name, value in settings.items())


# The charts.


class _SettingAxis:
    """An x axis for a setting's values. It is logarithmic if that spreads them more evenly."""

    def __init__(self, values: Sequence[float]) -> None:
        self._values = sorted(set(values))
        linear = np.array(self._values, float)
        logs = _on_log_scale(linear)
        scaled = linear
        self.is_logarithmic = False
        if logs is not None and _least_gap(logs) > _least_gap(linear):
            scaled = logs
            self.is_logarithmic = True
        shares = (scaled - scaled[0]) / np.ptp(scaled)
        positions = _SIDE_MARGIN + shares * (1 - 2 * _SIDE_MARGIN)
        self.position_of = dict(zip(self._values, positions.tolist(), strict=True))

    def ticks(self) -> list[Tick]:
        """Return a tick at each value whose label has room beside the one before it."""
        ticks = []
        taken_up_to = -math.inf
        for value, position in self.position_of.items():
            label = abbreviate(float(f"{value:.4g}"))
            half_width = (len(label) + 1) * _CHARACTER_WIDTH / 2
            if position - half_width >= taken_up_to:
                ticks.append(Tick(position, label))
                taken_up_to = position + half_width
        return ticks


def _on_log_scale(values: np.ndarray) -> np.ndarray | None:
    """Return the logarithms of rising values, or None if one is negative or all are close.

    A weight is often swept over 0 and some powers of ten. The 0 then stands one step to the left.
    """
    if values[0] < 0:
        return None
    positive = values[values > 0]
    if positive[-1] < _RATIO_FOR_LOG_SCALE * positive[0]:
        return None
    logs = np.log(positive)
    if values[0] == 0:
        mean_step = np.diff(logs).mean()
        logs = np.insert(logs, 0, logs[0] - mean_step)
    return np.asarray(logs)


def _least_gap(values: np.ndarray) -> float:
    """Return the least distance between rising values, as a share of their whole range."""
    return float(np.diff(values).min() / np.ptp(values))


def _line_chart(
    setting: str, series: list[_Series], statistics: Statistics, roster: Roster
) -> LineChart:
    """Return the chart of a number. A baseline that is in no series is a level line."""
    points = [point for one in series for point in one.points]
    scores = [point.score for point in points]
    labels_in_no_series = set(statistics.ranking) - {point.label for point in points}
    baseline_score = None
    if roster.baseline in labels_in_no_series:
        baseline_score = statistics.performance(roster.baseline)
    if baseline_score:
        scores.append(baseline_score)
    x_axis = _SettingAxis([point.value for point in points])
    y_axis = ShareAxis(min(score.low for score in scores), max(score.high for score in scores))

    names = _series_names(series)
    shift = min(_SERIES_SHIFT, _SIDE_MARGIN / len(series))
    lines = []
    for index, one in enumerate(series):
        offset = shift * (index - (len(series) - 1) / 2)
        xs = [x_axis.position_of[point.value] + offset for point in one.points]
        means = y_axis.points(xs, [point.score.value for point in one.points])
        intervals = [
            y_axis.points([x, x], point.score.interval)
            for x, point in zip(xs, one.points, strict=True)
        ]
        lines.append(Line(index, means, markers=means, intervals=intervals))

    caption = _caption(setting, statistics)
    if roster.baseline and baseline_score:
        value, low, high = baseline_score
        level = y_axis.points([0, 1], [value, value])
        band = y_axis.band([0, 1], [low, low], [high, high])
        lines.insert(0, Line(len(series), level, markers=level, band=band))
        names.append(roster.short_names[roster.baseline])
        caption += " The level line is the baseline."

    legend = [
        LegendEntry(name, is_users=False, style=line_style(index))
        for index, name in enumerate(names)
    ]
    x_label = printable(f"{setting}, log scale" if x_axis.is_logarithmic else setting)
    panel = LinePanel("", lines, x_axis.ticks(), y_axis.ticks())
    return LineChart(caption, x_label, statistics.score_name, legend, [panel])


def _bar_chart(setting: str, series: list[_Series], statistics: Statistics) -> BarChart:
    """Return the chart of a setting whose values are categories, with a heading for each series."""
    headings = _series_names(series) if len(series) > 1 else [""]
    rows = []
    bars = []
    for heading, one in zip(headings, series, strict=True):
        texts = [_describe({setting: point.value}) for point in one.points]
        names = short_names(texts)
        for index, (text, point) in enumerate(zip(texts, one.points, strict=True)):
            rows.append(BarRow(names[text], is_users=False, heading="" if index else heading))
            bars.append(share_bar(point.score))
    axis_label = f"{statistics.score_name}, in percent"
    return BarChart(_caption(setting, statistics), axis_label, rows, [BarPanel(bars)])


def _caption(setting: str, statistics: Statistics) -> str:
    """Return the caption of a setting's chart."""
    return printable(f"The {statistics.score_name} against {setting}, with intervals.")
