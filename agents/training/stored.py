"""Reading a stored run's settings and checkpoint, with the checks that are particular to PPO."""

import os
from pathlib import Path
from typing import Any

from p13agents.migrations.runs import upgrade_settings
from p13agents.runs.checkpoint import Checkpoint, read_checkpoint, report_damage_in_checkpoint
from p13agents.runs.settings import is_settings_file_of_run, read_run_settings, read_settings_file
from p13agents.training.config import Config, checked_settings, make_config
from p13env import InputError
from p13env.toolkit.layout import TABLE_OBSERVATION_SIZE
from p13env.toolkit.support import check_integer, short_repr


def stored_settings(folder: Path) -> dict[str, Any]:
    """Return a run's settings. One that its file lacks has the value of the run's own release.

    Raises:
        InputError: if the run is a method's, or a setting is invalid.
    """
    method = read_run_settings(folder).get("method")
    if method is not None:
        raise InputError(f"{folder} is a run of the method {short_repr(method)}: add --method")
    return upgrade_settings(read_run_settings(folder, checked_settings))


def stored_config(folder: Path) -> Config:
    """Return the `Config` that a run's settings file describes."""
    return make_config(stored_settings(folder))


def settings_in_file(file: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the settings in a TOML file that a user has named, for a planner to check.

    The file of a run of SB3's PPO stands for that run, so it is completed with the defaults of its
    release. Any other file leaves what it lacks to the present defaults.
    """
    settings = read_settings_file(file)
    if is_settings_file_of_run(Path(file)) and "method" not in settings:
        return upgrade_settings(settings)
    return settings


def read_ppo_checkpoint(folder: Path) -> Checkpoint | None:
    """Return a run's checkpoint, or None if it has not reached its first one.

    Raises:
        InputError: if the checkpoint is damaged, or describes a network that cannot be built.
    """
    checkpoint = read_checkpoint(folder)
    if checkpoint is None:
        return None

    from p13agents.ppo.architectures import policy_arguments  # imports torch

    # The file's checksum covers the tensors, but not the description of the network.
    network = checkpoint.network
    with report_damage_in_checkpoint(folder):
        policy_arguments(network["architecture"], network["settings"])
        check_integer("the number of inputs", network["inputs"], 1, TABLE_OBSERVATION_SIZE)
    return checkpoint
