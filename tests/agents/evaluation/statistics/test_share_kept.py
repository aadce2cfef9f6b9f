"""The interval of the share of the optimum."""

import numpy as np
import pytest

from p13agents.evaluation.statistics.regret import share_kept


@pytest.mark.parametrize("rate", [0.005, 0.05, 0.5])
def test_the_shares_interval_covers_even_where_blunders_are_rare(rate):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        chances = rng.random((1, 100))
        share = share_kept(chances, chances * (rng.random((1, 100)) < rate), np.arange(100))
        covered += share.low <= 1 - rate <= share.high
    assert covered >= 0.92 * 400


def test_regrets_beyond_the_chances_leave_a_share_of_0():
    chances = np.full((1, 100), 0.5)
    share = share_kept(chances, 1.2 * chances, np.arange(100))
    assert share.value == share.low == 0 < share.high
