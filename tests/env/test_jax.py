"""The JAX port is the same game as the engine."""

from functools import partial

import gymnasium as gym
import jax
import numpy as np
import pytest
from helpers import pick
from jax.sharding import AxisType, PartitionSpec
from scipy.stats import chisquare

import p13env
from p13env import InputError
from p13env import jax as p13jax
from p13env.engine.layout import ACTION_LANES
from p13env.jax.dealing import random_order
from p13env.jax.observation import observe

GAMES, STEPS = 600, 56
KEY = np.zeros(2, np.uint32)  # of the older kind, as `PRNGKey` gives
REMOVALS = np.arange(58) < 45
WORTH = REMOVALS + np.array([len(lanes) for lanes in ACTION_LANES])
RANKS = p13env.Deal.from_seed(7).ranks
INFO = ("action_mask", "illegal_action", "is_success", "score", "cards_left")

# Compiling is nearly all of these tests' time.
jax.config.update("jax_disable_most_optimizations", True)


def keys(count, seed=0):
    return jax.random.wrap_key_data(
        np.random.default_rng(seed).integers(2**32, size=(count, 2), dtype=np.uint32)
    )


def assert_same(first, second):
    jax.tree.map(partial(np.testing.assert_array_equal, strict=True), first, second)


def some_actions(info, rng):
    """Greedy to clear the pyramid, and then careless, as rare endings need. A few are masked."""
    masks = info["action_mask"]
    noise = np.where(info["cards_left"] > 0, np.linspace(0.5, 1.5, GAMES), 2)
    legal = ((1 + WORTH + noise[:, None] * rng.random(masks.shape)) * masks).argmax(1)
    return np.where(rng.random(GAMES) < 0.03, rng.integers(58, size=GAMES), legal)


def engine_games(task, options):
    """The first observations, and then everything by step and game. Game i is deal number i."""
    envs = gym.make_vec(task, GAMES, dtype="int8", **options)
    rng, steps = np.random.default_rng(0), []
    first, info = envs.reset(seed=0)
    for _ in range(STEPS):
        action = some_actions(info, rng)
        observation, reward, done, _, info = envs.step(action)
        steps.append((action, observation, reward, done, {name: info[name] for name in INFO}))
    return first, jax.tree.map(lambda *parts: np.stack(parts), *steps)


@pytest.mark.parametrize(
    ("task", "options", "rare_endings"),
    [
        ("Pyramid13-v0", {}, {"won by a discard", "lost at score 0"}),
        *((task, {}, {"lost at score 0"}) for task in p13env.TASKS[1:]),
        ("Pyramid13-Deck32-v0", {}, set()),
        ("Pyramid13-v0", {"goal": "pyramid", "hand_size": 1, "sight": "open"}, set()),
        ("Pyramid13-v0", {"goal": "all", "hand_size": 10, "reward": "win"}, {"lost at score 0"}),
    ],
)
def test_deals_go_as_in_the_engine(task, options, rare_endings):
    first, (actions, observations, rewards, dones, infos) = engine_games(task, options)
    env, params = p13jax.make(task, **options)

    def play(ranks, actions):
        def step(state, action):
            observation, state, *rest = env.step_env(KEY, state, action, params)
            return state, (observation, *rest)

        observation, state = env.from_ranks(ranks, params)
        return observation, jax.lax.scan(step, state, actions)[1]

    deals = np.array([p13env.Deal.from_seed(number).ranks for number in range(GAMES)])
    ours = jax.device_get(jax.jit(jax.vmap(play, (0, 1), (0, 1)))(deals, actions))
    our_first, (our_observations, our_rewards, our_dones, our_infos) = ours

    assert dones.any(0).all()
    last = dones.argmax(0), np.arange(GAMES)
    live = np.arange(STEPS)[:, None] <= last[0]  # after that the engine deals again
    assert np.array_equal(our_first, first)
    assert np.array_equal(our_observations[live], observations[live])
    assert np.array_equal(our_dones[live], dones[live])
    assert np.allclose(our_rewards[live], rewards[live], rtol=0, atol=2e-7)
    for name in INFO:
        assert np.array_equal(our_infos[name][live], infos[name][live]), name

    assert np.array_equal(our_observations[-1], observations[last])
    assert our_dones[~live].all() and not our_rewards[~live].any()
    assert not our_infos["action_mask"][~live].any()

    won = infos["is_success"][last]
    seen = {
        "won": won,
        "won by a discard": won & ~REMOVALS[actions[last]],
        "lost": ~won,
        "lost at score 0": ~won & (infos["score"][last] == 0),
    }
    assert {ending for ending, games in seen.items() if games.any()} >= {
        "won",
        "lost",
        *rare_endings,
    }
    assert infos["illegal_action"][live].any()


