"""Draw charts as PDF and SVG files for a paper. They read in grey, at a column's width or a page's.

All lengths are in points, and positions are from the figure's top left corner. A text's `y` is the
height of its middle.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from p13agents.evaluation.report.bars import BarChart, BarPanel
from p13agents.evaluation.report.canvas import WHITE, Anchor, Canvas
from p13agents.evaluation.report.hatches import hatch_lines
from p13agents.evaluation.report.lines import LegendEntry, LineChart, LinePanel
from p13agents.evaluation.report.pdf import as_pdf
from p13agents.evaluation.report.svg import as_svg

_PAGE_WIDTH = 468  # 6.5 inches
_COLUMN_WIDTH = 260  # Shrunk to half a page, its 8-point text is still 7.
_MARGIN = 3
_BOTTOM_MARGIN = 8  # from the middle of the last line
_LINE_HEIGHT = 11
_SMALL_TEXT = 7
_AXIS_TO_TICK_LABEL = 8

# In a legend, a sample of the line or the bar stands before each name.
_SAMPLE_END = 17
_LEGEND_NAME_START = 20
_LEGEND_ENTRY_PADDING = 26

# Bar charts.
_NAME_INDENT = 4  # under a group's heading
_SPACE_ABOVE_HEADING = 2
_TITLE_Y = 7
_REFERENCE_LINE_TOP = 13
_HALF_BAR_HEIGHT = 4
_LAST_ROW_TO_AXIS = 7
_LAST_ROW_TO_AXIS_LABEL = 27
_TICK_LENGTH = 2
_RIGHT_OF_STACKED_BARS = 14
_RIGHT_OF_PLAIN_BARS = 28  # Their values are written there.
_BARS_LEFT_OF_CENTRE = 8  # because of that room on their right
_LEAST_WIDTH_FOR_MIDDLE_TICK = 60
_NEAR_RIGHT_EDGE = 0.8  # of a panel. A centred label would stick out beyond it.
_HATCH_WIDTH = 0.6
_REFERENCE_DASHES = (2.2, 1)
_HEADING_COLOUR = "#555555"
_EMPTY_BAR_COLOUR = "#f2f2f2"

# Charts of lines. The figure is a grid of cells, and each cell holds one panel with its labels.
_MOST_PANELS_A_ROW = 3
_ONLY_CELL_HEIGHT = 160
_CELL_HEIGHT = 135
_Y_LABEL_WIDTH = 14
_Y_LABEL_X = 10
_LEFT_OF_PANEL = 30  # for the labels of the y ticks
_RIGHT_OF_PANEL = 12
_ABOVE_PANEL = 8
_ABOVE_TITLED_PANEL = 15
_BELOW_PANEL = 17
_PANELS_RIGHT_OF_CENTRE = 16
_PANELS_ABOVE_CENTRE = 6
_MARKER_RADIUS = 2.3
_MARKER_EDGE_WIDTH = 0.7
_LINE_WIDTH = 1
_USERS_LINE_WIDTH = 1.7
_THIN_LINE_WIDTH = 0.4
_BAND_OPACITY = 0.22
_GRID_COLOUR = "#d9d9d9"


class _Position(NamedTuple):
    """A point on the figure."""

    x: float
    y: float


class _Box(NamedTuple):
    """A rectangle on the figure."""

    left: float
    top: float
    width: float
    height: float

    def place(self, points: Any) -> np.ndarray:
        """Return where points lie on the figure, given as shares of this box's size."""
        shares = np.reshape(points, (-1, 2))
        return np.asarray((self.left, self.top) + shares * (self.width, self.height))


def as_files(chart: BarChart | LineChart) -> dict[str, bytes]:
    """Return the contents of a chart's files, by their suffixes."""
    canvas = draw(chart)
    return {"pdf": as_pdf(canvas), "svg": as_svg(canvas)}


