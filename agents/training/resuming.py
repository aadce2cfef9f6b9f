"""Making sure that a resumed run continues with the settings and the deals that it began with."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from p13agents.loading.names import names_code
from p13agents.migrations.runs import upgrade_settings
from p13agents.runs.consistency import check_files_agree
from p13agents.runs.record import read_record
from p13agents.runs.settings import MACHINE_SETTINGS, describe_changes
from p13agents.support.console import command_line
from p13agents.training.config import Config, make_config
from p13agents.runs.deals import checksum_of_decks
from p13agents.training.stored import read_ppo_checkpoint, stored_config
from p13env import InputError
from p13env.toolkit.game import rules_from


def resumed_config(requested: dict[str, Any], folder: Path) -> Config:
    """Return the settings with which the run in a folder continues.

    Args:
        requested: the settings that the user gave with `--resume`. They may change the machine
            settings, such as the device. Any others must equal the run's own.
        folder: the run's folder.

    Raises:
        InputError: if a requested setting differs from the run's, or the run's files disagree.
    """
    record = read_record(folder)
    config = stored_config(folder)
    _refuse_unrequested_code(config, requested, folder)

    def changes_since(earlier_settings: Any) -> str:
        earlier_config = make_config(upgrade_settings(earlier_settings))
        return describe_changes(config.as_settings(), earlier_config.as_settings())

    check_files_agree(folder, record, read_ppo_checkpoint(folder), changes_since)
    _refuse_other_settings(config, requested, folder)

    machine_settings = {name: requested[name] for name in MACHINE_SETTINGS if name in requested}
    return replace(config, **machine_settings)


def _refuse_unrequested_code(config: Config, requested: dict[str, Any], folder: Path) -> None:
    """Refuse an opponent of the form `module:attribute` unless the user has named it again.

    A run's folder may come from anyone, so its settings alone must not get a module imported.
    """
    if config.rules.players == 1 or "opponents" in requested:
        return
    for opponent in config.opponents:
        if names_code(opponent):
            raise InputError(
                f"{folder} was trained against the code {opponent!r}: to run that again, "
                f"repeat {command_line(['--opponents', *config.opponents])}"
            )


def _refuse_other_settings(config: Config, requested: dict[str, Any], folder: Path) -> None:
    """Refuse requested settings that would make a different run of it."""
    if "task" in requested:  # a run stores its task as rule options
        requested = rules_from({"task": requested["task"]}).as_dict() | requested
    changes = describe_changes(requested, config.as_settings())
    if changes:
        raise InputError(
            f"{folder} was started with other settings: {changes}. Leave them out to resume, "
            f"or start a new run from it with --init {folder}"
        )


def check_same_deals(config: Config, decks: np.ndarray, folder: Path) -> None:
    """Raise an InputError if the file of the setting `deals` has changed since the run began."""
    checkpoint = read_ppo_checkpoint(folder)
    if checkpoint is not None and checkpoint.deals_sha256 != checksum_of_decks(decks):
        raise InputError(
            f"{config.deals} holds other deals than when {folder} was started: put them back, "
            f"or start a new run from it with --init {folder}"
        )
