import contextlib
import copy
import pickle

import numpy as np
import pytest
from helpers import ones, pick
from hypothesis import given, settings
from hypothesis import strategies as st

import p13env
from p13env import InputError, Move, State


def after(moves, seed=1, **rules):
    state, rng = State(seed, **rules), np.random.default_rng(seed)
    for _ in range(moves):
        if not state.over:
            state.step(pick(state.mask(), rng))
    return state


def restored(stored):
    state = State.__new__(State)
    state.__setstate__(stored)
    return state


def test_a_masked_action_raises_and_changes_nothing():
    state = after(3)
    before = pickle.dumps(state)
    with pytest.raises(InputError, match="masked"):
        state.step(state.mask().argmin())
    with pytest.raises(InputError, match="not legal"):
        Move.from_action(state.mask().argmin(), state.observation())
    assert pickle.dumps(state) == before


@given(st.integers(0, 1000), st.integers(0, 45), st.integers(1, 4))
def test_pickling_keeps_everything(seed, moves, players):
    state = after(moves, seed, players=players)
    twin = pickle.loads(pickle.dumps(state))
    assert (str(twin), ones(twin.mask()), twin.won) == (str(state), ones(state.mask()), state.won)
    assert ones(twin.observation()) == ones(state.observation())


@given(st.integers(0, 1000), st.integers(0, 40), st.integers(1, 10))
def test_a_sample_fits_its_observation(seed, moves, hand_size):
    state = after(moves, seed, hand_size=hand_size)
    rng = np.random.default_rng(0)
    sample = p13env.sample_state(state.observation(np.int8), rng, hand_size=hand_size)
    assert ones(sample.observation()) == ones(state.observation())
    assert ones(sample.mask()) == ones(state.mask())


def test_samples_differ_and_wrong_rules_are_refused():
    observation, rng = State(1).observation(), np.random.default_rng(0)
    stocks = {tuple(p13env.sample_state(observation, rng).stock) for _ in range(20)}
    assert len(stocks) == 20
    with pytest.raises(InputError, match="hand_size"):
        p13env.sample_state(observation, rng, hand_size=3)


def test_a_newer_state_says_so():
    with pytest.raises(InputError, match="upgrade"):
        restored(State(1).__getstate__() | {"format": 2})


JUNK = st.recursive(
    st.integers(-2, 60)
    | st.integers()
    | st.none()
    | st.booleans()
    | st.floats()
    | st.text(max_size=2),
    st.lists,
    max_leaves=8,
)


@settings(max_examples=600)
@given(st.data())
def test_a_damaged_state_is_refused_or_plays_to_an_end(data):
    stored = copy.deepcopy(after(12).__getstate__())
    holder = stored
    while True:
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        key = (
            "position"
            if holder is stored and data.draw(st.integers(0, 5))
            else data.draw(st.sampled_from(keys))
        )
        if not (
            holder[key] and isinstance(holder[key], list | dict) and data.draw(st.integers(0, 5))
        ):
            break
        holder = holder[key]
    holder[key] = data.draw(JUNK)
    with contextlib.suppress(InputError):
        state = restored(stored)
        for _ in range(52):
            if not state.over:
                state.step(state.mask().argmax())
        assert state.over and str(state)
