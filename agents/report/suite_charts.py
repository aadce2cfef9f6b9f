"""The charts of a suite's report: a panel for each task."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from p13env.plain.tasks import find_task

from ..evaluation.figures import Figures, TaskFigures
from ..evaluation.tables import share_cell, task_name, task_score
from .drawing import PAGE_WIDTH, Cast, Chart, draw_bars, draw_curves, in_percent


def suite_charts(figures: Figures) -> dict[str, Chart]:
    trained = [label for task in figures.tasks for label in task.curves]
    cast = Cast(figures.ranking, trained)
    charts: dict[str, Chart] = {"shares": lambda: shares(figures, cast)}
    if cast.names.keys() & trained:
        charts["curves"] = lambda: _curves(figures, cast)
    return charts


def _panels(tasks: list[TaskFigures], height: float, sharey: bool) -> tuple[Figure, list[Axes]]:
    rows = -(-len(tasks) // 3)
    figure = Figure((PAGE_WIDTH, 0.3 + height * rows), layout="constrained")
    grid = list(figure.subplots(rows, -(-len(tasks) // rows), squeeze=False, sharey=sharey).flat)
    for spare in grid[len(tasks) :]:
        spare.remove()
    for task, axes in zip(tasks, grid, strict=False):
        axes.set_title(task_name(task), loc="left")
    return figure, grid


def shares(figures: Figures, cast: Cast) -> Figure:
    figure, panels = _panels(figures.tasks, 0.55 + 0.19 * len(cast.agents), sharey=True)
    for task, axes in zip(figures.tasks, panels, strict=False):
        rows = [task_score(task, label) for label in cast.agents]
        draw_bars(axes, rows)
        for place, row in enumerate(rows):
            axes.text(1.26, place, share_cell(row).text.rstrip("%") or "–", ha="right", va="center")
        axes.axvline(1, color="#333333", linestyle="--", linewidth=0.8)
        axes.set_yticks(range(len(rows)), [cast.names[label] for label in cast.agents])
        in_percent(axes.xaxis)
        axes.set(xlim=(0, 1.26), xticks=[0, 0.5, 1])
        axes.spines["bottom"].set_bounds(0, 1)
        if max(map(len, cast.names.values())) <= 14:  # which leaves room for more
            axes.set_title(f"{task_name(task)}: {find_task(task.rules.task).tests}", loc="left")
    won = "share of the winnable deals won" if figures.tasks[0].ceiling else "games won"
    figure.supxlabel(won, size=9)
    return figure


def _curves(figures: Figures, cast: Cast) -> Figure:
    tasks = [task for task in figures.tasks if task.curves.keys() & cast.names]
    figure, panels = _panels(tasks, 1.9, sharey=False)
    lines: dict[str, Any] = {}
    for task, axes in zip(tasks, panels, strict=False):
        lines |= draw_curves(axes, task.curves, cast)
        axes.set_xlabel("training steps")
    figure.supylabel("validation games won", size=9)
    cast.add_legend(figure, lines)
    return figure
