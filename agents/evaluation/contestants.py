"""The agents of an evaluation, under their labels."""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from p13env.plain.tasks import SUITE, Task, find_task, find_tasks
from p13env.plain.variant import Rules
from p13env.support.errors import InputError, shorten

from ..playing.loading import Entry, is_built_in, path_exists, resolve
from ..runner.journal import key_of
from ..runner.shipping import contents_hash, pack
from ..support.console import notice
from ..support.storage import damage_in
from .protocol import recorded_training
from .results import IDENTITY, Contestant, Curve

_LONGEST_LABEL = 200
_WEIGHTS = "best.safetensors"


@dataclass
class Member(Contestant):
    """A contestant that is here to play."""

    entry: Entry

    @functools.cached_property
    def packed(self) -> bytes | None:
        packed = pack(self.entry.agent)
        if packed is None:
            notice(
                f"{self.label} cannot be pickled, so it plays in this process, with no time limit"
            )
        return packed

    @property
    def is_vouched_for(self) -> bool:
        """Whether its identity shows that it plays as it did: ours, or a model with a version."""
        is_a_model = hasattr(self.entry.agent, "games_at_once")
        return self.entry.is_ours or (is_a_model and "version" in self.about)

    @functools.cached_property
    def fingerprint(self) -> str:
        """What a stopped evaluation must find unchanged to go on from this agent's games."""
        if self.is_vouched_for:
            return key_of([self.about.get(name) for name in IDENTITY])
        return key_of(self.entry.identity, contents_hash(self.entry.agent) or os.urandom(16))


def read_arguments(arguments: Sequence[Any]) -> dict[str, list[Any]]:
    """Labels and agents from a command line: names, paths, `label=a,b` and `module:attribute`."""
    agents: dict[str, list[Any]] = {}
    for argument in arguments:
        label, specs = _read_argument(argument)
        if label in agents:
            raise InputError(
                f"the label {shorten(label)} is used twice: give one of them another, as in "
                f"other={specs[0]}"
            )
        agents[label] = specs
    return agents


def _read_argument(argument: Any) -> tuple[str, list[Any]]:
    if not isinstance(argument, str):
        is_path = isinstance(argument, os.PathLike)
        name = getattr(argument, "__name__", type(argument).__name__)
        return os.fspath(argument) if is_path else name, [argument]
    if is_built_in(argument):
        return argument, [argument]
    if path_exists(argument):
        return argument.rstrip("/\\") or argument, [argument]
    label, equals, rest = argument.partition("=")
    if not equals or re.search(r"[/\\]", label):
        return argument, [argument]
    specs, parts = [], rest.split(",")
    while parts:  # a path may hold commas: take the longest one that exists
        size = max(
            (n for n in range(1, len(parts) + 1) if path_exists(",".join(parts[:n]))), default=1
        )
        specs.append(",".join(parts[:size]))
        del parts[:size]
    return label, [spec for spec in specs if spec]


def check_label(label: Any) -> None:
    if not isinstance(label, str) or not 0 < len(label.strip()) <= _LONGEST_LABEL:
        raise InputError(
            f"a label is text of 1 to {_LONGEST_LABEL} characters, not {shorten(label)}"
        )


def load_member(
    label: str, run: int, spec: Any, rules: Rules, seed: int, allow_pickle: bool
) -> Member:
    entry = resolve(spec, rules, seed + run, allow_pickle)
    about = {"source": os.fspath(spec) if isinstance(spec, str | Path) else None, **entry.identity}
    description = entry.weights.description if entry.weights else {}
    if "rules" in description:
        about["trained_on"] = Rules(**description["rules"]).as_dict()
    if "training" in description and description.get("curve"):
        with damage_in(f"the record of {label}'s training"):
            about["training"] = recorded_training(description)
    if entry.apart:
        about["apart"] = entry.apart
    return Member(label, run, about, entry)


def curve_of(contestant: Contestant) -> Curve:
    weights = contestant.entry.weights if isinstance(contestant, Member) else None
    points = weights.description.get("curve", []) if weights else []
    return [[point["steps"], point["win_rate"]] for point in points]


def tasks_named_by(agent: Any) -> list[Task]:
    """The keys of a dict of agents, or the tasks of a folder that `train` wrote for several."""
    if isinstance(agent, Mapping):
        return find_tasks(list(agent))
    if isinstance(agent, list | tuple):
        return [task for one in agent for task in tasks_named_by(one)]
    folder = _folder_of_runs(agent)
    return [task for task in SUITE if folder and _runs_in(folder / task.name)]


def runs_for(agent: Any, rules: Rules) -> list[Any]:
    """What stands under a label, as the runs that play these rules. There may be none."""
    if isinstance(agent, list | tuple):
        return [run for one in agent for run in runs_for(one, rules)]
    if isinstance(agent, Mapping):
        mine = [one for key, one in agent.items() if rules.task in [t.id for t in find_tasks(key)]]
        return runs_for(mine, rules)
    folder = _folder_of_runs(agent)
    if folder and tasks_named_by(folder):
        return _runs_in(folder / find_task(rules.task).name) if rules.task else []
    return (folder and _runs_in(folder)) or [agent]


def holds_weights(folder: Path) -> bool:
    return bool(_runs_in(folder) or tasks_named_by(folder))


def _folder_of_runs(agent: Any) -> Path | None:
    """A folder that is not itself a run."""
    is_path = isinstance(agent, os.PathLike) or (isinstance(agent, str) and not is_built_in(agent))
    if is_path and path_exists(agent) and Path(agent).is_dir():
        return None if Path(agent, _WEIGHTS).exists() else Path(agent)
    return None


def _runs_in(folder: Path) -> list[Path]:
    if (folder / _WEIGHTS).exists():
        return [folder]
    seeds = [path.parent for path in folder.glob(f"seed-*/{_WEIGHTS}")]
    return sorted(seeds, key=lambda path: (len(path.name), path.name))
