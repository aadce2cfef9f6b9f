import copy
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from helpers import ones, pick, position
from hypothesis import given, settings
from hypothesis import strategies as st

import p13env
from p13env import InputError, State, States
from p13env.plain.variant import SIGHTS


def play_a_little(state, moves, rng):
    for _ in range(moves):
        if not state.over:
            state.step(pick(state.mask(), rng))
    return state


@pytest.mark.parametrize("reward", ["score", "win"])
@pytest.mark.parametrize("task", p13env.TASKS)
def test_a_batch_plays_as_the_environment_does(task, reward):
    envs = gym.make_vec(task, 40, reward=reward, goal="pyramid")
    states = States(State(deal, **envs.rules.as_dict()) for deal in range(40))
    observations, info = envs.reset(seed=0)
    live = np.ones(40, bool)
    while live.any():
        assert (states.observations()[live] == observations[live]).all()
        assert (states.masks() == info["action_mask"] * live[:, None]).all()
        actions = info["action_mask"].argmax(1)
        observations, rewards, terminated, _, info = envs.step(actions)
        assert (states.step(np.where(live, actions, -7), reward) == rewards * live).all()
        for name, key in [("won", "is_success"), ("score", "score"), ("cards_left", "cards_left")]:
            assert (getattr(states, name)[live] == info[key][live]).all()
        live &= ~terminated
        assert (states.over == ~live).all()
    assert states.won.any() or task != "Pyramid13-v0"


@pytest.mark.parametrize("cooperative", [False, True])
def test_a_batch_of_tables_pays_each_mover_what_the_table_does(cooperative):
    tables = [p13env.multiplayer.env(3, cooperative) for _ in range(20)]
    for deal, table in enumerate(tables):
        table.reset(seed=deal)
    states = States(table.get_state() for table in tables)
    while not states.over.all():
        actions, live, seats = states.masks().argmax(1), ones(~states.over), states.seat
        seen, second = states.seat_observations(), states.seat_observations(1)
        assert (states.observations() == seen[:, :780]).all()
        rewards = states.step(actions)
        for index in live:
            table, mover = tables[index], f"player_{seats[index]}"
            assert (table.last()[0]["observation"] == seen[index]).all()
            assert (table.observe("player_1")["observation"] == second[index]).all()
            table.step(actions[index])
            assert table.rewards[mover] == rewards[index]
        assert not np.delete(rewards, live).any()
    assert [tuple(ones(row)) for row in states.winners] == [t.get_state().winners for t in tables]
    assert states.won.any() and not states.won.all()


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(0, 40), st.integers(1, 4))
def test_samples_fit_their_observation_and_are_sound_games(seed, moves, players):
    rng = np.random.default_rng(seed)
    state = play_a_little(State(seed, hand_size=3, players=players), moves, rng)
    states = States.sample(state.seat_observation(), 6, rng, hand_size=3, players=players)
    assert (states.seat_observations(0) == state.seat_observation()).all()
    assert (states.masks() == state.mask()).all()
    rebuilt = pickle.loads(pickle.dumps(states))  # checked, and with every index made anew
    while not states.over.all():
        actions = pick(states.masks(), rng)
        assert (states.step(actions) == rebuilt.step(actions)).all()
        assert (states.seat_observations() == rebuilt.seat_observations()).all()


@pytest.mark.parametrize("players", [1, 2])
def test_every_unseen_card_is_as_likely_in_every_place(players):
    observation = State(1, players=players).seat_observation()
    unseen = p13env.decode(observation).unseen
    states = States.sample(observation, 3600, np.random.default_rng(0), players=players)
    expected = np.bincount(unseen) * len(states) / len(unseen)
    for place in np.array([state.stock for state in states]).T:
        assert (abs(np.bincount(place) - expected) <= 4.5 * np.sqrt(expected)).all()
    assert len(set(states.keys())) == len(states)


