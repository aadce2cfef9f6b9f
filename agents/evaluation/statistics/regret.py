"""From the grades of late moves to an agent's regret, and its share of the optimum."""

import math
from collections.abc import Sequence

import numpy as np

from p13agents.evaluation.records import Match
from p13agents.evaluation.statistics.intervals import Estimate, margin
from p13agents.evaluation.statistics.types import Regret
from p13env import Rules
from p13env.toolkit.game import ENDGAME_STOCK
from p13env.toolkit.solver import Grade

NO_CHANCE = Grade(0.0, 0.0, 0, 0)


def graded_stock(rules: Rules) -> int | None:
    """Moves are graded once the stock is this small. Larger hands take longer."""
    if rules.players > 1 or rules.sight == "open":
        return None
    return ENDGAME_STOCK if rules.start else 6 if rules.hand_size <= 5 else 2


def regret_of(runs: Sequence[Match], rules: Rules) -> Regret | None:
    if not (stock := graded_stock(rules)) or not any(run.grades for run in runs):
        return None
    chances, regrets, moves, blunders = _columns(runs)
    has_chance = chances > 0
    lost = has_chance & ~np.array([run.won()[: chances.shape[1]] for run in runs])
    games = int(has_chance.sum())
    return Regret(
        stock=stock,
        games=games,
        out_of_reach=sum(run.grades.count(None) for run in runs),
        moves=int(moves.sum()),
        blunders=int(blunders.sum()),
        lost_after_a_blunder=int((lost & (blunders > 0)).sum()),
        lost_by_bad_luck=int((lost & (blunders == 0)).sum()),
        best_chance=float(chances.sum()) / max(games, 1),
        given_away=float(regrets.sum()) / max(games, 1),
        kept=share_kept(chances, regrets),
        grades=[run.grades for run in runs],
    )


def share_kept(chances: np.ndarray, regrets: np.ndarray) -> Estimate:
    """The share of the best chance that was not given away. Each array is (runs, deals).

    A game's expected result is its best chance less its expected regret. Luck can bring a chance
    back to be given away again, so a very weak agent's figure can fall below 0.
    """
    lost, low, high = _share_of(chances, regrets)
    return Estimate(1 - lost, 1 - high, 1 - low).widened(low=min(1 - lost, 0))


def share_gap(first: Sequence[Match], second: Sequence[Match]) -> Estimate | None:
    """The first's share of the optimum less the second's, from the same starts."""
    (chances, ours, *_), (_, theirs, *_) = _columns(first), _columns(second)
    if not chances.size:
        return None
    seeds = (margin(one.sum(1) / chances[0].sum()) for one in (ours, theirs))
    gap = _share_of(chances[:1], (theirs.mean(0) - ours.mean(0))[None])
    return gap.widened(*seeds, low=min(gap.value, -1), high=max(gap.value, 1))


def _share_of(wholes: np.ndarray, parts: np.ndarray) -> Estimate:
    """Student's interval for a ratio, with room for three costly games that were not met."""
    if not (total := float(wholes.sum())):
        return Estimate(math.nan, 0.0, 1.0)
    share = float(parts.sum()) / total
    residuals, mean = parts - share * wholes, total / wholes.size
    over_deals = max(margin(residuals.mean(0)), 3 / wholes.shape[1]) / mean
    half = math.hypot(over_deals, margin(residuals.mean(1)) / mean)
    return Estimate(share, share - half, share + half)


def _columns(runs: Sequence[Match]) -> np.ndarray:
    """Each field of the grades, as (runs, deals)."""
    count = min(len(run.grades) for run in runs)
    rows = [[grade or NO_CHANCE for grade in run.grades[:count]] for run in runs]
    return np.array(rows, float).reshape(len(runs), count, len(NO_CHANCE)).transpose(2, 0, 1)
