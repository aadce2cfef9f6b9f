"""A recorded test: one person plays the first test deals in order, once each and with no help.

Its folder holds `moves.json`, which is written at every move, and from which a restart goes on.
Beside it lie the files of a stored result, which are written from it whenever a game ends.
"""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from p13agents.core.about import About
from p13agents.core.game_records import records_of_actions
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.planning.naming import RECORDED_MOVES, check_label, name_of
from p13agents.evaluation.planning.origin import make_origin
from p13agents.evaluation.planning.selection import select_games
from p13agents.evaluation.records import Entrant, Match, TaskGames
from p13agents.evaluation.report import FILES, PAGE
from p13agents.evaluation.result import Result
from p13agents.evaluation.storage.folder import RESULT_FILES, write_result
from p13agents.loading import describe_rules
from p13agents.playing.session import Session
from p13agents.support.locks import lock_folder
from p13agents.support.storage import move_aside, read_json, report_damage_in, write_json
from p13agents.web.games import Address, Game, RefusedError, rehearse
from p13env import InputError, Rules, State
from p13env.toolkit.game import as_decks

FORMAT = 1  # the version of the format of `moves.json`
DEFAULT_GAMES = 20
_FEWEST_GAMES_WITH_A_SPREAD = 2  # the statistics of a single game load less


class RecordedTest:
    """A test that is under way, or finished. `open_test` makes one.

    Args:
        folder: Where it is stored.
        rules: The rules of its games.
        deals: All its deals.
        played: The actions of each game that has been begun. All but the last are finished.
        command: The command that its result names as its origin.

    Attributes:
        folder: The same folder.
        deals: The same deals.

    Raises:
        ValueError: If `played` does not fit the deals.
    """

    def __init__(
        self, folder: Path, rules: Rules, deals: Deals, played: list[list[int]], command: str
    ) -> None:
        self.folder = folder
        self.deals = deals
        self._rules = rules
        self._origin = make_origin(command, solver_budget=None)
        self._sessions: list[Session] = []
        for actions in played:
            self._begin_game()
            for action in actions:
                self._sessions[-1].play(action)
        self._game = Game(self._sessions[-1])

    @property
    def game_number(self) -> int:
        """The number of the game on the table, counted from 1."""
        return len(self._sessions)

    @property
    def outcomes(self) -> list[bool]:
        """Whether each finished game was won."""
        return [session.state.won for session in self._finished_sessions()]

    def game_at(self, query: Mapping[str, str]) -> Game:
        """Return the game on the table, which has no address.

        Raises:
            RefusedError: If the query names a game.
        """
        if any(name in query for name in Address._fields):
            raise RefusedError("a recorded test plays its own deals, in order, and no others")
        return self._game

    def play(self, game: Game, action: int) -> None:
        """Play a legal action, and store it.

        Raises:
            OSError: If a file cannot be written. A move that was not stored is taken back.
        """
        game.session.play(action)
        try:
            self.write_moves()
        except OSError:
            game.session.undo()
            raise
        game.mark_changed()
        if game.session.state.over:
            self.write_result()

    def deal_next_game(self) -> None:
        """Put the next game on the table.

        Raises:
            RefusedError: If this one is not over, or was the last.
        """
        if len(self.outcomes) == len(self.deals):
            raise RefusedError("the test is finished, and no deal is played twice")
        if not self._game.session.state.over:
            raise RefusedError("finish this game first")
        self._begin_game()
        try:
            self.write_moves()
        except OSError:
            self._sessions.pop()
            raise
        self._game = Game(self._sessions[-1])

    def write_moves(self) -> None:
        """Store the test's settings and every move so far."""
        content = {
            "format": FORMAT,
            "rules": self._rules.as_dict(),
            "games": len(self.deals),
            "actions": [session.actions for session in self._sessions],
        }
        write_json(self.folder / RECORDED_MOVES, content)

    def write_result(self) -> None:
        """Store the finished games as a result, if there are any."""
        sessions = self._finished_sessions()
        if sessions:
            write_result(self.folder, self._result_of(sessions))

    def warm_up(self) -> None:
        """Load all that storing a result needs, by working out one that is not kept."""
        deals = self.deals.first(_FEWEST_GAMES_WITH_A_SPREAD)
        sessions = [rehearse(State(deal, **self._rules.as_dict())) for deal in deals.items]
        _ = self._result_of(sessions).summary

    def _result_of(self, sessions: list[Session]) -> Result:
        """Return the result of these finished games of the test's first deals."""
        deals = self.deals.first(len(sessions))
        decks = as_decks(deals.items, deals.start)
        records = records_of_actions(self._rules, decks, [session.actions for session in sessions])

        label = name_of(self.folder)
        person = Entrant(label, run=0, about=About(source=label, kind="person"))
        task = TaskGames(self._rules, deals, matches=(Match((person,), records),))
        return Result(tasks=(task,), asked=1, origin=self._origin)

    def _finished_sessions(self) -> list[Session]:
        """Return the games that are over."""
        return [session for session in self._sessions if session.state.over]

    def _begin_game(self) -> None:
        """Deal the game after the last one."""
        if not all(session.state.over for session in self._sessions):
            raise ValueError(f"game {len(self._sessions)} is not finished, and yet another follows")
        deal = self.deals.items[len(self._sessions)]
        self._sessions.append(Session(State(deal, **self._rules.as_dict())))


