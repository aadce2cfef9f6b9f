"""Playing a torch module, and telling how much of it is the reference network.

A module takes a batch of observations, (n, 780). One with a memory has `new_state(n)`, takes that
state as its second argument, and gives the next state as its last output. A `ValueNetwork` plays
by looking one move ahead. This file says how modules score, and `core.network_adapter` does the
rest.
"""

import contextlib
import functools
import math
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from p13agents import nn
from p13agents.core.about import About, TrainingRecord
from p13agents.core.network_adapter import Scorer
from p13agents.methods.method import import_baseline
from p13agents.methods.networks import (
    MethodNetwork,
    check_scores,
    describe_network,
    outputs_as_tuple,
    training_rules_of,
    two_observations,
    values_among,
)
from p13agents.support.sights import restrict_to_sight
from p13agents.support.weights import Tensors, Weights, as_arrays
from p13env import InputError, Rules
from p13env.toolkit.game import with_sight

PLAYABLE_CLASSES = (
    nn.ActorCritic,
    nn.QNetwork,
    nn.ValueNetwork,
    nn.RecurrentActorCritic,
    nn.RecurrentQNetwork,
)
CLASS_BY_NAME = {module_class.__name__: module_class for module_class in PLAYABLE_CLASSES}
_ACTION_VALUE_CLASSES = (nn.QNetwork, nn.ValueNetwork, nn.RecurrentQNetwork)


class TorchNetwork(MethodNetwork):
    """A torch module, behind the interface that `MethodNetwork` describes."""

    library = "torch"

    def __init__(self, module: torch.nn.Module) -> None:
        self.for_user = getattr(module, "_orig_mod", module)  # where `torch.compile` keeps it

    def tensors(self) -> Tensors:
        """Return a copy of the module's `state_dict`."""
        return as_arrays(self.for_user.state_dict())

    def load(self, tensors: Tensors) -> None:
        """Take these weights, and leave the module in evaluation mode."""
        state_dict = {name: torch.tensor(array) for name, array in tensors.items()}
        self.for_user.load_state_dict(state_dict)
        self.for_user.eval()

    @contextlib.contextmanager
    def playing(self) -> Iterator[None]:
        """Turn off gradients, dropout and the like until the block ends."""
        with torch.no_grad(), _in_evaluation_mode(self.for_user):
            yield

    def scorer(self, weights: Weights | None, settings: Mapping[str, Any]) -> Scorer:
        """Return the module's scorer. A `ValueNetwork` with no `gamma` is given the settings'.

        Raises:
            InputError: if it is a `ValueNetwork` whose discount factor is not known.
        """
        module = self.for_user
        if not isinstance(module, nn.ValueNetwork):
            return ModuleScorer(module, weights, Rules())

        if module.gamma is None:
            module.gamma = settings.get("gamma")
        if module.gamma is None:
            raise InputError(
                "a ValueNetwork looks ahead with the discount factor that it was trained with: "
                "make it as ValueNetwork(gamma=...), or set its attribute gamma"
            )
        return LookaheadScorer(module, weights, Rules())

    def reference_settings(self) -> dict[str, Any] | None:
        """Return the arguments that build it again, with its class's name as "module"."""
        if not _is_unchanged(self.for_user):
            return None
        settings: dict[str, Any] = {"module": type(self.for_user).__name__}
        if isinstance(self.for_user, nn.ValueNetwork):
            settings["gamma"] = self.for_user.gamma
        return settings

    def has_reference_encoder(self) -> bool:
        """Return whether it has one unchanged encoder, and is blind without it."""
        module = self.for_user
        encoders = {
            name: layer for name, layer in module.named_modules() if isinstance(layer, nn.Encoder)
        }
        if len(encoders) != 1:
            return False
        ((name, encoder),) = encoders.items()
        if _design_of(encoder) != _design_of(_new_module(nn.Encoder)):
            return False

        # With weights of zero the encoder says the same of every position. So must the network.
        zeros = {key: torch.zeros_like(weight) for key, weight in encoder.named_parameters(name)}
        observations = torch.as_tensor(two_observations(), device=_device_of(module))
        state = (module.new_state(len(observations)),) if hasattr(module, "new_state") else ()
        try:
            with self.playing():
                outputs = torch.func.functional_call(module, zeros, (observations.float(), *state))
            (first, second), *_ = outputs_as_tuple(outputs)
            return torch.allclose(first, second)
        except Exception:  # a network that only its own `make_agent` knows how to call
            return False


