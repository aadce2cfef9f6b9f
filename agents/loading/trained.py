"""A network in training: its agent for validation, and what a run stores of it.

An unchanged network of `p13agents.nn` is stored by its class's name, and needs no code to play.
Any other is played by its method's code, which is stored with it (see `kept`).
"""

import contextlib
import json
import platform
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from p13agents.core.agent import Agent
from p13agents.core.faults import describe_error
from p13agents.loading.kept import KEPT_CODE, KeptNetwork, method_agent
from p13agents.loading.reference import stored_reference_network
from p13agents.methods.building import as_method_network
from p13agents.methods.method import Method
from p13agents.methods.networks import MethodNetwork
from p13agents.methods.probes import matches_probes, record_probes, scoring_function, tolerance_for
from p13agents.runs.settings import stored_form
from p13agents.support.weights import REFERENCE, Tensors, Weights, as_array, as_arrays
from p13env import InputError, Rules, State, States, __version__

_SETTINGS_OF_THE_RUN_ALONE = ("out", "deals")  # paths that may be gone when the network is played
_DTYPE_KINDS_OF_REAL_NUMBERS = "biuf"  # bools, signed and unsigned integers, and floats
_COMPARED_GAMES = 64
_COMPARED_MOVES = 8
_USE_MAKE_NETWORK = (
    "Build the network in a function make_network(settings), as the baselines of this release do"
)


@dataclass(frozen=True)
class SavedNetwork:
    """What a run stores of a network.

    Attributes:
        tensors: its weights.
        description: its part of `best.json`, for `write_best_weights(network=...)`.
    """

    tensors: Tensors
    description: dict[str, Any]

    @property
    def needs_consent(self) -> bool:
        """Whether playing it runs a user's code, which takes `allow_pickle`."""
        keeps_code = self.description["architecture"] == KEPT_CODE
        return keeps_code and self.description["method"]["baseline"] is None


class TrainedNetwork:
    """A method's network, as it is at one moment of its training.

    Args:
        method: the method.
        settings: the run's `Settings`.
        rules: the rules that it trains on.
        network: what `make_network` returned.
        weights: a JAX network's present weights.

    Raises:
        InputError: if `network` is neither a torch module nor a pair of functions.
    """

    def __init__(
        self, method: Method, settings: Any, rules: Rules, network: Any, weights: Any = None
    ) -> None:
        self._method = method
        self._settings = settings
        self._rules = rules
        self._network = as_method_network(network, weights)

    @contextlib.contextmanager
    def playing(self) -> Iterator[Agent]:
        """Yield the agent that validation plays, which is the one that evaluation will load."""
        with self._network.playing():
            yield method_agent(self._method, self._network, self._settings, self._rules, None)

    def save(self) -> SavedNetwork:
        """Return what to store, after checking that it would load and play as the network does.

        Raises:
            InputError: if it would not, or a weight is not finite.
        """
        tensors = self._network.tensors()
        _check_storable(tensors)
        with self.playing() as agent:
            probes = record_probes(agent, self._rules)
        description = self._describe_architecture()
        description["versions"] = _versions(self._network.library)
        description["probes"] = probes

        stored_description = json.loads(json.dumps({**description, "rules": self._rules.as_dict()}))
        self._check_it_loads(Weights(tensors, stored_description))
        return SavedNetwork(tensors, description)

    def _describe_architecture(self) -> dict[str, Any]:
        """Return the part of the description that says how to build the network."""
        method = self._method
        reference_settings = self._network.reference_settings()
        if reference_settings is not None and method.make_agent is None:
            return {"architecture": REFERENCE, "settings": reference_settings}
        if method.code is None:
            raise InputError("a network of your own is stored with its code: put that in a file")

        settings = {
            name: value
            for name, value in stored_form(asdict(self._settings)).items()
            if name not in _SETTINGS_OF_THE_RUN_ALONE
        }
        stored_method = {
            "baseline": method.name if method.is_baseline else None,
            "settings": settings,
            "code": asdict(method.code),
        }
        return {"architecture": KEPT_CODE, "method": stored_method}

    def _check_it_loads(self, weights: Weights) -> None:
        """Build the network from what would be stored, and refuse it if it plays otherwise."""
        problem = f"the network of {self._method.name} could not be played once it is stored"
        try:
            plays_alike = self._loads_and_matches(weights)
        except Exception as error:
            raise InputError(
                f"{problem}, since building it again {describe_error(error)}. It must be built by "
                "make_network alone, from the settings and from modules in the method's folder"
            ) from error
        if not plays_alike:
            raise InputError(
                f"{problem}, since one that make_network builds plays otherwise with the same "
                "weights. Change it only in make_network, keep any random table among its weights, "
                "and have it add no noise in evaluation mode"
            )

    def _loads_and_matches(self, weights: Weights) -> bool:
        """Return whether the network that these weights describe matches their probes."""
        if weights.description["architecture"] == REFERENCE:
            in_jax = self._network.library == "jax"
            return matches_probes(stored_reference_network(weights, in_jax).agent(), weights)
        built = KeptNetwork.of(weights, runs_kept_code=not self._method.is_baseline).build()
        with built.network.playing():
            agent = method_agent(built.method, built.network, built.settings, self._rules, weights)
            return matches_probes(agent, weights)


