"""All that is decided and checked before a run writes anything."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from p13env.engine.layout import OBSERVATION_SIZE
from p13env.support.errors import InputError

from ..playing.loading import Entry, names_code, resolve
from ..support.storage import read_json
from ..support.weights import Weights
from . import folder as files
from .config import MACHINE_SETTINGS, Config, checked_settings, make_config


@dataclass(frozen=True)
class Plan:
    config: Config
    resumes: bool
    start: Weights | None
    opponents: list[Entry]

    def begin(self, folder: Path, overwrite: bool) -> None:
        if not self.resumes:
            files.begin_run(folder, self.config, overwrite)


def plan_run(
    settings: dict[str, Any], folder: Path | None, resume: bool, allow_pickle: bool
) -> Plan:
    if resume and (folder is None or not files.holds_run(folder)):
        where = "no --out is given" if folder is None else f"{folder} holds no run"
        raise InputError(f"there is nothing to resume: {where}. Leave --resume out to start one")
    if resume and folder is not None:
        config = _resumed_config(settings, folder)
        _refuse_stored_code(config, settings, folder)
        needs_start = not (folder / files.CHECKPOINT).exists()
    else:
        config, needs_start = make_config(settings), True
    start = _starting_weights(config) if config.init and needs_start else None
    if start is not None:
        config = _shaped_like(start, config, settings)
    pool = config.opponents if config.players > 1 else ()
    opponents = [resolve(spec, config.rules, config.seed, allow_pickle) for spec in pool]
    if config.device != "auto":
        from .model import choose_device

        choose_device(config.device)
    return Plan(config, resume, start, opponents)


def _resumed_config(settings: dict[str, Any], folder: Path) -> Config:
    read_json(folder / files.RECORD, files.FORMAT)
    stored = make_config(files.stored_settings(folder))
    differences = [
        f"{name} is {value!r} but was {getattr(stored, name)!r}"
        for name, value in settings.items()
        if name not in MACHINE_SETTINGS and value != getattr(stored, name)
    ]
    if differences:
        raise InputError(
            f"{folder} was started with other settings: {'; '.join(differences)}. Leave them out "
            f"to resume, or start a new run from it with --init {folder}"
        )
    return replace(stored, **settings)


def _refuse_stored_code(config: Config, settings: dict[str, Any], folder: Path) -> None:
    """A run's folder may come from anyone, so it alone cannot have a module imported."""
    if config.players > 1 and "opponents" not in settings:
        for spec in filter(names_code, config.opponents):
            raise InputError(
                f"{folder} was trained against the code {spec!r}: to run that again, "
                f"repeat --opponents {' '.join(config.opponents)}"
            )


def _starting_weights(config: Config) -> Weights:
    weights = None if names_code(config.init) else resolve(config.init, None).weights
    if weights is None:
        raise InputError(f"init must name a network's weights, and {config.init!r} has none")
    return weights


def _shaped_like(start: Weights, config: Config, asked: dict[str, Any]) -> Config:
    """The settings, with the network's shape taken from the starting weights."""
    policy = start.description["architecture"].partition("-")[0]
    shape = {"policy": policy} | {
        name: value
        for name, value in start.description["settings"].items()
        if hasattr(config, name) and not isinstance(value, dict)
    }
    for name, value in checked_settings(shape).items():
        if asked.get(name, value) != value:
            raise InputError(
                f"{config.init} has {name} {value!r}: leave {name} out to start from it"
            )
    if policy == "mlp" and (start.description["inputs"] > OBSERVATION_SIZE) != (config.players > 1):
        raise InputError(f"{config.init} is an MLP for another number of players: leave init out")
    return make_config(asdict(config) | shape)