@pytest.mark.parametrize("task", ["hand2", "open3"])
def test_a_batch_of_observations_is_sampled_row_after_row(task):
    rng = np.random.default_rng(0)
    real = States(play_a_little(State(deal, task=task), deal, rng) for deal in range(5))
    states = States.sample(real.observations(), 3, rng, task=task)
    assert np.array_equal(states.observations(), real.observations().repeat(3, 0))
    assert np.array_equal(states.masks(), real.masks().repeat(3, 0))
    assert len(set(states.keys())) == (5 if task == "open3" else 15)


@settings(max_examples=60)
@given(
    st.sampled_from(["classic", "hand2", "open3", "small", "endgame"]),
    st.integers(0, 10**6),
    st.integers(0, 40),
    st.integers(0, 10),
)
def test_samples_of_a_batch_can_be_pickled_and_so_can_their_environments(task, seed, before, after):
    rng = np.random.default_rng(seed)
    observation = play_a_little(State(seed, task=task), before, rng).observation()
    states = States.sample(observation[None], 2, rng, task=task)
    assert "last" not in str(states[0])  # no move has been made in a sample
    states[0] = play_a_little(states[0], after, rng)
    states[1] = play_a_little(p13env.sample_state(observation, rng, task=task), after, rng)
    assert sorted(states[0].__getstate__()["position"]["cards"]) == list(range(4, 56))

    env, envs = p13env.Pyramid13Env(task=task), p13env.Pyramid13VectorEnv(2, task=task)
    envs.reset()
    for state, stored in zip(states, pickle.loads(pickle.dumps(states)), strict=True):
        env.set_state(state)
        envs.call("set_state", state)
        env_copy, envs_copy = pickle.loads(pickle.dumps((env, envs)))
        for twin in (stored, env_copy.get_state(), *envs_copy.call("get_state")):
            assert (twin.key(), str(twin)) == (state.key(), str(state))
            assert ones(twin.mask()) == ones(state.mask())


def test_samples_know_what_the_sight_shows_and_no_more():
    def sample(observation, seed=0, **rules):
        return States.sample(observation, 8, np.random.default_rng(seed), **rules)

    state = State(1, task="open3")
    assert set(sample(state.observation(), hand_size=3).keys()) == {state.key()}
    closed = state.observation(sight="standard")
    assert sample(closed, task="hand3").keys() == sample(closed, task="memory").keys()
    assert not {*sample(closed, task="hand3").keys()} & {*sample(closed, 1, task="hand3").keys()}
    assert all(game.deal is None for game in sample(closed, task="hand3"))
    for sight in SIGHTS:
        assert (States([state]).observations("int8", sight) == state.observation(sight=sight)).all()
    with pytest.raises(InputError, match="Tracker"):
        sample(state.observation(sight="top"), task="memory")


def test_indexing_gives_copies_and_assignment_takes_them():
    states = States(State(deal) for deal in range(4))
    keys = states.keys()
    for index in ([3, 3, -4], np.uint8([1]), slice(1, None, 2), np.arange(4) > 1, [], range(2)):
        part = states[index]
        assert part.keys() == [keys[place] for place in np.arange(4)[index]]
        part.step(part.masks().argmax(1))
        assert pickle.loads(pickle.dumps(part)).keys() == part.keys()
    for twin in (states.copy(), copy.copy(states), copy.deepcopy(states), States([states])):
        twin.step(twin.masks().argmax(1))
    states[np.int64(-1)].step(states.masks()[-1].argmax())
    states.score[:] = 0
    assert states.keys() == keys == [state.key() for state in states] and states.score.all()
    states[::-1] = states
    states[[0, 1]] = State(2)
    assert states.keys() == [keys[2], keys[2], keys[1], keys[0]]


def with_last(actions, last):
    return [*actions[:-1], last]


