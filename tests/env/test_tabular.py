"""The models of `tiny` and `small`."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import ones

import p13env
from p13agents.heuristics import greedy
from p13env import InputError, State, States, fair_values, tabular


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


def test_a_planner_for_frozen_lake_finds_the_best_policy():
    env, mdp = tabular.Numbered(gym.make("Pyramid13-Tiny-v0")), tabular.model("tiny")
    assert all(list(moves) == list(range(58)) for moves in env.P.values())
    rows = [
        (state * 58 + action, *outcome)
        for state, moves in env.P.items()
        for action, outcomes in moves.items()
        for outcome in outcomes
    ]
    move, chance, after, reward, ends = map(np.array, zip(*rows, strict=True))
    np.testing.assert_allclose(np.bincount(move, chance), 1)
    values = np.zeros(len(env.P))
    for _ in range(25):
        worth = np.bincount(move, chance * (reward + values[after] * ~ends)).reshape(-1, 58)
        values = worth.max(1)
    np.testing.assert_allclose(values, mdp.optimal_values, atol=1e-12)
    can_win = np.flatnonzero(values > 0)
    assert mdp.masks[can_win, worth.argmax(1)[can_win]].all()

    with pytest.raises(InputError, match='reward="win"'):
        _ = tabular.Numbered(gym.make("Pyramid13-Tiny-v0", reward="score")).P
