"""Charts as files for a paper. They read in grey, at a column's width or a page's.

All is laid out here, in points from the top left: matplotlib's axes and layouts take five times
as long, and a suite has some thirty charts.
"""

import io
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from p13agents.evaluation.report.bars import Bars, Panel
from p13agents.evaluation.report.cast import Look
from p13agents.evaluation.report.curves import Curves, Plot
from p13agents.evaluation.report.fonts import Fonts

COLUMN, PAGE_WIDTH = 260, 468  # 6.5 inches. In a column of half that, the 8-point text is still 7
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "p13",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "text.parse_math": False,  # a label with dollar signs is text
    "text.usetex": False,
    "font.family": ["DejaVu Sans", "sans-serif"],
    "hatch.linewidth": 0.6,
}
_NO_DATES = {"pdf": {"CreationDate": None}, "svg": dict.fromkeys(("Creator", "Date"))}
_ROW, _EDGE, _FAINT = 11, 3, "#d9d9d9"
_HATCHES = ("", "/////", "....", "\\\\\\\\\\", "xxxx", "----")


def as_files(charts: Sequence[Bars | Curves]) -> list[dict[str, bytes]]:
    """Each chart's files, by suffix."""
    with (
        matplotlib.rc_context(STYLE),
        warnings.catch_warnings(action="ignore"),  # of glyphs that the font lacks
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
    ):
        figures = (draw(chart, Fonts(Path(folder))) for chart in charts)
        return [{suffix: _saved(figure, suffix) for suffix in _NO_DATES} for figure in figures]


def _saved(figure: Figure, suffix: str) -> bytes:
    figure.savefig(file := io.BytesIO(), format=suffix, metadata=_NO_DATES[suffix])
    return file.getvalue()


@matplotlib.rc_context(STYLE)
def draw(chart: Bars | Curves, fonts: Fonts | None = None) -> Figure:
    sheet = _Sheet(PAGE_WIDTH if chart.panels[1:] else COLUMN, fonts or Fonts())
    height = _draw_bars(sheet, chart) if isinstance(chart, Bars) else _draw_curves(sheet, chart)
    sheet.figure.set_size_inches(sheet.width / 72, height / 72)
    sheet.inches.translate(0, height / 72)
    return sheet.figure


