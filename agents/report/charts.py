"""The charts of one game's report."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from p13env.solver.post_mortem import KINDS

from ..evaluation.figures import LosingMoves, TaskFigures
from ..evaluation.records import TaskGames
from ..evaluation.solo import HIGHEST_SCORE
from .drawing import COLOURS, Cast, Chart, add_legend, draw_bars, draw_curves, in_percent, new_axes

_HATCHES = ("", "/////", "....", "\\\\\\\\\\", "xxxx", "----")
_ROW = 0.24  # inches


def game_charts(task: TaskFigures, games: TaskGames) -> dict[str, Chart]:
    cast = Cast(task.ranking, task.curves)
    found = {label: task.agents[label].losing_moves for label in cast.agents}
    analysed = {label: one for label, one in found.items() if one and one.moves}
    charts: dict[str, Chart] = {"win_rates": lambda: _win_rates(task, cast)}
    if task.rules.players == 1:
        charts["scores"] = lambda: _scores(games, cast)
    if analysed:
        charts["losing_times"] = lambda: _losing_times(analysed, cast)
        charts["losing_kinds"] = lambda: _losing_kinds(analysed, cast)
    if task.curves.keys() & cast.names:
        charts["curves"] = lambda: _curves(task, cast)
    return charts


def _win_rates(task: TaskFigures, cast: Cast) -> Figure:
    figure, axes = new_axes(0.8 + _ROW * len(cast.agents))
    rates = [task.agents[label].win_rate for label in cast.agents]
    draw_bars(axes, rates)
    for place, rate in enumerate(rates):
        at_the_edge = axes.get_yaxis_transform()
        axes.text(1.02, place, f"{rate.value:.1%}", va="center", transform=at_the_edge)
    axes.set_yticks(range(len(rates)), [cast.names[label] for label in cast.agents])
    if task.ceiling:
        axes.axvspan(*task.ceiling.rate[1:], color="#888888", alpha=0.25, linewidth=0, zorder=0)
    name, most = ("ceiling", task.ceiling.rate.value) if task.ceiling else ("optimum", task.optimum)
    if most is not None:
        axes.axvline(most, color="#333333", linestyle="--", linewidth=1)
        words, on_top = f"{name} {most:.1%}", axes.get_xaxis_transform()
        axes.text(most, 1.02, words, ha="center", va="bottom", transform=on_top)
    axes.set(xlabel="games won", xlim=(0, min(axes.get_xlim()[1], 1)))
    in_percent(axes.xaxis)
    return figure


def _cumulative(values: dict[str, np.ndarray], most: int, cast: Cast, **labels: Any) -> Figure:
    figure, axes = new_axes(2.5)
    lines = {}
    for label, found in values.items():
        shares = np.bincount(found, minlength=most + 1).cumsum() / len(found)
        (lines[label],) = axes.step(range(len(shares)), shares, where="post", **cast.look(label))
    axes.set(ylim=(0, 1.03), **labels)
    in_percent(axes.yaxis)
    cast.add_legend(figure, lines)
    return figure


def _scores(games: TaskGames, cast: Cast) -> Figure:
    runs = games.by_label()
    scores = {
        label: np.concatenate([r.records["score"] for r in runs[label]]) for label in cast.agents
    }
    labels = {"xlabel": "score (points left in the pyramid)", "ylabel": "games at or below"}
    return _cumulative(scores, HIGHEST_SCORE, cast, xlim=(-3, 220), **labels)


def _losing_times(analysed: dict[str, LosingMoves], cast: Cast) -> Figure:
    moves = {label: np.array([m.move for m in one.moves]) for label, one in analysed.items()}
    return _cumulative(
        moves, 45, cast, xlabel="move", ylabel="losing moves by then", xlim=(0, None)
    )


def _losing_kinds(analysed: dict[str, LosingMoves], cast: Cast) -> Figure:
    figure, axes = new_axes(0.8 + _ROW * len(analysed))
    counts = np.array([[found.kinds[kind] for kind in KINDS] for found in analysed.values()])
    shares = counts / counts.sum(1, keepdims=True)
    starts, places = shares.cumsum(1) - shares, range(len(analysed))
    bars = {}
    for index, kind in enumerate(KINDS):
        look: Any = {"color": COLOURS[index], "hatch": _HATCHES[index], "edgecolor": "white"}
        bars[kind] = axes.barh(places, shares[:, index], 0.75, starts[:, index], lw=0.5, **look)
    axes.set_yticks(places, [cast.names[label] for label in analysed])
    axes.set(xlabel="share of losing moves", xlim=(0, 1), ylim=(len(analysed) - 0.4, -0.6))
    in_percent(axes.xaxis)
    add_legend(figure, bars)
    return figure


def _curves(task: TaskFigures, cast: Cast) -> Figure:
    figure, axes = new_axes(2.5)
    lines = draw_curves(axes, task.curves, cast)
    axes.set(xlabel="training steps", ylabel="validation games won")
    cast.add_legend(figure, lines)
    return figure
