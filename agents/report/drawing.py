"""What all charts share: a style that reads in grey at a column's width, and short labels."""

import io
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from ..about import Curve
from ..evaluation.intervals import Estimate
from ..support.console import printable

MOST_AGENTS = 20  # in a chart or a table of pairs
COLUMN, PAGE_WIDTH = 4.2, 7.0  # inches. In a column of 3.25, the 9-point text is still 7
# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
_DASHES, _MARKERS = ("-", "--", "-.", ":"), "os^Dv"  # 20 pairs that need no colour
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "p13",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "text.parse_math": False,  # a label with dollar signs is text
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "hatch.linewidth": 0.6,
}
_LONGEST_LABEL = 22

Chart = Callable[[], Figure]


def as_pdf_and_svg(chart: Chart) -> tuple[bytes, str]:
    pdf, svg = io.BytesIO(), io.StringIO()
    # matplotlib warns of glyphs that its font lacks. In the SVG, the browser draws them.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        figure = chart()
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        figure.set_layout_engine(None)  # once is enough
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", metadata=blank)
    return pdf.getvalue(), svg.getvalue()


def new_axes(height: float, width: float = COLUMN) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def in_percent(axis: Axis, ticks: int = 4) -> None:
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{round(100 * value, 2):g}%")


def short_names(labels: Iterable[str]) -> dict[str, str]:
    """Each label in few characters, and no two alike."""
    whole = {label: printable(label) for label in labels}
    names = {label: _shorten(text, len(text)) for label, text in whole.items()}
    for name, count in Counter(names.values()).items():
        if count > 1:  # show where they differ
            alike = [label for label in names if names[label] == name]
            same = len(os.path.commonprefix([whole[label] for label in alike]))  # noqa: RUF071
            names |= {label: _shorten(whole[label], same + 7) for label in alike}
    counts = Counter(names.values())
    return {
        label: f"{name} #{place}" if counts[name] > 1 else name
        for place, (label, name) in enumerate(names.items(), 1)
    }


def _shorten(text: str, end: int) -> str:
    """The start of the text, and what stands before `end`."""
    most = _LONGEST_LABEL if text.isascii() else _LONGEST_LABEL * 2 // 3  # some letters are wide
    if len(text) <= most:
        return text
    start, end = most // 3, min(max(end, most), len(text))
    return f"{text[:start]}…{text[end - (most - start - 2) : end]}{'…' * (end < len(text))}"


class Cast:
    """The labels that a page's charts show, each with one name and one look throughout."""

    def __init__(self, agents: Sequence[str], others: Iterable[str] = ()) -> None:
        self.agents = list(agents[:MOST_AGENTS])
        extra = [label for label in dict.fromkeys(others) if label not in agents][:MOST_AGENTS]
        self.names = short_names([*self.agents, *extra])

    def look(self, label: str) -> dict[str, Any]:
        place = list(self.names).index(label)
        return {
            "color": COLOURS[place % len(COLOURS)],
            "linestyle": _DASHES[place % len(_DASHES)],
            "marker": _MARKERS[place % len(_MARKERS)],
            "markevery": (0.03 * (place % 5), 0.15),
        }

    def add_legend(self, figure: Figure, lines: dict[str, Any]) -> None:
        add_legend(figure, {self.names[label]: line for label, line in lines.items()})


def add_legend(figure: Figure, handles: dict[str, Any]) -> None:
    widest = 0.65 + 0.078 * max(len(name) * (1 if name.isascii() else 1.3) for name in handles)
    columns = max(int(figure.get_figwidth() / widest), 1)
    options = {"ncols": columns, "handlelength": 2.8, "columnspacing": 1}
    figure.legend(handles.values(), handles, loc="outside lower center", **options)
    figure.set_figheight(figure.get_figheight() + 0.19 * -(-len(handles) // columns))


def draw_bars(axes: Axes, rows: Sequence[Estimate | None]) -> None:
    """A bar with its interval for each row, the first at the top."""
    found = {place: row for place, row in enumerate(rows) if row and not np.isnan(row.value)}
    values, *ends = np.reshape(list(found.values()), (-1, 3)).T
    errors = np.abs(np.array(ends) - values) if found else None
    axes.barh(list(found), values, 0.68, xerr=errors, color="#7fb8d8", error_kw={"linewidth": 1})
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def draw_curves(axes: Axes, curves: Mapping[str, list[Curve]], cast: Cast) -> dict[str, Any]:
    """Each run whole. Where all of a group's runs have figures, their mean, in a band."""
    lines = {}
    for label in (label for label in cast.names if label in curves):
        runs, look = [np.array(run, float).T for run in curves[label]], cast.look(label)
        steps = np.unique(np.concatenate([run[0] for run in runs]))
        steps = steps[
            (steps >= max(r[0, 0] for r in runs)) & (steps <= min(r[0, -1] for r in runs))
        ]
        rates = np.array([np.interp(steps, *run) for run in runs])
        for run in runs if len(runs) > 1 else ():
            axes.plot(*run, color=look["color"], linestyle=look["linestyle"], lw=0.6, alpha=0.7)
        axes.fill_between(steps, rates.min(0), rates.max(0), color=look["color"], alpha=0.2, lw=0)
        look["markevery"] = max(len(steps) // 8, 1)
        (lines[label],) = axes.plot(steps, rates.mean(0), **look)
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(3 if len(axes.figure.axes) > 1 else 5))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    in_percent(axes.yaxis)
    return lines
