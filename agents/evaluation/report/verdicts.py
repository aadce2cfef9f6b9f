"""The verdict on a replayed game: how it ended, and why, as far as it was analysed.

Fair play grades the late moves without knowing the stock's order, and a move that gives any chance
away is a blunder. The solver knows the order, and finds the losing move, after which no win was
left. A game that the table of regrets counts has that table's verdict. What the solver found is
then only part of the explanation.
"""

from typing import NamedTuple

from p13agents.evaluation.records import UNKNOWN, UNWINNABLE, TaskGames
from p13agents.evaluation.statistics.seats import HeldSeat
from p13env import Rules


class Verdict(NamedTuple):
    """A few words for a game's title, such as "lost at move 7", and sentences that explain them."""

    outcome: str
    explanation: str = ""


class GradedOutcomes(NamedTuple):
    """The words for a game that fair play had a chance in, and that was lost."""

    with_blunder: str
    without_blunder: str


def graded_outcomes(rules: Rules) -> GradedOutcomes:
    """Return the words for both the table and the replays.

    Only a game in which every move is graded can be put down to luck.
    """
    if rules.start:
        return GradedOutcomes("lost after a blunder", "lost by bad luck")
    return GradedOutcomes("lost after a late blunder", "lost with no late blunder")


def verdict_on(
    task: TaskGames, held: HeldSeat, game: int, losing_move: int | None, has_blunder: bool
) -> Verdict:
    """Return the verdict on one game, as one seat saw it.

    Args:
        task: The games of the task.
        held: The seat.
        game: The index of the game's deal.
        losing_move: The number of its losing move, counted from 1, if one was found.
        has_blunder: Whether its replay shows a blunder. A replay's moves are graded even if the
            game is not in the table's sample.
    """
    match = held.match
    won = bool(held.won()[game])
    grade = match.grades[game] if game < len(match.grades) else None
    is_in_table = grade is not None and grade.chance > 0
    # A rung's replays have every move graded, also where the game is outside the table's sample.
    first_chance = grade.chance if grade else None
    if match.grades and task.chances is not None:
        first_chance = task.chances[game]

    fault = match.faults.get(game)
    if fault and fault.seat != held.seat:
        return Verdict("won by a fault" if won else "lost by a fault")
    if fault and is_in_table:
        return Verdict("failed", "To fail with a chance left counts as a blunder.")
    if fault:
        return Verdict("failed")
    if won:
        return Verdict("won")
    if task.rules.players > 1 and not task.rules.cooperative:
        another_won = match.records["winners"][game] != 0
        return Verdict("lost to another seat" if another_won else "lost: nobody won")

    by_solver = _solvers_verdict(task, held, game, losing_move)
    outcomes = graded_outcomes(task.rules)
    if has_blunder or (grade and grade.blunders):
        return Verdict(outcomes.with_blunder, by_solver.explanation)
    if first_chance and task.rules.start:
        return Verdict(outcomes.without_blunder, by_solver.explanation)
    if is_in_table:
        luck = "Its late moves met bad luck, and its earlier ones are not graded."
        return Verdict(outcomes.without_blunder, f"{luck} {by_solver.explanation}".rstrip())
    if first_chance == 0 and task.rules.start:
        return Verdict("lost: the deal has no win")
    return by_solver


def _solvers_verdict(
    task: TaskGames, held: HeldSeat, game: int, losing_move: int | None
) -> Verdict:
    """Return what the solver found in a lost game. With an open stock it needs no explanation."""
    stock_is_open = task.rules.sight == "open"
    deal_verdict = None if task.verdicts is None else task.verdicts[game]

    if losing_move and stock_is_open:
        return Verdict(f"lost at move {losing_move}")
    if losing_move:
        return Verdict(
            f"lost: no win after move {losing_move}",
            f"The solver, which knows the stock's order, finds no win after move {losing_move}.",
        )
    if deal_verdict == UNWINNABLE:
        hindsight = "The solver, which knows the stock's order, finds no win from the start."
        return Verdict("lost: the deal has no win", "" if stock_is_open else hindsight)
    if deal_verdict == UNKNOWN or game in held.match.findings:
        return Verdict("lost, too hard to analyse")
    return Verdict("lost, not analysed")
