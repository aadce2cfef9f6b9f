"""The one table that sums a result up, for the report, the terminal and notebooks."""

import math

from p13env.plain.tasks import find_task

from ..support.tabular import Cell, Table
from ..support.wording import duration, percent, points, span, with_sign
from .figures import Figures, SuiteFigures, TaskFigures
from .intervals import Estimate


def share_cell(share: Estimate | None) -> Cell:
    if share is None or math.isnan(share.value):
        return Cell("")
    return Cell(percent(share.value), span(share[1:]))


def gap_cell(gap: Estimate) -> Cell:
    shade = "above" if gap.low > 0 else "below" if gap.high < 0 else ""
    return Cell(points(gap.value), span(gap[1:], signed=True), shade)


def score_gap_cell(gap: Estimate) -> Cell:
    """A lower score is the better one, so it is shaded as a lead."""
    value, low, high = map(with_sign, gap)
    return Cell(value, f"{low} to {high}", gap_cell(gap.negated()).shade)


def task_name(task: TaskFigures) -> str:
    return find_task(task.rules.task).name


def setting(figures: Figures) -> str:
    """Which deals, under which rules."""
    count, task = len(figures.deals), figures.tasks[0]
    words = f"{count:,} deal{'s' * (count > 1)} ({figures.deals.name})"
    if figures.whole:
        return f"{words} on each of {len(figures.tasks)} tasks"
    return f"{words}; {f'task {task_name(task)}: ' if task.rules.task else ''}{task.rules}"


def task_score(task: TaskFigures, label: str) -> Estimate | None:
    """The share of the winnable, or with no ceiling the win rate."""
    agent = task.agents.get(label)
    return (agent.share_of_winnable or agent.win_rate) if agent else None


def unknown_deals(figures: Figures) -> str:
    """A sentence for any table of shares, if it needs one."""
    has_any = any(task.ceiling and task.ceiling.unknown for task in figures.tasks)
    return " Some deals are undecided, so each share of the winnable is a lower bound." * has_any


def headline(figures: Figures) -> Table:
    return _suite(figures, figures.whole) if figures.whole else _one_game(figures)


def _suite(figures: Figures, whole: SuiteFigures) -> Table:
    rows: list[list[Cell | str]] = []
    for label in figures.ranking:
        own = whole.suite.get(label)
        shares: list[Estimate | None] = [own.score, own.iqm] if own else [None, None]
        shares += [task_score(task, label) for task in figures.tasks]
        rows.append([label, *map(share_cell, shares), str(figures.standing(label))])
    what = "Shares of the winnable deals" if figures.tasks[0].ceiling else "Win rates"
    score = "Partial score" if whole.partial else "Suite score"
    head = ["Agent", score, "IQM", *map(task_name, figures.tasks), "Track"]
    caption = f"{what}, with 95% intervals: {setting(figures)}.{unknown_deals(figures)}"
    return Table(caption, head, rows, words=(0, len(head) - 1), stacked=True)


def _one_game(figures: Figures) -> Table:
    task, rows = figures.tasks[0], list[dict[str, Cell | str]]()
    for label in task.ranking:
        agent = task.agents[label]
        score, low, high = agent.mean_score
        row: dict[str, Cell | str] = {
            "Agent": label + (f" ({len(agent.runs)} seeds)" if agent.runs else "")
        }
        if task.optimum:
            row["Of the optimum"] = share_cell(agent.share_of_optimum)
        row["Win rate"] = share_cell(agent.win_rate)
        if task.ceiling:
            row["Of the winnable"] = share_cell(agent.share_of_winnable)
        row["Games"] = f"{agent.games:,}"
        row["Mean score"] = Cell(f"{score:.1f}", f"{low:.1f}–{high:.1f}")
        row["Cards left"] = f"{agent.mean_cards_left:.1f}"
        rows.append(row | {"Time a move": duration(agent.seconds_per_move)})
    head = list(rows[0])
    if task.ceiling:
        unknown = f" ({task.ceiling.unknown:,} unknown)" * bool(task.ceiling.unknown)
        rows.insert(0, {"Agent": f"Ceiling{unknown}", "Win rate": share_cell(task.ceiling.rate)})
    if task.optimum:
        rows.insert(0, {"Agent": "Optimum", "Win rate": percent(task.optimum)})
    caption = f"Results, with 95% intervals: {setting(figures)}.{unknown_deals(figures)}"
    return Table(caption, head, [[row.get(name, "") for name in head] for row in rows])
