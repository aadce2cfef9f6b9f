"""Making agents of the reference network: the modules of `p13agents.nn`, live or stored."""

import inspect
from importlib.util import find_spec
from typing import Any

from p13agents.core.network_adapter import NetworkAdapter
from p13agents.methods.building import as_method_network, build_network
from p13agents.support.extras import require_torch
from p13agents.support.weights import Weights
from p13env import InputError

_AGENT_METHODS = ("act", "new_game", "new_games")


def live_module(module: Any) -> NetworkAdapter | None:
    """Adapt a user's torch module, if it is a network of `p13agents.nn` or stands on its encoder.

    Returns:
        The network, whose method `agent` makes an agent of it. None for any other object, which may
        be an agent of another kind.

    Raises:
        InputError: if the module is an encoder, which cannot play, or a `ValueNetwork` that has no
            `gamma`.
    """
    import torch

    from p13agents import nn
    from p13agents.methods.torch_network import PLAYABLE_CLASSES

    if not isinstance(module, torch.nn.Module):
        return None
    network = as_method_network(module)
    module = network.for_user
    if isinstance(module, nn.Encoder | nn.RecurrentEncoder):
        raise InputError("an encoder scores no action: give an ActorCritic or a QNetwork")

    has_encoder = any(isinstance(layer, nn.Encoder) for layer in module.modules())
    is_heads_on_encoder = has_encoder and not _chooses_actions_itself(module)
    if isinstance(module, PLAYABLE_CLASSES) or is_heads_on_encoder:
        return NetworkAdapter(network.scorer(weights=None, settings={}))
    return None


def _chooses_actions_itself(module: Any) -> bool:
    """Return whether a module has an agent's methods, or is a function of observation and mask."""
    if any(hasattr(module, name) for name in _AGENT_METHODS):
        return True
    parameters = inspect.signature(module.forward).parameters
    takes_mask = any("mask" in name for name in parameters)
    n_required = sum(parameter.default is parameter.empty for parameter in parameters.values())
    return takes_mask or (n_required > 1 and not hasattr(module, "new_state"))


def require_library_for(weights: Weights) -> None:
    """Raise a NotInstalledError unless an installed library can play these reference weights."""
    if find_spec("torch") is None and not _jax_can_play(weights):
        require_torch("a network")


def stored_reference_network(weights: Weights, prefer_jax: bool = False) -> NetworkAdapter:
    """Build a reference network from stored weights. Its method `agent` makes an agent.

    It is built in torch. An `ActorCritic` is built in JAX if that is preferred or torch is missing.
    """
    settings = weights.description["settings"]
    wants_jax = prefer_jax or find_spec("torch") is None
    if wants_jax and _jax_can_play(weights):
        from p13agents import nn_jax

        network = build_network(lambda: (nn_jax.init, nn_jax.apply), weights.tensors)
    else:
        from p13agents.methods.torch_network import CLASS_BY_NAME

        network = build_network(CLASS_BY_NAME[settings["module"]], weights.tensors)
    all_settings = weights.description.get("training", {}) | settings
    return NetworkAdapter(network.scorer(weights, all_settings))


def _jax_can_play(weights: Weights) -> bool:
    """Return whether the weights are an `ActorCritic`'s, and JAX is installed."""
    is_actor_critic = weights.description.get("settings") == {"module": "ActorCritic"}
    return is_actor_critic and find_spec("jax") is not None
