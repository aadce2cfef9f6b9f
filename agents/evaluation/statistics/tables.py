"""Statistics as the cells of a table, for the report, the terminal and notebooks."""

import math

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.types import TaskStatistics
from p13agents.support.tabular import Cell, Mark
from p13agents.support.wording import percent, points, span, with_sign
from p13env import Rules
from p13env.toolkit.game import find_task, is_rung

_NOT_TRAINED_HERE = "It trained on another task, and never on this one."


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


def rules_name(rules: Rules) -> str:
    """Return the short name of the rules' task, or else the rules in words."""
    return find_task(rules.task).name if rules.task else str(rules)


def transferred_from(task: TaskStatistics, label: str) -> list[str]:
    """Name the other tasks that an agent's runs trained on, where those or this one are rungs."""
    abouts = task.agents[label].abouts if label in task.agents else []
    others = {about.trained_on for about in abouts if about.trained_on} - {task.rules}
    on_a_rung = is_rung(task.rules.start)
    return sorted(rules_name(rules) for rules in others if on_a_rung or is_rung(rules.start))


def with_transfer_mark(cell: Cell, task: TaskStatistics, label: str) -> Cell:
    """Return an agent's cell of a task, with a footnote if it came to that task from another."""
    return cell._replace(footnote=_NOT_TRAINED_HERE) if transferred_from(task, label) else cell


def task_score(task: TaskStatistics, label: str) -> Estimate | None:
    """Return an agent's share of the optimum, or else of the winnable deals, or else its win rate.

    The result is None if the agent did not play the task.
    """
    agent = task.agents.get(label)
    if agent is None:
        return None
    return agent.share_of_optimum or agent.share_of_winnable or agent.win_rate
