"""From all that a user names for an evaluation to labels, each with its runs."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from p13agents.core.agent import Agent
from p13agents.evaluation.result import Result
from p13agents.loading.names import (
    OURS,
    SCOREBOARD,
    SUMMARY,
    as_path,
    built_in_name,
    check_one_experiment,
    runs_in,
)
from p13agents.support.paths import path_exists, without_home
from p13env import InputError
from p13env.toolkit.game import find_tasks
from p13env.toolkit.support import short_repr

_LONGEST_LABEL = 200


class Pick(NamedTuple):
    """One run under a label, or a stored result."""

    task: str | None  # the only one that it is for
    spec: object


class Named(NamedTuple):
    label: str | None  # a stored result with none keeps its agents' own
    picks: list[Pick]


def is_stored(spec: object) -> bool:
    """Whether this names a result. A folder that also holds weights is a run."""
    if name := built_in_name(spec):
        return name.name == SCOREBOARD
    if path := as_path(spec):
        is_a_folder = path_exists(path / SUMMARY) and not runs_in(path)
        return path.name == SUMMARY or is_a_folder or is_inspect_log(path)
    return isinstance(spec, Result)


def is_inspect_log(path: Path) -> bool:
    """In either of Inspect's formats. Our own JSON files are a summary, or describe weights."""
    is_ours = path.name == SUMMARY or path_exists(path.parent / f"{path.stem}.safetensors")
    return path.suffix in (".eval", ".json") and not (is_ours or path.is_dir())


def name_of(spec: object) -> str:
    if isinstance(spec, str | os.PathLike):
        text = without_home(os.fspath(spec))
        return text.removeprefix(OURS) if built_in_name(spec) else text.rstrip("/\\") or text
    if isinstance(spec, Agent) and spec.about.source:
        return spec.about.source
    return str(getattr(spec, "__name__", type(spec).__name__))


def read_names(agents: Any) -> list[Named]:
    if isinstance(agents, Mapping):
        pairs = list(agents.items())
    else:
        pairs = list(map(_labelled, agents if isinstance(agents, list | tuple) else [agents]))
    if not pairs:
        raise InputError("there is no agent to evaluate: name at least one")
    named: list[Named] = []
    for label, agent in pairs:
        if label is not None or not is_stored(agent):
            check_label(label)
        if label and label in (earlier.label for earlier in named):
            raise InputError(
                f"the label {short_repr(label)} is used twice: write other=AGENT for one"
            )
        named.append(Named(label, list(_picks(agent, None))))
        if not named[-1].picks:
            raise InputError(f"the label {short_repr(label)} has no agent: write label=agent")
    return named


def check_label(label: Any) -> None:
    if not isinstance(label, str) or not 0 < len(label.strip()) <= _LONGEST_LABEL:
        raise InputError(
            f"a label is text of 1 to {_LONGEST_LABEL} characters, not {short_repr(label)}"
        )


def _labelled(argument: object) -> tuple[str | None, object]:
    """A name, a path, `label=a,b`, `module:attribute` or an object."""
    if is_stored(argument):
        return None, argument
    if not isinstance(argument, str) or built_in_name(argument) or path_exists(argument):
        return name_of(argument), argument
    label, equals, rest = argument.partition("=")
    if not equals or re.search(r"[/\\]", label):
        return argument, argument
    specs, parts = [], rest.split(",")
    while parts:  # a path may hold commas: take the longest one that exists
        sizes = (n for n in range(1, len(parts) + 1) if path_exists(",".join(parts[:n])))
        specs.append(",".join(parts[: (size := max(sizes, default=1))]))
        del parts[:size]
    return label, [spec for spec in specs if spec]


def _picks(agent: object, task: str | None) -> Iterator[Pick]:
    if isinstance(agent, list | tuple):
        for one in agent:
            yield from _picks(one, task)
    elif isinstance(agent, Mapping):
        for key, one in agent.items():
            for task_id in (found.id for found in find_tasks(key) if task in (None, found.id)):
                yield from _picks(one, task_id)
    elif (folder := as_path(agent)) and (runs := runs_in(folder)):
        check_one_experiment(folder, runs)
        for own, run in runs:
            if own is None or task in (None, own):
                yield Pick(own or task, agent if run == Path(folder) else run)
    else:
        yield Pick(task, agent)
