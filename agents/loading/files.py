"""Loading a stored network as an agent: from a run's folder, a weights file or an SB3 file.

The modules that build networks import torch, so each is imported only when a file needs it.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from p13agents.core.agent import Agent
from p13agents.loading.kept import KEPT_CODE, agent_from_kept_code
from p13agents.loading.reference import require_library_for, stored_reference_network
from p13agents.methods.probes import matches_probes, mismatch_error
from p13agents.runs.best_weights import learning_curve_of, shareable_settings_of, training_record_of
from p13agents.runs.finding import weights_file_of_run
from p13agents.support.extras import require_torch
from p13agents.support.storage import report_damage_in
from p13agents.support.weights import REFERENCE, WEIGHTS_SUFFIXES, Weights, read_weights
from p13env import InputError


def agent_at_path(path: Path, allow_pickle: bool) -> Agent:
    """Load the network in a run's folder or in a file.

    Args:
        path: the folder of one run, a weights file or its description, or else an SB3 file.
        allow_pickle: whether to load it even if that runs code which is stored with it.

    Raises:
        InputError: if the path holds no network or a damaged one, or a library is not installed.
    """
    path = weights_file_of_run(path) if path.is_dir() else path
    contents = _read_network_file(path, allow_pickle)
    if isinstance(contents, Agent):
        return contents
    if contents.description.get("architecture") == KEPT_CODE:
        agent = agent_from_kept_code(contents, path, allow_pickle)
    else:
        agent = _agent_from_weights(contents, path)
    with report_damage_in(path):
        return replace(agent, about=replace(agent.about, settings=shareable_settings_of(contents)))


def weights_at_path(path: Path) -> Weights | None:
    """Return the weights in a run's folder or in a file, or None if they are in a pickle.

    Raises:
        InputError: as `agent_at_path` does, or if only a method's code can build their network.
    """
    path = weights_file_of_run(path) if path.is_dir() else path
    contents = _read_network_file(path, allow_pickle=False)
    if isinstance(contents, Agent):
        return None
    if contents.description.get("architecture") == KEPT_CODE:
        raise InputError(f"{path} is a method's own network: name a run that had no --method")
    _agent_from_weights(contents, path)  # which refuses weights that do not fit their description
    return contents


def _read_network_file(path: Path, allow_pickle: bool) -> Weights | Agent:
    """Return a file's weights, or the agent of an SB3 model that has to be unpickled."""
    if path.suffix in WEIGHTS_SUFFIXES:
        return read_weights(path)
    require_torch("a network")
    from p13agents.ppo.sb3_files import read_sb3_file

    return read_sb3_file(path, allow_pickle)


def _agent_from_weights(weights: Weights, path: Path) -> Agent:
    """Build the network that the weights describe. `path` is the file that errors name."""
    architecture = weights.description.get("architecture")
    build_network: Callable[[Weights], Any]
    if architecture == REFERENCE:
        require_library_for(weights)
        build_network = stored_reference_network
    else:
        require_torch("a network")
        from p13agents.ppo.architectures import ARCHITECTURES
        from p13agents.ppo.playing import stored_network

        if isinstance(architecture, str) and architecture not in ARCHITECTURES:
            raise InputError(
                f"{path} has the unknown architecture {architecture!r}: upgrade p13env"
            )
        build_network = stored_network

    with report_damage_in(path):
        network = build_network(weights)
        curve = learning_curve_of(weights)
        agent = network.agent(training_record_of(weights), curve)
        plays_as_saved = matches_probes(agent, weights)
    if not plays_as_saved:
        raise mismatch_error(weights, path)
    return agent
