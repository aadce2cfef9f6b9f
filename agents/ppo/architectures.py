"""The networks that stored weights can name, and how a policy is built from such weights.

Stored weights come with a description that names their *architecture* and its *settings*. What
stored weights mean never changes: a new setting defaults to the network as it was, and a better
network gets a new architecture.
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

RANK = "rank-1"
RECURRENT = "recurrent-1"
MLP = "mlp-1"

# By architecture, its class of policy and the names of its settings.
ARCHITECTURES: dict[str, type[MaskableActorCriticPolicy]] = {
    RANK: RankPolicy,
    RECURRENT: RecurrentRankPolicy,
    MLP: MaskableActorCriticPolicy,
}
_RANK_SETTINGS = (
    "width",
    "rounds",
    "message_width",
    "derived_inputs",
    "pair_inputs",
    "messages",
    "sight",
)
SETTINGS = {
    RANK: _RANK_SETTINGS,
    RECURRENT: (*_RANK_SETTINGS, "memory_width"),
    MLP: ("net_arch", "activation"),
}

# What a file may ask of an MLP. The activations are classes of `torch.nn`.
ACTIVATIONS = ("Tanh", "ReLU", "LeakyReLU", "ELU", "GELU", "SiLU", "Mish", "Sigmoid", "Softplus")
_MAX_LAYERS = 32
_MAX_LAYER_WIDTH = 8192


def policy_arguments(architecture: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Return SB3's `policy_kwargs` for an architecture's stored settings.

    Raises:
        InputError: if the architecture or a setting is unknown, or an MLP's is out of range.
    """
    check_choice("the architecture", architecture, ARCHITECTURES)
    for name in settings:
        check_choice("a setting of the network", name, SETTINGS[architecture])
    _check_net_arch(settings.get("net_arch") or [])

    arguments = dict(settings)
    if "activation" in arguments:
        activation = arguments.pop("activation")
        check_choice("the activation", activation, ACTIVATIONS)
        arguments["activation_fn"] = getattr(torch.nn, activation)
    return arguments


def _check_net_arch(net_arch: list[int] | dict[str, list[int]]) -> None:
    """Check an MLP's widths: one list, or one for the actor and one for the critic."""
    networks = list(net_arch.values()) if isinstance(net_arch, dict) else [net_arch]
    for widths in networks:
        check_integer("the number of layers", len(widths), 0, _MAX_LAYERS)
        for width in widths:
            check_integer("a layer's width", width, 1, _MAX_LAYER_WIDTH)


def build_policy(weights: Weights) -> MaskableActorCriticPolicy:
    """Return a policy with these weights, ready to play. It has no optimiser."""
    architecture = weights.description["architecture"]
    observation_size = weights.description["inputs"]
    arguments = policy_arguments(architecture, weights.description["settings"])
    known_sizes = (OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE)
    check_choice("the number of inputs", observation_size, known_sizes)

    # Drawing its initial weights must not use up the caller's random numbers.
    with torch.random.fork_rng(devices=[]):
        policy = ARCHITECTURES[architecture](
            observation_space=spaces.Box(0, 1, (observation_size,), np.float32),
            action_space=spaces.Discrete(ACTIONS),
            lr_schedule=zero_learning_rate,
            ortho_init=False,
            optimizer_class=_no_optimizer,  # type: ignore[arg-type]
            **arguments,
        )
    policy.load_state_dict(as_torch(weights.tensors))
    return policy.eval()


def zero_learning_rate(progress_remaining: float) -> float:
    """Stand in for the learning-rate schedule of a policy that only plays."""
    return 0.0


def _no_optimizer(*args: Any, **kwargs: Any) -> None:
    """Stand in for an optimiser's class, since making a first one costs a second of imports."""


def as_torch(tensors: Tensors) -> dict[str, torch.Tensor]:
    """Return copies of stored arrays as float32 tensors."""
    return {name: torch.tensor(array, dtype=torch.float32) for name, array in tensors.items()}


def tensors_of(module: torch.nn.Module) -> Tensors:
    """Return a copy of a module's `state_dict` as NumPy arrays."""
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}
