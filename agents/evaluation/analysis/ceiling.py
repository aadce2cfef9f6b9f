"""Finding out which deals can be won, which is the ceiling on any agent's win rate.

A deal's verdict is "winnable" if some sequence of moves wins it when the stock's order is known,
"unwinnable" if none does, and "unknown" if the solver's budget ran out. The verdicts of the test
and validation deals ship with the package. Others are solved on demand.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from p13agents.evaluation.analysis.jobs import map_over_deals
from p13agents.evaluation.records import UNKNOWN, UNWINNABLE, VERDICT_LETTERS, WINNABLE, TaskGames
from p13agents.runner import Runner
from p13agents.support.console import notice
from p13agents.support.storage import read_json
from p13env import Deal, Rules, State, solve
from p13env.toolkit.game import with_sight
from p13env.toolkit.support import prefix_errors

SHIPPED_VERDICTS = Path(__file__).parent / "verdicts.json"
FORMAT = 1  # of that file

MOST_DEALS_PER_JOB = 50
_FEWEST_JOBS = 50  # so that a short list of hard deals shows progress, and keeps it if stopped
_DEAL_FOR_COMPILING = 4  # under the rules of hand2 it takes enough summaries to grow their tables


class SolvedDeal(NamedTuple):
    """The solver's answer for one deal.

    Attributes:
        verdict: "winnable", "unwinnable" or "unknown".
        actions: A sequence of actions that wins, if there is one.
    """

    verdict: str
    actions: list[int]


def with_verdicts(
    tasks: Sequence[TaskGames], budget: int | None, runner: Runner, progress: bool
) -> list[TaskGames]:
    """Return the tasks with a verdict for each deal.

    Args:
        tasks: Solo games of one or more tasks, all on the same deals.
        budget: The positions that the solver may visit for one deal, or None for no limit.
        runner: The workers that solve the deals.
        progress: Whether to show a progress bar.
    """
    # Twins are tasks that differ in their sight alone. They share their verdicts.
    twins_by_rules: dict[Rules, list[TaskGames]] = {}
    for task in tasks:
        twins_by_rules.setdefault(without_sight(task.rules), []).append(task)

    verdicts_by_rules = {}
    for rules, twins in twins_by_rules.items():
        deals = twins[0].deals.items
        verdicts = _known_verdicts(twins, rules)
        unknown_games = np.flatnonzero(verdicts == UNKNOWN).tolist()
        unknown_deals = [deals[game] for game in unknown_games]
        solutions = solve_all(unknown_deals, rules, budget, runner, progress=progress)
        verdicts[unknown_games] = [VERDICT_LETTERS[solved.verdict] for solved in solutions]
        verdicts_by_rules[rules] = verdicts
    return [replace(task, verdicts=verdicts_by_rules[without_sight(task.rules)]) for task in tasks]


def _known_verdicts(twins: list[TaskGames], rules: Rules) -> np.ndarray:
    """Return the verdicts that need no solver: shipped, stored, or proved by an agent's win."""
    shipped = shipped_verdicts(twins[0].deals.items, rules)
    stored = [task.verdicts for task in twins]
    verdicts = merge_verdicts([shipped, *stored])
    assert verdicts is not None

    wins = [match.won() for task in twins for match in task.matches]
    was_won = np.logical_or.reduce(wins)
    if (was_won & (verdicts == UNWINNABLE)).any():
        notice(
            "a deal that a stored result calls unwinnable was won, so its deals are solved again"
        )
        verdicts = shipped
    verdicts[was_won] = WINNABLE
    return verdicts


def merge_verdicts(verdict_arrays: Sequence[np.ndarray | None]) -> np.ndarray | None:
    """Return each deal's first verdict that is not unknown, or None if every array is None."""
    merged = None
    for verdicts in verdict_arrays:
        if merged is None:
            merged = verdicts
        elif verdicts is not None:
            merged = np.where(merged == UNKNOWN, verdicts, merged)
    return merged


def shipped_verdicts(deals: Sequence[int | Deal], rules: Rules) -> np.ndarray:
    """Return each deal's shipped verdict as a letter, in an array of shape (deals,).

    The letter is `UNKNOWN` unless the package holds that deal's number under these rules.
    """
    letter_by_number: dict[int, str] = {}
    for deal_set in read_json(SHIPPED_VERDICTS, FORMAT)["sets"]:
        if Rules(**deal_set["rules"]) == without_sight(rules):
            letters = "".join(deal_set["verdicts"])
            letter_by_number.update(enumerate(letters, start=deal_set["first_number"]))

    verdicts = (
        letter_by_number.get(deal, UNKNOWN) if isinstance(deal, int) else UNKNOWN for deal in deals
    )
    return np.fromiter(verdicts, dtype="U1", count=len(deals))


def without_sight(rules: Rules) -> Rules:
    """Return the rules with the standard sight. What a player sees changes no verdict."""
    return with_sight(rules, "standard")


def solve_all(
    deals: Sequence[int | Deal],
    rules: Rules,
    budget: int | None,
    runner: Runner,
    after: Sequence[int] = (),
    progress: bool = False,
) -> Iterator[SolvedDeal]:
    """Solve deals on the runner's workers, and yield the answers in order as they come.

    Args:
        deals: The deals, or their numbers.
        rules: The rules of a solo game.
        budget: The positions that the solver may visit for one deal, or None for no limit.
        runner: The workers that solve the deals.
        after: Actions to play in each deal before it is solved.
        progress: Whether to show a progress bar.

    Raises:
        InputError: If one of the actions in `after` is illegal.
    """
    deals_per_job = min(max(len(deals) // _FEWEST_JOBS, 1), MOST_DEALS_PER_JOB)
    answers = map_over_deals(
        _solve_deals,
        deals,
        (without_sight(rules), budget, after),
        deals_per_job=deals_per_job,
        runner=runner,
        title="solving",
        progress=progress,
    )
    for answer in answers:
        yield SolvedDeal(*answer)


def compile_solver() -> None:
    """Have all of the solver compiled, by a deal that needs both of its methods."""
    solve(_DEAL_FOR_COMPILING, task="hand2")


def _solve_deals(
    deals: Sequence[int | Deal], rules: Rules, budget: int | None, after: Sequence[int]
) -> list[SolvedDeal]:
    """Solve some deals. This runs on a worker."""
    solved = []
    for deal in deals:
        state = State(deal, **rules.as_dict())
        for number, action in enumerate(after, start=1):
            with prefix_errors(f"move {number} of those given"):
                state.step(action)
        solution = solve(state, budget=budget)
        solved.append(SolvedDeal(str(solution.verdict), list(solution.actions)))
    return solved
