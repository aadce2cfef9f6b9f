"""Stored results as sources of a new one."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from p13env import InputError, Rules

from ..evaluation import Evaluation, scoreboard
from ..evaluation.ceiling import UNKNOWN
from ..evaluation.contestants import Member, holds_weights
from ..evaluation.deals import Deals
from ..evaluation.results import IDENTITY, Contestant, Match, Result
from ..evaluation.stored import SUMMARY, read_result
from ..playing.loading import is_built_in, path_exists


def is_stored(agent: Any) -> bool:
    """Whether this names a result. A folder that also holds weights is a run."""
    if not isinstance(agent, str | os.PathLike) or (isinstance(agent, str) and is_built_in(agent)):
        return isinstance(agent, Evaluation)
    if not path_exists(os.fspath(agent)):
        return agent == scoreboard.NAME
    path = Path(agent)
    return path.name == SUMMARY or (path_exists(str(path / SUMMARY)) and not holds_weights(path))


@dataclass
class Source:
    name: str
    summary: dict[str, Any]
    results: dict[Rules, Result]
    is_scoreboard: bool  # which lends its games to a result of fewer

    @classmethod
    def open(cls, stored: Any) -> Self:
        is_scoreboard = stored == scoreboard.NAME and not path_exists(stored)
        summary, results = scoreboard.read_scoreboard() if is_scoreboard else read_result(stored)
        name = "the given result" if isinstance(stored, Evaluation) else os.fspath(stored)
        return cls(name, summary, {result.rules: result for result in results}, is_scoreboard)

    @property
    def deals(self) -> Deals:
        return next(iter(self.results.values())).deals

    def keep_first(self, games: int) -> None:
        deals = self.deals.first(games)
        for result in self.results.values():
            result.deals = deals
            result.verdicts = None if result.verdicts is None else result.verdicts[:games]
            for match in result.matches:
                match.results = match.results[:games]
                for by_game in (match.faults, match.findings, match.calls):
                    for game in [game for game in by_game if game >= games]:
                        del by_game[game]


def relabelled(match: Match, label: str, run: int) -> Match:
    return replace(match, lineup=[Contestant(label, run, match.lineup[0].about)], focus=0)


def join_verdicts(result: Result, stored: Result) -> None:
    if stored.verdicts is not None:
        known = stored.verdicts if result.verdicts is None else result.verdicts
        result.verdicts = np.where(known == UNKNOWN, stored.verdicts, known)


def add_group(result: Result, group: list[Match]) -> None:
    """One agent that comes twice is kept once. Two different ones cannot share a label."""
    label = group[0].lineup[0].label
    there = result.by_label().get(label)
    if there is None:
        result.matches += group
    elif difference := _difference(there, group):
        raise InputError(
            f"two different agents have the label {label!r}: {difference}. "
            "Give one of them another, as in other=FOLDER or other=AGENT"
        )


def _difference(first: list[Match], second: list[Match]) -> str:
    if len(first) != len(second):
        return f"one has {len(first)} runs, the other {len(second)}"
    for one, other in zip(first, second, strict=True):
        ours, theirs = one.lineup[0].about, other.lineup[0].about
        for name in IDENTITY:
            if ours.get(name) != theirs.get(name):
                return f"{name} is {ours.get(name)} in one and {theirs.get(name)} in the other"
        if any(isinstance(match.lineup[0], Member) for match in (one, other)):
            if not ours.keys() & IDENTITY:
                return "one is stored, and has no version to show that it is the one named"
        elif differ := np.count_nonzero(one.results != other.results):
            return f"they played {differ:,} of the games differently"
    return ""
