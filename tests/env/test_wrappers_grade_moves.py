from itertools import permutations

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ones
from hypothesis import example, given, settings
from hypothesis import strategies as st

import p13env
from p13env import InputError
from p13env.wrappers import AsText, GradeMoves, TopOnly


def wins_after(state, action):
    after = state.copy()
    after.step(action)
    return p13env.solve(after).verdict == "winnable"


def test_only_the_losing_move_and_the_win_are_paid():
    env, rng, grades = (
        GradeMoves(gym.make("Pyramid13-Open2-v0", hand_size=1)),
        np.random.default_rng(0),
        [],
    )
    for deal in range(60):
        env.reset(seed=deal)
        while not (state := env.unwrapped.get_state()).over:
            wins = {action: wins_after(state, action) for action in ones(state.mask())}
            action = max(wins, key=lambda action: wins[action] + 1.5 * rng.random())
            _, grade, *_, info = env.step(action)
            assert grade == info["is_success"] - (any(wins.values()) and not wins[action])
            grades.append(grade)
    assert set(grades) == {-1, 0, 1}


def play(env, deal, dawdles, slips_at, stalls):
    """Keep the win until move `slips_at`. Returns whether it won, its length and its return."""
    env.reset(seed=deal)
    length = total = 0
    while True:
        state = env.unwrapped.get_state()
        legal, winning = ones(state.mask()), p13env.winning_actions(state)
        wanted = winning if length < slips_at else [a for a in legal if a not in winning]
        action = (wanted or legal)[-1 if dawdles else 0]  # the discards come last
        if stalls and slips_at <= length < env.spec.max_episode_steps - 1:
            action = np.flatnonzero(state.mask() == 0)[length % 2]
        _, reward, terminated, truncated, info = env.step(action)
        length, total = length + 1, total + reward
        if terminated or truncated:
            return info["is_success"], length, total


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.lists(st.tuples(st.booleans(), st.integers(0, 30), st.booleans())))
@example(7, [(True, 20, False), (False, 3, True)])
def test_wins_earn_more_than_losses_and_length_earns_nothing(deal, styles):
    env = GradeMoves(gym.make("Pyramid13-Open2-v0", max_episode_steps=60))
    styles = [(False, 99, False), (True, 99, False), (False, 0, False), *styles[:3]]
    games = [play(env, deal, *style) for style in styles]
    for (won, length, total), (other_won, other_length, other_total) in permutations(games, 2):
        if won > other_won:
            assert total > other_total
        elif won == other_won and length >= other_length:
            assert total <= other_total


def test_a_short_time_limit_blames_no_good_move():
    env = GradeMoves(gym.make("Pyramid13-Open3-v0", max_episode_steps=1))
    mask = env.reset(seed=1)[1]["action_mask"]
    assert env.step(mask.argmin())[1] == -1
    env.reset(seed=1)
    assert env.step(p13env.winning_actions(env.unwrapped.get_state())[0])[1] == 0


@pytest.mark.parametrize("layers", [(AsText, GradeMoves), (GradeMoves, AsText)])
@pytest.mark.parametrize(("illegal", "penalty"), [("ignore", 0), ("terminate", -1)])
def test_replies_are_graded_too(layers, illegal, penalty):
    plain = GradeMoves(gym.make("Pyramid13-Open3-v0"))
    env = layers[0](layers[1](gym.make("Pyramid13-Open3-v0", illegal=illegal)))
    env.reset(seed=1)
    assert env.step("no idea")[1] == penalty
    plain.reset(seed=1)
    info, total = env.reset(seed=1)[1], 0
    while info["moves"]:
        action, words = max(info["moves"].items())
        _, reward, _, _, info = env.step(words)
        assert reward == plain.step(action)[1]
        total += abs(reward)
    assert total


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_it_passes_the_checker_and_refuses_a_hidden_stock():
    check_env(GradeMoves(gym.make("Pyramid13-Open2-v0")), skip_render_check=True)
    for env in (gym.make("Pyramid13-Hand2-v0"), TopOnly(gym.make("Pyramid13-Open2-v0"))):
        with pytest.raises(InputError, match="open stock"):
            GradeMoves(env)
