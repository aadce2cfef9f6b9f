import contextlib
import copy
import dataclasses
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import POSITION, ones, pick, position
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_model import Model
from stable_baselines3.common import env_checker as sb3

import p13env
from p13env import InputError, State, States, Tracker
from p13env.engine.reading import read_games
from p13env.game.tables import Tables
from p13env.plain.variant import SIGHTS, new_games
from p13env.plain.view import check_whole
from p13env.wrappers import AsText, MaskInObservation, TopOnly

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


def test_a_views_stock_is_a_field_like_the_others():
    state = State(1, task="open2")
    view, closed = (p13env.decode(state.observation(sight=sight)) for sight in (None, "standard"))
    assert view != closed == dataclasses.replace(view, stock=()) and len({view, closed}) == 2
    assert pickle.loads(pickle.dumps(view)).stock == state.stock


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


@pytest.mark.parametrize("task", p13env.TASKS)
def test_both_checkers_pass_on_each_task(task):
    with warnings.catch_warnings(action="error"):
        check_env(gym.make(task).unwrapped)
        sb3.check_env(gym.make(task))
    assert gym.make(task).unwrapped.rules.task == gym.make_vec(task, 2).rules.task == task


def with_hidden_cards_changed(state, rng):
    """The stock in another order. Under "top" the buried cards are mixed in, and split anew."""
    stored = copy.deepcopy(state.__getstate__())
    game = stored["position"]
    stock = game["cards"][52 - game["stock_size"] :]
    buried = game["pile"][:-1] if state.rules.sight == "top" else []
    hidden = rng.permutation(stock + buried).astype(int).tolist()
    size = rng.integers(1, len(stock) + 1) if stock and buried else len(stock)
    stock, buried = hidden[:size], hidden[size:]
    game["cards"] = [card for card in game["cards"] if card not in stock] + stock
    game["stock_size"] = len(stock)
    if state.rules.sight == "top":
        game["pile"][:-1] = buried
    twin = State.__new__(State)
    twin.__setstate__(stored)
    return twin


def all_that_is_shown(state):
    env = p13env.Pyramid13Env(hand_size=3, sight=state.rules.sight, render_mode="rgb_array")
    words = AsText(env)
    words.reset()
    env.set_state(state)
    shown = [str(state), repr(state), env.render().tobytes()]
    observation, *_, info = env.step(state.mask().argmin())  # ignored
    shown += [observation.tobytes(), repr(info), repr(words.step("no move"))]
    if state.rules.sight == "standard":
        rng = np.random.default_rng(0)
        shown.append(pickle.dumps(p13env.sample_state(observation, rng, hand_size=3)))
    return shown


@settings(max_examples=40)
@given(SEEDS, st.integers(0, 25), st.sampled_from(["standard", "top"]))
def test_what_a_sight_hides_leaks_nowhere(seed, moves, sight):
    live = [state.copy() for state, _ in random_game(seed, hand_size=3, sight=sight)][:-1]
    state = live[min(moves, len(live) - 1)]
    twin = with_hidden_cards_changed(state, np.random.default_rng(seed))
    assert all_that_is_shown(twin) == all_that_is_shown(state)


def test_an_open_stock_shows_everywhere():
    state = State(1, task="open3")
    twin = with_hidden_cards_changed(state, np.random.default_rng(0))
    same = [a == b for a, b in zip(*map(all_that_is_shown, (state, twin)), strict=True)]
    assert same == [False, True, False, False, True, False]  # all but the repr and the info


def test_the_suits_of_a_typed_position_tell_nothing_of_its_buried_cards():
    texts = [POSITION.replace("discard: 9", f"discard: {buried} 9") for buried in ("10", "4", "K")]
    assert len({str(State.parse(text, sight="top")) for text in texts}) == 1


def test_one_top_observation_is_too_little_to_sample_from():
    observation, rng = State(1, task="memory").observation(), np.random.default_rng(0)
    with pytest.raises(InputError, match="Tracker"):
        p13env.sample_state(observation, rng, task="memory")
    sample = p13env.sample_state(Tracker().update(observation), rng, task="memory")
    assert ones(sample.observation()) == ones(observation)


