"""The agents of an evaluation, under their labels."""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from p13env.plain.variant import Rules
from p13env.support.errors import InputError, shorten

from ..playing.loading import Entry, is_built_in, path_exists, resolve
from ..runner.journal import key_of
from ..runner.shipping import pack
from ..support.console import notice

_LONGEST_LABEL = 200


@dataclass
class Member:
    """One agent: the only one under its label, or one seed of a group."""

    label: str
    run: int  # its place in the group
    entry: Entry
    source: str

    @functools.cached_property
    def packed(self) -> bytes | None:
        packed = pack(self.entry.agent)
        if packed is None:
            notice(
                f"{self.label} cannot be pickled, so it plays in this process, with no time limit"
            )
        return packed

    @functools.cached_property
    def fingerprint(self) -> str:
        """What a stopped evaluation must find unchanged to go on from this agent's games."""
        if self.entry.identity and self.source:
            return key_of(self.source, self.entry.identity)
        return key_of(self.packed or os.urandom(16))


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


def load_members(agents: Any, rules: Rules, seed: int, allow_pickle: bool) -> list[Member]:
    if not isinstance(agents, Mapping):
        agents = read_arguments(agents if isinstance(agents, list | tuple) else [agents])
    if not agents:
        raise InputError("there is no agent to evaluate: name at least one")
    members = []
    for label, group in agents.items():
        if not isinstance(label, str) or not 0 < len(label.strip()) <= _LONGEST_LABEL:
            raise InputError(
                f"a label is text of 1 to {_LONGEST_LABEL} characters, not {shorten(label)}"
            )
        specs = group if isinstance(group, list | tuple) else [group]
        if not specs:
            raise InputError(f"the label {shorten(label)} has no agent: write label=agent")
        for run, spec in enumerate(specs):
            source = os.fspath(spec) if isinstance(spec, str | Path) else ""
            members.append(
                Member(label, run, resolve(spec, rules, seed + run, allow_pickle), source)
            )
    return members
