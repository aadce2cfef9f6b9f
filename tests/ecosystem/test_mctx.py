import re

import pytest

from p13agents.baselines import ppo

pytestmark = pytest.mark.ecosystem


def test_mctx_beats_the_network_that_guides_it(run_example):
    """On weights from torch, which need no compiling to train."""
    ppo.train(ppo.Settings(out="mine", task="open2", steps=60_000, n_envs=64))
    printed = run_example("mctx_search", "mine/open2/seed-1", 200, 16)
    assert re.search(r"search leads by \+[\d.]+% \(\+", printed), printed
