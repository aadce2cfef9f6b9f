"""The sight under which a saved SB3 model was trained."""

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO

import p13agents
from p13env.wrappers import TopOnly


def sb3(env, seed=None):
    settings = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "policy_kwargs": {"net_arch": []}}
    return MaskablePPO("MlpPolicy", env, seed=seed, **settings).learn(8)


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_files_sight_does_not_hang_on_its_last_observation(wrapped):
    env = TopOnly(gym.make("Pyramid13-Hand3-v0")) if wrapped else gym.make("Pyramid13-Memory-v0")
    model = sb3(env, 0)
    for seed in range(40):
        model._last_obs = env.reset(seed=seed)[0][None]
        model.save("model.zip")
        assert (
            p13agents.load("model.zip", task="hand2").about.trained_on.task == "Pyramid13-Memory-v0"
        )
