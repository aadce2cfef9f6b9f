"""`wrapped_games.pickle` was written by commit 285b7e2, and is never regenerated."""

import pickle

import gymnasium as gym
import pytest
from helpers import DATA, ones

from p13env import State, decode


@pytest.fixture
def stored():
    return pickle.loads((DATA / "wrapped_games.pickle").read_bytes())


def test_views_keep_their_stock(stored):
    state = State(1, task="open2")
    assert stored["open view"] == decode(state.observation()) != stored["view"]
    assert stored["view"] == decode(state.observation(sight="standard"))
    assert pickle.loads(pickle.dumps(stored["open view"])) == stored["open view"]


def test_a_batch_goes_on_with_the_deals_that_it_was_seeded_for(stored):
    fresh = gym.make_vec("Pyramid13-Hand3-v0", 3)
    fresh.reset(seed=[5, 6, 7])
    assert ones(stored["vector"].reset()[0]) == ones(fresh.reset()[0])
    assert stored["vector"].observation_space == fresh.observation_space


def test_wrappers_and_a_tracker_go_on(stored):
    assert not stored["text"].step("Move: 1")[4]["illegal_action"]
    state = State(1, task="memory")
    state.step(51)
    assert ones(stored["tracker"].update(state.observation(), 51)) == ones(
        state.observation(sight="standard")
    )
    assert stored["top"].render() == str(state)
