"""Bar charts with a row for each agent, as plain data.

`templates/charts.html.jinja` draws them on the page, and `drawing` as files. A chart has one panel,
or one for each task of a suite. A bar is either one share with its interval, or is stacked from
parts that add up to 1. Each function returns its charts by the names of their files.

The ceiling is the share of the deals that can be won at all. A game's losing move is the first
after which no win was left.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.report.styles import COLOURS
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.base import OneTaskStatistics, Statistics
from p13agents.evaluation.statistics.regret import BLUNDER_KINDS
from p13agents.evaluation.statistics.standings import standings
from p13agents.evaluation.statistics.tables import task_name, task_score
from p13env.toolkit.game import find_task
from p13env.toolkit.solver import LOSING_MOVE_KINDS

_PLAIN_COLOUR = "#7fb8d8"
_DARK_TO_LIGHT = ("#2a78b5", "#5b9fd0", "#93c2e0", "#c4dcec", "#e6edf2")
_EARLY_AND_LATE = ("#2a78b5", "#93c2e0", "#d9822b", "#f7e3c3")  # They differ in grey too.
# The least value in each bin of a stacked bar. The last bin has no upper end.
_SCORE_BINS = (0, 1, 41, 81, 121)
_MOVE_NUMBER_BINS = (1, 6, 11, 21, 31)


class BarRow(NamedTuple):
    """An agent's row: its short name, whether it is the user's, and any heading above it."""

    name: str
    is_users: bool
    heading: str


class Bar(NamedTuple):
    """One bar.

    Attributes:
        parts: The length of each part, as a share of the panel's width.
        interval: The two ends of its interval, or nothing for a stacked bar.
        text: What is written beside it.
    """

    parts: Sequence[float]
    interval: Sequence[float] = ()
    text: str = ""


class ReferenceLine(NamedTuple):
    """A vertical line through a panel, such as the ceiling, at a share of the panel's width."""

    position: float
    label: str


class BarPanel(NamedTuple):
    """One panel of a chart. It has a bar for each row, or None where an agent has no value."""

    bars: list[Bar | None]
    title: str = ""
    subtitle: str = ""
    line: ReferenceLine | None = None


@dataclass(frozen=True)
class BarChart:
    """A bar chart.

    Attributes:
        caption: What it shows.
        axis_label: What a bar's length means.
        rows: The agents, from the top.
        panels: The panels, which all have the same rows.
        part_names: The legend of stacked bars. It is empty if the bars are not stacked.
        colours: The colour of each part.
    """

    caption: str
    axis_label: str
    rows: list[BarRow]
    panels: list[BarPanel]
    part_names: Sequence[str] = ()
    colours: Sequence[str] = (_PLAIN_COLOUR,)


def suite_bars(statistics: Statistics, roster: Roster) -> dict[str, BarChart]:
    """Return the chart of each task's scores."""
    rows = rows_of(statistics, roster, among=statistics.ranking)
    panels = [
        BarPanel(
            bars=[share_bar(task_score(task, label)) for label in rows],
            title=task_name(task),
            subtitle=find_task(task.rules.task).tests,  # the skill that it tests
        )
        for task in statistics.tasks
    ]
    if statistics.tasks[0].ceiling:  # all tasks have one, or none has
        axis_label = "percent of the winnable deals won"
    else:
        axis_label = "percent of games won"
    caption = f"Each task's {axis_label}, with intervals."
    if any(None in panel.bars for panel in panels):
        caption += " A dash marks a task that was not played."
    return {"shares": BarChart(caption, axis_label, list(rows.values()), panels)}


def win_rate_chart(
    statistics: OneTaskStatistics, roster: Roster, caption: str, line: ReferenceLine | None = None
) -> BarChart:
    """Return the chart of the agents' win rates, perhaps with a line at the best possible."""
    rows = rows_of(statistics, roster, among=statistics.ranking)
    bars = [share_bar(statistics.task.agents[label].win_rate) for label in rows]
    panel = BarPanel(bars, line=line)
    return BarChart(caption, "percent of games won", list(rows.values()), [panel])


def score_chart(statistics: OneTaskStatistics, roster: Roster, games: TaskGames) -> BarChart:
    """Return the chart of how each agent's solo games are spread over the scores."""
    counts = {}
    for label, runs in games.by_label().items():
        scores = np.concatenate([run.records["score"] for run in runs])
        counts[label] = _count_by_bin(scores, _SCORE_BINS)
    rows = rows_of(statistics, roster, among=counts)
    return BarChart(
        caption="Percent of games by score, the sum of the ranks left in the pyramid. 0 is best.",
        axis_label="games, by score",
        rows=list(rows.values()),
        panels=[_stacked_panel(counts, rows)],
        part_names=_bin_names(_SCORE_BINS),
        colours=_DARK_TO_LIGHT,
    )


