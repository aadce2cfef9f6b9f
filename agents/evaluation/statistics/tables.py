"""The one table that sums a result up, for the report, the terminal and notebooks."""

import math
from collections.abc import Collection

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.standings import merit, standings
from p13agents.evaluation.statistics.types import Statistics, TaskStatistics
from p13agents.support.tabular import Cell, Mark, Row, Table
from p13agents.support.wording import duration, percent, points, span, with_sign
from p13env.toolkit.game import find_task

NARROW_PAGE = 345  # points: the text of LaTeX's own article


def share_cell(share: Estimate | None) -> Cell:
    if share is None or math.isnan(share.value):
        return Cell("")
    return Cell(percent(share.value), span(share[1:]))


def gap_cell(gap: Estimate) -> Cell:
    mark: Mark = "better" if gap.low > 0 else "worse" if gap.high < 0 else ""
    return Cell(points(gap.value), span(gap[1:], signed=True), mark)


def score_gap_cell(gap: Estimate) -> Cell:
    """A lower score is the better one, so it is marked as a lead."""
    value, low, high = map(with_sign, gap)
    return Cell(value, f"{low} to {high}", gap_cell(gap.negated()).mark)


def task_name(task: TaskStatistics) -> str:
    return find_task(task.rules.task).name


def setting(figures: Statistics) -> str:
    """Which deals, under which rules."""
    count, task = len(figures.deals), figures.tasks[0]
    words = f"{count:,} deal{'s' * (count > 1)} ({figures.deals.name})"
    if figures.whole:
        return f"{words} on each of {len(figures.tasks)} tasks"
    return f"{words}; {f'task {task_name(task)}: ' if task.rules.task else ''}{task.rules}"


def task_score(task: TaskStatistics, label: str) -> Estimate | None:
    """The share of the winnable, or with no ceiling the win rate."""
    agent = task.agents.get(label)
    return (agent.share_of_winnable or agent.win_rate) if agent else None


def unknown_deals(figures: Statistics) -> str:
    """A sentence for any table of shares, if it needs one."""
    has_any = any(task.ceiling and task.ceiling.unknown for task in figures.tasks)
    return " Some deals are undecided, so each share of the winnable is a lower bound." * has_any


def headline(figures: Statistics, own: Collection[str] = ()) -> Table:
    """Grouped by track. `own` are the labels to mark as the reader's."""
    task, places, group = figures.tasks[0], standings(figures), ""
    cells = {a: _in_suite(figures, a) if figures.whole else _in_game(task, a) for a in places}
    head = list(next(iter(cells.values())))
    rows: list[Row] = [] if figures.whole else _best_possible(task, head)
    for label, place in places.items():
        if place.group != group:
            rows.append([group := place.group])
        marked = Cell(label, mark="own" if label in own else "")
        rows.append([place.place, marked, *cells[label].values()])
    what = "Results"
    if figures.whole:
        what = "Shares of the winnable deals" if task.ceiling else "Win rates"
    caption = f"{what}, with 95% intervals: {setting(figures)}.{unknown_deals(figures)}"
    ties = " Agents that these games cannot tell apart share a place (=)."
    caption += ties * any("=" in one.place for one in places.values())
    return Table(caption, ["", "Agent", *head], rows, (1,), bool(figures.whole), NARROW_PAGE)


def _in_suite(figures: Statistics, label: str) -> dict[str, Cell | str]:
    score = "Partial score" if figures.whole and figures.whole.partial else "Suite score"
    tasks = {task_name(task): share_cell(task_score(task, label)) for task in figures.tasks}
    return {score: share_cell(merit(figures, label)), **tasks}


def _in_game(task: TaskStatistics, label: str) -> dict[str, Cell | str]:
    agent, row = task.agents[label], dict[str, Cell | str]()
    score, low, high = agent.mean_score
    if task.optimum:
        row["Of the optimum"] = share_cell(agent.share_of_optimum)
    row["Win rate"] = share_cell(agent.win_rate)
    if task.ceiling:
        row["Of the winnable"] = share_cell(agent.share_of_winnable)
    seeds = len(agent.runs or ())
    row["Games"] = f"{seeds} × {agent.games // seeds:,}" if seeds else f"{agent.games:,}"
    row["Mean score"] = Cell(f"{score:.1f}", f"{low:.1f}–{high:.1f}")
    row["Cards left"] = f"{agent.mean_cards_left:.1f}"
    if any(other.seconds_per_move is not None for other in task.agents.values()):
        row["Time a move"] = duration(agent.seconds_per_move)
    return row


def _best_possible(task: TaskStatistics, head: list[str]) -> list[Row]:
    name, most = "Optimum", Cell(percent(task.optimum))
    if task.ceiling:
        unknown = f" ({task.ceiling.unknown:,} unknown)" * bool(task.ceiling.unknown)
        name, most = f"Ceiling{unknown}", share_cell(task.ceiling.rate)
    row: Row = ["", name, *(most if column == "Win rate" else "" for column in head)]
    return [row] if task.ceiling or task.optimum else []
