"""What a name or a path stands for. One that could mean two things is refused."""

import os
import re
import zipfile
from pathlib import Path
from typing import NamedTuple

from p13agents.core.about import AgentOptions
from p13agents.loading.built_in import NAMED
from p13agents.support.paths import path_exists
from p13agents.support.storage import report_damage_in
from p13agents.support.weights import read_description
from p13env import InputError
from p13env.toolkit.game import EVERY_TASK

OURS = "p13:"  # before a built-in name, it means ours whatever lies in the working folder
SCOREBOARD, WEIGHTS, SUMMARY = "scoreboard", "best.safetensors", "summary.json"
ATTRIBUTE = re.compile(r"([^\W\d][\w.]*?)(?:\.py)?:([^\W\d][\w.]*)")
_NAME = re.compile(rf"({OURS})?([\w-]+)(?:\[(\w+)=?(.*)\])?")  # search[effort=64]
_MAY_DIFFER = ("seed", "device", "threads", "precision")  # between the runs of one folder


class Name(NamedTuple):
    name: str
    options: AgentOptions


def built_in_name(spec: object) -> Name | None:
    found = _NAME.fullmatch(spec) if isinstance(spec, str) else None
    if not found or found[2] not in (*NAMED, SCOREBOARD):
        return None
    ours, name, key, value = found.groups()
    path = Path(found[0])
    if not ours and (zipfile.is_zipfile(path) or runs_in(path) or path_exists(path / SUMMARY)):
        raise InputError(
            f"{spec} is both built in and a path here: write ./{spec} for yours, "
            f"or {OURS}{spec} for ours"
        )
    if key is None:
        return Name(name, {})
    return Name(name, {key: int(value) if re.fullmatch("[0-9]{1,18}", value) else value.split("+")})


def as_path(spec: object) -> Path | None:
    is_typed_path = isinstance(spec, str) and not built_in_name(spec) and path_exists(spec)
    return Path(spec) if is_typed_path or isinstance(spec, os.PathLike) else None  # type: ignore[arg-type]


def names_code(text: str) -> bool:
    return not built_in_name(text) and not path_exists(text) and bool(ATTRIBUTE.fullmatch(text))


def runs_in(folder: Path) -> list[tuple[str | None, Path]]:
    """The runs that `train` wrote there, each with its task's id if the folder is for several."""
    places = [(None, folder), *((task.id, folder / task.name) for task in EVERY_TASK)]
    return [
        (task, run)
        for task, place in places
        for run in [place, *sorted(place.glob("seed-*"), key=lambda p: (len(p.name), p.name))]
        if path_exists(run / WEIGHTS)
    ]


def check_one_experiment(folder: Path, runs: list[tuple[str | None, Path]]) -> None:
    """A folder's runs are pooled, so they must come from one command, but for their seeds."""
    by_layout = {
        (task is None, run.name.startswith("seed-") and run != folder): run for task, run in runs
    }
    if len(by_layout) > 1:
        one, other, *_ = by_layout.values()
        raise InputError(
            f"{folder} holds the runs of two experiments, {one} and {other}: move one away, or "
            f"name each run's own {WEIGHTS}"
        )
    firsts: dict[str | None, tuple[Path, dict[str, object]]] = {}
    for task, run in runs if len(runs) > 1 else ():
        with report_damage_in(run):
            settings = dict(
                read_description((run / WEIGHTS).with_suffix(".json")).get("training", {})
            )
        first, expected = firsts.setdefault(task, (run, settings))
        for name in sorted(expected.keys() & settings.keys() - {*_MAY_DIFFER}):
            if settings[name] != expected[name]:
                raise InputError(
                    f"the runs in {folder} are no seeds of one experiment: {name} is "
                    f"{expected[name]!r} in {first} and {settings[name]!r} in {run}. Name those "
                    "that belong together, as in mine=RUN,RUN"
                )
