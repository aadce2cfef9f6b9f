"""A perfect memory for the "top" sight."""

from typing import Any

import numpy as np

from p13env.engine.layout import (
    HAND_COLUMN,
    KING,
    OBSERVATION_SIZE,
    PILE_COLUMN,
    ROW_SIZE,
    UNSEEN_COLUMN,
)
from p13env.engine.tracking import follow
from p13env.plain.actions import as_action
from p13env.plain.variant import Rules, new_games
from p13env.plain.view import WholeObservation, as_observations
from p13env.support.errors import InputError

# No game ends later than one with this goal, and no other option changes what a move does.
_TWO_GAMES = new_games(Rules(goal="all"), 2)
_NO_MOVE = -1


class Tracker:
    """Rebuilds the standard observation from the history of one solo game.

    Call `update(observation)` after the reset, and `update(observation, action)` after each step.
    """

    __module__ = "p13env"

    def __init__(self) -> None:
        self._known: np.ndarray | None = None

    def update(self, observation: np.ndarray, action: Any = None) -> np.ndarray:
        """The standard observation, given what is shown now and the action that led to it.

        The action is needed because two moves can look alike: a king that leaves the hand and
        draws a king looks like a masked action that was ignored.
        """
        given = as_observations(observation, 1)
        if len(given) != OBSERVATION_SIZE:
            raise InputError("a Tracker follows a solo game: a table's observation is whole")
        shown = given.astype(np.int8, copy=False)
        if (self._known is None) != (action is None):
            raise InputError(
                "a Tracker takes a game's first observation alone, and each later one with the "
                "action that led to it: update(observation, action). Make a new one for each game"
            )
        before = self._known
        if before is None:
            before = shown if isinstance(observation, WholeObservation) else _at_the_start(shown)
        move = _NO_MOVE if action is None else as_action(action)
        after = np.empty(OBSERVATION_SIZE, np.int8)
        if not follow(before, move, shown, _TWO_GAMES.copy(), after):
            raise InputError(
                "this is no Pyramid13 observation: it must be as the environment gave it"
                if action is None
                else f"action {move} does not lead from the Tracker's last observation to this "
                "one, so the history has a gap: give it every step of one game, in turn"
            )
        self._known = after
        return after.astype(given.dtype).view(WholeObservation)


def _at_the_start(shown: np.ndarray) -> np.ndarray:
    """A first observation made whole: every card that a new deal does not show is unseen."""
    rows = shown.reshape(KING, ROW_SIZE).copy()
    if not (rows[:, PILE_COLUMN + 1 : HAND_COLUMN].any() or rows[:, UNSEEN_COLUMN:].any()):
        if np.count_nonzero(rows[:, :HAND_COLUMN]) != PILE_COLUMN + 1:
            raise InputError(
                "this game has already begun, so its history has a gap: start a Tracker with a "
                'deal\'s first observation, or with state.observation(sight="standard")'
            )
        rows[:, UNSEEN_COLUMN:] = rows.sum(1, keepdims=True) + np.arange(4) < 4
    return rows.ravel()
