"""Playing a network that only its method's code can build, from the code that its run has kept.

The description of such weights has the architecture `KEPT_CODE`. Its "method" holds the code, the
settings that `make_network` was given, and the name of the baseline if the method is one.
"""

import contextlib
import functools
import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from p13agents.core.agent import Agent
from p13agents.core.faults import describe_error
from p13agents.core.network_adapter import NetworkAdapter
from p13agents.core.policy import Answers, BatchContext, Policy
from p13agents.loading.adapting import bind_rules
from p13agents.loading.objects import agent_from_object
from p13agents.methods.building import build_network
from p13agents.methods.method import Method, import_baseline, method_from_code
from p13agents.methods.networks import MethodNetwork
from p13agents.methods.probes import matches_probes, mismatch_error
from p13agents.methods.sources import MethodCode
from p13agents.runs.best_weights import learning_curve_of, training_record_of
from p13agents.runs.flags import typed_value, types_of
from p13agents.runs.settings import with_home
from p13agents.support.storage import report_damage_in
from p13agents.support.weights import REFERENCE_VERSION, Weights, digest
from p13env import InputError, Rules
from p13env.toolkit.support import short_repr

KEPT_CODE = "method-1"

_NETWORKS_KEPT_ON_A_WORKER = 32


def method_agent(
    method: Method, network: MethodNetwork, settings: Any, rules: Rules, weights: Weights | None
) -> Agent:
    """Return the agent that a method makes of its network, for validation and evaluation alike.

    Args:
        method: the method.
        network: its network.
        settings: its `Settings`.
        rules: the rules to be played.
        weights: the stored weights that the network was built from, or None if it is training.
    """
    if method.make_agent is None:
        return NetworkAdapter(network.scorer(weights, asdict(settings))).agent(rules=rules)
    make_agent = bind_rules(method.make_agent, rules, other_arguments=2)
    player = make_agent(network.for_user, settings)
    return agent_from_object(player, about_fields={}, tracker=False, rules=rules)


def agent_from_kept_code(weights: Weights, path: Path, allow_pickle: bool) -> Agent:
    """Load the agent of weights whose architecture is `KEPT_CODE`.

    Args:
        weights: the weights.
        path: the file that they were read from, which errors name.
        allow_pickle: whether the kept code may run. A baseline's network needs no consent, since
            the installed baseline can build it.

    Raises:
        InputError: if consent is missing, the code fails, or the agent does not play as it did.
    """
    with report_damage_in(path):
        kept = KeptNetwork.of(weights, runs_kept_code=allow_pickle)
        is_users_code = kept.is_users_code
        code = kept.code
        rules = weights.rules
    if is_users_code and not allow_pickle:
        raise InputError(
            f"{path} is played by the code of {short_repr(code.main)}, which its run has kept: "
            "if you trust that code, add --allow-pickle (allow_pickle=True)"
        )
    try:
        return kept.agent(_build_and_check(kept), rules)
    except InputError as error:
        hint = "" if allow_pickle else ". With --allow-pickle, the code that it has kept is run"
        raise InputError(f"{path}: {error}{hint}") from error


@dataclass(frozen=True)
class BuiltNetwork:
    """A stored network, built again by its method."""

    method: Method
    settings: Any
    network: MethodNetwork


