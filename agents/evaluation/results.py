"""Games as they are kept: plain data, from which every figure, table and page is made."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from p13env import Rules
from p13env.solver.post_mortem import LosingMove

from ..playing.many_games import RESULT, Fault
from .deals import Deals

Findings = dict[int, LosingMove | None]  # by game, for those that were analysed
Curve = list[list[float]]  # points of training steps and win rate

# What a summary says of an agent itself. The first three tell one agent from another.
IDENTITY = ("version", "options", "weights_sha256")
ABOUT = (*IDENTITY, "source", "source_sha256", "trained_on", "training", "apart")


@dataclass
class Contestant:
    """One agent: the only one under its label, or one seed of a group."""

    label: str
    run: int  # its place in the group
    about: dict[str, Any]


@dataclass
class Match:
    """One lineup's games on all the deals."""

    lineup: Sequence[Contestant]
    focus: int = 0  # the seat whose games these are in games.csv
    results: np.ndarray = field(default_factory=lambda: np.zeros(0, RESULT))
    faults: dict[int, Fault] = field(default_factory=dict)
    seconds: np.ndarray = field(default_factory=lambda: np.zeros(4))  # by seat
    moves: np.ndarray = field(default_factory=lambda: np.zeros(4))
    findings: Findings = field(default_factory=dict)
    calls: dict[int, list[dict[str, Any]]] = field(default_factory=dict)  # to a language model

    def won(self, seat: int = 0) -> np.ndarray:
        return np.asarray(self.results["winners"] >> seat & 1 == 1)

    def actions(self, game: int) -> list[int]:
        return list(self.results["actions"][game, : self.results["steps"][game]].tolist())


@dataclass
class Result:
    """Every match of one game. An evaluation of several tasks has one of these for each."""

    rules: Rules
    deals: Deals
    matches: list[Match]
    verdicts: np.ndarray | None = None  # a letter for each deal
    curves: dict[str, list[Curve]] = field(default_factory=dict)  # by label, one for each run

    def by_label(self) -> dict[str, list[Match]]:
        """A solo game's matches, as groups of runs."""
        groups: dict[str, list[Match]] = {}
        for match in self.matches:
            groups.setdefault(match.lineup[0].label, []).append(match)
        return groups
