"""Making agents of the reference network: the modules of `p13agents.nn`, live or stored.

This module says how those modules score observations, and `core.network_adapter` does the rest.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from p13agents import nn
from p13agents.baselines.afterstates import Settings, look_ahead
from p13agents.core.about import About, TrainingRecord
from p13agents.core.network_adapter import NetworkAdapter, Scorer
from p13agents.support.sights import restrict_to_sight
from p13agents.support.weights import REFERENCE_VERSION, Weights
from p13env import InputError, Rules
from p13env.toolkit.game import with_sight

_RECURRENT_CLASSES = (nn.RecurrentActorCritic, nn.RecurrentQNetwork)
_PLAYABLE_CLASSES = (nn.ActorCritic, nn.QNetwork, nn.ValueNetwork, *_RECURRENT_CLASSES)
_CLASS_BY_NAME = {module_class.__name__: module_class for module_class in _PLAYABLE_CLASSES}


def live_module(module: Any) -> NetworkAdapter | None:
    """Adapt a user's torch module, if it is one of `p13agents.nn` or a subclass of one.

    Returns:
        The network, whose method `agent` makes an agent of it. None for any other module, which may
        be an agent of another kind.

    Raises:
        InputError: if the module is an encoder, which cannot play.
    """
    module = getattr(module, "_orig_mod", module)  # where `torch.compile` keeps the module
    if isinstance(module, nn.Encoder | nn.RecurrentEncoder):
        raise InputError("an encoder scores no action: give an ActorCritic or a QNetwork")
    if not isinstance(module, _PLAYABLE_CLASSES):
        return None
    return NetworkAdapter(make_reference_scorer(module, weights=None, rules=Rules()))


def stored_module(weights: Weights) -> NetworkAdapter:
    """Build a module of `p13agents.nn` from stored weights. Its method `agent` makes an agent."""
    class_name = weights.description["settings"]["module"]
    module = _new_module(_CLASS_BY_NAME[class_name])
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.tensors.items()})
    return NetworkAdapter(make_reference_scorer(module, weights, Rules()))


class ReferenceScorer(Scorer):
    """Scores with an actor-critic or a Q-network of `p13agents.nn`, recurrent or not.

    Args:
        module: the network.
        weights: the stored weights that it was built from, or None if it is a user's live object.
        rules: the rules that it plays under.
    """

    batch_size = 256  # larger batches leave the cache

    def __init__(self, module: Any, weights: Weights | None, rules: Rules) -> None:
        self.policy = module
        self.weights = weights
        self.remembers = isinstance(module, _RECURRENT_CLASSES)
        self.scores_are_values = not isinstance(module, nn.ActorCritic | nn.RecurrentActorCritic)
        self._rules = rules
        self._training_rules = None if weights is None else Rules(**weights.description["rules"])

    def for_rules(self, rules: Rules) -> "ReferenceScorer":
        """Return a scorer of the same module that plays under these rules."""
        return type(self)(self.policy, self.weights, rules)

    def describe(self, rules: Rules | None, training: TrainingRecord | None) -> About:
        """Return the agent's record, which says whether it is the reference network unchanged."""
        is_reference_network = self.weights is not None or _is_unchanged(self.policy)
        return About(
            source=None,
            weights_sha256=self.digest(),
            trained_on=self._training_rules,
            training=training,
            kind="search" if isinstance(self.policy, nn.ValueNetwork) else None,
            reference_network=REFERENCE_VERSION if is_reference_network else None,
        )

    def score(self, observations: np.ndarray, masks: np.ndarray) -> Tensor:
        """Return the logits or the action values, (n, 58)."""
        scores, *_ = self._run_module(observations)
        return scores

    def score_with_values(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[Tensor, Tensor]:
        """Return an actor-critic's logits, (n, 58), and its values, (n,)."""
        logits, values, *_ = self._run_module(observations)
        return logits, values

    def new_memory(self, n_games: int) -> Tensor:
        """Return a recurrent module's state for games that have not begun."""
        return self.policy.new_state(n_games)

    def score_with_memory(
        self, observations: np.ndarray, masks: np.ndarray, memory: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return a recurrent module's scores, (n, 58), and its next state."""
        scores, *_, next_memory = self._run_module(observations, memory)
        return scores, next_memory

    @torch.no_grad()
    def _run_module(self, observations: np.ndarray, *state: Tensor) -> tuple[Tensor, ...]:
        """Return all the module's outputs: the scores, then any values, then any next state."""
        device = next(self.policy.parameters()).device
        batch = torch.as_tensor(self._restrict_to_training_sight(observations), device=device)
        outputs = self.policy(batch, *state)
        return outputs if isinstance(outputs, tuple) else (outputs,)

    def _restrict_to_training_sight(self, observations: np.ndarray) -> np.ndarray:
        """Return no more of the observations than the module has learned to read."""
        if self._training_rules is None or self._training_rules.sight == "open":
            return observations
        return restrict_to_sight(observations, self._training_rules.sight)


class LookaheadScorer(ReferenceScorer):
    """Scores with a `ValueNetwork`, by the value of the position that each action leads to."""

    batch_size = sys.maxsize  # `look_ahead` cuts those positions into batches itself

    def for_rules(self, rules: Rules) -> ReferenceScorer:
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

    @torch.no_grad()
    def score(self, observations: np.ndarray, masks: np.ndarray) -> Tensor:
        """Return each action's reward plus the discounted value after it, (n, 58)."""
        observations = self._restrict_to_training_sight(observations)
        rules = self._rules
        stock_was_hidden = self._training_rules is not None and self._training_rules.sight != "open"
        if stock_was_hidden and rules.sight == "open":  # so the observations do not show it either
            rules = with_sight(rules, "standard")

        if self.weights is None:
            gamma = Settings.gamma
        else:
            gamma = self.weights.description["training"]["gamma"]
        action_values, _ = look_ahead(self.policy, observations, masks, rules, gamma)
        return action_values


def make_reference_scorer(module: Any, weights: Weights | None, rules: Rules) -> ReferenceScorer:
    """Return the scorer that suits a module. The arguments are those of `ReferenceScorer`."""
    if isinstance(module, nn.ValueNetwork):
        return LookaheadScorer(module, weights, rules)
    return ReferenceScorer(module, weights, rules)


def _new_module(module_class: type[torch.nn.Module]) -> torch.nn.Module:
    """Make a module without using up the caller's random numbers on its initial weights."""
    with torch.random.fork_rng(devices=[]):
        return module_class()


class _LayerDesign(NamedTuple):
    """All that decides what a layer computes, apart from the values of its weights."""

    name: str
    layer_class: type
    has_replaced_forward: bool
    n_hooks: int
    weight_shapes: list[torch.Size]
    tables: list[Any]  # the contents of its buffers


def _is_unchanged(module: torch.nn.Module) -> bool:
    """Return whether a module has exactly our layers and tables, and runs nobody else's code."""
    if type(module) not in _PLAYABLE_CLASSES:
        return False
    return _design_of(module) == _design_of(_new_module(type(module)))


def _design_of(module: torch.nn.Module) -> list[_LayerDesign]:
    """Describe a module and every layer inside it."""
    designs = []
    for name, layer in module.named_modules():
        design = _LayerDesign(
            name=name,
            layer_class=type(layer),
            has_replaced_forward="forward" in vars(layer),
            n_hooks=len(layer._forward_hooks) + len(layer._forward_pre_hooks),
            weight_shapes=[weight.shape for weight in layer.parameters(recurse=False)],
            tables=[table.tolist() for table in layer.buffers(recurse=False)],
        )
        designs.append(design)
    return designs
