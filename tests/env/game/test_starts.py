"""The tasks that start in mid-game: `tiny`, `small` and `endgame`."""

import math
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ones, pick

import p13env
from p13env import TEST_DEALS, VALIDATION_DEALS, InputError, State, States
from p13env.game.deal import endgame_chance
from p13env.game.starts import ENDGAME_STOCK, endgames
from p13env.solver.fair import FairPlay

IDS = ["Pyramid13-Tiny-v0", "Pyramid13-Small-v0", "Pyramid13-Endgame-v0"]


@pytest.mark.parametrize("task", IDS)
def test_it_is_an_environment_like_the_others(task):
    check_env(gym.make(task).unwrapped)
    assert task not in p13env.TASKS
    assert gym.make(task).observation_space == gym.make("Pyramid13-v0").observation_space
    text, info = p13env.wrappers.AsText(gym.make(task)).reset(seed=0)
    assert all(words in text for words in info["moves"].values())
    assert gym.make(gym.envs.registration.EnvSpec.from_json(gym.make(task).spec.to_json()))


@pytest.mark.parametrize("task", IDS)
def test_a_batch_plays_as_single_games_do_and_pays_the_win_alone(task):
    rng, seeds = np.random.default_rng(0), [0, 1, TEST_DEALS[0], VALIDATION_DEALS[5]]
    ours, theirs = gym.make_vec(task, 4), gym.make_vec(task, 4, "sync")
    (seen, info), (expected, _) = ours.reset(seed=seeds), theirs.reset(seed=seeds)
    assert ones(seen) == ones([State(seed, task=task).observation() for seed in seeds])
    for step in range(100):
        assert ones(seen) == ones(expected)
        actions = pick(info["action_mask"], rng)
        seen, rewards, *_, info = ours.step(actions)
        expected = theirs.step(actions)[0]
        assert rewards.tolist() == info["is_success"].tolist()
        if step == 10:
            ours = pickle.loads(pickle.dumps(ours))


def test_a_seed_shuffles_the_stock_evenly():
    counts = Counter(State(seed, task="tiny").stock for seed in range(2400))
    assert len(counts) == 24 and 65 < min(counts.values()) <= max(counts.values()) < 135


def test_the_endgames_are_from_different_deals_and_training_meets_no_held_out_one():
    sets = {name: endgames(name) for name in ("train", "validation", "test")}
    assert [len(one.decks) for one in sets.values()] == [8000, 2000, 2000]
    assert len({deal for one in sets.values() for deal in one.deals}) == 12_000
    assert len({deck.tobytes() for one in sets.values() for deck in one.decks}) == 12_000

    def shown(numbers):
        return set(
            map(bytes, States(State(n, task="endgame") for n in numbers).observations("int8"))
        )

    held_out = shown([*TEST_DEALS[:2000], *VALIDATION_DEALS[:2000]])
    envs = gym.make_vec("Pyramid13-Endgame-v0", 1000, dtype="int8")
    envs.reset(seed=TEST_DEALS[0])
    assert len(held_out) == 4000 and held_out.isdisjoint(map(bytes, envs.reset()[0]))


def test_the_endgames_values_are_exact_and_uncertain():
    sets = {"train": range(10_000), "validation": VALIDATION_DEALS, "test": TEST_DEALS}
    for name, numbers in sets.items():
        assert all(0 < wins < math.factorial(ENDGAME_STOCK) for wins in endgames(name).wins)
        for number in numbers[::1999]:
            state = State(number, task="endgame")
            assert len(state.stock) == ENDGAME_STOCK
            assert FairPlay().best_chance(state) == endgame_chance(number)


def test_chosen_deals_name_positions():
    env = gym.make("Pyramid13-Endgame-v0", deals=[TEST_DEALS[3]])
    env.reset(seed=0)
    env, stocks = pickle.loads(pickle.dumps(env)), set()
    for _ in range(5):
        assert ones(env.reset()[0]) == ones(State(TEST_DEALS[3], task="endgame").observation())
        stocks.add(env.unwrapped.get_state().stock)
    assert len(stocks) == 5


def test_other_rules_and_deals_of_cards_are_refused():
    for options in ({"goal": "all"}, {"hand_size": 3}, {"sight": "top"}):
        with pytest.raises(InputError, match=next(iter(options))):
            gym.make("Pyramid13-Endgame-v0", **options)
    with pytest.raises(InputError, match="numbers, not cards"):
        State(p13env.Deal.from_seed(0), task="tiny")
