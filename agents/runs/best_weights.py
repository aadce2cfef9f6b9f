"""The weights that play when a run is named as an agent, and the description of their training.

The tensors are in `best.safetensors`. Their *description*, `best.json`, names the network, so that
it can be built again, and says how it was trained, so that a report can compare it fairly.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from p13agents.core.about import Curve, TrainingRecord
from p13agents.runs import layout
from p13agents.runs.settings import MACHINE_SETTINGS, stored_form
from p13agents.runs.validation import IMAGINED_STEPS
from p13agents.support.storage import report_damage_in
from p13agents.support.weights import Tensors, Weights, read_description, write_weights
from p13env import Rules
from p13env.toolkit.support import check_integer


def write_best_weights(
    folder: Path,
    tensors: Tensors,
    *,
    network: Mapping[str, Any],
    rules: Rules,
    settings: Mapping[str, Any],
    curve: Sequence[Mapping[str, Any]],
    best: Mapping[str, Any] | None = None,
    package_version: str | None = None,
) -> None:
    """Write a run's weights and their description.

    Args:
        folder: the run's folder.
        tensors: the weights, by their names in the network's `state_dict`.
        network: the network's "architecture", and whatever else it takes to build it.
        rules: the rules that the run trains on.
        settings: the run's settings, with at least "steps", "seed", "n_envs" and "n_steps".
        curve: the learning curve so far. Each point has at least "steps" and "win_rate".
        best: the point of the curve that these weights played, if the method picks among them.
        package_version: the release that trained them, if that is to be stored.
    """
    description = dict(network)
    if package_version is not None:
        description["package_version"] = package_version
    description["rules"] = rules.as_dict()
    description["training"] = settings
    if best is not None:
        description["best"] = best
    description["curve"] = curve
    write_weights(folder / layout.BEST_WEIGHTS, Weights(tensors, description))


def read_training_settings(folder: Path) -> dict[str, Any]:
    """Return the settings in the description of a run's weights, without reading the tensors.

    Raises:
        InputError: if the description is damaged.
    """
    with report_damage_in(folder):
        description = read_description(folder / layout.DESCRIPTION)
        return dict(description.get("training", {}))


def shareable_settings_of(weights: Weights) -> dict[str, Any] | None:
    """Return the settings of the weights' training, without those of the machine."""
    settings = {
        name: value
        for name, value in stored_form(weights.description.get("training", {})).items()
        if name not in MACHINE_SETTINGS
    }
    return settings or None


def read_network_design(folder: Path) -> dict[str, Any]:
    """Return a run's "architecture" and any user's "code" that builds its network.

    Raises:
        InputError: if the description is damaged.
    """
    with report_damage_in(folder):
        description = read_description(folder / layout.DESCRIPTION)
        method = description.get("method")
        code = None
        if method is not None and method["baseline"] is None:
            code = method["code"]
        return {"architecture": description.get("architecture"), "code": code}


def has_trained_to_the_end(folder: Path) -> bool:
    """Return whether a run's curve has reached its steps. With no curve, it is taken to have.

    Raises:
        InputError: if the description is damaged.
    """
    with report_damage_in(folder):
        description = read_description(folder / layout.DESCRIPTION)
        record = training_record_of(Weights({}, description))
    return record is None or record.finished


def learning_curve_of(weights: Weights) -> Curve | None:
    """Return the pairs of steps, real or imagined, and win rate, or None if there are none."""
    curve: Curve = []
    for point in weights.description.get("curve", []):
        steps = check_integer("steps", point["steps"], 0) + _imagined_steps_at(point)
        curve.append([steps, float(point["win_rate"])])
    return curve or None


def _imagined_steps_at(point: Mapping[str, Any]) -> int:
    """Return the imagined steps that a method had reported by a point of its stored curve."""
    return check_integer(IMAGINED_STEPS, point.get("counts", {}).get(IMAGINED_STEPS, 0), 0)


def training_record_of(weights: Weights) -> TrainingRecord | None:
    """Return how long and with which aids these weights were trained, or None if it is unknown."""
    curve = weights.description.get("curve")
    settings = weights.description.get("training")
    if not curve or not settings:
        # Weights from an SB3 file describe no run, but its reader leaves SB3's count of steps here.
        return weights.description.get("counted")

    steps = check_integer("steps", curve[-1]["steps"], 0)
    declared = weights.description.get("declared", {})
    is_sb3_mlp = "method" not in settings and settings.get("policy") == "mlp"
    return TrainingRecord(
        steps=steps,
        rollout=int(settings["n_envs"]) * int(settings["n_steps"]),
        basis="record",
        finished=steps >= settings["steps"],
        run=f"seed {settings['seed']}",
        teacher=bool(settings.get("teacher")),
        init=bool(settings.get("init")),
        tracker=bool(settings.get("tracker")),
        deals=bool(settings.get("deals")),
        imagined_steps=_imagined_steps_at(curve[-1]),
        privileged_critic=bool(declared.get("privileged_critic")),
        raw_observation=is_sb3_mlp or bool(declared.get("raw_observation")),
    )