class _Sheet:
    def __init__(self, width: float, fonts: Fonts) -> None:
        self._fonts = fonts
        self.width, self.figure, self.inches = width, Figure(), Affine2D().scale(1 / 72, -1 / 72)
        self._points = self.inches + self.figure.dpi_scale_trans

    def text(
        self, x: float, y: float, text: str, size: float = 8, bold: bool = False, **style: Any
    ) -> None:
        font = self._fonts.of(text, size, bold)
        self.figure.text(x, y + 2.8, text, font=font, transform=self._points, **style)

    def length(self, text: str, bold: bool) -> float:
        font = self._fonts.of(text, 8, bold)
        return float(text_to_path.get_text_width_height_descent(text, font, False)[0])

    def line(self, points: Any, colour: str = "black", width: float = 0.6, **style: Any) -> None:
        xs, ys = np.reshape(np.array(points, float), (-1, 2)).T
        self.figure.add_artist(Line2D(xs, ys, lw=width, c=colour, transform=self._points, **style))

    def fill(self, outlines: Sequence[Any], colour: str, **style: Any) -> None:
        usual: Any = {"facecolor": colour, "edgecolor": "white", "linewidth": 0, "zorder": 1}
        self.figure.add_artist(PolyCollection(outlines, transform=self._points, **usual | style))

    def curve(self, points: Any, markers: Any, look: Look, is_own: bool) -> None:
        self.line(points, look.colour, 1.7 if is_own else 1, linestyle=(0, look.dashes or None))
        shapes = [point + 2.3 * np.array(look.shape) for point in np.array(markers)]
        inside = "white" if look.is_hollow else look.colour
        self.fill(shapes, inside, edgecolor=look.colour, linewidth=0.7, zorder=3)

    def legend(self, top: float, names: Sequence[str], own: Sequence[bool]) -> list[Any]:
        """Writes the names. Returns where each one's sample begins."""
        widest = 26 + max(map(self.length, names, own))
        columns = min(max(int(self.width // widest), 1), len(names))
        left = (self.width - columns * widest) / 2 + _EDGE
        rows_and_columns = (divmod(place, columns) for place in range(len(names)))
        places = [(left + column * widest, top + row * _ROW) for row, column in rows_and_columns]
        for (x, y), name, is_own in zip(places, names, own, strict=True):
            self.text(x + 20, y, name, bold=is_own)
        return places


def _box(left: float, right: float, y: float) -> list[tuple[float, float]]:
    return [(left, y - 4), (right, y - 4), (right, y + 4), (left, y + 4)]


def _hatch(chart: Bars, part: int) -> str:
    """Colours that are in no order need one, to be told apart in grey."""
    return _HATCHES[part] * (len(chart.colours) > len(chart.parts) > 0)


def _draw_bars(sheet: _Sheet, chart: Bars) -> float:
    left = 2 * _EDGE + 4 + max(sheet.length(row.name, row.is_own) for row in chart.rows)
    y, places = _ROW * (chart.panels[0].title != "" or bool(chart.panels[0].line)) - 3.0, []
    for row in chart.rows:
        if row.heading:
            sheet.text(_EDGE, y := y + _ROW + 2, row.heading, color="#555555", size=7)
        sheet.text(_EDGE + 4, y := y + _ROW, row.name, bold=row.is_own)
        places.append(y)
    across = (sheet.width - left) / len(chart.panels)
    for number, panel in enumerate(chart.panels):
        width = across - (14 if chart.parts else 28)
        _draw_panel(sheet, chart, panel, left + number * across, width, places)
    sheet.text((left + sheet.width) / 2 - 8, y := y + 27, chart.axis, ha="center")
    if chart.parts:
        samples = sheet.legend(y + 14, chart.parts, [False] * len(chart.parts))
        for part, (x, y) in enumerate(samples):
            sheet.fill([_box(x + 2, x + 17, y)], chart.colours[part], hatch=_hatch(chart, part))
    return y + 8


def _draw_panel(
    sheet: _Sheet, chart: Bars, panel: Panel, left: float, width: float, places: list[float]
) -> None:
    bars = {y: bar for y, bar in zip(places, panel.bars, strict=True) if bar}
    sheet.text(left, 7, panel.title)
    sheet.fill([_box(left, left + width, y) for y in bars], "#f2f2f2")
    edges = {y: left + width * np.cumsum([0, *bar.parts]) for y, bar in bars.items()}
    for part in range(len(chart.parts) or 1):
        boxes = [_box(own[part], own[part + 1], y) for y, own in edges.items()]
        sheet.fill(boxes, chart.colours[part], hatch=_hatch(chart, part))
    ends = ((end, y) for y, bar in bars.items() for end in (*bar.interval, np.nan))
    sheet.line([(left + width * end, y) for end, y in ends], width=1, solid_capstyle="butt")
    for y in places if not chart.parts else ():
        sheet.text(left + width + 2, y, bars[y].text if y in bars else "–", size=7)
    bottom = places[-1] + 7
    sheet.line([(left, bottom), (left + width, bottom)])
    for share in (0, 0.5, 1) if width > 60 else (0, 1):
        x = left + width * share
        sheet.line([(x, bottom), (x, bottom + 2)])
        sheet.text(
            x, bottom + 8, f"{share:.0%}" if chart.parts else f"{100 * share:g}", ha="center"
        )
    if panel.line:
        x = left + width * panel.line[0]
        sheet.line([(x, 13), (x, bottom)], linestyle="--")
        sheet.text(x, 7, panel.line[1], ha="right" if panel.line[0] > 0.8 else "center")


def _draw_curves(sheet: _Sheet, chart: Curves) -> float:
    rows = -(-len(chart.panels) // 3)
    columns = -(-len(chart.panels) // rows)
    cell = np.array([(sheet.width - 14) / columns, 160 if columns == 1 else 135])
    for number, plot in enumerate(chart.panels):
        corner = cell * divmod(number, columns)[::-1] + (44, 15 if plot.title else 8)
        _draw_plot(sheet, chart, plot, corner, cell - (42, 32 if plot.title else 25))
    y = rows * cell[1]
    won: Any = {"rotation": 90, "rotation_mode": "anchor"}
    sheet.text(10, y / 2 - 6, "validation games won", ha="center", **won)
    sheet.text(sheet.width / 2 + 16, y + 3, chart.axis, ha="center")
    names, own, _ = zip(*chart.legend, strict=True)
    samples = sheet.legend(y + 17, names, own)
    for (x, y), key in zip(samples, chart.legend, strict=True):
        sheet.curve([(x, y), (x + 17, y)], [(x + 8.5, y)], key.look, key.is_own)
    return float(y + 8)


def _draw_plot(
    sheet: _Sheet, chart: Curves, plot: Plot, corner: np.ndarray, size: np.ndarray
) -> None:
    def placed(points: Any) -> np.ndarray:
        return np.asarray(corner + size * np.reshape(points, (-1, 2)))

    (left, top), (_, bottom) = corner, corner + size
    sheet.text(left, top - 8, plot.title)
    grid = [[(0, y), (1, y), (np.nan, y)] for y, _ in plot.up]
    grid += [[(x, 0), (x, 1), (x, np.nan)] for x, _ in plot.across]
    sheet.line(placed(grid), _FAINT, 0.4, zorder=0)
    sheet.line(placed([(0, 0), (0, 1), (1, 1)]))
    for y, text in plot.up:
        sheet.text(left - 3, top + size[1] * y, text, ha="right", size=7)
    for x, text in plot.across:
        sheet.text(left + size[0] * x, bottom + 8, text, ha="center", size=7)
    for line in plot.lines:
        _, is_own, look = chart.legend[line.key]
        sheet.fill([placed(line.band)] * bool(line.band), look.colour, alpha=0.22)
        for run in line.runs:
            sheet.line(placed(run), look.colour, 0.4)
        sheet.curve(placed(line.mean), placed(line.markers), look, is_own)