@pytest.mark.parametrize(("task", "positions"), [("tiny", 1), ("small", 1), ("endgame", 8000)])
def test_games_in_mid_game_start_from_training_positions_and_go_as_in_the_engine(task, positions):
    env, params = p13jax.make(task)
    observations, states = jax.vmap(env.reset, (0, None))(keys(300), params)
    starts = p13env.States(p13env.State(number, task=task) for number in range(positions))
    known = {row.tobytes(): number for number, row in enumerate(starts.observations(np.int8))}
    numbers = [known[row.tobytes()] for row in np.asarray(observations)]
    assert len(set(numbers)) > min(positions, 300) * 0.9 and max(numbers) >= positions * 0.95 - 1
    stocks = np.asarray(states.stock)
    assert (stocks[:, 0] > stocks[:, 1]).any() and (stocks[:, 0] < stocks[:, 1]).any()

    shown = jax.vmap(lambda state: observe(state, p13env.Rules(sight="open")))(states)
    rng = np.random.default_rng(0)
    games = p13env.States(p13env.sample_state(row, rng, task=task) for row in np.asarray(shown))
    step = jax.jit(jax.vmap(env.step_env, (None, 0, 0)))
    while not games.over.all():
        actions = ((1 + WORTH + rng.random((300, 58))) * games.masks()).argmax(1)
        observations, states, rewards, done, info = jax.device_get(step(KEY, states, actions))
        assert np.array_equal(rewards, games.step(actions))
        assert np.array_equal(observations, games.observations())
        assert np.array_equal(info["action_mask"], games.masks())
        assert np.array_equal(done, games.over)
    assert 0 < games.won.sum() < 300


@pytest.mark.parametrize("x64", [False, True])
def test_a_step_that_ends_a_game_is_a_reset_and_nothing_is_traced_twice(x64):
    """Most games end within a few steps of each other, far more than are dealt at one go."""
    env, params = p13jax.make("hand3")
    traces = []

    @jax.jit
    @jax.vmap
    def every_way(key, state, action):
        traces.append(None)
        ended = env.step_env(key, state, action, params)
        return env.step(key, state, action, params), ended, env.reset(key, params)

    with jax.enable_x64(x64):
        _, states = jax.vmap(env.reset, (0, None))(keys(100), params)
        masks = np.asarray(env.action_mask(states))
        rng, ends = np.random.default_rng(0), []
        for step in range(90):
            outcome = every_way(keys(100, step + 1), states, pick(masks, rng))
            (observations, states, *rest), plain, fresh = jax.device_get(outcome)
            rewards, done, info = rest
            masks = info.pop("action_mask")
            for ours, kept, new in zip(
                *map(jax.tree.leaves, [(observations, states), plain[:2], fresh]), strict=True
            ):
                assert_same((ours[done], ours[~done]), (new[done], kept[~done]))
            assert_same(masks[~done], plain[4].pop("action_mask")[~done])
            assert_same(tuple(rest), plain[2:])
            assert_same(masks, env.action_mask(states))
            ends.append(done.sum())
    assert len(traces) == 1 and sum(ends) > 200 and max(ends) > 10
    assert (observations.dtype, rewards.dtype, masks.dtype) == (np.int8, np.float32, bool)


