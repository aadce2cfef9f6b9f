"""Wrapping what `make_network` returns for its library, which is imported only then."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from p13agents.methods.networks import MethodNetwork
from p13agents.support.weights import Tensors
from p13env import InputError
from p13env.toolkit.support import short_repr


def as_method_network(network: Any, weights: Any = None) -> MethodNetwork:
    """Wrap what `make_network` returned.

    Args:
        network: a torch module, or a JAX pair of functions.
        weights: the present weights of a JAX network, as any tree of arrays.

    Raises:
        InputError: if `network` is neither.
    """
    torch = sys.modules.get("torch")  # there can be no module unless torch has been imported
    if torch is not None and isinstance(network, torch.nn.Module):
        from p13agents.methods.torch_network import TorchNetwork

        return TorchNetwork(network)

    is_pair = isinstance(network, tuple | list) and len(network) == 2
    if not (is_pair and all(map(callable, network))):
        raise InputError(
            "make_network must return a torch module, or the pair of JAX functions (init, apply), "
            f"not {short_repr(network)}"
        )
    from p13agents.methods.jax_network import JaxNetwork

    init, apply = network
    return JaxNetwork(init, apply, weights)


def build_network(make_network: Callable[[], Any], tensors: Tensors) -> MethodNetwork:
    """Make a network with these weights, without using up the caller's random numbers in torch."""
    torch = sys.modules.get("torch")
    with nullcontext() if torch is None else torch.random.fork_rng(devices=[]):
        network = as_method_network(make_network())
    network.load(tensors)
    return network
