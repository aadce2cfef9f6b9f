"""A base class for SB3 policies that mask and sample actions in a few tensor operations.

sb3-contrib builds and validates a distribution three times a step, which for a small network costs
as much as the network. A `LeanPolicy` computes the same results without one.
"""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs
from torch import Tensor

from p13agents.ppo.torch_ops import to_device

_MASKED_LOGIT = -1e8  # the value that sb3-contrib uses


class LeanPolicy(MaskableActorCriticPolicy):
    """A maskable actor-critic policy for which a subclass supplies only `logits_and_values`."""

    def logits_and_values(self, observations: Any) -> tuple[Tensor, Tensor]:
        """Return the logits before masking, (n, actions), and the values, (n, 1), in one pass."""
        raise NotImplementedError

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Choose an action for each observation.

        Args:
            obs: (n, observation size).
            deterministic: whether to take the most likely action, instead of sampling one.
            action_masks: (n, actions), non-zero for the legal actions. None allows all.

        Returns:
            The actions, (n,), the values, (n, 1), and the actions' log probabilities, (n,).
        """
        logits, values = self.logits_and_values(obs)
        actions, log_probs = choose_actions(logits, action_masks, deterministic)
        return actions, values, log_probs

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Evaluate actions that were taken earlier, under the present weights.

        Args:
            obs: (n, observation size).
            actions: (n,).
            action_masks: (n, actions), non-zero for the legal actions. None allows all.

        Returns:
            The values, (n, 1), the actions' log probabilities, (n,), and the entropies, (n,).
        """
        logits, values = self.logits_and_values(obs)
        log_probs = masked_log_probs(logits, action_masks)
        entropy = -(log_probs.softmax(1) * log_probs).sum(1)
        return values, _log_probs_of(actions.long(), log_probs), entropy

    def get_distribution(
        self, obs: PyTorchObs, action_masks: np.ndarray | None = None
    ) -> MaskableDistribution:
        """Return sb3-contrib's distribution over the actions, for each of n observations.

        Args:
            obs: (n, observation size).
            action_masks: (n, actions), non-zero for the legal actions. None allows all.
        """
        logits, _ = self.logits_and_values(obs)
        distribution = self.action_dist.proba_distribution(action_logits=logits)
        if action_masks is not None:
            distribution.apply_masking(action_masks)
        return distribution

    def _predict(  # type: ignore[override]
        self,
        observation: Tensor,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> Tensor:
        """Choose the actions of `predict` as `forward` does.

        sb3-contrib would call `torch.multinomial`, which on MPS can draw a masked action.
        """
        actions, _, _ = self.forward(observation, deterministic, action_masks)
        return actions

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        """Return the critic's values, (n, 1), for `obs` of shape (n, observation size)."""
        _, values = self.logits_and_values(obs)
        return values


def masked_log_probs(logits: Tensor, masks: np.ndarray | Tensor | None) -> Tensor:
    """Return every action's log probability, (n, actions), with no chance for a masked action."""
    if masks is not None:
        is_legal = to_device(masks, logits.device).reshape(logits.shape) != 0
        logits = torch.where(is_legal, logits, _MASKED_LOGIT)
    return logits.log_softmax(1)


def choose_actions(
    logits: Tensor, masks: np.ndarray | None, deterministic: bool
) -> tuple[Tensor, Tensor]:
    """Return a sampled or the most likely legal action for each row, and its log probability."""
    log_probs = masked_log_probs(logits, masks)
    actions = log_probs.argmax(1) if deterministic else _sample_actions(log_probs)
    return actions, _log_probs_of(actions, log_probs)


def _log_probs_of(actions: Tensor, log_probs: Tensor) -> Tensor:
    """Pick each row's entry for its action."""
    return log_probs.gather(1, actions[:, None])[:, 0]


def _sample_actions(log_probs: Tensor) -> Tensor:
    """Sample with one random number a row, where `torch.multinomial` draws one an action."""
    probabilities = log_probs.softmax(1)
    # A GPU's running sum can change by rounding at a masked action, so those are left out by name.
    cumulative = torch.where(probabilities > 0, probabilities.cumsum(1), 0)
    # The threshold is above 0 and at most the total, so some legal action always reaches it.
    uniform = 1 - torch.rand(len(cumulative), 1, device=cumulative.device)
    thresholds = uniform * cumulative.amax(1, keepdim=True)
    return (cumulative >= thresholds).byte().argmax(1)  # the first that does