@pytest.mark.parametrize(
    ("call", "cause"),
    [(lambda s, a: s.step(with_last(a, s.masks()[-1].argmin())), "game 2: action .* is masked"),
     (lambda s, a: s.step(with_last(a, a[-1] + 64)), "game 2: .* 0 to 57"),
     (lambda s, a: s.step(with_last(a, -1)), "game 2: .* 0 to 57"),
     (lambda s, a: s.step(a[:2]), "3 integer actions"), (lambda s, a: s.step(a[0]), "3 integer"),
     (lambda s, a: s.step(a * 1.0), "3 integer"), (lambda s, a: s.step(a, "points"), "reward"),
     (lambda s, a: s[3], "index 3 is out of range"), (lambda s, a: s[[0, -4]], "index -4"),
     (lambda s, a: s[np.uint64([2**64 - 1])], "out of range"), (lambda s, a: s[1.0], "an index"),
     (lambda s, a: s[[True, False]], "3 bools"), (lambda s, a: s[[[0], [1]]], "an index"),
     (lambda s, a: s[[0, [1]]], "an index"), (lambda s, a: s[0, 1], "an index"),
     (lambda s, a: s.__setitem__([0, 3], State(9)), "out of range"),
     (lambda s, a: s.__setitem__([0, 1], s[[2]]), "do not fit"),
     (lambda s, a: s.__setitem__(0, State(9, goal="all")), "one set of rules"),
     (lambda s, a: States([s, State(9, sight="open")]), "one set of rules"),
     (lambda s, a: States([]), "at least one"), (lambda s, a: States(s[0]), "a list"),
     (lambda s, a: States([7]), "p13env.State"), (lambda s, a: s.observations(sight=[]), "sight"),
     (lambda s, a: States.sample(s.observations()[None], 2, 0), "shape"),
     (lambda s, a: States.sample(s.observations(), 2, 0, task="open3"), "sampled|their task"),
     (lambda s, a: States.sample(s.observations(), 2, 0, hand_size=3), "holds 5 .* holds 3"),
     (lambda s, a: States.sample(s.observations(), 2, 0, hand_size=6), "holds 5 .* holds 6"),
     (lambda s, a: States.sample(s[0].observation(), 10**12, 0), "count"),
     (lambda s, a: States.sample(s[0].observation(), 2, 0, hand_size=3), "hand_size")],
)  # fmt: skip
def test_a_wrong_call_is_named_and_changes_nothing(call, cause):
    states = States(State(deal) for deal in range(3))
    keys = states.keys()
    with pytest.raises(InputError, match=cause):
        call(states, states.masks().argmax(1))
    assert states.keys() == keys


@pytest.mark.parametrize("players", [1, 2])
def test_keys_are_equal_exactly_when_the_positions_are(players):
    level, found = States([State(3, players=players, hand_size=3)]), []
    for _ in range(6):
        parents, actions = level.masks().nonzero()
        level = level[parents]
        level.step(actions)
        found += [
            (state.key(), (state.observation(np.int8).tobytes(), state.hands, state.seat))
            for state in level
        ]
    keys, positions = map(Counter, zip(*found, strict=True))
    assert len(keys) == len(positions) == len(set(found)) < len(found)


def test_a_key_holds_the_stock_the_goal_and_a_forfeit_but_no_suit_or_sight():
    state = State(1)
    assert state.key() == State(state.deal.ranks, sight="top").key() != State(1, goal="all").key()
    assert str(state) != str(State(state.deal.ranks))  # the suits do differ
    parts = [("5", "8", "K", "2 J"), ("5", "8", "K", "J 2"), ("8", "5", "K", "2 J"),
             ("2", "8 5", "K", "J"), ("2", "5 8", "K", "J")]  # fmt: skip
    assert len({position(*part, hand_size=1).key() for part in parts}) == len(parts)
    env = p13env.Pyramid13Env(illegal="terminate")
    env.step(env.reset(seed=1)[1]["action_mask"].argmin())
    assert env.get_state().key() != state.key()
