"""The one interface to a method's network, whichever library it is written in.

In torch, a network is a module. In JAX it is a pair of functions, `init(key) -> weights` and
`apply(weights, observation)` for one game, together with its weights. Either gives the 58 actions'
scores as its only output or as its first.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from p13agents.core.about import About, TrainingRecord
from p13agents.core.network_adapter import Scorer
from p13agents.support.weights import REFERENCE_VERSION, Tensors, Weights
from p13env import InputError, Rules, State
from p13env.toolkit.layout import ACTIONS


class MethodNetwork:
    """A network with its weights. Each library has a subclass.

    Attributes:
        library: the name of its library, "torch" or "jax".
        for_user: the network as a method's `make_agent` is given it.
    """

    library: str
    for_user: Any

    def tensors(self) -> Tensors:
        """Return a copy of the weights, as NumPy arrays by name."""
        raise NotImplementedError

    def load(self, tensors: Tensors) -> None:
        """Take these weights, and get ready to play with them."""
        raise NotImplementedError

    def playing(self) -> AbstractContextManager[None]:
        """Return a context in which the network plays, and after which it trains as before."""
        return nullcontext()

    def scorer(self, weights: Weights | None, settings: Mapping[str, Any]) -> Scorer:
        """Return how it scores actions, given its stored weights, if any, and its settings."""
        raise NotImplementedError

    def reference_settings(self) -> dict[str, Any] | None:
        """Return what builds it again if it is a network of `p13agents.nn` unchanged, or None."""
        raise NotImplementedError

    def has_reference_encoder(self) -> bool:
        """Return whether it sees an observation only through our unchanged encoder."""
        raise NotImplementedError


def describe_network(
    network: MethodNetwork,
    weights_sha256: str | None,
    trained_on: Rules | None,
    training: TrainingRecord | None,
) -> About:
    """Return the record of a network's agent, with how much of it is the reference network."""
    is_reference_network = network.reference_settings() is not None
    has_our_encoder = is_reference_network or network.has_reference_encoder()
    return About(
        source=None,
        weights_sha256=weights_sha256,
        trained_on=trained_on,
        training=training,
        reference_network=REFERENCE_VERSION if is_reference_network else None,
        reference_encoder=REFERENCE_VERSION if has_our_encoder else None,
    )


def outputs_as_tuple(outputs: Any) -> tuple[Any, ...]:
    """Return a network's one output, or its several, as a tuple."""
    return tuple(outputs) if isinstance(outputs, tuple | list) else (outputs,)


def check_scores(scores: Any, n_games: int) -> None:
    """Refuse a network's first output unless it has a score for each action in each game."""
    shape = tuple(scores.shape) if hasattr(scores, "shape") else type(scores).__name__
    if shape != (n_games, ACTIONS):
        raise InputError(
            f"the network's first output must have the shape {(n_games, ACTIONS)}, a score for "
            f"each action, and it is {shape}: change it, or define make_agent(network, settings)"
        )


def values_among(outputs: tuple[Any, ...]) -> Any:
    """Return the second of a batch's outputs as the critic's values, or None if it is not that."""
    scores, *others = outputs
    if not others:
        return None
    n_games = len(scores)
    second = others[0]
    has_a_number_a_game = getattr(second, "shape", None) in ((n_games,), (n_games, 1))
    return second.reshape(-1) if has_a_number_a_game else None


def training_rules_of(weights: Weights | None) -> Rules | None:
    """Return the rules that stored weights were trained under, or None for a live network."""
    return None if weights is None else weights.rules


def two_observations() -> np.ndarray:
    """Return the first observations of two deals, (2, 780), to see what outputs depend on."""
    return np.array([State(deal).observation() for deal in (0, 1)], np.int8)