@dataclass(frozen=True)
class KeptNetwork:
    """Stored weights, with the decision which code is to build their network.

    Attributes:
        weights: the weights, with their description.
        runs_kept_code: whether it is the kept code, and not the installed baseline's.
        identity: a hash of the weights and their method, by which two of these are compared.
    """

    weights: Weights = field(compare=False)
    runs_kept_code: bool
    identity: str

    @classmethod
    def of(cls, weights: Weights, runs_kept_code: bool) -> "KeptNetwork":
        """Make one, with its identity worked out."""
        text = json.dumps([digest(weights.tensors), weights.description["method"]])
        return cls(weights, runs_kept_code, hashlib.sha256(text.encode()).hexdigest())

    @property
    def code(self) -> MethodCode:
        """The code that the run has kept."""
        return MethodCode(**self.weights.description["method"]["code"])

    @property
    def is_users_code(self) -> bool:
        """Whether the method is a user's file, and no baseline."""
        return self.weights.description["method"]["baseline"] is None

    def build(self) -> BuiltNetwork:
        """Import the method, and have it make the network, which is then given the weights."""
        stored_method = self.weights.description["method"]
        if self.runs_kept_code:
            method = method_from_code(self.code)
        else:
            method = import_baseline(stored_method["baseline"])
        settings = _settings_from(method.module.Settings, stored_method["settings"])
        make_network = functools.partial(method.module.make_network, settings)
        return BuiltNetwork(method, settings, build_network(make_network, self.weights.tensors))

    def agent(self, built: BuiltNetwork, rules: Rules) -> Agent:
        """Return the agent for these rules, in a form that a worker can build for itself."""
        player = _KeptPlayer(self, built, rules)
        inner = player.inner
        has_our_encoder = built.network.has_reference_encoder()
        about = replace(
            inner.about,
            weights_sha256=digest(self.weights.tensors),
            source_sha256=self.code.digest(),
            trained_on=self.weights.rules,
            training=training_record_of(self.weights),
            reference_encoder=REFERENCE_VERSION if has_our_encoder else None,
        )
        return replace(
            inner,
            begin=player.begin,
            without_memory=None if inner.without_memory is None else player.act,
            remake=player.for_rules,
            network=None if inner.network is None else player,
            about=about,
            runs_users_code=self.is_users_code,
            curve=learning_curve_of(self.weights),
        )


class _KeptPlayer:
    """Stands for a method's agent. Its pickle holds the weights and the code, and no live object.

    Attributes:
        inner: the agent that the method made.
        weights: the stored weights.
        policy: the network.
    """

    def __init__(self, kept: KeptNetwork, built: BuiltNetwork, rules: Rules) -> None:
        self._kept = kept
        self._built = built
        self._rules = rules
        self.weights: Weights | None = kept.weights
        self.policy = built.network.for_user
        with _blaming_the_method():
            self.inner = method_agent(
                built.method, built.network, built.settings, rules, kept.weights
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_player, (self._kept, self._rules)

    def for_rules(self, rules: Rules) -> Agent:
        """Return the same network's agent for other rules."""
        return self._kept.agent(self._built, rules)

    def begin(self, batch: BatchContext) -> Policy:
        """Return the policy for a batch of games."""
        policy = self.inner.begin(batch)
        return functools.partial(self._call_while_playing, policy)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> Answers:
        """Answer a batch of unrelated positions."""
        return self._call_while_playing(self.inner.without_memory, observations, masks)

    def predict(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Do as `Agent.predict` does."""
        return self.inner.predict(observations, masks)

    def digest(self) -> str:
        """Return the SHA-256 hash of the stored weights."""
        return digest(self._kept.weights.tensors)

    def _call_while_playing(self, function: Any, *arguments: Any) -> Any:
        """Call a function with the network's gradients, dropout and the like turned off."""
        with self._built.network.playing():
            return function(*arguments)


def _build_and_check(kept: KeptNetwork) -> BuiltNetwork:
    """Build a stored network, and refuse it unless it plays as it did when it was saved."""
    rules = kept.weights.rules
    with _blaming_the_method():
        built = kept.build()
        with built.network.playing():
            agent = method_agent(built.method, built.network, built.settings, rules, kept.weights)
            if not matches_probes(agent, kept.weights):
                raise mismatch_error(kept.weights, "its network")
    return built


# A worker unpickles an agent for each chunk of games, and JAX would compile each copy.
_build_once = functools.lru_cache(_NETWORKS_KEPT_ON_A_WORKER)(_build_and_check)


def _unpickle_player(kept: KeptNetwork, rules: Rules) -> _KeptPlayer:
    """Make a player of its pickle's contents. Pickles name this function."""
    return _KeptPlayer(kept, _build_once(kept), rules)


@contextlib.contextmanager
def _blaming_the_method() -> Iterator[None]:
    """Turn an error of the method's code into an InputError."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"its method's code {describe_error(error)}") from error


def _settings_from(settings_class: type, stored_values: Mapping[str, Any]) -> Any:
    """Make a method's `Settings` from their stored form, for playing on the CPU."""
    stored_values = {**stored_values, "device": "cpu"}
    values = {}
    for name, annotation in types_of(settings_class).items():
        if name not in stored_values:
            continue
        value = with_home(stored_values[name])
        values[name] = None if value is None else typed_value(name, annotation, value)
    return settings_class(**values)
