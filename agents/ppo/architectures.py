"""The networks that stored weights can name.

What stored weights mean never changes: a new setting defaults to the network as it was, and a
better network gets a new entry.
"""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from p13agents.ppo.policy import RankPolicy
from p13agents.ppo.recurrent_policies import RecurrentRankPolicy
from p13agents.support.weights import Tensors, Weights
from p13env.toolkit.layout import ACTIONS, OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE
from p13env.toolkit.support import check_choice, check_integer

RANK, RECURRENT, MLP = "rank-1", "recurrent-1", "mlp-1"
ARCHITECTURES: dict[str, type[MaskableActorCriticPolicy]] = {
    RANK: RankPolicy,
    RECURRENT: RecurrentRankPolicy,
    MLP: MaskableActorCriticPolicy,
}
ACTIVATIONS = ("Tanh", "ReLU", "LeakyReLU", "ELU", "GELU", "SiLU", "Mish", "Sigmoid", "Softplus")
_RANK_SETTINGS = (
    "width", "rounds", "message_width", "derived_inputs", "pair_inputs", "messages", "sight",
)  # fmt: skip
SETTINGS = {
    RANK: _RANK_SETTINGS,
    RECURRENT: (*_RANK_SETTINGS, "memory_width"),
    MLP: ("net_arch", "activation"),
}


def policy_arguments(architecture: str, settings: dict[str, Any]) -> dict[str, Any]:
    """SB3's `policy_kwargs` for stored settings."""
    check_choice("the architecture", architecture, ARCHITECTURES)
    for name in settings:
        check_choice("a setting of the network", name, SETTINGS[architecture])
    arguments = dict(settings)
    layers = arguments.get("net_arch") or []
    for widths in layers.values() if isinstance(layers, dict) else [layers]:
        check_integer("the number of layers", len(widths), 0, 32)
        for width in widths:
            check_integer("a layer's width", width, 1, 8192)
    if "activation" in arguments:
        check_choice("the activation", arguments["activation"], ACTIVATIONS)
        arguments["activation_fn"] = getattr(torch.nn, arguments.pop("activation"))
    return arguments


def build_policy(weights: Weights) -> MaskableActorCriticPolicy:
    architecture, size = weights.description["architecture"], weights.description["inputs"]
    arguments = policy_arguments(architecture, weights.description["settings"])
    check_choice("the number of inputs", size, (OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE))
    with torch.random.fork_rng([]):  # its first weights must not use up the caller's random numbers
        policy = ARCHITECTURES[architecture](
            spaces.Box(0, 1, (size,), np.float32),
            spaces.Discrete(ACTIONS),
            lambda _: 0.0,
            ortho_init=False,
            optimizer_class=_no_optimizer,  # type: ignore[arg-type]
            **arguments,
        )
    policy.load_state_dict(as_torch(weights.tensors))
    return policy.eval()


def _no_optimizer(*args: Any, **kwargs: Any) -> None:
    """Playing needs none, and making a first one costs a second of imports."""


def as_torch(tensors: Tensors) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array, dtype=torch.float32) for name, array in tensors.items()}


def tensors_of(module: torch.nn.Module) -> Tensors:
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}
