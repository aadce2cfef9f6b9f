"""`tiny`, `small` and `endgame`, and the models of the first two."""

import math
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ones, pick

import p13env
from p13agents.heuristics import greedy
from p13env import TEST_DEALS, VALIDATION_DEALS, InputError, State, States, fair_values, tabular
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


def test_value_iteration_agrees_with_fair_values():
    mdp = tabular.model("tiny")
    values = np.zeros(len(mdp.P))

    def worth(outcomes):
        return sum(p * (reward + values[after] * (not ends)) for p, after, reward, ends in outcomes)

    for _ in range(20):
        values = np.array([max(map(worth, moves.values()), default=0) for moves in mdp.P.values()])
    np.testing.assert_allclose(values, mdp.optimal_values, atol=1e-12)
    for state, moves in mdp.P.items():
        assert list(moves) == ones(mdp.masks[state])
        exact = fair_values(mdp.observations[state], task="tiny")[list(moves)]
        np.testing.assert_allclose(list(map(worth, moves.values())), exact, atol=1e-12)


@pytest.mark.parametrize(("task", "states"), [("tiny", 1e3), ("small", 1e5)])
def test_the_positions_teach_and_sampled_games_agree_with_the_model(task, states):
    mdp, rng = tabular.model(task), np.random.default_rng(0)
    best = mdp.optimal_values[mdp.start]
    assert 0.5 < len(mdp.masks) / states < 2 and 0.4 < best < 0.9
    for state in [mdp.start, *rng.integers(len(mdp.masks), size=100)]:
        exact = np.nanmax([0, *fair_values(mdp.observations[state], task=task)])
        assert mdp.optimal_values[state] == pytest.approx(exact)

    env = tabular.Numbered(gym.make(p13env.Rules(hand_size=1, start=task).task))
    env.reset(seed=0)
    policy, waiting, wins = mdp.masks.argmax(1), {mdp.start}, []
    while waiting:  # greedy is asked only where it can come to
        state = waiting.pop()
        if mdp.masks[state].any():
            policy[state] = greedy(mdp.observations[state], mdp.masks[state])
            waiting.update(mdp._targets[mdp._moves == state * 58 + policy[state]].tolist())
    for _ in range(2000):
        (state, _), ended = env.reset(), False
        while not ended:
            state, reward, ended, *_ = env.step(policy[state])
        wins.append(reward)
    assert 0 < mdp.value_of(policy) <= best * 2 / 3
    assert np.mean(wins) == pytest.approx(mdp.value_of(policy), abs=0.035)


def test_a_policy_of_probabilities_has_the_value_of_its_games():
    mdp, rng = tabular.model("tiny"), np.random.default_rng(0)
    games, returns = States(State(n, task="tiny") for n in range(5000)), np.zeros(5000)
    weights = np.where(np.arange(58) < 45, 10.0, 1.0)  # it seldom discards
    while not games.over.all():
        draws = games.masks() * weights / rng.exponential(size=(5000, 58))
        returns += games.step(draws.argmax(1))
    assert returns.tolist() == games.won.tolist()
    policy = mdp.masks * weights / (mdp.masks @ weights).clip(1)[:, None]
    assert games.won.mean() == pytest.approx(mdp.value_of(policy), rel=0.15)


def test_bad_policies_and_environments_are_refused():
    mdp = tabular.model("tiny")
    for policy in (np.zeros(len(mdp.masks)), np.full(mdp.masks.shape, 1 / 58), mdp.masks * np.nan):
        with pytest.raises(InputError, match="legal actions"):
            mdp.value_of(policy)
    with pytest.raises(InputError, match="a policy is an array"):
        mdp.value_of(greedy)
    with pytest.raises(InputError, match="tiny or small"):
        tabular.model("endgame")
    with pytest.raises(InputError, match="tiny or small"):
        tabular.Numbered(gym.make("Pyramid13-v0"))
