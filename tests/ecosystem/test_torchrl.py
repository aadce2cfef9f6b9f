"""The lines that the docs give for TorchRL."""

import re

import gymnasium as gym
import pytest

import p13env
from p13env.wrappers import MaskInObservation

pytestmark = pytest.mark.ecosystem


def test_one_game_is_played_under_its_mask():
    from torchrl.envs import ActionMask, GymWrapper

    game = MaskInObservation(gym.make("Pyramid13-v0", illegal="raise"))
    env = GymWrapper(game, categorical_action_encoding=True).append_transform(ActionMask())
    assert env.rollout(100)["next", "terminated"][-1]


@pytest.mark.parametrize("mode", ["SameStep", "Disabled"])
def test_the_native_batch_rolls_out(mode):
    from torchrl.envs import GymWrapper

    env = GymWrapper(gym.make_vec("Pyramid13-v0", 4, autoreset_mode=mode))
    steps = env.rollout(201, break_when_any_done=False)
    assert steps.batch_size == (4, 201) and steps["next", "done"].any(1).all()


def test_its_ppo_learns_with_the_reference_network(run_example):
    mine, greedy = re.findall(r"won ([\d.]+)%", run_example("reference_torchrl"))
    assert float(mine) > float(greedy) + 5


def test_a_table_is_played_under_its_mask():
    from torchrl.envs import PettingZooWrapper

    table = p13env.multiplayer.env(mask_in_info=False, illegal="raise")
    assert len(PettingZooWrapper(table, use_mask=True).rollout(100)) > 12
    assert table.get_state().over
