"""Upgrading what the training runs of earlier releases stored, by filling in what they lack."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from p13agents.support.weights import read_description

# The value that a stored run of `p13 train` had for each setting that it does not name. A setting
# needs a line here when it is added, or when its default for new runs changes.
FORMAT_1: dict[str, Any] = {
    "steps": 1_000_000,
    "batch_size": 512,
    "learning_rate": 0.006,
    "gae_lambda": 0.7,
    "validate_every": 100_000,
    "learn_from": 1.0,
    "warmup": 0.0,
    "overlap": False,
    "averaging": 0.0,
    "lookahead": 0.0,
    "pair_inputs": False,
    "value_lambda": 0.0,
    "n_steps": 16,
    "gamma": 0.99,
    "ent_coef": 0.003,
    "rounds": 4,
}

# The defaults of the class `RankPolicy`, where those of a new run may differ.
_RANK_POLICY_DEFAULTS = {"width": 48, "rounds": 4, "pair_inputs": False}


def upgrade_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return a stored run's settings, with the value that it had for each one that it lacks."""
    return FORMAT_1 | dict(stored)


def upgrade_network_settings(policy: str, stored: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of a stored network, with those that its description leaves out.

    Args:
        policy: the kind of network: "rank", "recurrent" or "mlp".
        stored: the settings in the description of its weights.
    """
    if policy == "mlp":
        return dict(stored)
    return _RANK_POLICY_DEFAULTS | stored


def upgrade_checkpoint_notes(notes: dict[str, Any]) -> dict[str, Any]:
    """Return a checkpoint's notes. The first named no settings, deals or method's state."""
    return {"settings": None, "deals_sha256": "", "state_tree": None} | notes


def upgrade_pickled_validation(validation: object, state: dict[str, Any]) -> None:
    """Restore a pickled `Validation`, as its `__setstate__`. The first ones held no losses."""
    vars(validation).update({"losses": {}} | state)


class InitialSettings(NamedTuple):
    """The settings that a run began with.

    Attributes:
        settings: the settings as stored, not yet checked. None if no file holds them.
        source: the file that they were read from.
    """

    settings: Any
    source: Path


def upgrade_record_settings(
    record: dict[str, Any], *, record_path: Path, description_path: Path
) -> InitialSettings:
    """Return the settings in a run's record.

    The first records held none. For those, they come from the description of the run's weights.

    Args:
        record: the contents of the record.
        record_path: the record's file.
        description_path: the description's file, which need not exist.
    """
    settings = record.get("settings")
    if settings is None and description_path.exists():
        description = read_description(description_path)
        return InitialSettings(description.get("training"), description_path)
    return InitialSettings(settings, record_path)


def curve_matches_record(curve: list[dict[str, Any]], record: dict[str, Any]) -> bool:
    """Return whether a checkpoint's learning curve is the one in a run's record.

    This is all that ties a checkpoint without settings to its run. Either curve may be a point
    ahead of the other, so only their common length is compared.
    """
    pairs = zip(curve, record["curve"], strict=False)
    return all(point == recorded_point for point, recorded_point in pairs)
