"""Finding each deal's exact chance on a rung of the ladder. Their mean is the optimum.

A deal's chance is that of the best play that does not know the stock's order. The chances of the
default test and validation deals ship with the package. Others are worked out on demand.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from p13agents.evaluation.analysis.jobs import map_over_deals
from p13agents.evaluation.records import TaskGames
from p13agents.runner import Runner
from p13agents.support.console import notice
from p13env import Deal, State
from p13env.toolkit.game import is_rung, shipped_chances
from p13env.toolkit.solver import FairPlay

_DEALS_PER_JOB = 10
_MANY_DEALS = 1000  # Of the largest rung, so many take a core-minute or more.


def with_chances(task: TaskGames, runner: Runner, progress: bool) -> TaskGames:
    """Return a rung's games with each deal's chance. Any other task is returned as it is.

    Args:
        task: The games of one task, with the chances that a stored result brought, if any.
        runner: The workers that search the deals whose chances do not ship.
        progress: Whether to show a progress bar.
    """
    rung = task.rules.start
    if rung is None or not is_rung(rung) or task.chances is not None:
        return task

    chances = shipped_chances(task.deals.items, rung)
    unknown_games = np.flatnonzero(np.isnan(chances)).tolist()
    if len(unknown_games) >= _MANY_DEALS:
        notice(
            f"the optimum of {rung} does not ship for {len(unknown_games):,} of these deals, so it "
            "is worked out now. To save that time, play fewer with --games, or give --no-ceiling"
        )
    answers = map_over_deals(
        _search_deals,
        [task.deals.items[game] for game in unknown_games],
        (rung,),
        deals_per_job=_DEALS_PER_JOB,
        runner=runner,
        title="optimum",
        progress=progress,
    )
    chances[unknown_games] = list(answers)
    return replace(task, chances=chances)


def _search_deals(deals: Sequence[int | Deal], rung: str) -> list[float]:
    """Return the chance of each deal. This runs on a worker."""
    return [FairPlay().best_chance(State(deal, task=rung)) for deal in deals]