@contextlib.contextmanager
def open_test(
    folder: Path, rules: Rules | None, games: int | None, command: str
) -> Iterator[RecordedTest]:
    """Begin a test in a folder, or go on with the one that it holds, and keep the folder locked.

    Args:
        folder: One person's folder.
        rules: The rules. None stands for those of the stored test, or else the default game.
        games: The number of games. None stands for the stored number, or else `DEFAULT_GAMES`.
        command: The command line, which the result records.

    Raises:
        InputError: If another process uses the folder, or it holds other files or another test.
    """
    check_label(name_of(folder))
    # The deals of a new test. Choosing them now refuses a wrong number before a folder is made.
    deals = _test_deals(rules or Rules(), DEFAULT_GAMES if games is None else games)
    with lock_folder(folder):
        if (folder / RECORDED_MOVES).exists():
            test = _resume(folder, rules, games, command)
        else:
            _check_is_empty(folder)
            test = RecordedTest(folder, rules or Rules(), deals, played=[[]], command=command)

        if (folder / PAGE).exists():  # an evaluation has been written over the test's own result
            move_aside(folder, (*RESULT_FILES, PAGE, FILES))
        test.write_moves()
        test.write_result()  # a crash may have come between a game's last move and its result
        yield test


def _test_deals(rules: Rules, games: int) -> Deals:
    """Return the deals that an evaluation of so many games plays."""
    return select_games([], rules.as_dict(), deals="test", games=games, secret="").deals


def _check_is_empty(folder: Path) -> None:
    """Refuse to begin a test among other files, which its result might overwrite."""
    names = [path.name for path in folder.iterdir()]
    has_other_files = any(not name.startswith(".") for name in names)  # the lock is hidden
    if has_other_files:
        raise InputError(
            f"{folder} holds other files, and no recorded test: "
            f"give each person a new folder, such as {folder / '01'}"
        )


def _resume(folder: Path, rules: Rules | None, games: int | None, command: str) -> RecordedTest:
    """Open the test in a folder, and check that it is the one asked for. It may be made longer."""
    path = folder / RECORDED_MOVES
    stored: dict[str, Any] = read_json(path, FORMAT)
    with report_damage_in(path):
        stored_rules = Rules(**stored["rules"])
        deals = _test_deals(stored_rules, stored["games"])

    if rules not in (None, stored_rules):
        raise InputError(
            f"{folder} holds a test of {describe_rules(stored_rules)}: "
            "leave the rules out to go on with it, or choose another folder"
        )
    if games is not None:
        if games < len(deals):
            raise InputError(
                f"{folder} holds a test of {len(deals):,} games, which cannot be cut short: "
                "leave --games out to go on with it, or choose another folder"
            )
        deals = _test_deals(stored_rules, games)
    with report_damage_in(path):
        return RecordedTest(folder, stored_rules, deals, stored["actions"], command)