def draw(chart: BarChart | LineChart) -> Canvas:
    """Draw a chart, as wide as a column if it has one panel, and as a page if it has more."""
    canvas = Canvas(_PAGE_WIDTH if len(chart.panels) > 1 else _COLUMN_WIDTH)
    if isinstance(chart, BarChart):
        last_line_y = _draw_bar_chart(canvas, chart)
    else:
        last_line_y = _draw_line_chart(canvas, chart)
    canvas.height = last_line_y + _BOTTOM_MARGIN
    return canvas


def _write_legend(
    canvas: Canvas, top: float, names: Sequence[str], are_bold: Sequence[bool]
) -> list[_Position]:
    """Write a legend's names in centred columns, and return where each one's sample begins."""
    entries = list(zip(names, are_bold, strict=True))
    widest_name = max(canvas.text_width(name, is_bold) for name, is_bold in entries)
    column_width = _LEGEND_ENTRY_PADDING + widest_name
    n_fitting = max(int(canvas.width // column_width), 1)
    n_columns = min(n_fitting, len(entries))
    left = (canvas.width - n_columns * column_width) / 2 + _MARGIN

    samples = []
    for index, (name, is_bold) in enumerate(entries):
        row, column = divmod(index, n_columns)
        sample = _Position(left + column * column_width, top + row * _LINE_HEIGHT)
        canvas.text(sample.x + _LEGEND_NAME_START, sample.y, name, bold=is_bold)
        samples.append(sample)
    return samples


# Bar charts.


def _draw_bar_chart(canvas: Canvas, chart: BarChart) -> float:
    """Draw a bar chart, and return the height of its last line of text."""
    widest_name = max(canvas.text_width(row.name, row.is_users) for row in chart.rows)
    panels_left = 2 * _MARGIN + _NAME_INDENT + widest_name
    row_ys = _write_row_names(canvas, chart)

    room_a_panel = (canvas.width - panels_left) / len(chart.panels)
    right_of_bars = _RIGHT_OF_STACKED_BARS if chart.part_names else _RIGHT_OF_PLAIN_BARS
    width = room_a_panel - right_of_bars
    for index, panel in enumerate(chart.panels):
        left = panels_left + index * room_a_panel
        _draw_bars(canvas, chart, panel, left, width, row_ys)
        _draw_bar_axis(canvas, chart, panel, left, width, axis_y=row_ys[-1] + _LAST_ROW_TO_AXIS)

    centre_of_bars = (panels_left + canvas.width) / 2 - _BARS_LEFT_OF_CENTRE
    rightmost_that_fits = canvas.width - _MARGIN - canvas.text_width(chart.axis_label) / 2
    label_x = min(centre_of_bars, rightmost_that_fits)
    label_y = row_ys[-1] + _LAST_ROW_TO_AXIS_LABEL
    canvas.text(label_x, label_y, chart.axis_label, anchor="middle")
    if not chart.part_names:
        return label_y

    legend_top = label_y + _LINE_HEIGHT + _MARGIN
    none_bold = [False] * len(chart.part_names)
    samples = _write_legend(canvas, legend_top, chart.part_names, none_bold)
    for part, sample in enumerate(samples):
        _draw_part(canvas, chart, part, [(sample.x + 2, sample.x + _SAMPLE_END, sample.y)])
    return samples[-1].y


def _write_row_names(canvas: Canvas, chart: BarChart) -> list[float]:
    """Write the agents' names and their groups' headings, and return the height of each row."""
    y = -float(_MARGIN)  # of a line just above the figure
    first_panel = chart.panels[0]
    if first_panel.title or first_panel.line:  # Leave a line for the title or the line's label.
        y += _LINE_HEIGHT

    row_ys = []
    for row in chart.rows:
        if row.heading:
            y += _LINE_HEIGHT + _SPACE_ABOVE_HEADING
            canvas.text(_MARGIN, y, row.heading, colour=_HEADING_COLOUR, size=_SMALL_TEXT)
        y += _LINE_HEIGHT
        canvas.text(_MARGIN + _NAME_INDENT, y, row.name, bold=row.is_users)
        row_ys.append(y)
    return row_ys


def _draw_bars(
    canvas: Canvas, chart: BarChart, panel: BarPanel, left: float, width: float, row_ys: list[float]
) -> None:
    """Draw a panel's title and its bars, with their intervals and values."""
    canvas.text(left, _TITLE_Y, panel.title)
    bar_at = {y: bar for y, bar in zip(row_ys, panel.bars, strict=True) if bar}
    canvas.fill([_bar_outline(left, left + width, y) for y in bar_at], _EMPTY_BAR_COLOUR)

    edges_at = {y: left + width * np.cumsum([0, *bar.parts]) for y, bar in bar_at.items()}
    n_parts = max(len(chart.part_names), 1)
    for part in range(n_parts):
        spans = [(edges[part], edges[part + 1], y) for y, edges in edges_at.items()]
        _draw_part(canvas, chart, part, spans)

    intervals = [[(left + width * end, y) for end in bar.interval] for y, bar in bar_at.items()]
    canvas.lines(intervals, width=_LINE_WIDTH)

    if not chart.part_names:
        for y in row_ys:
            value = bar_at[y].text if y in bar_at else "–"
            canvas.text(left + width + 2, y, value, size=_SMALL_TEXT)


def _draw_bar_axis(
    canvas: Canvas, chart: BarChart, panel: BarPanel, left: float, width: float, axis_y: float
) -> None:
    """Draw the axis under a panel's bars, and the reference line that stands on it."""
    canvas.lines([[(left, axis_y), (left + width, axis_y)]])
    tick_shares = (0, 0.5, 1) if width > _LEAST_WIDTH_FOR_MIDDLE_TICK else (0, 1)
    for share in tick_shares:
        x = left + width * share
        canvas.lines([[(x, axis_y), (x, axis_y + _TICK_LENGTH)]])
        # The axis label of plain bars already says "percent".
        label = f"{share:.0%}" if chart.part_names else f"{100 * share:g}"
        canvas.text(x, axis_y + _AXIS_TO_TICK_LABEL, label, anchor="middle")

    if panel.line:
        x = left + width * panel.line.position
        canvas.lines([[(x, _REFERENCE_LINE_TOP), (x, axis_y)]], dashes=_REFERENCE_DASHES)
        anchor: Anchor = "end" if panel.line.position > _NEAR_RIGHT_EDGE else "middle"
        canvas.text(x, _TITLE_Y, panel.line.label, anchor=anchor)


def _bar_outline(left: float, right: float, y: float) -> list[tuple[float, float]]:
    """Return the corners of a bar whose middle is at the height `y`."""
    top = y - _HALF_BAR_HEIGHT
    bottom = y + _HALF_BAR_HEIGHT
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def _draw_part(
    canvas: Canvas, chart: BarChart, part: int, spans: list[tuple[float, float, float]]
) -> None:
    """Draw one part of several bars, each of which is given by its left, right and middle height.

    A scale from dark to light has one colour for each part, and reads in grey. The palette of
    unordered colours has more, and needs a hatch.
    """
    canvas.fill([_bar_outline(*span) for span in spans], chart.colours[part])
    has_unordered_colours = 0 < len(chart.part_names) < len(chart.colours)
    if has_unordered_colours:
        hatch = []
        for left, right, y in spans:
            if left < right:
                hatch += hatch_lines(part, left, right, y - _HALF_BAR_HEIGHT, y + _HALF_BAR_HEIGHT)
        canvas.lines(hatch, WHITE, _HATCH_WIDTH)


# Charts of lines.


def _draw_line_chart(canvas: Canvas, chart: LineChart) -> float:
    """Draw a chart of lines, and return the height of its last line of text."""
    n_rows = math.ceil(len(chart.panels) / _MOST_PANELS_A_ROW)
    n_columns = math.ceil(len(chart.panels) / n_rows)
    cell_width = (canvas.width - _Y_LABEL_WIDTH) / n_columns
    cell_height = _ONLY_CELL_HEIGHT if n_columns == 1 else _CELL_HEIGHT
    for index, panel in enumerate(chart.panels):
        row, column = divmod(index, n_columns)
        above = _ABOVE_TITLED_PANEL if panel.title else _ABOVE_PANEL
        box = _Box(
            left=column * cell_width + (_Y_LABEL_WIDTH + _LEFT_OF_PANEL),
            top=row * cell_height + above,
            width=cell_width - (_LEFT_OF_PANEL + _RIGHT_OF_PANEL),
            height=cell_height - (above + _BELOW_PANEL),
        )
        _draw_line_axes(canvas, panel, box)
        _draw_agent_lines(canvas, chart, panel, box)

    # The axes' labels are centred on the panels, and not on the grid.
    grid_bottom = n_rows * cell_height
    panels_centre = _Position(
        x=canvas.width / 2 + _PANELS_RIGHT_OF_CENTRE, y=grid_bottom / 2 - _PANELS_ABOVE_CENTRE
    )
    canvas.text(_Y_LABEL_X, panels_centre.y, chart.y_label, anchor="middle", reads_upwards=True)
    label_y = grid_bottom + _MARGIN
    canvas.text(panels_centre.x, label_y, chart.x_label, anchor="middle")

    names = [entry.name for entry in chart.legend]
    are_bold = [entry.is_users for entry in chart.legend]
    samples = _write_legend(canvas, label_y + _LINE_HEIGHT + _MARGIN, names, are_bold)
    for (x, y), entry in zip(samples, chart.legend, strict=True):
        ends = [(x, y), (x + _SAMPLE_END, y)]
        _draw_marked_line(canvas, entry, ends, markers=[(x + _SAMPLE_END / 2, y)])
    return samples[-1].y


def _draw_line_axes(canvas: Canvas, panel: LinePanel, box: _Box) -> None:
    """Draw a panel's title, its grid, its axes and their ticks' labels."""
    canvas.text(box.left, box.top - _ABOVE_PANEL, panel.title)

    grid: list[ArrayLike] = [[(0, y), (1, y)] for y, _ in panel.y_ticks]
    grid += [[(x, 0), (x, 1)] for x, _ in panel.x_ticks]
    canvas.lines([box.place(line) for line in grid], _GRID_COLOUR, _THIN_LINE_WIDTH)
    left_and_bottom_edges = [(0, 0), (0, 1), (1, 1)]
    canvas.lines([box.place(left_and_bottom_edges)])

    for tick in panel.y_ticks:
        y = box.top + box.height * tick.position
        canvas.text(box.left - _MARGIN, y, tick.label, anchor="end", size=_SMALL_TEXT)
    labels_y = box.top + box.height + _AXIS_TO_TICK_LABEL
    for tick in panel.x_ticks:
        x = box.left + box.width * tick.position
        canvas.text(x, labels_y, tick.label, anchor="middle", size=_SMALL_TEXT)


def _draw_agent_lines(canvas: Canvas, chart: LineChart, panel: LinePanel, box: _Box) -> None:
    """Draw all the bands, and on top of them each line with its thin lines and its intervals."""
    for line in panel.lines:
        colour = chart.legend[line.legend_index].style.colour
        canvas.fill([box.place(line.band)], colour, _BAND_OPACITY)
    for line in panel.lines:
        entry = chart.legend[line.legend_index]
        colour = entry.style.colour
        canvas.lines([box.place(run) for run in line.runs], colour, _THIN_LINE_WIDTH)
        canvas.lines([box.place(ends) for ends in line.intervals], colour, _LINE_WIDTH)
        _draw_marked_line(canvas, entry, box.place(line.mean), box.place(line.markers))


def _draw_marked_line(canvas: Canvas, entry: LegendEntry, points: Any, markers: Any) -> None:
    """Draw a line through `points` in an agent's style, with its marker at each of `markers`."""
    style = entry.style
    width = _USERS_LINE_WIDTH if entry.is_users else _LINE_WIDTH
    canvas.lines([points], style.colour, width, [length * width for length in style.dashes])
    outlines = [centre + _MARKER_RADIUS * np.array(style.marker) for centre in np.array(markers)]
    inside = WHITE if style.is_hollow else style.colour
    canvas.fill(outlines, inside, edge_colour=style.colour, edge_width=_MARKER_EDGE_WIDTH)
