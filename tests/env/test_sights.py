import pickle

import gymnasium as gym
import numpy as np
import pytest
from helpers import ones, pick, position
from hypothesis import given
from hypothesis import strategies as st
from plain_model import Model

import p13env
from p13env import InputError, State, Tracker
from p13env.engine.reading import read_games
from p13env.game.tables import Tables
from p13env.plain.variant import SIGHTS, new_games

SEEDS, HAND_SIZES = st.integers(0, 10**6), st.integers(1, 10)


def random_game(seed, **rules):
    """The state after each move of one game, with the move."""
    state, rng = State(seed, **rules), np.random.default_rng(seed)
    yield state, None
    while not state.over:
        action = pick(state.mask(), rng)
        state.step(action)
        yield state, action


@pytest.mark.parametrize("task", p13env.TASKS)
def test_batches_show_what_the_plain_model_shows(task):
    envs, rng = gym.make_vec(task, 8, dtype="int8"), np.random.default_rng(0)
    rules = State(0, task=task).rules
    models = [Model(p13env.Deal.from_seed(n).ranks, hand_size=rules.hand_size) for n in range(8)]
    tables, everyone = Tables(rules, 8), np.arange(8)
    tables.deal(everyone, p13env.game.deal.as_decks(range(8)))
    observations, info = envs.reset(seed=0)
    while not any(model.over for model in models):
        assert list(map(ones, observations)) == [model.ones(0, rules.sight) for model in models]
        assert (tables.observe(everyone, np.int8)[0] == observations).all()
        actions = pick(info["action_mask"], rng)
        observations, *_, info = envs.step(actions)
        tables.play(everyone, actions)
        for model, action in zip(models, actions, strict=True):
            model.step(action)


@given(SEEDS, HAND_SIZES)
def test_an_open_observation_gives_the_whole_game_back(seed, hand_size):
    for state, _ in random_game(seed, hand_size=hand_size):
        observation = state.observation(sight="open")
        sample = p13env.sample_state(observation, None, hand_size=hand_size)
        assert sample.stock == state.stock and ones(sample.observation()) == ones(observation)
        memory = new_games(state.rules)
        assert read_games(observation[None], memory)
        read = State._of(memory, state.rules)
        assert read.stock == state.stock and ones(read.observation()) == ones(state.observation())


@pytest.mark.parametrize("stock", ["", "Q", "Q Q J J"])
def test_the_longest_pile_is_told_from_the_stock(stock):
    cards = "A A 2 2 3 3 4 4 5 5 6 6 7 7 8 8 9 9 10 10 J J Q Q".split()  # noqa: SIM905
    outside = len(stock.split()) + bool(stock)
    hand, pile = cards[24 - outside : 25 - outside], cards[: 24 - outside]
    state = position(" ".join(hand), " ".join(pile), "K", stock, hand_size=1, sight="open")
    view = p13env.decode(state.observation())
    assert (len(view.pile), view.stock) == (len(pile), state.stock)
    memory = new_games(state.rules)
    assert read_games(state.observation()[None], memory)
    assert State._of(memory, state.rules).stock == state.stock


def test_a_view_keeps_its_stock_and_unpacks_into_five():
    state = State(1, task="open2")
    view, closed = (p13env.decode(state.observation(sight=sight)) for sight in (None, "standard"))
    assert len(view) == 5 and tuple(view) == tuple(closed) and view != closed
    assert pickle.loads(pickle.dumps(view)).stock == state.stock and closed.stock == ()


@pytest.mark.parametrize("sight", SIGHTS)
def test_a_state_takes_the_sight_of_its_environment(sight):
    env, state = p13env.Pyramid13Env(hand_size=3, sight=sight), State(4, task="open3")
    env.set_state(state)
    action = state.mask().argmax()
    state.step(action)
    assert ones(env.step(action)[0]) == ones(state.observation(sight=sight))
    with pytest.raises(InputError, match="same options"):
        env.set_state(State(4, task="open2"))


@given(SEEDS, HAND_SIZES, st.sampled_from(["standard", "pyramid", "all"]), st.sampled_from(SIGHTS))
def test_the_tracker_rebuilds_the_standard_observation(seed, hand_size, goal, sight):
    tracker = Tracker()
    for state, action in random_game(seed, hand_size=hand_size, goal=goal, sight=sight):
        whole = state.observation(sight="standard")
        assert (tracker.update(state.observation(), action) == whole).all()
        if not state.over:  # a masked action, which the environment ignores
            assert (tracker.update(state.observation(), state.mask().argmin()) == whole).all()


def test_the_tracker_names_a_gap():
    history = [(state.observation(), action) for state, action in random_game(3, task="memory")]
    tracker = Tracker()
    tracker.update(*history[0])
    with pytest.raises(InputError, match="gap"):
        tracker.update(*history[3])
    with pytest.raises(InputError, match="action that led to it"):
        tracker.update(history[1][0])
    tracker.update(*history[1])  # a refusal has changed nothing
    with pytest.raises(InputError, match="already begun"):
        Tracker().update(history[-1][0])
