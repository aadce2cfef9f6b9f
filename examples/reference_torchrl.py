"""The reference network in TorchRL's PPO, with plain Adam. It needs `pip install torchrl`.

python examples/reference_torchrl.py [STEPS]
"""

import math
import sys

import gymnasium as gym
import torch
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.envs import ExplorationType, GymWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import p13agents
from p13agents import nn

N_ENVS = 128  # games that are played at once
N_STEPS = 16  # steps of each game in one rollout
BATCH_SIZE = 256  # steps in a minibatch

total_steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
torch.manual_seed(0)
network = nn.ActorCritic()

# The environment.
gym_envs = gym.make_vec("Pyramid13-v0", N_ENVS, autoreset_mode="SameStep")
env = GymWrapper(gym_envs, categorical_action_encoding=True)
env.set_seed(0)


def add_mask(tensordict: TensorDictBase) -> TensorDictBase:
    """Add the games' current action masks to a step's data, under the key that the actor reads."""
    masks = torch.tensor(gym_envs.unwrapped.action_masks(), dtype=torch.bool)
    return tensordict.set("mask", masks)


# The actor and the critic share the network. TorchRL wants each value as a row of length 1.
body = TensorDictModule(network, in_keys=["observation"], out_keys=["logits", "value"])
add_value_axis = TensorDictModule(
    lambda value: value[..., None], in_keys=["value"], out_keys=["state_value"]
)
critic = TensorDictSequential(body, add_value_axis)
actor = ProbabilisticActor(
    body,
    in_keys=["logits", "mask"],
    distribution_class=MaskedCategorical,
    default_interaction_type=ExplorationType.RANDOM,  # or it would never explore
    return_log_prob=True,
)
add_advantages = GAE(gamma=0.99, lmbda=0.95, value_network=critic)
ppo_loss = ClipPPOLoss(actor, critic, normalize_advantage=True, functional=False)
optimizer = torch.optim.Adam(network.parameters(), lr=2e-3)

tensordict = env.reset()
n_updates = math.ceil(total_steps / (N_ENVS * N_STEPS))
for _ in range(n_updates):
    # Play a rollout, and estimate its advantages.
    rollout = []
    with torch.no_grad():
        for _ in range(N_STEPS):
            tensordict = actor(add_mask(tensordict))
            transition, tensordict = env.step_and_maybe_reset(tensordict)
            rollout.append(transition)
        batch = add_advantages(torch.stack(rollout, 1)).flatten()

    # Optimise the policy and the value function, on shuffled minibatches.
    for minibatch in torch.randperm(len(batch)).split(BATCH_SIZE):
        losses = ppo_loss(batch[minibatch])
        loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), max_norm=0.5)
        optimizer.step()

result = p13agents.evaluate({"mine": network, "greedy": "greedy"}, games=1000, deals="validation")
for label, statistics in result.summary["agents"].items():
    win_rate = statistics["win_rate"]
    low, high = statistics["win_rate_interval"]
    print(f"{label} won {win_rate:.1%} ({low:.1%} to {high:.1%}) of 1,000 validation deals")
