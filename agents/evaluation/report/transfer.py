"""The table of trained-on against played-on, for agents that played a task new to them."""

from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.statistics.kinds.ladder import LadderStatistics
from p13agents.evaluation.statistics.standings import standings
from p13agents.evaluation.statistics.tables import (
    rules_name,
    share_cell,
    task_name,
    task_score,
    transferred_from,
)
from p13agents.evaluation.statistics.types import TaskStatistics
from p13agents.support.tabular import Cell, Row, Table
from p13env import Rules

_OWN_TASK = "It trained on this task."
_EACH_TASK = "each task"


def transfer_table(statistics: LadderStatistics, roster: Roster) -> Table:
    """Return a row for each agent that is known to have trained, if any played another task."""
    tasks = statistics.columns
    labels = list(standings(statistics))
    has_transfer = any(transferred_from(task, label) for task in tasks for label in labels)

    rows: list[Row] = []
    for label in labels:
        trained_on = _describe_training(tasks, label)
        if has_transfer and trained_on:
            name = Cell(label, mark="own" if roster.is_users(label) else "")
            rows.append([name, trained_on, *(_played_cell(task, label) for task in tasks)])

    # In the columns' order, the agents that played their own task make a diagonal.
    names = [task_name(task) for task in tasks]

    def column_of_own_task(row: Row) -> int:
        _name, trained_on, *_cells = row
        return names.index(trained_on) if trained_on in names else len(names)

    rows.sort(key=column_of_own_task)

    caption = f"Trained on against played on. {statistics.measure()}, with 95% intervals."
    return Table(caption, ["Agent", "Trained on", *names], rows, text_columns=[0, 1], stacked=True)


def _training_rules(task: TaskStatistics, label: str) -> list[Rules]:
    """Return what an agent's runs on one task trained on, as far as that is known."""
    abouts = task.agents[label].abouts if label in task.agents else []
    return [about.trained_on for about in abouts if about.trained_on]


def _describe_training(tasks: list[TaskStatistics], label: str) -> str:
    """Name the tasks that an agent trained on, or return "" if none is known."""
    names = {rules_name(rules) for task in tasks for rules in _training_rules(task, label)}
    has_transfer = any(transferred_from(task, label) for task in tasks)
    if len(names) > 1 and not has_transfer:
        return _EACH_TASK
    return ", ".join(sorted(names))


def _played_cell(task: TaskStatistics, label: str) -> Cell:
    """Return an agent's score on a task, with a sign if it trained there."""
    cell = share_cell(task_score(task, label))
    trained_here = set(_training_rules(task, label)) == {task.rules}
    return cell._replace(footnote=_OWN_TASK) if trained_here else cell
