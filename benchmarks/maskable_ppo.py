"""The peer of `p13agents.baselines.ppo`: sb3-contrib's MaskablePPO, with its network and settings.

    python benchmarks/maskable_ppo.py [STEPS]

`waiting.py` times it. Unlike the baseline, it plays no validation games and saves nothing.
"""

import sys
from collections.abc import Callable
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

from p13agents.baselines.ppo import Settings, make_network
from p13agents.muon import make_optimizer
from p13agents.ppo import make_vec_env

SETTINGS = Settings()


class Extractor(torch.nn.Module):
    """The baseline's network, in the place of SB3's `mlp_extractor`."""

    def __init__(self) -> None:
        super().__init__()
        self.network = make_network(SETTINGS)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits, and the values as a column."""
        logits, values = self.network(observations)
        return logits, values.unsqueeze(1)

    def forward_critic(self, observations: Tensor) -> Tensor:
        """Return the values at the end of a rollout."""
        return self.forward(observations)[1]


class Policy(MaskableActorCriticPolicy):
    """A policy that is the baseline's network and optimiser, and nothing else."""

    def _build(self, lr_schedule: Callable[[float], float]) -> None:
        extractor: Any = Extractor()
        no_head: Any = torch.nn.Identity()
        self.mlp_extractor = extractor
        self.action_net = self.value_net = no_head
        self.optimizer = make_optimizer(
            SETTINGS.optimizer, self.parameters(), SETTINGS.learning_rate
        )


def learning_rate(fraction_left: float) -> float:
    """Fall linearly to 0. The fraction is negative in a last rollout that overshoots the steps."""
    return SETTINGS.learning_rate * max(fraction_left, 0)


def main(steps: int) -> None:
    """Train for so many moves."""
    torch.set_num_threads(SETTINGS.threads)
    model = MaskablePPO(
        Policy,
        make_vec_env(SETTINGS.n_envs, task=SETTINGS.task),
        learning_rate=learning_rate,
        n_steps=SETTINGS.n_steps,
        batch_size=SETTINGS.batch_size,
        n_epochs=SETTINGS.n_epochs,
        gamma=SETTINGS.gamma,
        gae_lambda=SETTINGS.gae_lambda,
        clip_range=SETTINGS.clip_range,
        ent_coef=SETTINGS.ent_coef,
        vf_coef=SETTINGS.vf_coef,
        max_grad_norm=SETTINGS.max_grad_norm,
        seed=SETTINGS.seed,
        device=SETTINGS.device,
    )
    model.learn(steps)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else SETTINGS.steps)
