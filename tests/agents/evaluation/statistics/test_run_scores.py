"""A suite's figures, against plain computations."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import trim_mean

from p13agents.evaluation.statistics.run_scores import RunScores

N_DEALS = 20


def scores_of(wins_by_task):
    """Each number is a run's wins of `N_DEALS` winnable deals."""
    wins = [np.arange(N_DEALS) < np.array(counts)[:, np.newaxis] for counts in wins_by_task]
    winnable = [np.ones(N_DEALS, bool)] * len(wins)
    return RunScores(wins, winnable, winnable, np.arange(N_DEALS))


def test_groups_of_three_and_four_count_no_run_twice():
    scores = scores_of([[2, 4, 12], [5, 6, 7, 20]])
    assert scores.rows() == [[0.1, 0.25], [0.2, 0.3], [0.6, 0.35], [None, 1.0]]
    assert scores.mean().value == pytest.approx((0.3 + 0.475) / 2)
    # A seventh is cut from each end. In 168ths, the runs weigh 28 and 21, and 24 are cut.
    kept = {0.1: 4, 0.2: 28, 0.25: 21, 0.3: 21, 0.35: 21, 0.6: 25}
    assert scores.iqm().value == pytest.approx(np.average(list(kept), weights=list(kept.values())))


@pytest.mark.parametrize("n_runs", [1, 3, 4])
def test_the_figures_are_what_their_definitions_say(n_runs):
    rng = np.random.default_rng(n_runs)
    our_wins, their_wins = rng.integers(5, 12, (6, n_runs)), rng.integers(5, 12, (6, 5))
    ours, theirs = scores_of(our_wins), scores_of(their_wins)
    assert ours.iqm().value == pytest.approx(trim_mean(our_wins / N_DEALS, 0.25, axis=None))

    profile = ours.profile()
    above = [np.mean(100 * our_wins > percent * N_DEALS) for percent in range(101)]
    assert profile.shares == pytest.approx(above)
    assert np.all(np.diff([profile.lows, profile.shares, profile.highs], axis=0) >= 0)

    points = []
    for our_runs, their_runs in zip(our_wins, their_wins, strict=True):
        points += [(a > b) + (a == b) / 2 for a, b in product(our_runs, their_runs)]
    chance, reverse = ours.chance_to_beat(theirs), theirs.chance_to_beat(ours)
    assert chance.value == pytest.approx(np.mean(points)) and 0.5 in points
    assert chance == pytest.approx((1 - reverse.value, 1 - reverse.high, 1 - reverse.low))


def test_a_lead_of_one_game_is_no_sure_improvement():
    chance = scores_of([[11]] * 6).chance_to_beat(scores_of([[10]] * 6))
    assert chance.value == 1 and chance.low <= 0.5
