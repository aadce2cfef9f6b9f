"""Which deals can be won with the stock's order known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from p13agents.evaluation.records import LETTERS, UNKNOWN, UNWINNABLE, WINNABLE, TaskGames
from p13agents.runner import FunctionJob, Runner
from p13agents.support.console import progress_bar
from p13agents.support.storage import read_json, write_json
from p13env import TEST_DEALS, VALIDATION_DEALS, Deal, Rules, State, solve
from p13env.toolkit.game import with_sight
from p13env.toolkit.support import prefix_errors

FORMAT = 1
SHIPPED_VERDICTS = Path(__file__).parent / "verdicts.json"
SHIPPED_DEALS = (TEST_DEALS, VALIDATION_DEALS)
SHIPPED_HAND_SIZES = (2, 3, 5)
SOLVED_A_JOB = 50  # deals, at most
_FEWEST_JOBS = 50  # so that a short list of hard deals shows progress, and keeps it
_LETTERS_A_LINE = 100

Items: TypeAlias = Sequence[int | Deal]


def solve_all(
    items: Items, rules: Rules, budget: int | None, runner: Runner, after: Sequence[int] = ()
) -> Iterator[tuple[str, list[int]]]:
    """Each deal's verdict and winning line, in order."""
    size = min(max(len(items) // _FEWEST_JOBS, 1), SOLVED_A_JOB)
    parts = (items[first : first + size] for first in range(0, len(items), size))
    for solved in runner.map(
        FunctionJob(_solve, (part, without_sight(rules), budget, after)) for part in parts
    ):
        yield from solved


def _solve(
    items: Items, rules: Rules, budget: int | None, after: Sequence[int]
) -> list[tuple[str, list[int]]]:
    solved = []
    for state in (State(deal, **rules.as_dict()) for deal in items):
        for number, action in enumerate(after, 1):
            with prefix_errors(f"move {number} of those given"):
                state.step(action)
        found = solve(state, budget=budget)
        solved.append((str(found.verdict), list(found.actions)))
    return solved


def without_sight(rules: Rules) -> Rules:
    """The sight changes no verdict, so twins share theirs."""
    return with_sight(rules, "standard")


def with_verdicts(
    tasks: Sequence[TaskGames], budget: int | None, runner: Runner, progress: bool
) -> list[TaskGames]:
    """A deal that an agent has won, or that has a stored verdict, needs no new proof."""
    deals, found = tasks[0].deals, {}
    for rules in dict.fromkeys(without_sight(task.rules) for task in tasks):
        twins = [task for task in tasks if without_sight(task.rules) == rules]
        verdicts = merged([shipped_verdicts(deals.items, rules), *(t.verdicts for t in twins)])
        won = np.logical_or.reduce([match.won() for task in twins for match in task.matches])
        assert verdicts is not None and not (won & (verdicts == UNWINNABLE)).any()
        verdicts[won] = WINNABLE
        left = np.flatnonzero(verdicts == UNKNOWN).tolist()
        solved = solve_all([deals.items[game] for game in left], rules, budget, runner)
        with progress_bar("solving", len(left), progress and bool(left)) as bar:
            for game, (verdict, _) in zip(left, solved, strict=True):
                verdicts[game] = LETTERS[verdict]
                bar.advance(1)
        found[rules] = verdicts
    return [replace(task, verdicts=found[without_sight(task.rules)]) for task in tasks]


def merged(verdicts: Sequence[np.ndarray | None]) -> np.ndarray | None:
    known = None
    for more in (one for one in verdicts if one is not None):
        known = more if known is None else np.where(known == UNKNOWN, more, known)
    return known


def shipped_verdicts(items: Items, rules: Rules) -> np.ndarray:
    """A letter for each deal: UNKNOWN unless the package holds its number under these rules."""
    letters: dict[int, str] = {}
    for known in read_json(SHIPPED_VERDICTS, FORMAT)["sets"]:
        if Rules(**known["rules"]) == without_sight(rules):
            letters.update(enumerate("".join(known["verdicts"]), known["first_number"]))
    found = (letters.get(item, UNKNOWN) if isinstance(item, int) else UNKNOWN for item in items)
    return np.fromiter(found, "U1", len(items))


def write_verdicts(letters: dict[tuple[int, int], str]) -> None:
    """Replace the shipped file. The keys are a set's first deal number and its hand size."""
    sets = [
        {
            "first_number": first,
            "rules": {"goal": "standard", "hand_size": hand_size},
            "verdicts": [
                text[i : i + _LETTERS_A_LINE] for i in range(0, len(text), _LETTERS_A_LINE)
            ],
        }
        for (first, hand_size), text in sorted(letters.items())
    ]
    write_json(SHIPPED_VERDICTS, {"format": FORMAT, "key": LETTERS, "sets": sets})
