"""What the scoreboard asks of a new row: that its agent does as well on deals that nobody knew."""

from dataclasses import replace

from p13agents.evaluation.deals import FRESH
from p13agents.evaluation.result import Result
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.tables import share_cell, task_name
from p13agents.evaluation.statistics.types import AgentStatistics
from p13agents.evaluation.storage.scoreboard import write_rows
from p13env import TEST_DEALS, InputError

FEWEST_FRESH_DEALS = 1000  # with fewer, the intervals are so wide that anything agrees


def add_rows(tested: Result, fresh: Result) -> None:
    """Each label of `tested`. If one is refused, none is added."""
    if tested.deals.items != TEST_DEALS:
        raise InputError(f"a row is of all the test deals, and the first result has {tested.deals}")
    if fresh.deals.name != FRESH or len(fresh.deals) < FEWEST_FRESH_DEALS:
        raise InputError(
            f"the second result has {fresh.deals}: evaluate the same agents again, with "
            f"--deals fresh --games {FEWEST_FRESH_DEALS} or more"
        )
    if tested.joined:
        raise InputError("the first result joins others: evaluate the new rows' agents alone")
    again = {task.rules: task for task in fresh.statistics.tasks}
    for task in tested.statistics.tasks:
        other = again.get(task.rules)
        if not all(one and one.ceiling and not one.ceiling.unknown for one in (task, other)):
            raise InputError(f"both results need {task_name(task)}, with every deal solved")
        for label, figures in task.agents.items():
            where, second = f"{label} on {task_name(task)}", other and other.agents.get(label)
            if not second or _identity(figures) != _identity(second):
                raise InputError(f"{where} did not play the fresh deals, or has changed since")
            _check_agree(where, figures.share_of_winnable, second.share_of_winnable)
    if (
        (whole := tested.statistics.whole)
        and fresh.statistics.whole
        and tested.asked == fresh.asked
    ):
        for label, own in whole.suite.items():
            _check_agree(
                f"{label} on the suite", own.score, fresh.statistics.whole.suite[label].score
            )
    write_rows(tested, dict.fromkeys(tested.statistics.ranking, tested.origin), len(fresh.deals))


def _identity(figures: AgentStatistics) -> list[object]:
    abouts = [run.about for run in figures.runs] if figures.runs else [figures.about]
    return [about and replace(about, source=None, training=None, seed=None) for about in abouts]


def _check_agree(where: str, tested: Estimate | None, fresh: Estimate | None) -> None:
    if not tested or not fresh or tested.low > fresh.high or fresh.low > tested.high:
        shares = (f"{cell.text} ({cell.interval})" for cell in map(share_cell, (tested, fresh)))
        raise InputError(
            "{} won {} of the winnable test deals, but {} of fresh ones".format(where, *shares)
        )
