"""The agent that follows the advice."""

import pytest
from helpers import position

import p13agents
from p13agents.heuristics.tips import ADVICE
from p13env import InputError


def test_each_piece_of_advice_can_be_switched_off():
    agents = ["tips", *(f"tips[without={name}]" for name in ADVICE)]
    games = p13agents.evaluate(agents, 40, ceiling=False, workers=0).games
    assert len({tuple(row["actions"] for row in games if row["agent"] == a) for a in agents}) == 7
    with pytest.raises(InputError, match="keep-keys"):
        p13agents.load("tips", without=["keys"])


def test_tips_does_not_feed_an_opponent():
    state = position(hand="2 3", pile="7 6", stock="J J J 2 2 10")
    seen = state.observation()[None], state.mask()[None]
    assert p13agents.load("tips").act(*seen) == [46]  # alone, it hopes to draw a jack
    assert p13agents.load("tips", players=2).act(*seen) == [47]
