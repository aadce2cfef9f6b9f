"""The reference network in sb3-contrib's MaskablePPO, with plain Adam.

python examples/reference_sb3.py [STEPS]
"""

import sys
from collections.abc import Callable

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

import p13agents
from p13agents import nn
from p13agents.ppo import make_vec_env

N_ENVS = 128


class ReferenceExtractor(torch.nn.Module):
    """The reference network, with the three methods that SB3 calls on an `mlp_extractor`."""

    def __init__(self) -> None:
        super().__init__()
        self.network = nn.ActorCritic()

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Compute logits of shape (n, 58), and values of shape (n, 1)."""
        logits, values = self.network(observations)
        return logits, values[:, None]

    def forward_actor(self, observations: Tensor) -> Tensor:
        """Compute the logits alone."""
        logits, _ = self(observations)
        return logits

    def forward_critic(self, observations: Tensor) -> Tensor:
        """Compute the values alone."""
        _, values = self(observations)
        return values


class ReferencePolicy(MaskableActorCriticPolicy):
    """A policy without SB3's own heads, since the network already ends in logits and a value."""

    def _build(self, lr_schedule: Callable[[float], float]) -> None:
        self.mlp_extractor = ReferenceExtractor()
        self.action_net = torch.nn.Identity()
        self.value_net = torch.nn.Identity()
        first_learning_rate = lr_schedule(1)  # a schedule takes the share of training that is left
        self.optimizer = torch.optim.Adam(self.parameters(), first_learning_rate)


total_steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
model = MaskablePPO(
    ReferencePolicy,
    make_vec_env(N_ENVS),
    learning_rate=2e-3,
    n_steps=16,
    batch_size=256,
    n_epochs=1,
    ent_coef=0.01,
    seed=0,
)
model.learn(total_steps)

# Evaluate the network itself, so that the result records it as the reference network.
agents = {"mine": model.policy.mlp_extractor.network, "greedy": "greedy"}
result = p13agents.evaluate(agents, games=1000, deals="validation")
for label, statistics in result.summary["agents"].items():
    win_rate = statistics["win_rate"]
    low, high = statistics["win_rate_interval"]
    print(f"{label} won {win_rate:.1%} ({low:.1%} to {high:.1%}) of 1,000 validation deals")
