"""One game that a person plays, with no screen around it.

The person has seat 0, and agents play any other seats.
"""

from collections.abc import Sequence
from typing import NamedTuple

from p13agents.core.agent import Agent
from p13agents.core.asking import Player
from p13env import InputError, Move, State, legal_moves
from p13env.toolkit.game import replay_states, scene_of
from p13env.toolkit.notation import parse_move

PERSON_SEAT = 0


class Opponent(NamedTuple):
    """An agent at the table, with the name that messages call it by."""

    name: str
    agent: Agent


class Reply(NamedTuple):
    """A move that an opponent made, with its seat and its name."""

    seat: int
    name: str
    move: Move


class Session:
    """A game with its history, so that moves can be taken back.

    Args:
        start: The position that the game starts from. It is not changed.
        opponents: The players of the seats from 1 up. A solo game has none.

    Attributes:
        start: The same position.
        state: The present position.
        actions: The actions of all the seats, in the order of play.
    """

    def __init__(self, start: State, opponents: Sequence[Opponent] = ()) -> None:
        self.start = start
        self.actions: list[int] = []
        self._opponents = dict(enumerate(opponents, start=1))  # by seat
        self._undo_points: list[int] = []  # the number of actions before each of the person's moves
        self._replay()

    @property
    def moves_made(self) -> int:
        """The number of moves that the person has made."""
        return len(self._undo_points)

    def copy(self) -> "Session":
        """Return the same game, which later moves in this one leave as it is."""
        copy = Session(self.start, list(self._opponents.values()))
        copy.actions = self.actions.copy()
        copy._undo_points = self._undo_points.copy()
        copy._replay()
        return copy

    def legal_moves(self) -> list[Move]:
        """Return the moves that the person may make."""
        return legal_moves(self.state.observation(), self.state.mask())

    def moves_named(self, text: str) -> list[Move]:
        """Return the legal moves that a text such as "5 8", "K" or "d 9♠" can mean.

        Raises:
            InputError: If there is none. The message says why.
        """
        if self.state.over:
            raise InputError("the game is over")
        return parse_move(text, scene_of(self.state), self.legal_moves())

    def play(self, action: int) -> list[Reply]:
        """Play the person's action, and return the opponents' moves that follow it.

        Raises:
            InputError: If the action is not legal, or an opponent fails. Nothing is then changed.
        """
        actions_before = len(self.actions)
        self._step(action)
        self._undo_points.append(actions_before)
        try:
            return self._play_opponents()
        except InputError:
            self.undo()
            raise

    def undo(self) -> None:
        """Take back the person's last move, with the opponents' moves that followed it.

        Raises:
            InputError: If the person has made no move.
        """
        if not self.moves_made:
            raise InputError("there is nothing to undo")
        self.go_back_to(self.moves_made - 1)

    def go_back_to(self, moves_made: int) -> None:
        """Keep only the first so many of the person's moves. With 0, the game starts again."""
        if moves_made < self.moves_made:
            del self.actions[self._undo_points[moves_made] :]
            del self._undo_points[moves_made:]
            self._replay()

    def _play_opponents(self) -> list[Reply]:
        """Play until the game ends or it is the person's turn."""
        replies = []
        while not self.state.over and self.state.seat != PERSON_SEAT:
            seat = self.state.seat
            action = self._players[seat].move(self.state)
            move = Move.from_action(action, self.state.observation())
            replies.append(Reply(seat, self._opponents[seat].name, move))
            self._step(action)
        return replies

    def _step(self, action: int) -> None:
        """Play one action of any seat, and record it."""
        self.state.step(action)
        self.actions.append(action)

    def _replay(self) -> None:
        """Work out the position from the actions."""
        self.state = replay_states(self.start, self.actions)[-1]
        # The agents start afresh, since they may remember moves that have been taken back.
        self._players = {
            seat: Player(opponent.agent, opponent.name, seat)
            for seat, opponent in self._opponents.items()
        }
