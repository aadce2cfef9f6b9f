"""One task's games as they are kept: plain data, from which every figure and page is made."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from p13agents.core.about import About, Curve
from p13agents.core.calls import Call
from p13agents.core.faults import Fault
from p13agents.evaluation.deals import Deals
from p13env import Rules
from p13env.toolkit.solver import Grade, LosingMove

WINNABLE, UNWINNABLE, UNKNOWN = "W", "-", "?"
LETTERS = {"winnable": WINNABLE, "unwinnable": UNWINNABLE, "unknown": UNKNOWN}


class Entrant(NamedTuple):
    """One agent: the only one under its label, or one seed of a group."""

    label: str
    run: int  # its place in the group
    about: About


@dataclass(frozen=True)
class Match:
    """One lineup's games on all the deals."""

    lineup: tuple[Entrant, ...]
    records: np.ndarray
    focus: int = 0  # the seat whose games these are in games.csv
    faults: Mapping[int, Fault] = field(default_factory=dict)  # by game
    seconds_per_move: tuple[float | None, ...] = (None,) * 4  # by seat
    calls: tuple[Call, ...] = ()
    findings: Mapping[int, LosingMove | None] = field(default_factory=dict)  # of analysed games
    grades: tuple[Grade | None, ...] = ()  # of the first games. None is out of reach

    @property
    def entrant(self) -> Entrant:
        return self.lineup[self.focus]

    def won(self, seat: int = 0) -> np.ndarray:
        return np.asarray(self.records["winners"] >> seat & 1 == 1)

    def actions(self, game: int) -> list[int]:
        return list(self.records["actions"][game, : self.records["steps"][game]].tolist())

    def first(self, games: int) -> "Match":
        return replace(
            self,
            records=self.records[:games],
            faults={game: fault for game, fault in self.faults.items() if game < games},
            calls=tuple(call for call in self.calls if call.game < games),
            findings={game: move for game, move in self.findings.items() if game < games},
            grades=self.grades[:games],
        )


@dataclass(frozen=True)
class TaskGames:
    rules: Rules
    deals: Deals
    matches: tuple[Match, ...]
    verdicts: np.ndarray | None = None  # a letter for each deal
    curves: Mapping[str, list[Curve]] = field(default_factory=dict)  # by label, one for each run

    def by_label(self) -> dict[str, list[Match]]:
        """A solo game's matches, as groups of runs."""
        groups: dict[str, list[Match]] = {}
        for match in self.matches:
            groups.setdefault(match.entrant.label, []).append(match)
        return groups

    def first(self, games: int) -> "TaskGames":
        verdicts = None if self.verdicts is None else self.verdicts[:games]
        matches = tuple(match.first(games) for match in self.matches)
        return replace(self, deals=self.deals.first(games), matches=matches, verdicts=verdicts)

    def without_analysis(self) -> "TaskGames":
        matches = tuple(replace(match, grades=()) for match in self.matches)
        return replace(self, matches=matches, verdicts=None)

    def games_to_analyse(self, match: Match, count: int) -> list[int]:
        """The first lost, winnable games. Only an open task grades those that were broken off."""
        lost = np.flatnonzero((self.verdicts == WINNABLE) & ~match.won())
        left_out = {} if self.rules.sight == "open" else match.faults
        kept = [game for game in lost[: count + len(left_out)].tolist() if game not in left_out]
        return kept[:count]


@dataclass(frozen=True)
class Origin:
    """The command that made some games, and what it ran on."""

    versions: Mapping[str, str]
    source: str | None = None  # the name under which they were joined
    command: str | None = None
    solver_budget: int | None = None
