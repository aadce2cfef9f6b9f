"""The chance that late moves gave away: in every game of a task in mid-game, or in a sample."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from p13env import Deal, Rules, State
from p13env.game.deal import endgame_chance
from p13env.game.starts import ENDGAME_STOCK, TYPED
from p13env.solver.fair import FairPlay, Grade, OutOfReachError

from ..runner import Runner, Work
from ..support.console import progress_bar
from .figures import Regret
from .intervals import Estimate, margin
from .records import Match, TaskGames

_DEALS_A_JOB = 25
_BUDGET = 1_000_000  # positions, for a move of a whole game
_NO_CHANCE = Grade(0.0, 0.0, 0, 0)


def graded_stock(rules: Rules) -> int | None:
    """Moves are graded once the stock is this small. Larger hands take longer."""
    if rules.players > 1 or rules.sight == "open":
        return None
    return ENDGAME_STOCK if rules.start else 6 if rules.hand_size <= 5 else 2


def new_grader(rules: Rules) -> FairPlay:
    return FairPlay() if rules.start else FairPlay(_BUDGET)


def with_grades(task: TaskGames, sample: int, runner: Runner, progress: bool) -> TaskGames:
    """The sample is the first games, won or lost. A group's runs share its size."""
    if graded_stock(task.rules) is None:
        return task
    groups, missing = task.by_label(), dict[int, list[int]]()  # by game, the matches that lack it
    for place, match in enumerate(task.matches):
        share = -(-sample // len(groups[match.entrant.label]))
        count = len(task.deals) if task.rules.start else min(share, len(task.deals))
        for game in range(len(match.grades), count):
            missing.setdefault(game, []).append(place)
    # All the lines played on a deal stand together, since they share the search's work.
    games = sorted(missing)
    asked = [(task.deals.items[g], [task.matches[m].actions(g) for m in missing[g]]) for g in games]
    parts = (asked[first : first + _DEALS_A_JOB] for first in range(0, len(asked), _DEALS_A_JOB))
    jobs = runner.map(Work(_grade, (task.rules, part)) for part in parts)
    grades = [list(match.grades) for match in task.matches]
    with progress_bar("regrets", len(games), progress and bool(games)) as bar:
        for game, found in zip(games, (one for job in jobs for one in job), strict=True):
            for place, grade in zip(missing[game], found, strict=True):
                grades[place].append(grade and Grade(*grade))
            bar.advance(1)
    matches = (replace(m, grades=tuple(own)) for m, own in zip(task.matches, grades, strict=True))
    return replace(task, matches=tuple(matches))


def _grade(
    rules: Rules, deals: list[tuple[int | Deal, list[list[int]]]]
) -> list[list[Grade | None]]:
    stock = graded_stock(rules) or 0

    def of_line(grader: FairPlay, deal: int | Deal, line: list[int]) -> Grade | None:
        state, actions = State(deal, **rules.as_dict()), iter(line)
        while len(state.stock) > stock:
            if (action := next(actions, None)) is None:
                return _NO_CHANCE
            state.step(action)
        chance = endgame_chance(deal) if rules.start == "endgame" else None
        try:
            return grader.grade(state, list(actions), chance)
        except OutOfReachError:
            return None

    found, grader = [], new_grader(rules)
    for deal, lines in deals:
        found.append([of_line(grader, deal, line) for line in lines])
        grader = grader if rules.start in TYPED else new_grader(rules)  # for another pyramid
    return found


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
    rows = [[grade or _NO_CHANCE for grade in run.grades[:count]] for run in runs]
    return np.array(rows, float).reshape(len(runs), count, len(_NO_CHANCE)).transpose(2, 0, 1)
