"""Positions and a fresh policy, for the tests of the rank network and of its teacher."""

import gymnasium as gym
import numpy as np
import torch
from helpers import pick

from p13agents.ppo import RankPolicy, make_vec_env


def played(sight="standard", hand_size=3, moves=30):
    """Observations and masks from all stages of some games, the same under every sight."""
    env = gym.make_vec("Pyramid13-v0", 4, hand_size=hand_size, sight=sight)
    observations, info = env.reset(seed=[1, 2, 3, 4])
    rng, seen = np.random.default_rng(0), []
    for _ in range(moves):
        seen.append((observations.copy(), info["action_mask"].copy()))
        observations, *_, info = env.step(pick(info["action_mask"], rng))
    observations, masks = (np.concatenate(part) for part in zip(*seen, strict=True))
    return observations[masks.any(1)], masks[masks.any(1)]


def new_policy(**settings):
    torch.manual_seed(0)
    env = make_vec_env(1)
    policy = RankPolicy(env.observation_space, env.action_space, lambda _: 0.01, **settings)
    torch.nn.init.normal_(policy.network.logit.weight)
    return policy
