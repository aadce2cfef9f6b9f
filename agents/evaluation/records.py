"""Played games as plain data, from which every statistic and every page of a report is made.

A label is the name under which an agent is reported. Several runs, such as the seeds of one
method, can share a label as a group. A lineup has an agent for each seat, so a solo game's has one.
A match is one lineup's games on all the deals, and a game is identified by its deal's index.

A deal's verdict says whether any sequence of moves wins it when the stock's order is known.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from p13agents.core.about import About, Curve
from p13agents.core.calls import Call
from p13agents.core.faults import Fault
from p13agents.evaluation.deals import Deals
from p13env import Rules
from p13env.toolkit.game import MAX_PLAYERS, is_rung
from p13env.toolkit.solver import Grade, LosingMove

# A verdict is kept as one letter.
WINNABLE = "W"
UNWINNABLE = "-"
UNKNOWN = "?"
VERDICT_LETTERS = {"winnable": WINNABLE, "unwinnable": UNWINNABLE, "unknown": UNKNOWN}

_OUTCOME_FIELDS = ("winners", "score", "cards_left", "steps")  # all of a record but its actions


class Entrant(NamedTuple):
    """One agent in an evaluation: the only one under its label, or one run of a group.

    Attributes:
        label: The name under which it is reported.
        run: Its index in the group, which is 0 for a single agent.
        about: Its identity, and how it was trained.
    """

    label: str
    run: int
    about: About


class Blunder(NamedTuple):
    """A move that gave away some of the exact chance to win.

    Attributes:
        move: Its number in the game, counted from 1.
        action: The action that was played.
        stock: The number of cards in the stock before it.
        regret: The chance that it gave away.
    """

    move: int
    action: int
    stock: int
    regret: float


@dataclass(frozen=True)
class Match:
    """One lineup's games on all the deals.

    Attributes:
        lineup: The entrant in each seat.
        records: A `GAME_RECORD` for each game: its actions, its winners and its score.
        focus: The seat from whose side `games.csv` lists these games.
        faults: By game, how an agent failed to move. Such a game was broken off there.
        seconds_per_move: By seat, the mean time that a move took, or None if it is not known.
        calls: The calls that were made to language models.
        findings: By game, the losing move of each lost game that was analysed. It is None where
            the solver's budget ran out.
        grades: The grades of the late moves in the first games, one for each game. A grade is
            None where the exact search was out of reach.
        games_with_moves: For a compact match, which is a run of the scoreboard's, the games whose
            records have their actions. The others have only their outcomes. None for any other.
        blunders: On a rung of the ladder, the blunders of each game that has a grade.
    """

    lineup: tuple[Entrant, ...]
    records: np.ndarray
    focus: int = 0
    faults: Mapping[int, Fault] = field(default_factory=dict)
    seconds_per_move: tuple[float | None, ...] = (None,) * MAX_PLAYERS
    calls: tuple[Call, ...] = ()
    findings: Mapping[int, LosingMove | None] = field(default_factory=dict)
    grades: tuple[Grade | None, ...] = ()
    games_with_moves: frozenset[int] | None = None
    blunders: tuple[tuple[Blunder, ...], ...] = ()

    @property
    def entrant(self) -> Entrant:
        """The entrant in the seat of `focus`. In a solo game it is the only one."""
        return self.lineup[self.focus]

    @property
    def is_compact(self) -> bool:
        """Whether it came from the scoreboard, and so may lack the moves of some games."""
        return self.games_with_moves is not None

    def has_moves(self) -> np.ndarray:
        """Return whether each game's actions are known, as a boolean array of shape (games,)."""
        if self.games_with_moves is None:
            return np.ones(len(self.records), bool)
        has_moves = np.zeros(len(self.records), bool)
        has_moves[list(self.games_with_moves)] = True
        return has_moves

    def won(self, seat: int = 0) -> np.ndarray:
        """Return whether `seat` won each game, as a boolean array of shape (games,)."""
        seat_bit = 1 << seat  # "winners" has a bit for each seat
        return np.asarray((self.records["winners"] & seat_bit) != 0)

    def actions(self, game: int) -> list[int]:
        """Return the actions that were played in one game, in order.

        Raises:
            ValueError: If the match is compact, and has only the game's outcome.
        """
        if self.games_with_moves is not None and game not in self.games_with_moves:
            raise ValueError(f"the moves of game {game + 1} of {self.entrant.label} were not kept")
        steps = self.records["steps"][game]
        return list(self.records["actions"][game, :steps].tolist())

    def games_unlike(self, other: "Match") -> np.ndarray:
        """Return whether each game differs from that of another match, as far as both know it."""
        is_unlike = (self.records != other.records) & self.has_moves() & other.has_moves()
        for name in _OUTCOME_FIELDS:
            is_unlike |= self.records[name] != other.records[name]
        return np.asarray(is_unlike)

    def with_first_grades(self, games: int) -> "Match":
        """Return the match with the grades of only its first `games` games."""
        return replace(self, grades=self.grades[:games], blunders=self.blunders[:games])

    def first(self, games: int) -> "Match":
        """Return the match with only its first `games` games."""
        games_with_moves = self.games_with_moves
        if games_with_moves is not None:
            games_with_moves = frozenset(game for game in games_with_moves if game < games)
        return replace(
            self.with_first_grades(games),
            records=self.records[:games],
            faults={game: fault for game, fault in self.faults.items() if game < games},
            calls=tuple(call for call in self.calls if call.game < games),
            findings={game: move for game, move in self.findings.items() if game < games},
            games_with_moves=games_with_moves,
        )


