"""A file of weights, ours or SB3's, as an agent."""

from pathlib import Path

from p13env.support.errors import InputError, check_integer

from ..about import Curve, Training
from ..agent import Agent
from ..support.extras import require_torch
from ..support.storage import damage_in
from ..support.weights import REFERENCE, Weights, read_weights


def agent_in_file(path: Path, allow_pickle: bool) -> Agent:
    require_torch("a network")
    if path.suffix in (".safetensors", ".json"):
        found: Weights | Agent = read_weights(path)
    else:
        from ..ppo.sb3_files import read_sb3_file

        found = read_sb3_file(path, allow_pickle)
    if isinstance(found, Agent):
        return found
    architecture = found.description.get("architecture")
    if architecture == REFERENCE:
        from .reference import stored_module

        with damage_in(path):
            return stored_module(found).agent(*_record(found))
    from ..ppo.architectures import ARCHITECTURES
    from ..ppo.playing import stored_network

    if isinstance(architecture, str) and architecture not in ARCHITECTURES:
        raise InputError(f"{path} has the unknown architecture {architecture!r}: upgrade p13env")
    with damage_in(path):
        return stored_network(found).agent(*_record(found))


def _record(weights: Weights) -> tuple[Training | None, Curve | None]:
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
        training = Training(steps, rollout, "record", finished, run, *aids)
    return training, curve or None