def save_named_network(
    class_name: str,
    policy: Callable[[np.ndarray, np.ndarray], Any],
    state_dict: Callable[[], Mapping[str, Any]],
    settings: Any,
    rules: Rules,
) -> SavedNetwork:
    """Return what to store of a method that has no `make_network`, and names one of our classes.

    Args:
        class_name: the name of the class in `p13agents.nn`.
        policy: a new policy of the method's, from observations and masks to actions.
        state_dict: the function that returns the network's weights.
        settings: the run's `Settings`.
        rules: the rules that it trains on.

    Raises:
        InputError: if the network is not that class unchanged, or the policy does not play its best
            legal action. Such weights would be scored as another agent than was trained.
    """
    tensors = as_arrays(state_dict())
    _check_storable(tensors)
    description: dict[str, Any] = {"architecture": REFERENCE, "settings": {"module": class_name}}
    weights = Weights(
        tensors, {**description, "rules": rules.as_dict(), "training": asdict(settings)}
    )
    refusal = InputError(
        f"this method says that it trains p13agents.nn.{class_name}, but its network or its policy "
        f"is another, so its run would be scored as the wrong agent. {_USE_MAKE_NETWORK}"
    )

    module = getattr(state_dict, "__self__", None)
    if hasattr(module, "named_modules"):
        live = as_method_network(module)
        if not _is_class_unchanged(live, class_name):
            raise refusal
        live.scorer(None, asdict(settings))  # which gives a ValueNetwork its gamma
    try:
        stored = stored_reference_network(weights, prefer_jax="torch" not in sys.modules)
    except (InputError, KeyError, RuntimeError) as error:  # the weights do not fit that class
        raise refusal from error
    if not _plays_best_actions(policy, stored.scorer.for_rules(rules), rules):
        raise refusal

    description["versions"] = _versions("torch" if "torch" in sys.modules else "jax")
    description["probes"] = record_probes(stored.agent(rules=rules), rules)
    return SavedNetwork(tensors, description)


def _is_class_unchanged(network: MethodNetwork, class_name: str) -> bool:
    """Return whether a network is the class of `p13agents.nn` that has this name, unchanged."""
    settings = network.reference_settings()
    return settings is not None and settings["module"] == class_name


def _plays_best_actions(policy: Callable[..., Any], scorer: Any, rules: Rules) -> bool:
    """Return whether a policy takes a scorer's best legal actions, or ones that all but tie."""
    games = States(State(deal, **rules.as_dict()) for deal in range(_COMPARED_GAMES))
    score = scoring_function(scorer, _COMPARED_GAMES)
    for _ in range(_COMPARED_MOVES):
        if games.over.any():
            break
        observations = games.observations("int8")
        masks = games.masks()
        scores = score(observations, masks)
        legal_scores = np.where(masks, scores, -np.inf)
        actions = as_array(policy(observations, masks))
        chosen_scores = legal_scores[np.arange(_COMPARED_GAMES), actions]
        shortfalls = legal_scores.max(axis=1) - chosen_scores
        tolerance = tolerance_for(scores[masks != 0])
        if (shortfalls > tolerance).any():
            return False
        games.step(actions)
    return True


def _check_storable(tensors: Tensors) -> None:
    """Refuse weights that a file of weights may not hold."""
    for name, tensor in tensors.items():
        if tensor.dtype.kind not in _DTYPE_KINDS_OF_REAL_NUMBERS:
            raise InputError(f"the weight {name!r} is no array of real numbers: make it one")
        if not np.isfinite(tensor).all():
            raise InputError(
                f"the weights are no longer finite, as in {name!r}: lower the learning rate. If "
                "that is a fixed table, keep it out of the weights"
            )


def _versions(library: str) -> dict[str, str]:
    """Return the versions that a network's outputs may depend on."""
    return {
        "p13env": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        library: str(sys.modules[library].__version__),
    }
