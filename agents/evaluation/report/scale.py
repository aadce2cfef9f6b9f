"""The chart of the share of the optimum against the deck's size, with `hand2` as its last rung.

The optimum of `hand2` is not known. It is at most the ceiling, and at least what the best known
agent wins. So an agent's share of it is only known to lie between two bounds.
"""

from collections.abc import Collection
from typing import NamedTuple

from p13agents.evaluation.report.findings import ranked_labels
from p13agents.evaluation.report.lines import Line, LineChart, LinePanel, ShareAxis, Tick
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.ladder import LadderStatistics
from p13agents.evaluation.statistics.standings import standings
from p13agents.evaluation.statistics.tables import share_cell, task_name
from p13agents.evaluation.statistics.types import TaskStatistics
from p13agents.evaluation.storage.scoreboard import share_of_winnable
from p13agents.support.tabular import Row, Table
from p13agents.support.wording import percent
from p13env.toolkit.game import deck_shape

TOP_RUNG = "hand2"
BEST_ROW_ON_TOP_RUNG = "guided"  # of the scoreboard
_MOST_LINES = 12

# These are shares of a panel's width.
_LEFT_MARGIN = 0.06
_RIGHT_MARGIN = 0.14
_INTERVAL_SHIFT = 0.006  # between two agents, so that their intervals do not hide each other
_RANGE_SHIFT = 0.022
_RANGE_HALF_WIDTH = 0.009


class Bounds(NamedTuple):
    """The least and the most that a share of the optimum can be, each with its interval."""

    least: Estimate
    most: Estimate


def bounds_table(statistics: LadderStatistics, roster: Roster) -> Table:
    """Return each agent's bounds on `hand2`. The table has no rows if that was not played."""
    top_rung = _top_rung(statistics)
    head = ["Agent", "At least", "At most"]
    if top_rung is None:
        return Table("", head, rows=[])

    bounds = bounds_on_top_rung(statistics)
    rows: list[Row] = []
    for label in standings(statistics):
        if label in bounds:
            name = statistics.name_cell(label, roster.is_users(label))
            rows.append([name, *map(share_cell, bounds[label])])
    caption = (
        f"Bounds on the share of the optimum of {TOP_RUNG}, which lies between the ceiling and the "
        f"{percent(_best_known_share(top_rung))} of the ceiling that the best known agent wins."
    )
    return Table(caption, head, rows)


def scale_chart(
    statistics: LadderStatistics, roster: Roster, among: Collection[str] | None = None
) -> dict[str, LineChart]:
    """Return the chart, or nothing unless some agent has a ladder score and two sizes are known.

    Args:
        statistics: The statistics of the rungs, and perhaps of `hand2`.
        roster: The report's agents.
        among: The agents to draw. By default they are as many as the chart holds.
    """
    top_rung = _top_rung(statistics)
    tasks = [*statistics.rungs, top_rung] if top_rung else statistics.rungs
    ranked = [label for label in ranked_labels(statistics) if among is None or label in among]
    if not ranked or len(tasks) < 2:
        return {}
    labels = roster.charted(ranked, _MOST_LINES)
    bounds = bounds_on_top_rung(statistics)

    sizes = [deck_shape(task.rules.start).size for task in tasks]
    width_of_a_card = (1 - _LEFT_MARGIN - _RIGHT_MARGIN) / (sizes[-1] - sizes[0])
    xs = [_LEFT_MARGIN + width_of_a_card * (size - sizes[0]) for size in sizes]
    shares = {
        label: [rung.agents[label].performance for rung in statistics.rungs] for label in labels
    }
    highest = max(share.high for of_agent in shares.values() for share in of_agent)
    y_axis = ShareAxis.up_to_one(highest)

    lines = []
    for index, label in enumerate(labels):
        places_from_middle = index - (len(labels) - 1) / 2
        rung_xs = [x + _INTERVAL_SHIFT * places_from_middle for x in xs[: len(statistics.rungs)]]
        line = _line_over_rungs(index, rung_xs, shares[label], y_axis)
        if label in bounds:
            range_x = xs[-1] + _RANGE_SHIFT * places_from_middle
            line = _with_range(line, range_x, bounds[label], y_axis)
        lines.append(line)
    lines.reverse()  # The legend's first agent is drawn last, on top of the others.

    caption = "The share of the optimum against the size of the deck, with intervals."
    if top_rung:
        caption += (
            f" The optimum of {TOP_RUNG}, with {sizes[-1]} cards, is not known. A bar there runs "
            "from the agent's share of the ceiling to its share of the best known agent's wins."
        )
    if len(labels) < len(ranked):
        caption += f" It shows {len(labels)} of the {len(ranked)} agents."
    ticks = [Tick(x, str(size)) for x, size in zip(xs, sizes, strict=True)]
    panel = LinePanel("", lines, ticks, y_axis.ticks())
    legend = roster.legend(labels)
    return {
        "scale": LineChart(caption, "cards in the deck", "share of the optimum", legend, [panel])
    }


def _line_over_rungs(index: int, xs: list[float], shares: list[Estimate], axis: ShareAxis) -> Line:
    """Return an agent's line through its shares, with their intervals."""
    points = axis.points(xs, [share.value for share in shares])
    intervals = [axis.points([x, x], share.interval) for x, share in zip(xs, shares, strict=True)]
    return Line(index, points, markers=points, intervals=intervals)


def _with_range(line: Line, x: float, bounds: Bounds, axis: ShareAxis) -> Line:
    """Return a line with a bar between two bounds, a marker at each, and their interval."""
    least, most = bounds
    sides = [x - _RANGE_HALF_WIDTH, x + _RANGE_HALF_WIDTH]
    return line._replace(
        band=axis.band(sides, [least.value] * 2, [most.value] * 2),
        markers=[*line.markers, *axis.points([x, x], [least.value, most.value])],
        intervals=[*line.intervals, axis.points([x, x], [least.low, most.high])],
    )


def _top_rung(statistics: LadderStatistics) -> TaskStatistics | None:
    """Return the statistics of `hand2`, if it was played and some of its deals can be won."""
    for task in statistics.tasks:
        if task_name(task) == TOP_RUNG and task.ceiling and task.ceiling.winnable:
            return task
    return None


def _best_known_share(top_rung: TaskStatistics) -> float:
    """Return the best share of the winnable deals: on the scoreboard, or else in this result."""
    shares = [agent.share_of_winnable for agent in top_rung.agents.values()]
    best_here = max(share.value for share in shares if share)
    return max(share_of_winnable(BEST_ROW_ON_TOP_RUNG, top_rung.rules), best_here)


def bounds_on_top_rung(statistics: LadderStatistics) -> dict[str, Bounds]:
    """Return the bounds of each agent that played `hand2`."""
    top_rung = _top_rung(statistics)
    if top_rung is None:
        return {}
    best_known = _best_known_share(top_rung)
    bounds = {}
    for label, agent in top_rung.agents.items():
        least = agent.share_of_winnable
        assert least
        most = Estimate(*(share / best_known for share in least)).clipped()
        bounds[label] = Bounds(least, most)
    return bounds