def test_no_top_observation_is_sampled_from_and_every_tracked_one_is():
    rng, paired_up, looked_alike = np.random.default_rng(0), 0, 0
    for deal in range(40):
        state, tracker, action = State(deal, task="memory"), Tracker(), None
        while not state.over:
            shown, known = state.observation(), tracker.update(state.observation(), action)
            with pytest.raises(InputError, match="Tracker"):
                States.sample(shown, 2, rng, task="memory")
            for whole in (known, state.observation(sight="standard")):
                sample = p13env.sample_state(whole, rng, task="memory")
                assert ones(sample.observation(sight="standard")) == ones(known)
            looked_alike += ones(shown) == ones(known)
            with contextlib.suppress(InputError):
                check_whole(p13env.decode(shown))
                paired_up += ones(shown) != ones(known)
            action = state.mask().argmax()
            state.step(action)
    assert paired_up and looked_alike


def test_a_tracker_starts_from_any_whole_observation():
    state = position(hand="5", pile="K", free="8", sight="top")
    whole = States([state]).observations(sight="standard")[0]
    assert ones(Tracker().update(whole)) == ones(whole)
    assert type(whole.sum()) is np.float32 and type(whole * 2) is np.ndarray


@pytest.mark.parametrize("mode", ["ansi", "rgb_array", "ansi_list", "human"])
def test_top_only_renders_the_top_sight(mode, monkeypatch):
    windows = []
    monkeypatch.setattr("p13env.render.window.Window.show", lambda _, frame: windows.append(frame))
    wrapped = copy.deepcopy(TopOnly(gym.make("Pyramid13-Open3-v0", render_mode=mode)))
    shown = []
    for env in (wrapped, gym.make("Pyramid13-Memory-v0", render_mode=mode)):
        env.reset(seed=1)
        env.step(51)
        shown.append([env.render(), str(env.get_wrapper_attr("get_state")()), *windows])
        windows.clear()
    np.testing.assert_equal(*shown)


def test_top_only_gives_the_top_sight_and_refuses_stacked_frames():
    wrapped, compiled = TopOnly(gym.make("Pyramid13-Open3-v0")), gym.make("Pyramid13-Memory-v0")
    for env in (wrapped, compiled):
        env.reset(seed=1)
    assert (wrapped.step(45)[0] == compiled.step(45)[0]).all()
    stacked = gym.wrappers.FrameStackObservation(gym.make("Pyramid13-v0"), 2)
    mask_first = MaskInObservation(gym.make("Pyramid13-v0"))
    for env in (stacked, mask_first, *map(gym.wrappers.FlattenObservation, (stacked, mask_first))):
        with pytest.raises(InputError, match="no stack"):
            TopOnly(env)
    timed = TopOnly(gym.wrappers.TimeAwareObservation(gym.make("Pyramid13-Hand3-v0")))
    assert (timed.reset(seed=1)[0][:-1] == compiled.reset(seed=1)[0]).all()


def test_an_open_position_is_typed_with_its_stock():
    stock = State.parse(POSITION).stock[::-1]
    text = f"{POSITION}stock: {' '.join(map(str, stock))}\n"
    env = gym.make("Pyramid13-v0", sight="open")
    assert State.parse(text, sight="open").stock == stock
    assert p13env.decode(env.reset(options={"position": text})[0]).stock == stock
    assert p13env.decode(env.reset(seed=1, options={"position": POSITION})[0]).stock != stock[::-1]
    for wrong, sight, cause in [
        (POSITION, "open", 'add a "stock:" line'),
        (text.replace("stock: 13", "stock:"), "open", "line 12: the position lacks one king"),
        (text.replace("stock:", "stock: 13"), "open", "line 12: this makes five kings"),
        (text, "standard", "only an open one"),
    ]:
        with pytest.raises(InputError, match=cause):
            State.parse(wrong, sight=sight)


def test_states_and_deals_display_themselves():
    state = State(1, task="open2")
    assert state._repr_png_()[1:4] == state.deal._repr_png_()[1:4] == b"PNG"
    assert state._repr_png_() != State(1, task="hand2")._repr_png_()
    assert repr(state).startswith("<State in play: 28 cards left, score 185")
