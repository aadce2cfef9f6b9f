"""What the solver adds to games: which deals can be won, and which move lost a game."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from p13env import TEST_DEALS, VALIDATION_DEALS, Deal, State, solve
from p13env.plain.variant import Rules, with_sight
from p13env.solver.post_mortem import LosingMove, find_losing_move
from p13env.support.errors import errors_at

from ..runner import Runner, Work
from ..support.console import progress_bar
from ..support.storage import read_json, write_json
from .records import LETTERS, UNKNOWN, UNWINNABLE, WINNABLE, TaskGames

FORMAT = 1
SHIPPED_VERDICTS = Path(__file__).parent / "verdicts.json"
SHIPPED_DEALS = (TEST_DEALS, VALIDATION_DEALS)
SHIPPED_HAND_SIZES = (2, 3, 5)
SOLVED_A_JOB, _ANALYSED_A_JOB = 50, 8  # deals, at most
_FEWEST_JOBS = 50  # so that a short list of hard deals shows progress, and keeps it
_LETTERS_A_LINE = 100

Line: TypeAlias = tuple[int, ...]
Items: TypeAlias = Sequence[int | Deal]


def solve_all(
    items: Items, rules: Rules, budget: int | None, runner: Runner, after: Sequence[int] = ()
) -> Iterator[tuple[str, list[int]]]:
    """Each deal's verdict and winning line, in order."""
    size = min(max(len(items) // _FEWEST_JOBS, 1), SOLVED_A_JOB)
    parts = (items[first : first + size] for first in range(0, len(items), size))
    for solved in runner.map(Work(_solve, (part, _blind(rules), budget, after)) for part in parts):
        yield from solved


def _solve(
    items: Items, rules: Rules, budget: int | None, after: Line
) -> list[tuple[str, list[int]]]:
    solved = []
    for state in (State(deal, **rules.as_dict()) for deal in items):
        for number, action in enumerate(after, 1):
            with errors_at(f"move {number} of those given"):
                state.step(action)
        found = solve(state, budget=budget)
        solved.append((str(found.verdict), list(found.actions)))
    return solved


def _blind(rules: Rules) -> Rules:
    """The sight changes no verdict, so twins share theirs."""
    return with_sight(rules, "standard")


def with_verdicts(
    tasks: Sequence[TaskGames], budget: int | None, runner: Runner, progress: bool
) -> list[TaskGames]:
    """A deal that an agent has won, or that has a stored verdict, needs no new proof."""
    deals, found = tasks[0].deals, {}
    for rules in dict.fromkeys(_blind(task.rules) for task in tasks):
        twins = [task for task in tasks if _blind(task.rules) == rules]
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
    return [replace(task, verdicts=found[_blind(task.rules)]) for task in tasks]


def merged(verdicts: Sequence[np.ndarray | None]) -> np.ndarray | None:
    known = None
    for more in (one for one in verdicts if one is not None):
        known = more if known is None else np.where(known == UNKNOWN, more, known)
    return known


def with_losing_moves(
    tasks: Sequence[TaskGames], sample: int, budget: int | None, runner: Runner, progress: bool
) -> list[TaskGames]:
    """For the matches that have none yet. A group's runs share one sample's size."""
    chosen = [
        [
            []
            if match.findings
            else task.games_to_analyse(match, -(-sample // sizes[match.entrant.label]))
            for match in task.matches
        ]
        for task in tasks
        if (sizes := {label: len(runs) for label, runs in task.by_label().items()})
    ]
    # All the lines played on a deal stand together, since they share the solver's work.
    lines: dict[tuple[Rules, int], dict[Line, LosingMove | None]] = {}
    for task, by_match in zip(tasks, chosen, strict=True):
        for match, games in zip(task.matches, by_match, strict=True):
            for game in games:
                lines.setdefault((_blind(task.rules), game), {})[(*match.actions(game),)] = None
    items = tasks[0].deals.items
    asked = [(rules, items[game], list(own)) for (rules, game), own in lines.items()]
    parts = (asked[i : i + _ANALYSED_A_JOB] for i in range(0, len(asked), _ANALYSED_A_JOB))
    answers = (one for job in runner.map(Work(_analyse, (p, budget)) for p in parts) for one in job)
    with progress_bar("losing moves", len(lines), progress and bool(lines)) as bar:
        for own, moves in zip(lines.values(), answers, strict=True):
            own.update(zip(list(own), (move and LosingMove(*move) for move in moves), strict=True))
            bar.advance(1)
    analysed = []
    for task, by_match in zip(tasks, chosen, strict=True):
        matches = []
        for match, games in zip(task.matches, by_match, strict=True):
            new = {game: lines[_blind(task.rules), game][(*match.actions(game),)] for game in games}
            matches.append(replace(match, findings=match.findings or new))
        analysed.append(replace(task, matches=tuple(matches)))
    return analysed


def _analyse(
    deals: list[tuple[Rules, int | Deal, list[Line]]], budget: int | None
) -> list[list[LosingMove | None]]:
    return [
        [find_losing_move(State(deal, **rules.as_dict()), line, budget) for line in lines]
        for rules, deal, lines in deals
    ]


def shipped_verdicts(items: Items, rules: Rules) -> np.ndarray:
    """A letter for each deal: UNKNOWN unless the package holds its number under these rules."""
    letters: dict[int, str] = {}
    for known in read_json(SHIPPED_VERDICTS, FORMAT)["sets"]:
        if Rules(**known["rules"]) == _blind(rules):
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
