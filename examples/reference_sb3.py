"""The reference network in sb3-contrib's MaskablePPO, with plain Adam."""

import sys
from collections.abc import Callable

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

import p13agents
from p13agents import nn
from p13agents.ppo import make_vec_env


class Extractor(torch.nn.Module):
    """Our network already ends in logits and a value, so SB3's own heads are left out."""

    def __init__(self) -> None:
        super().__init__()
        self.network = nn.ActorCritic()

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.network(observations)
        return logits, values[:, None]

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self(observations)[1]


class Policy(MaskableActorCriticPolicy):
    def _build(self, lr_schedule: Callable[[float], float]) -> None:
        self.mlp_extractor = Extractor()
        self.action_net = self.value_net = torch.nn.Identity()
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1))


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
settings = {"learning_rate": 2e-3, "n_steps": 16, "batch_size": 256, "n_epochs": 1}
model = MaskablePPO(Policy, make_vec_env(128), ent_coef=0.01, seed=0, **settings).learn(steps)

agents = {"mine": model.policy.mlp_extractor.network, "greedy": "greedy"}
for label, own in p13agents.evaluate(agents, 1000, "validation").summary["agents"].items():
    low, high = own["win_rate_interval"]
    print(f"{label} won {own['win_rate']:.1%} ({low:.1%} to {high:.1%}) of 1,000 validation deals")
