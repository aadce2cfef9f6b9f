"""The charts of a suite's report: a panel for each task."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from p13env.plain.tasks import find_task

from ..evaluation.tables import Summary, ranking, suite_measure
from .drawing import PAGE_WIDTH, Cast, Chart, draw_bars, draw_curves, in_percent


def suite_charts(summary: Summary) -> dict[str, Chart]:
    trained = [label for task in summary["tasks"].values() for label in task["curves"]]
    cast = Cast(ranking(summary), trained)
    charts: dict[str, Chart] = {"shares": lambda: shares(summary, cast)}
    if cast.names.keys() & trained:
        charts["curves"] = lambda: _curves(summary, cast)
    return charts


def _panels(tasks: list[str], height: float, **shared: bool) -> tuple[Figure, dict[str, Axes]]:
    rows = -(-len(tasks) // 3)
    figure = Figure((PAGE_WIDTH, 0.3 + height * rows), layout="constrained")
    grid = figure.subplots(rows, -(-len(tasks) // rows), squeeze=False, **shared)  # type: ignore[call-overload]
    for spare in grid.flat[len(tasks) :]:
        spare.remove()
    panels = dict(zip(tasks, grid.flat, strict=False))
    for task, axes in panels.items():
        axes.set_title(f"{find_task(task).name}: {find_task(task).tests}", loc="left")
    return figure, panels


def shares(summary: Summary, cast: Cast) -> Figure:
    measure = suite_measure(summary)
    figure, panels = _panels(list(summary["tasks"]), 0.55 + 0.19 * len(cast.agents), sharey=True)
    for task, axes in panels.items():
        rows = [summary["tasks"][task]["agents"].get(label) for label in cast.agents]
        draw_bars(axes, rows, measure)
        for place, row in enumerate(rows):
            words = "–" if row is None or row.get(measure) is None else f"{100 * row[measure]:.1f}"
            axes.text(1.26, place, words, ha="right", va="center")
        axes.axvline(1, color="#333333", linestyle="--", linewidth=0.8)
        axes.set_yticks(range(len(rows)), [cast.names[label] for label in cast.agents])
        in_percent(axes.xaxis)
        axes.set(xlim=(0, 1.26), xticks=[0, 0.5, 1])
        axes.spines["bottom"].set_bounds(0, 1)
        if max(map(len, cast.names.values())) > 14:  # which leaves no room for more
            axes.set_title(find_task(task).name, loc="left")
    won = "games won" if measure == "win_rate" else "share of the winnable deals won"
    figure.supxlabel(won, size=9)
    return figure


def _curves(summary: Summary, cast: Cast) -> Figure:
    tasks = [task for task, own in summary["tasks"].items() if own["curves"].keys() & cast.names]
    figure, panels = _panels(tasks, 1.9)
    lines: dict[str, Any] = {}
    for task, axes in panels.items():
        lines |= draw_curves(axes, summary["tasks"][task]["curves"], cast)
        axes.set_title(find_task(task).name, loc="left")
        axes.set_xlabel("training steps")
    figure.supylabel("validation games won", size=9)
    cast.add_legend(figure, lines)
    return figure
