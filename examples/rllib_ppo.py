"""RLlib's PPO with masked actions. Needs: pip install "ray[rllib]".

python examples/rllib_ppo.py [ITERATIONS]
"""

import os
import sys
from typing import Any

import gymnasium as gym
import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune import register_env

from p13env.wrappers import MaskInObservation


def make_env(config: Any) -> gym.Env:
    """Make the game with its mask in the observation, where RLlib's masking module looks for it."""
    env = gym.make("p13env:Pyramid13-v0", illegal="raise")  # so an ignored mask cannot go unseen
    return MaskInObservation(env, observation_key="observations")


def main(n_iterations: int) -> None:
    """Train on a local Ray instance, and print the mean return of each iteration."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray.init(address="local", include_dashboard=False, _node_ip_address="127.0.0.1")
    register_env("pyramid13", make_env)
    algorithm = (
        PPOConfig()
        .environment("pyramid13", disable_env_checking=True)  # RLlib's check ignores the mask
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
        .rl_module(rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule))
        .training(lr=1e-3, train_batch_size_per_learner=2048, minibatch_size=256, num_epochs=2)
        .build_algo()
    )
    for iteration in range(1, n_iterations + 1):
        metrics = algorithm.train()
        mean_return = metrics["env_runners"]["episode_return_mean"]
        print(f"iteration {iteration}: mean return {mean_return:.3f}")
    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    main(n_iterations=int(sys.argv[1]) if len(sys.argv) > 1 else 50)
