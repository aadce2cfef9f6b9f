"""From the grades of late moves to an agent's regret, and its share of the optimum.

Once the stock is small, the exact chance to win of the best play can be computed. A move's regret
is the part of that chance which it gives away, and a move with any regret is a blunder. A game's
`Grade` holds the best chance when grading began, and the sum of its moves' regrets.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from p13agents.evaluation.records import Match
from p13agents.evaluation.statistics.intervals import Estimate, student_margin
from p13agents.evaluation.statistics.types import Regret
from p13env import Rules
from p13env.toolkit.game import ENDGAME_STOCK
from p13env.toolkit.solver import Grade

NO_CHANCE = Grade(chance=0.0, regret=0.0, moves=0, blunders=0)

# Grading takes longer with a larger hand, so it then begins at a smaller stock.
_LARGEST_SMALL_HAND = 5
_GRADED_STOCK_WITH_SMALL_HAND = 6
_GRADED_STOCK_WITH_LARGE_HAND = 2
# An interval leaves room for this many costly games that the sample did not meet.
_UNMET_GAMES = 3


class _GradeArrays(NamedTuple):
    """The fields of many games' grades, each as an array of shape (runs, deals)."""

    chances: np.ndarray
    regrets: np.ndarray
    moves: np.ndarray
    blunders: np.ndarray


def graded_stock(rules: Rules) -> int | None:
    """Return the largest stock at which moves are graded, or None if these rules have no grades."""
    if rules.players > 1 or rules.sight == "open":
        return None
    if rules.start:
        return ENDGAME_STOCK
    if rules.hand_size <= _LARGEST_SMALL_HAND:
        return _GRADED_STOCK_WITH_SMALL_HAND
    return _GRADED_STOCK_WITH_LARGE_HAND


def regret_of(runs: Sequence[Match], rules: Rules) -> Regret | None:
    """Return the regret of an agent's runs, or None if none of their games was graded."""
    stock = graded_stock(rules)
    if not stock or not any(run.grades for run in runs):
        return None
    grades = _grade_arrays(runs)
    n_graded_deals = grades.chances.shape[1]
    won = np.array([run.won()[:n_graded_deals] for run in runs])
    had_chance = grades.chances > 0
    lost = had_chance & ~won
    blundered = grades.blunders > 0
    n_games = int(had_chance.sum())
    return Regret(
        stock=stock,
        games=n_games,
        out_of_reach=sum(run.grades.count(None) for run in runs),
        moves=int(grades.moves.sum()),
        blunders=int(grades.blunders.sum()),
        lost_after_a_blunder=int((lost & blundered).sum()),
        lost_by_bad_luck=int((lost & ~blundered).sum()),
        best_chance=float(grades.chances.sum()) / max(n_games, 1),
        given_away=float(grades.regrets.sum()) / max(n_games, 1),
        kept=share_kept(grades.chances, grades.regrets),
        grades=[run.grades for run in runs],
    )


def share_kept(chances: np.ndarray, regrets: np.ndarray) -> Estimate:
    """Return the share of the best chance that was not given away.

    A game's expected result is its best chance less its expected regret. Luck can bring a chance
    back to be given away again, so a very weak agent's share can fall below 0.

    Args:
        chances: Each game's best chance, of shape (runs, deals).
        regrets: Each game's regret, of the same shape.
    """
    given_away = _ratio(regrets, chances)
    kept = Estimate(1 - given_away.value, 1 - given_away.high, 1 - given_away.low)
    return kept.clipped(low=min(kept.value, 0))


def share_of_optimum_difference(
    first_runs: Sequence[Match], second_runs: Sequence[Match]
) -> Estimate | None:
    """Return one agent's share of the optimum less another's, or None if nothing was graded.

    Both agents must have been graded from the same positions, as on a task in mid-game. Every run
    then has the same best chances.
    """
    first = _grade_arrays(first_runs)
    second = _grade_arrays(second_runs)
    if not first.chances.size:
        return None
    chances = first.chances[0]
    regret_saved = second.regrets.mean(axis=0) - first.regrets.mean(axis=0)
    over_deals = _ratio(regret_saved[np.newaxis], chances[np.newaxis])
    return over_deals.widened(
        student_margin(first.regrets.sum(axis=1) / chances.sum()),
        student_margin(second.regrets.sum(axis=1) / chances.sum()),
        low=min(over_deals.value, -1),
        high=max(over_deals.value, 1),
    )


def _ratio(numerators: np.ndarray, denominators: np.ndarray) -> Estimate:
    """Return the ratio of two sums with Student's interval. Both arrays are (runs, deals)."""
    total = float(denominators.sum())
    if not total:
        return Estimate(math.nan, 0.0, 1.0)
    ratio = float(numerators.sum()) / total
    residuals = numerators - ratio * denominators
    mean_denominator = total / denominators.size
    least_margin = _UNMET_GAMES / denominators.shape[1]
    over_deals = max(student_margin(residuals.mean(axis=0)), least_margin) / mean_denominator
    over_seeds = student_margin(residuals.mean(axis=1)) / mean_denominator
    margin = math.hypot(over_deals, over_seeds)
    return Estimate(ratio, ratio - margin, ratio + margin)


def _grade_arrays(runs: Sequence[Match]) -> _GradeArrays:
    """Return the grades of the deals that all the runs were graded on.

    A game that was too large to grade counts as one with no chance.
    """
    n_deals = min(len(run.grades) for run in runs)
    grades = []
    for run in runs:
        grades.append([grade or NO_CHANCE for grade in run.grades[:n_deals]])
    table = np.array(grades, float).reshape(len(runs), n_deals, len(Grade._fields))
    field = dict(zip(Grade._fields, np.moveaxis(table, -1, 0), strict=True))
    return _GradeArrays(field["chance"], field["regret"], field["moves"], field["blunders"])
