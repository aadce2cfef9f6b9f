"""Adding rows to the shipped scoreboard, after checking them on fresh deals.

The test deals are public, so an agent could have learned them by heart. A row is taken only if its
agent does as well on fresh deals, which nobody can have seen.
"""

from dataclasses import replace

from scoreboard_packing import write_rows

from p13agents.core.about import About
from p13agents.evaluation.deals import FRESH
from p13agents.evaluation.result import Result
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.tables import share_cell, task_name
from p13agents.evaluation.statistics.types import AgentStatistics, TaskStatistics
from p13env import TEST_DEALS, InputError

FEWEST_FRESH_DEALS = 1000  # with fewer, the intervals are so wide that anything agrees


def add_rows(tested: Result, fresh: Result) -> None:
    """Add a row for each label of `tested`. If one is refused, none is added.

    Args:
        tested: The agents' result on all the test deals.
        fresh: The result of the same agents on the same tasks, on fresh deals.

    Raises:
        InputError: If the results are not those, or their scores disagree.
    """
    _check_deals(tested, fresh)
    if tested.joined:
        raise InputError("the first result joins others: evaluate the new rows' agents alone")

    fresh_tasks = {task.rules: task for task in fresh.statistics.tasks}
    for task in tested.statistics.tasks:
        _check_task(task, fresh_tasks.get(task.rules))
    _check_suite_scores(tested, fresh)

    origins = dict.fromkeys(tested.statistics.ranking, tested.origin)
    write_rows(tested, origins, fresh_deals=len(fresh.deals))


def _check_deals(tested: Result, fresh: Result) -> None:
    """Refuse results that are not of all the test deals and of enough fresh deals."""
    if tested.deals.items != TEST_DEALS:
        raise InputError(f"a row is of all the test deals, and the first result has {tested.deals}")
    if fresh.deals.name != FRESH or len(fresh.deals) < FEWEST_FRESH_DEALS:
        raise InputError(
            f"the second result has {fresh.deals}: evaluate the same agents again, with "
            f"--deals fresh --games {FEWEST_FRESH_DEALS} or more"
        )


def _check_task(tested: TaskStatistics, fresh: TaskStatistics | None) -> None:
    """Refuse a task unless each of its agents played the fresh deals too, and did as well."""
    name = task_name(tested)
    if fresh is None or not _is_fully_solved(tested) or not _is_fully_solved(fresh):
        raise InputError(f"both results need {name}, with every deal solved")

    for label, agent in tested.agents.items():
        subject = f"{label} on {name}"
        fresh_agent = fresh.agents.get(label)
        if fresh_agent is None or _identity_of(agent) != _identity_of(fresh_agent):
            raise InputError(f"{subject} did not play the fresh deals, or has changed since")
        _check_scores_agree(subject, agent.share_of_winnable, fresh_agent.share_of_winnable)


def _check_suite_scores(tested: Result, fresh: Result) -> None:
    """Refuse suite scores that disagree, if both results have them for as many tasks."""
    tested_suite = tested.statistics.across_tasks
    fresh_suite = fresh.statistics.across_tasks
    if tested_suite is None or fresh_suite is None or tested.asked != fresh.asked:
        return
    for label, agent in tested_suite.suite.items():
        _check_scores_agree(f"{label} on the suite", agent.score, fresh_suite.suite[label].score)


def _is_fully_solved(task: TaskStatistics) -> bool:
    """Return whether every deal of a task is proved winnable or unwinnable."""
    return task.ceiling is not None and task.ceiling.unknown == 0


def _identity_of(agent: AgentStatistics) -> list[About | None]:
    """Return each run's record, without the parts that may differ between two evaluations."""
    abouts = [run.about for run in agent.runs] if agent.runs else [agent.about]
    return [
        None if about is None else replace(about, source=None, training=None, seed=None)
        for about in abouts
    ]


def _check_scores_agree(subject: str, tested: Estimate | None, fresh: Estimate | None) -> None:
    """Refuse two shares of the winnable deals unless their intervals overlap."""
    if tested is not None and fresh is not None:
        are_apart = tested.low > fresh.high or fresh.low > tested.high
        if not are_apart:
            return
    raise InputError(
        f"{subject} won {_describe_share(tested)} of the winnable test deals, "
        f"but {_describe_share(fresh)} of fresh ones"
    )


def _describe_share(share: Estimate | None) -> str:
    """Return a share with its interval, for a message."""
    cell = share_cell(share)
    return f"{cell.text} ({cell.interval})"
