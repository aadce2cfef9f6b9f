"""Statistics as the cells of a table, for the report, the terminal and notebooks."""

import math

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.types import TaskStatistics
from p13agents.support.tabular import Cell, Mark
from p13agents.support.wording import percent, points, span, with_sign
from p13env.toolkit.game import find_task


def share_cell(share: Estimate | None) -> Cell:
    """Return a share in percent with its interval. The cell is empty if there is no share."""
    if share is None or math.isnan(share.value):
        return Cell("")
    return Cell(percent(share.value), span(share.interval))


def difference_cell(difference: Estimate) -> Cell:
    """Return a difference of two shares in points, marked if its interval leaves out 0."""
    return Cell(points(difference.value), span(difference.interval, signed=True), _mark(difference))


def score_difference_cell(difference: Estimate) -> Cell:
    """Return a difference of two mean scores. A lower score is marked as the better one."""
    interval = f"{with_sign(difference.low)} to {with_sign(difference.high)}"
    return Cell(with_sign(difference.value), interval, _mark(difference.negated()))


def _mark(lead: Estimate) -> Mark:
    """Return the mark of a lead whose interval leaves out 0, or else no mark."""
    if lead.low > 0:
        return "better"
    if lead.high < 0:
        return "worse"
    return ""


def cell_in_words(cell: Cell) -> str:
    """Return a cell as one piece of text, such as "30.0% (21.9–39.6)"."""
    return f"{cell.text} ({cell.interval})"


def share_in_words(share: Estimate | None) -> str:
    """Return a share and its interval as one piece of text."""
    return cell_in_words(share_cell(share))


def task_name(task: TaskStatistics) -> str:
    """Return a task's short name, such as "hand3"."""
    return find_task(task.rules.task).name


def task_score(task: TaskStatistics, label: str) -> Estimate | None:
    """Return an agent's share of the winnable deals, or its win rate if there is no ceiling.

    The result is None if the agent did not play the task.
    """
    agent = task.agents.get(label)
    if agent is None:
        return None
    return agent.share_of_winnable or agent.win_rate
