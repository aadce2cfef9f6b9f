"""The setting `init`, with which a run starts from trained weights and takes on their shape."""

from typing import Any

from p13agents.loading import weights_of
from p13agents.migrations.runs import upgrade_network_settings
from p13agents.support.weights import REFERENCE, Weights
from p13agents.training.config import RULE_SETTINGS, Config, checked_settings, make_config
from p13env import InputError, Rules
from p13env.toolkit.layout import OBSERVATION_SIZE


def read_starting_weights(init: str, rules: Rules) -> Weights:
    """Return the weights that the setting `init` names, for a run with these rules.

    Raises:
        InputError: if it names no network, or one that this trainer cannot train.
    """
    weights = weights_of(init, rules)
    if weights is None:
        raise InputError(f"init must name a network's weights, and {init!r} has none")
    if weights.description["architecture"] == REFERENCE:
        raise InputError(f"{init} is a reference network: init takes a run of `p13 train`")
    return weights


def config_shaped_like(starting_weights: Weights, settings: dict[str, Any]) -> Config:
    """Return the `Config` of a user's settings, with the network's shape taken from the weights.

    Raises:
        InputError: if the settings ask for another shape, or an MLP's inputs do not fit the rules.
    """
    init = settings["init"]
    shape = _shape_settings(starting_weights, requested_policy=settings.get("policy"))
    for name, value in checked_settings(shape).items():
        if name in settings and settings[name] != value:
            raise InputError(f"{init} has {name} {value!r}: leave {name} out to start from it")
    config = make_config(settings | shape)

    # With several players an observation is longer, and an MLP's first layer has a fixed size.
    was_multiplayer = starting_weights.description["inputs"] > OBSERVATION_SIZE
    is_multiplayer = config.rules.players > 1
    if config.policy == "mlp" and was_multiplayer != is_multiplayer:
        raise InputError(f"{init} is an MLP for another number of players: leave init out")
    return config


def _shape_settings(weights: Weights, requested_policy: str | None) -> dict[str, Any]:
    """Return the settings that give a run the network of these weights."""
    policy, _, _version = weights.description["architecture"].partition("-")  # as in "rank-1"
    if policy == "rank" and requested_policy == "recurrent":
        policy = "recurrent"  # the rank network gains an untrained memory

    shape = {"policy": policy}
    for name, value in upgrade_network_settings(policy, weights.description["settings"]).items():
        is_network_setting = hasattr(Config, name) and name not in RULE_SETTINGS
        # SB3's `net_arch` may be a dictionary with layers for each head, which no setting can hold.
        if is_network_setting and not isinstance(value, dict):
            shape[name] = value
    return shape