def test_one_game_and_batches_of_batches_end_alike():
    env, params = p13jax.make("hand3")
    _, state = env.reset(KEY, params)
    done = False
    while not done:
        last, action = state, np.asarray(env.action_mask(state)).argmax()
        observation, state, _, done, _ = env.step(KEY, last, action)
    assert_same((observation, state), env.reset(KEY))

    # Only the keys differ on the inner axis, and only the actions on the outer.
    step = jax.vmap(jax.vmap(env.step, (0, None, None, None)), (None, None, 0, None))
    _, states, _, done, _ = jax.device_get(step(keys(100), last, np.array([action, -1]), params))
    assert done[0].all() and not done[1].any() and (states.pile[1] == np.asarray(last.pile)).all()
    assert_same(
        jax.tree.map(lambda part: part[0], states),
        jax.device_get(jax.vmap(env.reset, (0, None))(keys(100), params)[1]),
    )


def test_a_masked_action_changes_nothing():
    env, params = p13jax.make("hand3")
    observation, state = env.from_ranks(p13env.Deal.from_seed(7).ranks, params)
    mask = np.asarray(env.action_mask(state))
    legal = mask.argmax()
    for action in [*np.flatnonzero(~mask), legal - 58, legal + 256, -1, 58]:
        *same, reward, done, info = env.step(KEY, state, np.int32(action))
        assert_same(same, [observation, state])
        assert reward == 0 and not done and info["illegal_action"]


def test_deals_are_uniform():
    env, params = p13jax.make("open2")
    _, states = jax.device_get(jax.vmap(env.reset, (0, None))(keys(20_000), params))
    shown = np.hstack([states.pyramid, states.pile[:, :1], states.stock[:, :21]]).astype(int) - 1
    by_place = [np.bincount(ranks, minlength=13) for ranks in shown.T]
    assert chisquare(np.ravel(by_place), ddof=49).pvalue > 0.001
    alike = (shown[:, :, None] == shown[:, None]).mean(0)[np.triu_indices(50, 1)]
    assert np.abs(alike - 3 / 51).max() < 4.5 * np.sqrt(3 / 51 * 48 / 51 / 20_000)
    assert len(np.unique(shown, axis=0)) == 20_000


def test_every_order_is_as_likely_as_any_other():
    orders = np.asarray(jax.jit(jax.vmap(lambda key: random_order(key, 5, 8)))(keys(20_000)))
    found, counts = np.unique(orders, axis=0, return_counts=True)
    assert len(found) == 120 and (np.sort(found) == np.arange(8)).all()
    assert (found[:, 5:] == [5, 6, 7]).all() and chisquare(counts).pvalue > 0.001


def test_resampling_forgets_the_order_of_a_hidden_stock_and_nothing_else():
    env, params = p13jax.make("hand3")
    ranks = p13env.Deal.from_seed(7).ranks
    _, state = env.from_ranks(ranks, params)
    _, twin = env.from_ranks(ranks[:32] + ranks[:31:-1], params)
    resample = partial(jax.vmap(env.resample, (0, None)), keys(2000))
    samples = jax.device_get(resample(state))
    assert_same(samples, jax.device_get(resample(twin)))
    for name in set(state._fields) - {"stock"}:
        assert (getattr(samples, name) == getattr(state, name)).all()
    assert (np.sort(samples.stock[:, :20]) == sorted(ranks[32:])).all()
    kinds, counts = np.unique(ranks[32:], return_counts=True)
    assert chisquare((samples.stock[:, :1] == kinds).sum(0), counts * 100).pvalue > 0.001

    assert_same(p13jax.make("open3")[0].resample(KEY, state), state)