def losing_move_charts(statistics: OneTaskStatistics, roster: Roster) -> dict[str, BarChart]:
    """Return the charts of when losing moves came and of their kinds, if any were found."""
    counts_by_number = {}
    counts_by_kind = {}
    for label, agent in statistics.task.agents.items():
        if agent.losing_moves and agent.losing_moves.moves:
            move_numbers = [listed.move for listed in agent.losing_moves.moves]
            counts_by_number[label] = _count_by_bin(move_numbers, _MOVE_NUMBER_BINS)
            kinds = agent.losing_moves.kinds
            counts_by_kind[label] = [kinds[kind] for kind in LOSING_MOVE_KINDS]
    rows = rows_of(statistics, roster, among=counts_by_number)
    if not rows:
        return {}

    by_number = BarChart(
        caption="Percent of losing moves, by their number in the game.",
        axis_label="losing moves, by number",
        rows=list(rows.values()),
        panels=[_stacked_panel(counts_by_number, rows)],
        part_names=_bin_names(_MOVE_NUMBER_BINS),
        colours=_DARK_TO_LIGHT,
    )
    by_kind = BarChart(
        caption="Percent of losing moves, by kind.",
        axis_label="losing moves, by kind",
        rows=list(rows.values()),
        panels=[_stacked_panel(counts_by_kind, rows)],
        part_names=list(LOSING_MOVE_KINDS),
        colours=COLOURS,
    )
    return {"losing_times": by_number, "losing_kinds": by_kind}


def given_away_chart(statistics: Statistics, roster: Roster) -> dict[str, BarChart]:
    """Return the chart of which blunders cost the agents most, with a panel for each rung."""
    bars_by_task: dict[str, dict[str, Bar]] = {}
    for task in statistics.tasks:
        for label, agent in task.agents.items():
            shares = agent.regret.given_away_by if agent.regret else None
            if shares and any(shares.values()):
                bar = Bar([shares[kind] for kind in BLUNDER_KINDS])
                bars_by_task.setdefault(task_name(task), {})[label] = bar
    rows = rows_of(statistics, roster, among=set().union(*bars_by_task.values()))
    if not rows:
        return {}

    has_titles = len(statistics.tasks) > 1
    panels = [
        BarPanel([bars.get(label) for label in rows], title=name if has_titles else "")
        for name, bars in bars_by_task.items()
    ]
    caption = (
        "Percent of the chance that was given away in the graded games, by the kind of move. "
        "A move is early while over half of the stock is left."
    )
    axis_label = "chance given away, by kind of move"
    chart = BarChart(
        caption, axis_label, list(rows.values()), panels, BLUNDER_KINDS, _EARLY_AND_LATE
    )
    return {"given_away": chart}


def rows_of(statistics: Statistics, roster: Roster, among: Collection[str]) -> dict[str, BarRow]:
    """Return a row for each of these agents that a chart has room for, in the tables' order."""
    charted = roster.charted(statistics.ranking)
    rows = {}
    group_above = ""
    for label, place in standings(statistics).items():
        if label not in charted or label not in among:
            continue
        heading = "" if place.group == group_above else place.group
        rows[label] = BarRow(roster.short_names[label], roster.is_users(label), heading)
        group_above = place.group
    return rows


def share_bar(share: Estimate | None) -> Bar | None:
    """Return the bar of a share with its interval, or None if there is no share."""
    if share is None or math.isnan(share.value):
        return None
    return Bar([share.value], share.interval, text=f"{100 * share.value:.1f}")


def _stacked_panel(counts: Mapping[str, Sequence[int]], labels: Collection[str]) -> BarPanel:
    """Return a panel in which each agent's counts are stacked, as shares of their sum."""
    bars: list[Bar | None] = []
    for label in labels:
        total = sum(counts[label])
        bars.append(Bar([count / total for count in counts[label]]))
    return BarPanel(bars)


def _count_by_bin(values: Sequence[int] | np.ndarray, bins: Sequence[int]) -> list[int]:
    """Count the values in each bin. A bin is given by its least value."""
    counts, _ = np.histogram(values, [*bins, np.inf])
    return list(counts.tolist())


def _bin_names(bins: Sequence[int]) -> list[str]:
    """Return a name for each bin, such as "0", "1–40" and "121+"."""
    names = []
    for least, next_least in pairwise(bins):
        most = next_least - 1
        names.append(f"{least}–{most}" if most > least else str(least))
    return [*names, f"{bins[-1]}+"]
