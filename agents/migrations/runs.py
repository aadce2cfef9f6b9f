"""What the runs of earlier releases lack."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from p13agents.support.weights import read_description

# What a stored run had for each setting that it lacks, where today's default may differ.
FORMAT_1: dict[str, Any] = {
    "steps": 1_000_000, "batch_size": 512, "learning_rate": 0.006, "gae_lambda": 0.7,
    "validate_every": 100_000, "learn_from": 1.0, "warmup": 0.0, "overlap": False,
    "averaging": 0.0, "lookahead": 0.0, "pair_inputs": False, "value_lambda": 0.0, "n_steps": 16,
    "gamma": 0.99, "ent_coef": 0.003, "rounds": 4,
}  # fmt: skip


def whole_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    return FORMAT_1 | dict(stored)


def whole_network(policy: str, settings: dict[str, Any]) -> dict[str, Any]:
    """What stored weights leave unsaid is `RankPolicy`'s default, and not a new run's."""
    unsaid = {} if policy == "mlp" else {"width": 48, "rounds": 4, "pair_inputs": False}
    return unsaid | settings


def whole_notes(notes: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint's. The first named neither their settings nor their deals."""
    return {"settings": None, "deals_sha256": ""} | notes


def unpickle_validation(validation: object, stored: dict[str, Any]) -> None:
    vars(validation).update({"losses": {}} | stored)


def settings_at_start(record: dict[str, Any], path: Path, description: Path) -> tuple[Any, Path]:
    """The settings in the record at `path`, and their file. The first records held none."""
    if record.get("settings") is None and description.exists():
        return read_description(description).get("training"), description
    return record.get("settings"), path


def shares_curve(record: dict[str, Any], curve: list[dict[str, Any]]) -> bool:
    """All that ties a checkpoint without settings to its run. Either may be a point ahead."""
    return all(mine == recorded for mine, recorded in zip(curve, record["curve"], strict=False))
