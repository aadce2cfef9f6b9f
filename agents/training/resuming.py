"""Making sure that a run goes on as it began."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from p13env.plain.variant import rules_from
from p13env.support.errors import InputError

from ..loading.names import names_code
from ..support.storage import damage_in, read_json
from ..support.weights import digest
from . import folder as files
from .config import FORMAT_1, MACHINE_SETTINGS, Config, make_config


def resumed_config(asked: dict[str, Any], folder: Path) -> Config:
    record = read_json(folder / files.RECORD, files.FORMAT)
    stored = make_config(files.stored_settings(folder))
    _refuse_stored_code(stored, asked, folder)
    _check_files_agree(stored, record, folder)
    of_task = rules_from({"task": asked["task"]}).as_dict() if "task" in asked else {}
    if changes := _differences(of_task | asked, stored):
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


def _differences(now: dict[str, Any], before: Config) -> str:
    was = before.as_settings()
    return "; ".join(
        f"{name} is {value!r} but was {was[name]!r}"
        for name, value in now.items()
        if name in was and name not in MACHINE_SETTINGS and value != was[name]
    )


def _refuse_stored_code(config: Config, asked: dict[str, Any], folder: Path) -> None:
    """A run's folder may come from anyone, so it alone cannot have a module imported."""
    if config.rules.players > 1 and "opponents" not in asked:
        for spec in filter(names_code, config.opponents):
            raise InputError(
                f"{folder} was trained against the code {spec!r}: to run that again, "
                f"repeat --opponents {' '.join(config.opponents)}"
            )


def _check_files_agree(config: Config, record: dict[str, Any], folder: Path) -> None:
    """The record and the checkpoint each hold the settings too."""
    checkpoint, source, began = files.read_checkpoint(folder), files.RECORD, record.get("settings")
    if began is None and (folder / files.DESCRIPTION).exists():  # as the first release has it
        source = files.DESCRIPTION
        began = read_json(folder / source, files.FORMAT).get("training")
    if began is not None and (changes := _changes_since(began, config, folder / source)):
        raise InputError(
            f"{folder / files.CONFIG} has changed since the run began: {changes}. Put that back "
            f"to resume, or start a new run from it with --init {folder}"
        )
    if checkpoint is None:
        return
    if checkpoint.settings is not None:
        changes = _changes_since(checkpoint.settings, config, folder / files.CHECKPOINT)
    else:
        with damage_in(folder / files.RECORD):
            points = zip(checkpoint.curve, record["curve"], strict=False)
            same = all(point.as_stored() == recorded for point, recorded in points)
        changes = "" if same else f"its learning curve is not the one in {files.RECORD}"
    if changes:
        raise InputError(
            f"{folder / files.CHECKPOINT} comes from another run: {changes}. Put this run's own "
            f"back, or start a new run from its best weights with --init {folder}"
        )


def _changes_since(settings: Any, config: Config, source: Path) -> str:
    with damage_in(source):
        return _differences(config.as_settings(), make_config(FORMAT_1 | settings))
