"""Making sure that a run goes on as it began."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from p13agents.loading.names import names_code
from p13agents.migrations.runs import settings_at_start, shares_curve, whole_settings
from p13agents.runs import folder as files
from p13agents.support.console import command_line
from p13agents.support.storage import report_damage_in
from p13agents.support.weights import digest
from p13agents.training.config import MACHINE_SETTINGS, Config, differences, make_config
from p13env import InputError
from p13env.toolkit.game import rules_from


def resumed_config(asked: dict[str, Any], folder: Path) -> Config:
    record = files.read_record(folder)
    stored = make_config(files.stored_settings(folder))
    _refuse_stored_code(stored, asked, folder)
    _check_files_agree(stored, record, folder)
    of_task = rules_from({"task": asked["task"]}).as_dict() if "task" in asked else {}
    if changes := differences(of_task | asked, stored):
        raise InputError(
            f"{folder} was started with other settings: {changes}. Leave them out to resume, "
            f"or start a new run from it with --init {folder}"
        )
    return replace(stored, **{name: asked[name] for name in MACHINE_SETTINGS if name in asked})


def check_same_deals(config: Config, decks: np.ndarray, folder: Path) -> None:
    checkpoint = files.read_checkpoint(folder)
    if checkpoint and checkpoint.deals_sha256 != digest({"decks": decks}):
        raise InputError(
            f"{config.deals} holds other deals than when {folder} was started: put them back, "
            f"or start a new run from it with --init {folder}"
        )


def _refuse_stored_code(config: Config, asked: dict[str, Any], folder: Path) -> None:
    """A run's folder may come from anyone, so it alone cannot have a module imported."""
    if config.rules.players > 1 and "opponents" not in asked:
        for spec in filter(names_code, config.opponents):
            raise InputError(
                f"{folder} was trained against the code {spec!r}: to run that again, "
                f"repeat {command_line(['--opponents', *config.opponents])}"
            )


def _check_files_agree(config: Config, record: dict[str, Any], folder: Path) -> None:
    """The record and the checkpoint each hold the settings too."""
    checkpoint = files.read_checkpoint(folder)
    began, source = settings_at_start(record, folder / files.RECORD, folder / files.DESCRIPTION)
    if began is not None and (changes := _changes_since(began, config, source)):
        raise InputError(
            f"{folder / files.CONFIG} has changed since the run began: {changes}. Put that back "
            f"to resume, or start a new run from it with --init {folder}"
        )
    if checkpoint is None:
        return
    if checkpoint.settings is not None:
        changes = _changes_since(checkpoint.settings, config, folder / files.CHECKPOINT)
    else:
        with report_damage_in(folder / files.RECORD):
            same = shares_curve(record, [point.as_stored() for point in checkpoint.curve])
        changes = "" if same else f"its learning curve is not the one in {files.RECORD}"
    if changes:
        raise InputError(
            f"{folder / files.CHECKPOINT} comes from another run: {changes}. Put this run's own "
            f"back, or start a new run from its best weights with --init {folder}"
        )


def _changes_since(settings: Any, config: Config, source: Path) -> str:
    with report_damage_in(source):
        return differences(config.as_settings(), make_config(whole_settings(settings)))