@dataclass(frozen=True)
class TaskGames:
    """All the games that were played under one set of rules.

    Attributes:
        rules: The rules of the games.
        deals: The deals, which every match plays in the same order.
        matches: The matches. In a solo game there is one for each run of each label.
        verdicts: Each deal's verdict as a letter, shape (deals,), or None if none were sought.
        curves: By label, the learning curve of each run that has one.
        chances: On a rung of the ladder, the best fair play's chance to win each deal, of shape
            (deals,), or None if they were not sought.
    """

    rules: Rules
    deals: Deals
    matches: tuple[Match, ...]
    verdicts: np.ndarray | None = None
    curves: Mapping[str, list[Curve]] = field(default_factory=dict)
    chances: np.ndarray | None = None

    def by_label(self) -> dict[str, list[Match]]:
        """Return the matches of each label. In a solo game, those are the runs of its group."""
        groups: dict[str, list[Match]] = {}
        for match in self.matches:
            groups.setdefault(match.entrant.label, []).append(match)
        return groups

    def first(self, games: int) -> "TaskGames":
        """Return only what was played on the first `games` deals."""
        return replace(
            self,
            deals=self.deals.first(games),
            matches=tuple(match.first(games) for match in self.matches),
            verdicts=None if self.verdicts is None else self.verdicts[:games],
            chances=None if self.chances is None else self.chances[:games],
        )

    def without_analysis(self) -> "TaskGames":
        """Return the games without the verdicts, chances and grades that stored results brought."""
        matches = tuple(match.with_first_grades(0) for match in self.matches)
        return replace(self, matches=matches, verdicts=None, chances=None)

    def fitted_to_sample(self, sample_size: int) -> "TaskGames":
        """Return the games with no more losing moves and grades than a sample of this size has.

        Stored results bring their own, for samples of any size. A match whose losing moves are
        too few loses them, so that they are sought again.
        """
        matches = []
        for match in self.matches:
            count = self.share_of_sample(match, sample_size)
            sample = self.games_to_analyse(match, count)
            findings = {}
            if all(game in match.findings for game in sample):
                findings = {game: match.findings[game] for game in sample}
            matches.append(replace(match.with_first_grades(count), findings=findings))
        return replace(self, matches=tuple(matches))

    def share_of_sample(self, match: Match, sample_size: int) -> int:
        """Return how many games a match gives to a sample that the runs of its group share.

        A compact match gives no more than the first games whose moves it has.
        """
        runs = len(self.by_label()[match.entrant.label])
        share = math.ceil(sample_size / runs)
        games_without_moves = np.flatnonzero(~match.has_moves()[:share])
        return int(games_without_moves[0]) if len(games_without_moves) else share

    def games_to_analyse(self, match: Match, count: int) -> list[int]:
        """Return the first `count` games that a match lost although their deals are winnable.

        A game that a fault broke off is among them only if the stock is open. In a compact match
        they end before the first whose moves are not known. A rung has none: there every move is
        graded without hindsight, which says more than a losing move does.
        """
        if is_rung(self.rules.start):
            return []
        is_lost_but_winnable = (self.verdicts == WINNABLE) & ~match.won()
        lost_games = np.flatnonzero(is_lost_but_winnable)
        left_out = {} if self.rules.sight == "open" else match.faults
        has_moves = match.has_moves()
        first_lost_games = lost_games[: count + len(left_out)].tolist()
        candidates = takewhile(lambda game: has_moves[game], first_lost_games)
        return [game for game in candidates if game not in left_out][:count]


@dataclass(frozen=True)
class Origin:
    """How some games were made.

    Attributes:
        versions: By name, the versions of Python and of the packages that played them.
        source: For a result that was joined to another, the name by which it was given.
        command: The command, or the call of `evaluate`, that played them.
        solver_budget: The limit on the positions that the solver visited, if there was one.
    """

    versions: Mapping[str, str]
    source: str | None = None
    command: str | None = None
    solver_budget: int | None = None
