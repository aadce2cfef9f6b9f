"""A file of weights, ours or SB3's, as an agent."""

from pathlib import Path

from p13agents.core.about import Curve, TrainingRecord
from p13agents.core.agent import Agent
from p13agents.support.extras import require_torch
from p13agents.support.storage import report_damage_in
from p13agents.support.weights import REFERENCE, Weights, read_weights
from p13env import InputError
from p13env.toolkit.support import check_integer


def agent_in_file(path: Path, allow_pickle: bool) -> Agent:
    require_torch("a network")
    if path.suffix in (".safetensors", ".json"):
        found: Weights | Agent = read_weights(path)
    else:
        from p13agents.ppo.sb3_files import read_sb3_file

        found = read_sb3_file(path, allow_pickle)
    if isinstance(found, Agent):
        return found
    architecture = found.description.get("architecture")
    if architecture == REFERENCE:
        from p13agents.loading.reference import stored_module

        with report_damage_in(path):
            return stored_module(found).agent(*_record(found))
    from p13agents.ppo.architectures import ARCHITECTURES
    from p13agents.ppo.playing import stored_network

    if isinstance(architecture, str) and architecture not in ARCHITECTURES:
        raise InputError(f"{path} has the unknown architecture {architecture!r}: upgrade p13env")
    with report_damage_in(path):
        return stored_network(found).agent(*_record(found))


def _record(weights: Weights) -> tuple[TrainingRecord | None, Curve | None]:
    described = weights.description
    curve: list[list[float]] = [
        [check_integer("steps", point["steps"], 0), float(point["win_rate"])]
        for point in described.get("curve", [])
    ]
    training = described.get("counted")
    if curve and (settings := described.get("training")):
        steps, rollout = int(curve[-1][0]), int(settings["n_envs"]) * int(settings["n_steps"])
        aids = (bool(settings.get(name)) for name in ("teacher", "init", "tracker", "deals"))
        finished, run = steps >= settings["steps"], f"seed {settings['seed']}"
        training = TrainingRecord(steps, rollout, "record", finished, run, *aids)
    return training, curve or None
