"""`Tables`: many games of which any subset is dealt, observed or played in one compiled call.

Evaluation and multiplayer training use it, since their games wait for different agents. It is for
the package's own code, and leaves most checks to its callers; users have `States`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from p13env.engine.bare_games import deal_games, observe_many, play_many, replay_many
from p13env.engine.game import GAME
from p13env.engine.layout import ACTIONS
from p13env.game.state import State
from p13env.plain.variant import Rules, new_games


class ReplayedMoves(NamedTuple):
    """The moves that `Tables.replay` has played, each array of shape (tables, moves).

    Attributes:
        actions: the actions, as uint8.
        legal: the legal actions before each move, as an int64 with bit `a` set if `a` was legal.
    """

    actions: np.ndarray
    legal: np.ndarray


class Tables:
    """Games of one to four players, with no resets or time limits.

    In every method, `which` is an int64 array with the indices of the tables to act on.

    Args:
        rules: the rules of all the games.
        count: the number of tables. Each must be dealt before it is used.

    Attributes:
        rules: the rules of all the games.
    """

    def __init__(self, rules: Rules, count: int) -> None:
        self.rules = rules
        self._memory = new_games(rules, count)

    @property
    def games(self) -> np.ndarray:
        """The engine's `GAME` records. This is a view, so writing to it changes the games."""
        return self._memory.view(GAME)

    def deal(self, which: np.ndarray, decks: np.ndarray) -> None:
        """Start new games from `decks`, a uint8 array of shape (len(which), 52)."""
        deal_games(self._memory, which, decks)

    def observe(
        self, which: np.ndarray, dtype: DTypeLike, seats: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return what one seat sees at each of these tables.

        Args:
            which: the tables.
            dtype: the observations' dtype, `np.float32`, `np.int8` or `np.uint8`.
            seats: the observing seat at each of them, or None for the seats to move.

        Returns:
            The observations, of shape (len(which), rules.observation_size), and the int8 action
            masks, of shape (len(which), 58). The masks are always those of the seats to move.
        """
        if seats is None:
            seats = self.games["seat"][which]
        observations = np.empty((len(which), self.rules.observation_size), dtype)
        masks = np.empty((len(which), ACTIONS), np.int8)
        observe_many(self._memory, which, seats.astype(np.int64), observations, masks)
        return observations, masks

    def play(
        self, which: np.ndarray, actions: np.ndarray, counts_points: bool = True
    ) -> np.ndarray:
        """Play one action at each of these tables.

        Args:
            which: the tables.
            actions: an action from 0 to 57 for each of them.
            counts_points: whether to pay for the cards that are removed (the reward "score"),
                rather than for the win alone (the reward "win").

        Returns:
            What a solo game pays for each action, or -1 where it was masked and changed nothing.
        """
        assert actions.shape == which.shape
        assert ((actions >= 0) & (actions < ACTIONS)).all()
        rewards = np.empty(len(which))
        play_many(self._memory, which, actions.astype(np.int64), counts_points, rewards)
        return rewards

    def replay(self, steps: np.ndarray, lines: np.ndarray, by_place: bool) -> ReplayedMoves:
        """Play a stored line of moves at every table, each of which must be freshly dealt.

        Args:
            steps: the number of moves in each table's line, of shape (tables,).
            lines: the moves, of shape (tables, moves). Entries past a line's end are ignored.
            by_place: whether a move is given as its index among the legal actions, rather than as
                its action.

        Returns:
            The actions that were played, and the legal ones before each.

        Raises:
            ValueError: if the shapes do not fit, or a move is not legal. The tables must then be
                dealt again.
        """
        line_count, max_moves = lines.shape
        if line_count != len(self.games) or steps.max(initial=0) > max_moves:
            raise ValueError("a game has more moves than any can")

        actions = np.array(lines, np.uint8)  # a copy, which the engine overwrites with actions
        legal = np.zeros(lines.shape, np.int64)
        # The engine counts moves from 1 here, and returns 0 if all were legal.
        illegal_move = replay_many(self._memory, steps.astype(np.int64), actions, by_place, legal)
        if illegal_move:
            raise ValueError(f"move {illegal_move} of a game is not legal")
        return ReplayedMoves(actions=actions, legal=legal)

    def state(self, index: int) -> State:
        """Return a copy of the game at one table."""
        offset = index * GAME.itemsize
        return State._of(self._memory[offset:], self.rules)  # it copies the first game's bytes
