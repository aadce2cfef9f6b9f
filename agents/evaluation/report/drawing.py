"""Draw charts as PDF and SVG files for a paper. They read in grey, at a column's width or a page's.

All lengths are in points, and positions are from the figure's top left corner. A text's `y` is the
height of its middle.
"""

import io
import math
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from p13agents.evaluation.report.bars import BarChart, BarPanel
from p13agents.evaluation.report.canvas import Canvas
from p13agents.evaluation.report.fonts import Fonts
from p13agents.evaluation.report.lines import LegendEntry, LineChart, LinePanel

# The settings under which matplotlib must both draw and save a chart.
STYLE: Any = {
    "svg.fonttype": "none",  # Text stays text.
    "svg.hashsalt": "p13",  # The same chart gives the same file.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "text.parse_math": False,  # A label with dollar signs is text.
    "text.usetex": False,
    "font.family": ["DejaVu Sans", "sans-serif"],
    "hatch.linewidth": 0.6,
}
# By suffix, the metadata that leaves the date out of a file.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Creator": None, "Date": None}}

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
_LEAST_WIDTH_FOR_MIDDLE_TICK = 60
_NEAR_RIGHT_EDGE = 0.8  # of a panel. A centred label would stick out beyond it.
_HATCHES = ("", "/" * 5, "." * 4, "\\" * 5, "x" * 4, "-" * 4)  # More signs make a denser hatch.
_HEADING_COLOUR = "#555555"
_EMPTY_BAR_COLOUR = "#f2f2f2"

# Learning curves. The figure is a grid of cells, and each cell holds one panel with its labels.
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
_MARKER_RADIUS = 2.3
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


def as_files(charts: Sequence[BarChart | LineChart]) -> list[dict[str, bytes]]:
    """Return the contents of each chart's files, by their suffixes."""
    files = []
    with (
        matplotlib.rc_context(STYLE),
        warnings.catch_warnings(action="ignore"),  # of glyphs that the font lacks
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as font_folder,
    ):
        fonts = Fonts(Path(font_folder))
        for chart in charts:
            figure = draw(chart, fonts)
            files.append({suffix: _save(figure, suffix) for suffix in _METADATA})
    return files


@matplotlib.rc_context(STYLE)
def draw(chart: BarChart | LineChart, fonts: Fonts | None = None) -> Figure:
    """Draw a chart, as wide as a column if it has one panel, and as a page if it has more."""
    width = _PAGE_WIDTH if len(chart.panels) > 1 else _COLUMN_WIDTH
    canvas = Canvas(width, fonts or Fonts())
    if isinstance(chart, BarChart):
        last_line_y = _draw_bar_chart(canvas, chart)
    else:
        last_line_y = _draw_curve_chart(canvas, chart)
    return canvas.finish(height=last_line_y + _BOTTOM_MARGIN)


def _save(figure: Figure, suffix: str) -> bytes:
    """Return the contents of a figure's file."""
    file = io.BytesIO()
    figure.savefig(file, format=suffix, metadata=_METADATA[suffix])
    return file.getvalue()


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

    label_x = (panels_left + canvas.width) / 2 - 8  # The room right of the bars does not count.
    label_x = min(label_x, canvas.width - _MARGIN - canvas.text_width(chart.axis_label, False) / 2)
    label_y = row_ys[-1] + _LAST_ROW_TO_AXIS_LABEL
    canvas.text(label_x, label_y, chart.axis_label, ha="center")
    if not chart.part_names:
        return label_y

    legend_top = label_y + _LINE_HEIGHT + _MARGIN
    none_bold = [False] * len(chart.part_names)
    samples = _write_legend(canvas, legend_top, chart.part_names, none_bold)
    for part, sample in enumerate(samples):
        outline = _bar_outline(sample.x + 2, sample.x + _SAMPLE_END, sample.y)
        canvas.fill([outline], chart.colours[part], hatch=_hatch(chart, part))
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
            canvas.text(_MARGIN, y, row.heading, color=_HEADING_COLOUR, size=_SMALL_TEXT)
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
        outlines = [_bar_outline(edges[part], edges[part + 1], y) for y, edges in edges_at.items()]
        canvas.fill(outlines, chart.colours[part], hatch=_hatch(chart, part))

    # All the intervals are one line, with a gap after each.
    interval_points = []
    for y, bar in bar_at.items():
        interval_points += [(left + width * end, y) for end in bar.interval]
        interval_points.append((np.nan, y))
    canvas.line(interval_points, width=1, solid_capstyle="butt")

    if not chart.part_names:
        for y in row_ys:
            value = bar_at[y].text if y in bar_at else "–"
            canvas.text(left + width + 2, y, value, size=_SMALL_TEXT)


