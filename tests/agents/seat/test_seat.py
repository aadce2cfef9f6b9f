import warnings

import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ones

import p13agents
import p13env.multiplayer
from p13agents.heuristics import greedy
from p13env import InputError


def test_gymnasiums_checker_has_no_warning():
    with warnings.catch_warnings(action="error"):
        check_env(p13agents.seat_env(["random", "tips"], 3), skip_render_check=True)


@pytest.mark.parametrize("cooperative", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_a_seat_sees_what_the_table_shows_it(seed, cooperative):
    seat = p13agents.seat_env("greedy", 3, seat=1, cooperative=cooperative, goal="pyramid")
    table = p13env.multiplayer.env(3, cooperative, goal="pyramid")
    observation, info = seat.reset(seed=seed)
    table.reset(seed=seed)
    reward = None
    for agent in table.agent_iter():
        seen, expected, over, _, _ = table.last()
        if agent == "player_1":
            assert ones(observation) == ones(seen["observation"])
            assert reward is None or reward == pytest.approx(expected)
        action = None if over else greedy(seen["observation"], seen["action_mask"])
        if agent == "player_1" and not over:
            assert ones(info["action_mask"]) == ones(seen["action_mask"])
            observation, reward, terminated, _, info = seat.step(action)
        table.step(action)
    assert terminated


def test_a_broken_opponent_is_named():
    with pytest.raises(InputError, match="opponent 1 returned None"):
        p13agents.seat_env(lambda observation, mask: None, seat=1).reset(seed=0)


def test_a_seat_and_sb3s_batch_warn_of_an_ignored_mask():
    seat, batch = p13agents.seat_env(seat=0), p13agents.ppo.make_vec_env(1)
    masked = seat.reset(seed=0)[1]["action_mask"].argmin()
    batch.reset()
    for env, action in ((seat, masked), (batch, batch.action_masks().argmin(1))):
        with pytest.warns(UserWarning, match="mask is not being used"):
            for _ in range(10):
                env.step(action)
