"""The report's charts. Each is a function from results to a figure."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from p13env.solver.post_mortem import KINDS

from ..evaluation.matches import Match, by_label
from ..support.console import printable

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "p13",
    "text.parse_math": False,  # a label with dollar signs is text
    "text.usetex": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
}
_WIDTH = 5.0  # inches: small enough to be read when it is scaled to a phone
_LONGEST_LABEL = 22

Chart = Callable[[], Figure]
Summary = dict[str, Any]


def solo_charts(summary: Summary, matches: list[Match]) -> dict[str, Chart]:
    charts: dict[str, Chart] = {
        "win_rates": lambda: win_rates(summary),
        "scores": lambda: scores(summary, matches),
    }
    if _analysed(summary):
        charts["losing_times"] = lambda: losing_times(summary)
        charts["losing_kinds"] = lambda: losing_kinds(summary)
    return charts | _curve_charts(summary, matches)


def table_charts(summary: Summary, matches: list[Match]) -> dict[str, Chart]:
    return {"win_rates": lambda: win_rates(summary)} | _curve_charts(summary, matches)


def as_svg(chart: Chart) -> str:
    buffer = io.StringIO()
    # The browser draws the text, so a glyph that matplotlib's font lacks does not matter.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        chart().savefig(buffer, format="svg", metadata=blank)
    text = buffer.getvalue()
    return text[text.index("<svg") :]


def new_axes(height: float, width: float = _WIDTH) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def _short(label: str) -> str:
    text = printable(label)
    return text if len(text) <= _LONGEST_LABEL else "…" + text[1 - _LONGEST_LABEL :]


def _line_style(summary: Summary, label: str) -> dict[str, Any]:
    index = list(summary["agents"]).index(label)
    dashes = ("-", "--", ":")[index // len(COLOURS) % 3]
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": dashes}


def _add_legend(figure: Figure, handles: dict[str, Any], columns: int = 3) -> None:
    labels = [_short(label) for label in handles]
    columns = 2 if max(map(len, labels)) > 14 else columns
    figure.legend(handles.values(), labels, loc="outside lower center", ncols=columns)
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(labels) // columns))


def win_rates(summary: Summary, width: float = _WIDTH) -> Figure:
    agents = sorted(summary["agents"].items(), key=lambda item: item[1]["win_rate"])
    figure, axes = new_axes(0.9 + 0.32 * len(agents), width)
    for place, (label, figures) in enumerate(agents):
        rate, (low, high) = figures["win_rate"], figures["win_rate_interval"]
        error = [[max(rate - low, 0)], [max(high - rate, 0)]]
        axes.barh(place, rate, 0.65, xerr=error, color=_line_style(summary, label)["color"])
        axes.text(1.02, place, f"{rate:.1%}", va="center", transform=axes.get_yaxis_transform())
    axes.set_yticks(range(len(agents)), [_short(label) for label, _ in agents])
    if ceiling := summary.get("ceiling"):
        axes.axvspan(*ceiling["interval"], color="#888888", alpha=0.25, linewidth=0, zorder=0)
        axes.axvline(ceiling["rate"], color="#333333", linestyle="--", linewidth=1)
        words = f"ceiling {ceiling['rate']:.1%}"
        axes.text(ceiling["rate"], 1.02, words, ha="center", transform=axes.get_xaxis_transform())
    axes.set(xlabel="games won", xlim=(0, None))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def scores(summary: Summary, matches: list[Match]) -> Figure:
    figure, axes = new_axes(2.9)
    lines, limits = {}, np.arange(281)
    for label, numbers in by_label(matches).items():
        counts = sum(np.bincount(matches[n].results["score"], minlength=281) for n in numbers)
        shares = np.cumsum(counts) / np.sum(counts)
        (lines[label],) = axes.step(limits, shares, where="post", **_line_style(summary, label))
    axes.set(xlabel="score (points left in the pyramid)", ylabel="games at or below")
    axes.set(xlim=(-3, 220), ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _add_legend(figure, lines)
    return figure


def _analysed(summary: Summary) -> dict[str, Any]:
    found = {label: figures.get("losing_moves") for label, figures in summary["agents"].items()}
    return {label: analysis for label, analysis in found.items() if analysis and analysis["moves"]}


def losing_times(summary: Summary) -> Figure:
    figure, axes = new_axes(2.9)
    lines = {}
    for label, analysis in _analysed(summary).items():
        counts = np.bincount([move["move"] for move in analysis["moves"]], minlength=46)
        shares, style = np.cumsum(counts) / counts.sum(), _line_style(summary, label)
        (lines[label],) = axes.step(range(len(counts)), shares, where="post", **style)
    axes.set(xlabel="move", ylabel="losing moves made by then", xlim=(0, None), ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _add_legend(figure, lines)
    return figure


def losing_kinds(summary: Summary) -> Figure:
    analysed = _analysed(summary)
    figure, axes = new_axes(0.8 + 0.32 * len(analysed))
    counts = np.array([[found["kinds"][kind] for kind in KINDS] for found in analysed.values()])
    shares = counts / counts.sum(1, keepdims=True)
    starts, places = shares.cumsum(1) - shares, range(len(analysed))
    bars = {
        kind: axes.barh(places, shares[:, index], 0.65, starts[:, index], color=COLOURS[index])
        for index, kind in enumerate(KINDS)
    }
    axes.set_yticks(places, [_short(label) for label in analysed])
    axes.set(xlabel="share of losing moves", xlim=(0, 1))
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _add_legend(figure, bars)
    return figure


def _curve_charts(summary: Summary, matches: list[Match]) -> dict[str, Chart]:
    members = {(member.label, member.run): member for match in matches for member in match.lineup}
    curves: dict[str, list[Any]] = {}
    for (label, _), member in members.items():
        if member.entry.weights and member.entry.weights.description.get("curve"):
            curves.setdefault(label, []).append(member.entry.weights.description["curve"])
    return {"curves": lambda: learning_curves(summary, curves)} if curves else {}


def learning_curves(summary: Summary, curves: dict[str, list[Any]]) -> Figure:
    """A group is drawn as its mean, in a band from its worst run to its best."""
    figure, axes = new_axes(2.9)
    lines = {}
    for label, runs in curves.items():
        end = min(run[-1]["steps"] for run in runs)
        steps = sorted({point["steps"] for run in runs for point in run if point["steps"] <= end})
        rates = np.array(
            [
                np.interp(
                    steps, [point["steps"] for point in run], [point["win_rate"] for point in run]
                )
                for run in runs
            ]
        )
        style = _line_style(summary, label)
        (lines[label],) = axes.plot(steps, rates.mean(0), marker=".", markersize=4, **style)
        axes.fill_between(steps, rates.min(0), rates.max(0), color=style["color"], alpha=0.2, lw=0)
    axes.set(xlabel="training steps", ylabel="validation games won", xlim=(0, None), ylim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _add_legend(figure, lines)
    return figure
