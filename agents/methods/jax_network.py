"""Playing a JAX network, and telling how much of it is the reference network."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from p13agents import nn_jax
from p13agents.core.about import About, TrainingRecord
from p13agents.core.network_adapter import Scorer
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
from p13agents.support.weights import Tensors, Weights, as_arrays, digest
from p13env import InputError, Rules
from p13env.toolkit.layout import OBSERVATION_SIZE

_BATCH_SIZE = 64  # every batch is padded to this size, so that a network is compiled once
_COMPILED_NETWORKS_KEPT = 32


class JaxNetwork(MethodNetwork):
    """A pair of JAX functions with their weights. It is what `make_agent` is given.

    Calling it is `apply(weights, ...)`, so `jax.vmap(network)(observations)` runs a batch.

    Attributes:
        init: the function that makes new weights from a random key.
        apply: the function from the weights and one game's observation to the outputs.
        weights: the weights, as a tree of arrays with the structure that `init` gives.
    """

    library = "jax"

    def __init__(self, init: Callable[..., Any], apply: Callable[..., Any], weights: Any) -> None:
        self.init = init
        self.apply = apply
        self.weights = weights
        self.for_user = self

    def __call__(self, *arguments: Any) -> Any:
        """Return `apply(weights, *arguments)`."""
        return self.apply(self.weights, *arguments)

    def tensors(self) -> Tensors:
        """Return a copy of the weights, each named by its path in the tree."""
        return as_arrays(_leaves_by_name(self.weights))

    def load(self, tensors: Tensors) -> None:
        """Put these weights into a tree such as `init` makes.

        Raises:
            InputError: if their names or shapes are not those that `init` gives.
        """
        empty_tree = _empty_tree(self.init)
        expected = _leaves_by_name(empty_tree)
        misfits = _shapes_of(expected).items() ^ _shapes_of(tensors).items()
        if misfits:
            name, _ = min(misfits)
            raise InputError(f"the weights differ from those that init makes, in {name!r}")
        leaves = [jax.numpy.asarray(tensors[name], leaf.dtype) for name, leaf in expected.items()]
        self.weights = jax.tree.unflatten(jax.tree.structure(empty_tree), leaves)

    def scorer(self, weights: Weights | None, settings: Mapping[str, Any]) -> Scorer:
        """Return the network's scorer."""
        return JaxScorer(self, weights)

    def reference_settings(self) -> dict[str, Any] | None:
        """Return the name of the torch class that has the same weights, as "module"."""
        has_our_weights = _shapes_of(_leaves_by_name(self.weights)) == _reference_shapes()
        if self.apply is nn_jax.apply and has_our_weights:
            return {"module": "ActorCritic"}
        return None

    def has_reference_encoder(self) -> bool:
        """Return whether it calls `nn_jax.encode` at its usual sizes, and is blind without it."""
        weights = _leaves_by_name(self.weights)
        encoder_names = []
        for our_name, shape in _reference_shapes().items():
            if our_name.startswith("encoder."):
                names = [name for name in weights if name.endswith(our_name)]
                is_there_once = len(names) == 1
                if not is_there_once or weights[names[0]].shape != shape:
                    return False
                encoder_names += names

        # With weights of zero the encoder says the same of every position. So must the network.
        weights |= {name: jax.numpy.zeros_like(weights[name]) for name in encoder_names}
        blinded = jax.tree.unflatten(jax.tree.structure(self.weights), weights.values())
        try:
            (first, second), *_ = _run_batch(self.apply, blinded, two_observations())
            return np.allclose(first, second) and _calls_our_encoder(self.init, self.apply)
        except Exception:  # a network that only its own `make_agent` knows how to call
            return False


class JaxScorer(Scorer):
    """Scores with a JAX network. Its first output is taken as logits.

    Args:
        network: the network.
        weights: the stored weights that it was built from, or None if it is a user's live object.
    """

    batch_size = _BATCH_SIZE

    def __init__(self, network: JaxNetwork, weights: Weights | None) -> None:
        self.policy = network
        self.weights = weights
        self._training_rules = training_rules_of(weights)

    def for_rules(self, rules: Rules) -> "JaxScorer":
        """Return this scorer, which plays under any rules."""
        return self

    def describe(self, rules: Rules | None, training: TrainingRecord | None) -> About:
        """Return the agent's record, which says how much of it is the reference network."""
        return describe_network(self.policy, self.digest(), self._training_rules, training)

    def digest(self) -> str:
        """Return the SHA-256 hash of the network's weights."""
        return digest(self.policy.tensors())

    def softmax(self, logits: np.ndarray) -> np.ndarray:
        """Turn masked logits, (n, 58), into probabilities."""
        return np.asarray(jax.nn.softmax(logits))

    def score(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return the logits, (n, 58)."""
        logits, _ = self.score_with_values(observations, masks)
        return logits

    def score_with_values(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the logits, (n, 58), and the critic's values, (n,), if there is a critic."""
        if self._training_rules is not None:
            observations = restrict_to_sight(observations, self._training_rules.sight)
        outputs = _run_batch(self.policy.apply, self.policy.weights, observations)
        logits, *_ = outputs
        check_scores(logits, len(observations))
        return logits, values_among(outputs)


def _run_batch(
    apply: Callable[..., Any], weights: Any, observations: np.ndarray
) -> tuple[Any, ...]:
    """Return a network's outputs, as NumPy arrays, for at most `_BATCH_SIZE` observations."""
    n_games, observation_size = observations.shape
    padded = np.zeros((_BATCH_SIZE, observation_size), np.float32)
    padded[:n_games] = observations
    outputs = _compile(apply)(weights, padded)
    return outputs_as_tuple(jax.tree.map(lambda output: np.asarray(output)[:n_games], outputs))


@functools.lru_cache(_COMPILED_NETWORKS_KEPT)
def _compile(apply: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `apply` for a batch, in full precision, so that it plays alike on every device."""

    def apply_to_batch(weights: Any, observations: jax.Array) -> Any:
        with jax.default_matmul_precision("highest"):
            return jax.vmap(apply, in_axes=(None, 0))(weights, observations)

    return jax.jit(apply_to_batch)


@functools.lru_cache(_COMPILED_NETWORKS_KEPT)
def _calls_our_encoder(init: Callable[..., Any], apply: Callable[..., Any]) -> bool:
    """Return whether a network calls `nn_jax.encode` itself, and not a copy of it."""
    observation = np.zeros(OBSERVATION_SIZE, np.float32)
    program = jax.make_jaxpr(apply)(_empty_tree(init), observation)
    return nn_jax.__name__ in program.pretty_print(name_stack=True)


def _empty_tree(init: Callable[..., Any]) -> Any:
    """Return the tree that `init` makes, with shapes and types in place of its arrays."""
    return jax.eval_shape(init, jax.random.key(0))


@functools.cache
def _reference_shapes() -> dict[str, tuple[int, ...]]:
    """Return the shapes of the reference network's weights, by name."""
    return _shapes_of(_empty_tree(nn_jax.init))


def _shapes_of(arrays: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    """Return each array's shape, by its name."""
    return {name: np.shape(array) for name, array in arrays.items()}


def _leaves_by_name(tree: Any) -> dict[str, Any]:
    """Return a tree's leaves in its own order, with names such as "layers.0.weight"."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }
