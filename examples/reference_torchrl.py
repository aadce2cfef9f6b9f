"""The reference network in TorchRL's PPO, with plain Adam. It needs `pip install torchrl`."""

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

GAMES, ROLLOUT, BATCH = 128, 16, 256
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
torch.manual_seed(0)
network = nn.ActorCritic()
games = gym.make_vec("Pyramid13-v0", GAMES, autoreset_mode="SameStep")
env = GymWrapper(games, categorical_action_encoding=True)
env.set_seed(0)


def read_mask(step: TensorDictBase) -> TensorDictBase:
    return step.set("mask", torch.tensor(games.unwrapped.action_masks(), dtype=torch.bool))


body = TensorDictModule(network, ["observation"], ["logits", "value"])
column = TensorDictModule(lambda value: value[..., None], ["value"], ["state_value"])
critic = TensorDictSequential(body, column)
actor = ProbabilisticActor(
    body,
    ["logits", "mask"],
    distribution_class=MaskedCategorical,
    default_interaction_type=ExplorationType.RANDOM,  # or it would never explore
    return_log_prob=True,
)
advantages = GAE(gamma=0.99, lmbda=0.95, value_network=critic)
losses = ClipPPOLoss(actor, critic, normalize_advantage=True, functional=False)
optimizer = torch.optim.Adam(network.parameters(), 2e-3)

now = env.reset()
for _ in range(-(-steps // (GAMES * ROLLOUT))):
    rollout = []
    with torch.no_grad():
        for _ in range(ROLLOUT):
            step, now = env.step_and_maybe_reset(actor(read_mask(now)))
            rollout.append(step)
        moves = advantages(torch.stack(rollout, 1)).flatten()
    for some in torch.randperm(len(moves)).split(BATCH):
        loss = losses(moves[some])
        optimizer.zero_grad()
        (loss["loss_objective"] + loss["loss_critic"] + loss["loss_entropy"]).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()

agents = {"mine": network, "greedy": "greedy"}
for label, own in p13agents.evaluate(agents, 1000, "validation").summary["agents"].items():
    low, high = own["win_rate_interval"]
    print(f"{label} won {own['win_rate']:.1%} ({low:.1%} to {high:.1%}) of 1,000 validation deals")
