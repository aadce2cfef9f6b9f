"""Policies that mask and sample in a few tensor operations.

sb3-contrib builds and validates a distribution three times a step, which for a small network costs
as much as the network.
"""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs
from torch import Tensor

_MASKED_LOGIT = -1e8  # sb3-contrib's own


class LeanPolicy(MaskableActorCriticPolicy):
    def logits_and_values(self, observations: Any) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.logits_and_values(obs)
        actions, log_probs = choose_actions(logits, action_masks, deterministic)
        return actions, values, log_probs

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.logits_and_values(obs)
        log_probs = masked_log_probs(logits, action_masks)
        entropy = -(log_probs.softmax(1) * log_probs).sum(1)
        return values, log_probs.gather(1, actions.long()[:, None])[:, 0], entropy

    def get_distribution(
        self, obs: PyTorchObs, action_masks: np.ndarray | None = None
    ) -> MaskableDistribution:
        distribution = self.action_dist.proba_distribution(
            action_logits=self.logits_and_values(obs)[0]
        )
        if action_masks is not None:
            distribution.apply_masking(action_masks)
        return distribution

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        return self.logits_and_values(obs)[1]


def to_device(numbers: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """Only CUDA has read the source by the time that a non-blocking copy returns."""
    return torch.as_tensor(numbers).to(device, non_blocking=device.type == "cuda")


def masked_log_probs(logits: Tensor, masks: np.ndarray | Tensor | None) -> Tensor:
    if masks is not None:
        allowed = to_device(masks, logits.device)
        logits = torch.where(allowed.reshape(logits.shape) != 0, logits, _MASKED_LOGIT)
    return logits.log_softmax(1)


def choose_actions(
    logits: Tensor, masks: np.ndarray | None, deterministic: bool
) -> tuple[Tensor, Tensor]:
    """The actions, and their log probabilities."""
    log_probs = masked_log_probs(logits, masks)
    actions = log_probs.argmax(1) if deterministic else _sample(log_probs)
    return actions, log_probs.gather(1, actions[:, None])[:, 0]


def _sample(log_probs: Tensor) -> Tensor:
    """One random number a game, where `torch.multinomial` draws one an action."""
    totals = log_probs.softmax(1).cumsum(1)
    points = (1 - torch.rand(len(totals), 1, device=totals.device)) * totals[:, -1:]
    return (totals < points).sum(1)