def test_ranks_that_cannot_be_refused_give_a_game_that_is_over():
    env, _ = p13jax.make("hand3")
    ranks = np.array(RANKS)
    deals = np.array([ranks, ranks - 1, ranks + 256, np.full(52, 13), np.zeros(52, int)])

    def start_and_step(ranks):
        _, state = env.from_ranks(list(ranks))
        return state, env.step_env(KEY, state, state.mask.argmax())

    states, (_, _, rewards, done, info) = jax.jit(jax.vmap(start_and_step))(deals)
    is_wrong = [False, True, True, True, True]
    assert states.over.tolist() == done.tolist() == is_wrong
    assert (~states.mask.any(1)).tolist() == (~info["action_mask"].any(1)).tolist() == is_wrong
    assert not rewards[1:].any() and not info["is_success"].any()


def rollout(env, keys):
    def move(states, _):
        states = jax.vmap(env.resample)(keys, states)
        _, states, rewards, _, _ = jax.vmap(env.step)(keys, states, states.mask.argmax(-1))
        return states, rewards

    return jax.lax.scan(move, jax.vmap(env.reset)(keys)[1], length=3)[1].T


@pytest.mark.parametrize(
    ("task", "axis_type"),
    [("memory", AxisType.Auto), ("open2", AxisType.Explicit), ("endgame", AxisType.Auto)],
)
def test_a_rollout_is_traced_in_shard_map_with_no_implicit_promotion(task, axis_type):
    """All three are refused while tracing, whatever the number of devices."""
    env, _ = p13jax.make(task)
    games = PartitionSpec("games")
    spread = jax.shard_map(partial(rollout, env), in_specs=games, out_specs=games)
    with (
        jax.set_mesh(jax.make_mesh((1,), ("games",), axis_types=(axis_type,))),
        jax.numpy_rank_promotion("raise"),
        jax.numpy_dtype_promotion("strict"),
    ):
        assert jax.eval_shape(spread, jax.device_put(keys(8), games)).shape == (8, 3)
        if env.rules.start is None:
            jax.eval_shape(env.from_ranks, RANKS)


def test_a_rung_deals_and_resamples_its_own_cards():
    env, _ = p13jax.make("deck24")
    engine = p13env.State(7, task="deck24")
    observation, state = env.from_ranks(engine.deal.ranks)
    assert np.array_equal(observation, engine.observation())
    stock = env.resample(KEY, state).stock
    assert sorted(stock[:7].tolist()) == sorted(engine.stock) and not stock[7:].any()
    with pytest.raises(InputError, match="32 ranks"):
        p13jax.make("deck32")[0].from_ranks(engine.deal.ranks)

    observations, states = jax.vmap(env.reset)(keys(600))
    p13env.States.sample(np.array(observations), 1, np.random.default_rng(0), task="deck24")
    assert (states.heights.sum(1) == 15).all() and ((states.stock > 0).sum(1) == 7).all()
    assert chisquare(np.bincount(states.pyramid[:, 0])[4:]).pvalue > 0.001


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda env, state: p13jax.make("hand4"), "unknown task"),
        (lambda env, state: p13jax.make(players=2), "'hand_size'.*not 'players'"),
        (lambda env, state: p13jax.make(hand_size=11), "from 1 to 10"),
        (lambda env, state: p13jax.make("endgame", hand_size=3), "are for hand_size 2"),
        (lambda env, state: p13jax.make(reward="points"), "'score', 'win'"),
        (lambda env, state: env.from_ranks([1] * 52, None), "aces"),
        (lambda env, state: env.from_ranks(7, None), "52 ranks"),
        (lambda env, state: jax.jit(env.from_ranks)(np.ones((2, 52), int), None), "vmap"),
        (lambda env, state: p13jax.make("endgame")[0].from_ranks(RANKS), "mid-game.*reset"),
        (lambda env, state: env.resample(KEY, jax.tree.map(np.atleast_2d, state)), "vmap"),
        (lambda env, state: env.step(KEY, state, np.zeros(2, int), None), "vmap"),
        (lambda env, state: env.step(KEY, state, 0.5, None), "one integer"),
    ],
)
def test_bad_input_is_refused(call, words):
    env, params = p13jax.make("hand3")
    with pytest.raises(InputError, match=words):
        call(env, env.reset(KEY, params)[1])
