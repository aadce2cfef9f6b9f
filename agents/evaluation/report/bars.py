"""Charts with a row for each agent, as data. The page and `drawing` both draw them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.report.cast import COLOURS, Cast
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.standings import standings
from p13agents.evaluation.statistics.tables import task_name, task_score
from p13agents.evaluation.statistics.types import Statistics
from p13env.toolkit.game import find_task
from p13env.toolkit.solver import KINDS

_ONE_COLOUR = "#7fb8d8"
_IN_ORDER = ("#2a78b5", "#5b9fd0", "#93c2e0", "#c4dcec", "#e6edf2")
_SCORES, _MOVES = (0, 1, 41, 81, 121), (1, 6, 11, 21, 31)  # where each part begins


class Row(NamedTuple):
    name: str
    is_own: bool
    heading: str  # of the group that it begins


class Bar(NamedTuple):
    parts: Sequence[float]  # shares of the whole width
    interval: Sequence[float] = ()
    text: str = ""


class Panel(NamedTuple):
    bars: list[Bar | None]  # one for each row
    title: str = ""
    about: str = ""
    line: tuple[float, str] | None = None


@dataclass(frozen=True)
class Bars:
    caption: str
    axis: str
    rows: list[Row]
    panels: list[Panel]
    parts: Sequence[str] = ()
    colours: Sequence[str] = (_ONE_COLOUR,)


def _rows(figures: Statistics, cast: Cast, among: Sequence[str]) -> dict[str, Row]:
    shown = set(cast.shown(figures)) & set(among)
    groups = [(label, one.group) for label, one in standings(figures).items() if label in shown]
    return {
        label: Row(cast.names[label], label in cast.own, group * (group != above))
        for (_, above), (label, group) in pairwise([("", ""), *groups])
    }


def _bar(share: Estimate | None) -> Bar | None:
    if share is None or np.isnan(share.value):
        return None
    return Bar([share.value], share[1:], f"{100 * share.value:.1f}")


def suite_bars(figures: Statistics, cast: Cast) -> dict[str, Bars]:
    rows = _rows(figures, cast, figures.ranking)
    panels = [
        Panel(
            [_bar(task_score(task, label)) for label in rows],
            task_name(task),
            find_task(task.rules.task).tests,
        )
        for task in figures.tasks
    ]
    won = (
        "percent of the winnable deals won" if figures.tasks[0].ceiling else "percent of games won"
    )
    caption = f"Each task's {won}, with intervals."
    caption += " A dash marks a task that was not played." * any(None in p.bars for p in panels)
    return {"shares": Bars(caption, won, list(rows.values()), panels)}


def game_bars(figures: Statistics, games: TaskGames, cast: Cast) -> dict[str, Bars]:
    task, rows = figures.tasks[0], _rows(figures, cast, figures.ranking)
    name, most = ("ceiling", task.ceiling.rate.value) if task.ceiling else ("optimum", task.optimum)
    rates = Panel(
        [_bar(task.agents[label].win_rate) for label in rows],
        line=None if most is None else (most, f"{name} {most:.1%}"),
    )
    caption = "Win rates in percent, with intervals" + ", shared wins included" * (
        task.rules.players > 1
    )
    charts = {"win_rates": Bars(f"{caption}.", "percent of games won", [*rows.values()], [rates])}
    if task.rules.players > 1:
        return charts

    def stacked(counts: Mapping[str, Sequence[int]]) -> tuple[list[Row], list[Panel]]:
        own = _rows(figures, cast, list(counts))
        bars = [Bar((np.array(counts[label]) / sum(counts[label])).tolist()) for label in own]
        return list(own.values()), [Panel(list(bars))]

    scores = {
        label: _counts(np.concatenate([run.records["score"] for run in runs]), _SCORES)
        for label, runs in games.by_label().items()
    }
    caption = "Percent of games by score, the sum of the ranks left in the pyramid. 0 is best."
    charts["scores"] = Bars(
        caption, "games, by score", *stacked(scores), _spans(_SCORES), _IN_ORDER
    )
    found = {a: one for a in rows if (one := task.agents[a].losing_moves) and one.moves}
    if found:
        times = {a: _counts([move.move for move in one.moves], _MOVES) for a, one in found.items()}
        kinds = {label: list(one.kinds.values()) for label, one in found.items()}
        charts["losing_times"] = Bars(
            "Percent of losing moves, by their number in the game.",
            "losing moves, by number", *stacked(times), _spans(_MOVES), _IN_ORDER,
        )  # fmt: skip
        charts["losing_kinds"] = Bars(
            "Percent of losing moves, by kind.",
            "losing moves, by kind", *stacked(kinds), list(KINDS), COLOURS,
        )  # fmt: skip
    return charts


def _counts(values: Sequence[int] | np.ndarray, starts: Sequence[int]) -> list[int]:
    return list(np.histogram(values, [*starts, np.inf])[0].tolist())


def _spans(starts: Sequence[int]) -> list[str]:
    spans = [f"{low}–{high - 1}" if high - low > 1 else str(low) for low, high in pairwise(starts)]
    return [*spans, f"{starts[-1]}+"]
