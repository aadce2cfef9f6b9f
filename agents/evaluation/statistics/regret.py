"""From the grades of late moves to an agent's regret, and its share of the optimum.

Once the stock is small, the exact chance to win of the best play can be computed. A move's regret
is the part of that chance which it gives away, and a move with any regret is a blunder. A game's
`Grade` holds the best chance when grading began, and the sum of its moves' regrets.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from p13agents.evaluation.records import Blunder, Match
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.samples import Sample
from p13agents.evaluation.statistics.types import Regret
from p13env import Rules
from p13env.toolkit.game import ENDGAME_STOCK, is_rung, stock_at_start
from p13env.toolkit.layout import DISCARD
from p13env.toolkit.solver import Grade

NO_CHANCE = Grade(chance=0.0, regret=0.0, moves=0, blunders=0)
# The kinds of blunder on a rung. A move is early while over half of the stock is left.
BLUNDER_KINDS = ("early discards", "early pairs", "late discards", "late pairs")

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
    if rules.start and is_rung(rules.start):
        return stock_at_start(rules.start)
    if rules.start:
        return ENDGAME_STOCK
    if rules.hand_size <= _LARGEST_SMALL_HAND:
        return _GRADED_STOCK_WITH_SMALL_HAND
    return _GRADED_STOCK_WITH_LARGE_HAND


def regret_of(runs: Sequence[Match], rules: Rules, clusters: np.ndarray) -> Regret | None:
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
    best_chance = float(grades.chances.sum()) / max(n_games, 1)
    on_a_rung = is_rung(rules.start)
    return Regret(
        stock=stock,
        games=n_games,
        out_of_reach=sum(run.grades.count(None) for run in runs),
        moves=int(grades.moves.sum()),
        blunders=int(grades.blunders.sum()),
        lost_after_a_blunder=int((lost & blundered).sum()),
        lost_by_bad_luck=int((lost & ~blundered).sum()),
        best_chance=best_chance,
        given_away=best_chance * _share_given_away(grades.chances, grades.regrets),
        kept=share_kept(grades.chances, grades.regrets, clusters[:n_graded_deals]),
        grades=[run.grades for run in runs],
        given_away_by=_shares_by_kind(runs, n_graded_deals, stock) if on_a_rung else None,
        blunder_moves=[run.blunders for run in runs] if on_a_rung else None,
    )


def _shares_by_kind(runs: Sequence[Match], n_deals: int, first_stock: int) -> dict[str, float]:
    """Return each kind of blunder's share of all that the first games' blunders gave away."""
    regrets = dict.fromkeys(BLUNDER_KINDS, 0.0)
    for run in runs:
        for blunders in run.blunders[:n_deals]:
            for blunder in blunders:
                regrets[_kind_of(blunder, first_stock)] += blunder.regret
    total = sum(regrets.values())
    return {kind: regret / total if total else 0.0 for kind, regret in regrets.items()}


def _kind_of(blunder: Blunder, first_stock: int) -> str:
    """Return which of `BLUNDER_KINDS` a blunder is. A rung has no kings to remove alone."""
    when = "early" if blunder.stock > first_stock / 2 else "late"
    moves = "discards" if blunder.action >= DISCARD else "pairs"
    return f"{when} {moves}"


def share_kept(chances: np.ndarray, regrets: np.ndarray, clusters: np.ndarray) -> Estimate:
    """Return the share of the best chance that was not given away.

    A game's expected result is its best chance less its expected regret.

    Args:
        chances: Each game's best chance, of shape (runs, deals).
        regrets: Each game's regret, of the same shape.
        clusters: The number of each deal's cluster, of shape (deals,).
    """
    if not chances.any():
        return Estimate(math.nan, 0.0, 1.0)
    kept = 1 - _share_given_away(chances, regrets)
    margin = share_margin(_residuals(chances, regrets, clusters), float(chances.mean()))
    return Estimate(kept, kept - margin, kept + margin).clipped()


def share_of_optimum_difference(
    first_runs: Sequence[Match], second_runs: Sequence[Match], clusters: np.ndarray
) -> Estimate | None:
    """Return one agent's share of the optimum less another's, or None if they have none.

    Both agents must have been graded from the same positions, as on a task in mid-game. Every run
    then has the same best chances.
    """
    first = _grade_arrays(first_runs)
    second = _grade_arrays(second_runs)
    if not first.chances.any():
        return None
    return share_kept_difference(first.chances[0], first.regrets, second.regrets, clusters)


def share_kept_difference(
    chances: np.ndarray, first_regrets: np.ndarray, second_regrets: np.ndarray, clusters: np.ndarray
) -> Estimate:
    """Return the share that one agent kept less the share that another kept, paired by deal.

    Args:
        chances: Each deal's best chance, of shape (deals,).
        first_regrets: The regret of each of one agent's games, of shape (runs, deals).
        second_regrets: The same for the other agent. Its number of runs may differ.
        clusters: The number of each deal's cluster, of shape (deals,).
    """
    lead = _share_given_away(chances, second_regrets) - _share_given_away(chances, first_regrets)
    first_residuals = _residuals(chances, first_regrets, clusters)
    second_residuals = _residuals(chances, second_regrets, clusters)
    margin = share_margin(first_residuals - second_residuals, float(chances.mean()))
    return Estimate(lead, lead - margin, lead + margin).clipped(low=-1)


def _share_given_away(chances: np.ndarray, regrets: np.ndarray) -> float:
    """Return the regrets as a share of the best chances, or 0 if there was no chance.

    Luck can bring a chance back to be given away again, so a very weak agent's regrets can add up
    to more than its chances. On average they cannot, so the share is cut off at 1.
    """
    if not chances.any():
        return 0.0
    return min(float(regrets.mean() / chances.mean()), 1.0)


def _residuals(chances: np.ndarray, regrets: np.ndarray, clusters: np.ndarray) -> Sample:
    """Return how far each game's regret is from the usual share of its chance."""
    usual_share = regrets.mean() / chances.mean()
    return Sample.of(regrets - usual_share * chances, clusters=clusters)


def share_margin(residuals: Sample, mean_chance: float) -> float:
    """Return the margin of a share of the best chances, from its residuals."""
    least_margin = _UNMET_GAMES / residuals.effective_games
    over_deals = max(residuals.deal_margin, least_margin)
    return math.hypot(over_deals, residuals.seed_margin) / mean_chance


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
