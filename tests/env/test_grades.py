import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ones

import p13env
from p13env import InputError
from p13env.wrappers import AsText, GradeMoves, TopOnly


def wins_after(state, action):
    after = state.copy()
    after.step(action)
    return p13env.solve(after).verdict == "winnable"


def test_real_choices_are_graded_by_whether_they_keep_the_win():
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
            grades.append(env.step(action)[1])
            assert grades[-1] == (2 * wins[action] - 1) * (len(set(wins.values())) == 2)
    assert set(grades) == {-1, 0, 1}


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
