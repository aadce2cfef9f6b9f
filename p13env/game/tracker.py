"""`Tracker`: a perfect memory for games with the sight "top".

That sight shows the pyramid, the hand and the top of the pile. The standard observation also has
the pile's buried cards and the counts of the unseen cards, and both follow from a game's history.
"""

from typing import Any

import numpy as np

from p13env.engine.layout import (
    HAND_COLUMN,
    KING,
    OBSERVATION_SIZE,
    PILE_COLUMN,
    PYRAMID_SIZE,
    ROW_SIZE,
    UNSEEN_COLUMN,
)
from p13env.engine.tracking import track_observation, track_observations
from p13env.plain.actions import as_action
from p13env.plain.cards import SUITS
from p13env.plain.variant import Rules, new_games
from p13env.plain.view import NOT_AN_OBSERVATION_MESSAGE, WholeObservation, as_observations
from p13env.support.errors import InputError

# Room for the two games in which the engine replays a move. These rules serve for every solo game:
# no game ends later than one with this goal, and no other option changes what a move does.
_SCRATCH_GAMES = new_games(Rules(goal="all"), count=2)
_NO_MOVE = -1


class Tracker:
    """Rebuilds the standard observation from the history of one solo game.

    Make a new tracker for each game. To join a game after its start, or one with fewer than 52
    cards, begin with `state.observation(sight="standard")`.

    Example:
        >>> tracker = Tracker()
        >>> observation, info = env.reset()
        >>> standard = tracker.update(observation)
        >>> observation, reward, terminated, truncated, info = env.step(action)
        >>> standard = tracker.update(observation, action)
    """

    __module__ = "p13env"

    def __init__(self) -> None:
        self._known: np.ndarray | None = None  # the last standard observation, as int8

    def update(self, observation: np.ndarray, action: Any = None) -> np.ndarray:
        """Take in the game's next observation.

        Args:
            observation: what the environment shows now, of shape (780,).
            action: the action that led to it, or None for the game's first observation. It is
                needed because two moves can look alike: a king that leaves the hand and draws a
                king looks like a masked action that was ignored.

        Returns:
            The standard observation, of shape (780,). It is int8 if the given one is, and otherwise
            float32. Its subclass of `np.ndarray` tells `sample_state` that it leaves no card out.

        Raises:
            InputError: if the observation is not of a solo game, or the history has a gap.
        """
        checked = as_observations(observation, 1)
        if len(checked) != OBSERVATION_SIZE:
            raise InputError("a Tracker follows a solo game: a table's observation is whole")
        shown = checked.astype(np.int8, copy=False)

        expects_action = self._known is not None
        has_action = action is not None
        if has_action != expects_action:
            raise InputError(
                "a Tracker takes a game's first observation alone, and each later one with the "
                "action that led to it: update(observation, action). Make a new one for each game"
            )

        if self._known is not None:
            before = self._known
        elif isinstance(observation, WholeObservation):
            before = shown
        else:
            before = _complete_first_observation(shown)
        move = as_action(action) if has_action else _NO_MOVE

        after = np.empty(OBSERVATION_SIZE, np.int8)
        fits_history = track_observation(before, move, shown, _SCRATCH_GAMES.copy(), after)
        if not fits_history:
            if not has_action:
                raise InputError(NOT_AN_OBSERVATION_MESSAGE)
            raise _gap_error(move)
        self._known = after
        return after.astype(checked.dtype).view(WholeObservation)


class Trackers:
    """What a `Tracker` does, for a batch of games in one compiled call.

    Args:
        count: the number of games.
    """

    def __init__(self, count: int) -> None:
        self._known = np.zeros((count, OBSERVATION_SIZE), np.int8)

    def update(self, games: np.ndarray, observations: np.ndarray, actions: list[Any]) -> np.ndarray:
        """Take in the next observations of some games, and return their standard observations.

        Args:
            games: the indices of n games.
            observations: what those show now, of shape (n, 780).
            actions: the action that led to each, or None where a game begins.

        Raises:
            InputError: as `Tracker.update` does.
        """
        moves = np.full(len(games), _NO_MOVE)
        for row, action in enumerate(actions):
            if action is None:
                self._known[games[row]] = Tracker().update(observations[row])
            else:
                moves[row] = as_action(action)

        shown = observations.astype(np.int8)
        after = np.empty_like(shown)
        misfit = track_observations(self._known[games], moves, shown, _SCRATCH_GAMES.copy(), after)
        if misfit >= 0:
            raise _gap_error(moves[misfit])
        self._known[games] = after
        return after.astype(observations.dtype)


def _gap_error(action: int) -> InputError:
    """Make the error for an observation that cannot follow the last one."""
    return InputError(
        f"action {action} does not lead from the Tracker's last observation to this "
        "one, so the history has a gap: give it every step of one game, in turn"
    )


def _complete_first_observation(shown: np.ndarray) -> np.ndarray:
    """Add the unseen counts to a new deal's observation: every card not shown is unseen."""
    rows = shown.reshape(KING, ROW_SIZE).copy()  # one for each rank
    shows_buried_cards = rows[:, PILE_COLUMN + 1 : HAND_COLUMN].any()
    shows_unseen_cards = rows[:, UNSEEN_COLUMN:].any()
    if shows_buried_cards or shows_unseen_cards:  # then its sight is not "top", and it is complete
        return rows.ravel()

    cards_in_pyramid_and_pile = np.count_nonzero(rows[:, :HAND_COLUMN])
    is_new_deal = cards_in_pyramid_and_pile == PYRAMID_SIZE + 1
    if not is_new_deal:
        raise InputError(
            "this game has already begun, so its history has a gap: start a Tracker with a "
            'deal\'s first observation, or with state.observation(sight="standard")'
        )

    # The four columns say that a rank is unseen at least once, twice, three and four times.
    unseen_counts = SUITS - rows.sum(axis=1, keepdims=True)
    rows[:, UNSEEN_COLUMN:] = unseen_counts >= np.arange(1, SUITS + 1)
    return rows.ravel()
