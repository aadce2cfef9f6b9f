"""Validating and saving a method's network, in either of the two ways that a method can name it.

A method with `make_network` may have any network, and `p13agents.loading.trained` plays and stores
it. One without that names a class of `p13agents.nn`, and gives its own policy to validate.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from p13agents.core.agent import Agent
from p13agents.loading.objects import agent_from_object
from p13agents.loading.trained import SavedNetwork, TrainedNetwork, save_named_network
from p13agents.methods.building import as_method_network
from p13agents.methods.method import Method
from p13agents.support.weights import Tensors, as_array, as_arrays
from p13env import InputError


@dataclass
class NetworkInTraining:
    """A method's network, and what the method has said about it.

    Attributes:
        method: the method.
        settings: the run's `RunSettings`.
        network: what `make_network` returned, if the method has given it.
        class_name: the class of `p13agents.nn` that a method without `make_network` names.
        new_policy: returns such a method's policy.
        weights: returns the present weights. A torch module that is given as `network` needs none.
    """

    method: Method
    settings: Any
    network: Any = None
    class_name: str | None = None
    new_policy: Any = None
    weights: Callable[[], Any] | None = None

    @property
    def is_named_class(self) -> bool:
        """Whether the method has no `make_network`."""
        return not hasattr(self.method.module, "make_network")

    @property
    def has_weights(self) -> bool:
        """Whether the method has said enough yet for the network to be saved."""
        if self.is_named_class:
            return None not in (self.class_name, self.new_policy, self.weights)
        return self.weights is not None or hasattr(self.network, "state_dict")

    def tensors(self) -> Tensors:
        """Return a copy of the present weights."""
        if self.is_named_class:
            return as_arrays(self._weights_function()())
        return as_method_network(*self._network_and_weights()).tensors()

    def save(self) -> SavedNetwork:
        """Return what to store.

        Raises:
            InputError: if that would not load, or would play otherwise than the network does.
        """
        if not self.has_weights:
            raise InputError(
                "the Run has no network to save: build it in a function make_network(settings), "
                "and pass it as Run(settings, network=network). In JAX, also give after_update "
                "its weights"
            )
        if self.is_named_class:
            return save_named_network(
                str(self.class_name),
                self.new_policy(),
                self._weights_function(),
                self.settings,
                self.settings.rules,
            )
        return self._trained_network().save()

    @contextlib.contextmanager
    def playing(self) -> Iterator[Agent]:
        """Yield the agent that validation plays."""
        if self.is_named_class:
            player = _PolicyPlayer(self.new_policy)
            rules = self.settings.rules
            yield agent_from_object(player, about_fields={}, tracker=False, rules=rules)
        else:
            with self._trained_network().playing() as agent:
                yield agent

    def _weights_function(self) -> Callable[[], Any]:
        """Return the function that the method gave for its weights."""
        assert self.weights is not None
        return self.weights

    def _trained_network(self) -> TrainedNetwork:
        """Return the network as it is now."""
        network, weights = self._network_and_weights()
        return TrainedNetwork(self.method, self.settings, self.settings.rules, network, weights)

    def _network_and_weights(self) -> tuple[Any, Any]:
        """Return a torch module and None, or JAX's pair of functions and their weights."""
        # A module may also be named through `weights=network.state_dict`.
        for candidate in (self.network, getattr(self.weights, "__self__", None)):
            if hasattr(candidate, "state_dict"):
                return candidate, None
        functions = self.network or self.method.module.make_network(self.settings)
        return functions, self._weights_function()()


class _PolicyPlayer:
    """An agent that plays a method's policy, which takes int8 and knows no finished games."""

    def __init__(self, new_policy: Callable[[], Any]) -> None:
        self._new_policy = new_policy

    def new_games(self, count: int, rng: np.random.Generator) -> Callable[..., np.ndarray]:
        """Return a function for a batch of games, which shows a finished one as it last was."""
        policy = self._new_policy()
        shown_observations = np.zeros((), np.int8)
        shown_masks = np.zeros((), np.int8)

        def choose_actions(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
            nonlocal shown_observations, shown_masks
            is_in_play = masks.any(axis=1, keepdims=True)
            shown_observations = np.where(
                is_in_play, observations.astype(np.int8), shown_observations
            )
            shown_masks = np.where(is_in_play, masks, shown_masks)
            return as_array(policy(shown_observations, shown_masks))

        return choose_actions