class ModuleScorer(Scorer):
    """Scores with a module whose first output is logits or action values, recurrent or not.

    Args:
        module: the network.
        weights: the stored weights that it was built from, or None if it is a user's live object.
        rules: the rules that it plays under.
    """

    batch_size = 256  # larger batches leave the cache

    def __init__(self, module: Any, weights: Weights | None, rules: Rules) -> None:
        self.policy = module
        self.weights = weights
        self.remembers = hasattr(module, "new_state")
        self.scores_are_values = isinstance(module, _ACTION_VALUE_CLASSES)
        self._rules = rules
        self._training_rules = training_rules_of(weights)

    def for_rules(self, rules: Rules) -> "ModuleScorer":
        """Return a scorer of the same module that plays under these rules."""
        return type(self)(self.policy, self.weights, rules)

    def describe(self, rules: Rules | None, training: TrainingRecord | None) -> About:
        """Return the agent's record, which says how much of it is the reference network."""
        network = TorchNetwork(self.policy)
        return describe_network(network, self.digest(), self._training_rules, training)

    def score(self, observations: np.ndarray, masks: np.ndarray) -> Tensor:
        """Return the logits or the action values, (n, 58)."""
        scores, *_ = self._run_module(observations)
        return scores

    def score_with_values(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[Tensor, Tensor | None]:
        """Return the logits, (n, 58), and the critic's values, (n,), if there is a critic."""
        outputs = self._run_module(observations)
        logits, *_ = outputs
        return logits, values_among(outputs)

    def new_memory(self, n_games: int) -> Tensor:
        """Return a recurrent module's state for games that have not begun."""
        state = self.policy.new_state(n_games)
        if not isinstance(state, Tensor) or len(state) != n_games:
            raise InputError(
                "new_state(n) must return one tensor with a row for each of n games: change it, "
                "or define make_agent(network, settings)"
            )
        return state.detach().clone()  # it is written to, and may be a view of a learned state

    def score_with_memory(
        self, observations: np.ndarray, masks: np.ndarray, memory: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return a recurrent module's scores, (n, 58), and its next state."""
        scores, *_, next_memory = self._run_module(observations, memory)
        return scores, next_memory

    @torch.no_grad()
    def _run_module(self, observations: np.ndarray, *state: Tensor) -> tuple[Tensor, ...]:
        """Return all the module's outputs: the scores, then any others, then any next state."""
        observations = self._restrict_to_training_sight(observations)
        batch = torch.as_tensor(observations, dtype=torch.float32, device=_device_of(self.policy))
        with _in_evaluation_mode(self.policy):
            outputs = outputs_as_tuple(self.policy(batch, *state))
        scores, *_ = outputs
        check_scores(scores, len(observations))
        return outputs

    def _restrict_to_training_sight(self, observations: np.ndarray) -> np.ndarray:
        """Return no more of the observations than the module has learned to read."""
        if self._training_rules is None or self._training_rules.sight == "open":
            return observations
        return restrict_to_sight(observations, self._training_rules.sight)


class LookaheadScorer(ModuleScorer):
    """Scores with a `ValueNetwork`, by the value of the position that each action leads to."""

    batch_size = sys.maxsize  # `look_ahead` cuts those positions into batches itself

    def for_rules(self, rules: Rules) -> ModuleScorer:
        """Return a scorer of the same module that plays under these rules.

        Raises:
            InputError: if one observation does not show enough of such a game to look ahead.
        """
        if rules.sight == "top" or rules.players > 1:
            raise InputError(
                "a ValueNetwork looks ahead in solo games whose cards it can count: leave out the "
                "other players, or the task memory, or give it the tracker"
            )
        return super().for_rules(rules)

    def describe(self, rules: Rules | None, training: TrainingRecord | None) -> About:
        """Return the record of a searching agent. It looks ahead in play as it did in training."""
        about = replace(super().describe(rules, training), kind="search")
        if training is None or not training.imagined_steps:
            return about
        positions_per_move = math.ceil(training.imagined_steps / training.steps)
        return replace(about, positions_per_move=positions_per_move)

    @torch.no_grad()
    def score(self, observations: np.ndarray, masks: np.ndarray) -> Tensor:
        """Return each action's reward plus the discounted value after it, (n, 58)."""
        observations = self._restrict_to_training_sight(observations)
        rules = self._rules
        stock_was_hidden = self._training_rules is not None and self._training_rules.sight != "open"
        if stock_was_hidden and rules.sight == "open":  # so the observations do not show it either
            rules = with_sight(rules, "standard")

        with _in_evaluation_mode(self.policy):
            action_values, _ = _afterstates().look_ahead(
                self.policy, observations, masks, rules, self.policy.gamma
            )
        return action_values


@functools.cache
def _afterstates() -> ModuleType:
    """Return the baseline that trains a `ValueNetwork`, which also says how one plays."""
    return import_baseline("afterstates").module


def _device_of(module: torch.nn.Module) -> torch.device | None:
    """Return the device of a module's weights, or None if it has none."""
    return next((weight.device for weight in module.parameters()), None)


@contextlib.contextmanager
def _in_evaluation_mode(module: torch.nn.Module) -> Iterator[None]:
    """Put a module in evaluation mode, and afterwards each layer back in the mode that it had."""
    mode_by_layer = {layer: layer.training for layer in module.modules()}
    if not any(mode_by_layer.values()):
        yield
        return
    module.eval()
    try:
        yield
    finally:
        module.train(mode_by_layer[module])
        for layer, was_training in mode_by_layer.items():
            layer.training = was_training


def _new_module(module_class: type[torch.nn.Module]) -> torch.nn.Module:
    """Make a module without using up the caller's random numbers on its initial weights."""
    with torch.random.fork_rng(devices=[]):
        return module_class()


class _LayerDesign(NamedTuple):
    """All that decides what a layer computes, apart from the values of its weights."""

    name: str
    layer_class: type
    has_replaced_method: bool
    n_hooks: int
    weight_shapes: list[torch.Size]
    tables: list[Any]  # the contents of its buffers


def _is_unchanged(module: torch.nn.Module) -> bool:
    """Return whether a module has exactly our layers and tables, and runs nobody else's code."""
    if type(module) not in PLAYABLE_CLASSES:
        return False
    return _design_of(module) == _design_of(_new_module(type(module)))


def _design_of(module: torch.nn.Module) -> list[_LayerDesign]:
    """Describe a module and every layer inside it."""
    designs = []
    for name, layer in module.named_modules():
        # An attribute of the instance hides any method of its class that has the same name.
        hidden_by_attributes = [getattr(type(layer), key, None) for key in vars(layer)]
        design = _LayerDesign(
            name=name,
            layer_class=type(layer),
            has_replaced_method=any(map(callable, hidden_by_attributes)),
            n_hooks=len(layer._forward_hooks) + len(layer._forward_pre_hooks),
            weight_shapes=[weight.shape for weight in layer.parameters(recurse=False)],
            tables=[table.tolist() for table in layer.buffers(recurse=False)],
        )
        designs.append(design)
    return designs
