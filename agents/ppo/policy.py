"""The rank network as a policy for MaskablePPO."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor

from p13env.engine.layout import OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE
from p13env.errors import InputError, check_choice, check_integer

from .network import RankNetwork

__all__ = ["RankPolicy"]

_MASKED_LOGIT = -1e8  # sb3-contrib's own


class RankPolicy(MaskableActorCriticPolicy):
    """A network that treats all ranks and lanes alike: `MaskablePPO(RankPolicy, env)`.

    Args (through `policy_kwargs`):
        width: numbers held for each card.
        rounds: rounds of messages between cards.
        message_width: numbers in one message.
        derived_inputs: whether cards are given counts of their partners and covers.
        messages: whether cards hear from each other, or only from the game as a whole.
    """

    __module__ = "p13agents.ppo"

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        *,
        width: int = 48,
        rounds: int = 4,
        message_width: int = 8,
        derived_inputs: bool = True,
        messages: bool = True,
        **kwargs: Any,
    ) -> None:
        if observation_space.shape not in ((OBSERVATION_SIZE,), (TABLE_OBSERVATION_SIZE,)):
            raise InputError(
                f"RankPolicy reads Pyramid13's flat observation, not {observation_space}: "
                "remove the wrappers that change it"
            )
        check_choice("derived_inputs", derived_inputs, (False, True))
        check_choice("messages", messages, (False, True))
        self.settings: dict[str, Any] = {
            "width": check_integer("width", width, 1, 1024),
            "rounds": check_integer("rounds", rounds, 0, 32),
            "message_width": check_integer("message_width", message_width, 1, 256),
            "derived_inputs": derived_inputs,
            "messages": messages,
        }
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = RankNetwork(**self.settings)
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self.settings

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.network(obs)
        log_probs = masked_log_probs(logits, action_masks)
        actions = log_probs.argmax(1) if deterministic else _sample(log_probs)
        return actions, values, log_probs.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.network(obs)
        log_probs = masked_log_probs(logits, action_masks)
        entropy = -(log_probs.exp() * log_probs).sum(1)
        return values, log_probs.gather(1, actions.long()[:, None])[:, 0], entropy

    def get_distribution(
        self, obs: PyTorchObs, action_masks: np.ndarray | None = None
    ) -> MaskableDistribution:
        distribution = self.action_dist.proba_distribution(action_logits=self.network(obs)[0])
        if action_masks is not None:
            distribution.apply_masking(action_masks)
        return distribution

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        values: Tensor = self.network(obs)[1]
        return values


def masked_log_probs(logits: Tensor, masks: np.ndarray | Tensor | None) -> Tensor:
    if masks is not None:
        allowed = torch.as_tensor(masks, device=logits.device).reshape(logits.shape) != 0
        logits = torch.where(allowed, logits, _MASKED_LOGIT)
    return logits.log_softmax(1)


def _sample(log_probs: Tensor) -> Tensor:
    """One random number a game, where `torch.multinomial` draws one an action."""
    totals = log_probs.exp().cumsum(1)
    points = (1 - torch.rand(len(totals), 1, device=totals.device)) * totals[:, -1:]
    return (totals < points).sum(1)