def _draw_bar_axis(
    canvas: Canvas, chart: BarChart, panel: BarPanel, left: float, width: float, axis_y: float
) -> None:
    """Draw the axis under a panel's bars, and the reference line that stands on it."""
    canvas.line([(left, axis_y), (left + width, axis_y)])
    tick_shares = (0, 0.5, 1) if width > _LEAST_WIDTH_FOR_MIDDLE_TICK else (0, 1)
    for share in tick_shares:
        x = left + width * share
        canvas.line([(x, axis_y), (x, axis_y + _TICK_LENGTH)])
        # The axis label of plain bars already says "percent".
        label = f"{share:.0%}" if chart.part_names else f"{100 * share:g}"
        canvas.text(x, axis_y + _AXIS_TO_TICK_LABEL, label, ha="center")

    if panel.line:
        x = left + width * panel.line.position
        canvas.line([(x, _REFERENCE_LINE_TOP), (x, axis_y)], linestyle="--")
        alignment = "right" if panel.line.position > _NEAR_RIGHT_EDGE else "center"
        canvas.text(x, _TITLE_Y, panel.line.label, ha=alignment)


def _bar_outline(left: float, right: float, y: float) -> list[tuple[float, float]]:
    """Return the corners of a bar whose middle is at the height `y`."""
    top = y - _HALF_BAR_HEIGHT
    bottom = y + _HALF_BAR_HEIGHT
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def _hatch(chart: BarChart, part: int) -> str:
    """Return a part's hatch, which tells it from the others in grey.

    A scale from dark to light has one colour for each part, and needs no hatch. The palette of
    unordered colours has more.
    """
    has_unordered_colours = 0 < len(chart.part_names) < len(chart.colours)
    return _HATCHES[part] if has_unordered_colours else ""


# Learning curves.


def _draw_curve_chart(canvas: Canvas, chart: LineChart) -> float:
    """Draw a chart of learning curves, and return the height of its last line of text."""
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
        _draw_curve_axes(canvas, panel, box)
        _draw_agent_lines(canvas, chart, panel, box)

    # The axes' labels are centred on the panels, which lie above and right of the grid's centre.
    grid_bottom = n_rows * cell_height
    panels_centre = _Position(x=canvas.width / 2 + 16, y=grid_bottom / 2 - 6)
    canvas.text(
        _Y_LABEL_X,
        panels_centre.y,
        chart.y_label,
        ha="center",
        rotation=90,
        rotation_mode="anchor",
    )
    label_y = grid_bottom + _MARGIN
    canvas.text(panels_centre.x, label_y, chart.x_label, ha="center")

    names = [entry.name for entry in chart.legend]
    are_bold = [entry.is_users for entry in chart.legend]
    samples = _write_legend(canvas, label_y + _LINE_HEIGHT + _MARGIN, names, are_bold)
    for (x, y), entry in zip(samples, chart.legend, strict=True):
        ends = [(x, y), (x + _SAMPLE_END, y)]
        _draw_marked_line(canvas, entry, ends, markers=[(x + _SAMPLE_END / 2, y)])
    return samples[-1].y


def _draw_curve_axes(canvas: Canvas, panel: LinePanel, box: _Box) -> None:
    """Draw a panel's title, its grid, its axes and their ticks' labels."""
    canvas.text(box.left, box.top - _ABOVE_PANEL, panel.title)

    # The grid is one line, with a gap after each stroke.
    grid = [[(0, y), (1, y), (np.nan, y)] for y, _ in panel.y_ticks]
    grid += [[(x, 0), (x, 1), (x, np.nan)] for x, _ in panel.x_ticks]
    canvas.line(box.place(grid), _GRID_COLOUR, _THIN_LINE_WIDTH, zorder=0)
    left_and_bottom_edges = [(0, 0), (0, 1), (1, 1)]
    canvas.line(box.place(left_and_bottom_edges))

    for tick in panel.y_ticks:
        y = box.top + box.height * tick.position
        canvas.text(box.left - _MARGIN, y, tick.label, ha="right", size=_SMALL_TEXT)
    labels_y = box.top + box.height + _AXIS_TO_TICK_LABEL
    for tick in panel.x_ticks:
        x = box.left + box.width * tick.position
        canvas.text(x, labels_y, tick.label, ha="center", size=_SMALL_TEXT)


def _draw_agent_lines(canvas: Canvas, chart: LineChart, panel: LinePanel, box: _Box) -> None:
    """Draw each agent's band, its thin lines and its mean."""
    for line in panel.lines:
        entry = chart.legend[line.legend_index]
        bands = [box.place(line.band)] if line.band else []
        canvas.fill(bands, entry.style.colour, alpha=_BAND_OPACITY)
        for run in line.runs:
            canvas.line(box.place(run), entry.style.colour, _THIN_LINE_WIDTH)
        for ends in line.intervals:
            canvas.line(box.place(ends), entry.style.colour, _LINE_WIDTH)
        _draw_marked_line(canvas, entry, box.place(line.mean), box.place(line.markers))


def _draw_marked_line(canvas: Canvas, entry: LegendEntry, points: Any, markers: Any) -> None:
    """Draw a line through `points` in an agent's style, with its marker at each of `markers`."""
    style = entry.style
    width = _USERS_LINE_WIDTH if entry.is_users else _LINE_WIDTH
    canvas.line(points, style.colour, width, linestyle=(0, style.dashes or None))
    outlines = [centre + _MARKER_RADIUS * np.array(style.marker) for centre in np.array(markers)]
    inside = "white" if style.is_hollow else style.colour
    canvas.fill(outlines, inside, edgecolor=style.colour, linewidth=0.7, zorder=3)
