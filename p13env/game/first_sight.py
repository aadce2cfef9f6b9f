"""The move that looks best with no lookahead.

The agent `greedy` plays it. It lives with the game because puzzles are chosen to defeat it.
"""

import numpy as np

from p13env.engine.bits import wide
from p13env.engine.jit import entry, kernel
from p13env.engine.layout import (
    ACTIONS,
    DISCARD,
    FIRST_LANE,
    HAND_KING,
    HAND_LANE,
    HAND_TOP,
    KIND_OF,
    KING,
    LANE_KING,
    LANE_LANE,
    LANE_OF_SLOT,
    LAST_LANE,
    PYRAMID_SIZE,
    ROW_OF_SLOT,
    TOP_KING,
    TOP_LANE,
)
from p13env.engine.observation import read_ranks
from p13env.plain.cards import NO_CARD
from p13env.plain.view import DECODED_SIZE, NOT_AN_OBSERVATION_MESSAGE, as_observations
from p13env.support.errors import InputError

# Cards on the table go first: the hand can wait, since its cards stay in reach.
KINDS_BEST_FIRST = [
    LANE_KING,
    TOP_KING,
    HAND_KING,
    LANE_LANE,
    TOP_LANE,
    HAND_LANE,
    HAND_TOP,
    DISCARD,
]
_KIND_ORDER = np.array([KINDS_BEST_FIRST.index(kind) for kind in KIND_OF.tolist()])  # by action
_AFTER_EVERY_KIND = len(KINDS_BEST_FIRST)
_NOT_IN_THE_PYRAMID = -1  # as a row, above the apex


def greedy_actions(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Choose the legal action that looks best, first by its kind and then by its cards' rows.

    Args:
        observations: observations under any sight, of shape (n, 780).
        masks: their action masks, of shape (n, 58).

    Returns:
        An action for each game. Of equally good ones it is the lowest.

    Raises:
        InputError: if an observation is not valid.
    """
    observations = as_observations(observations, 2)
    count = len(observations)
    assert masks.shape == (count, ACTIONS)
    ranks = np.zeros((count, DECODED_SIZE), np.uint8)
    actions = np.zeros(count, np.int64)
    if not _choose_actions(observations, masks != 0, ranks, actions):
        raise InputError(NOT_AN_OBSERVATION_MESSAGE)
    return actions


@entry
def _choose_actions(
    observations: np.ndarray, masks: np.ndarray, ranks: np.ndarray, actions: np.ndarray
) -> bool:
    """Fill in `actions`, with `ranks` as scratch space. Return False for an invalid observation."""
    for game in range(len(actions)):
        pyramid = ranks[game]  # it begins with the rank in each slot
        if read_ranks(observations[game], pyramid) < 0:
            return False
        best_key = (_AFTER_EVERY_KIND, 0)
        for action in range(ACTIONS):
            if masks[game, action]:
                key = _sort_key(pyramid, action)
                if key < best_key:
                    best_key = key
                    actions[game] = action
    return True


@kernel
def _sort_key(pyramid: np.ndarray, action: int) -> tuple[int, int]:
    """Return a key that is smaller for a better move."""
    kind = KIND_OF[action]
    kind_order = wide(_KIND_ORDER[action])
    if kind == DISCARD:
        # The pyramid is cleared from the bottom, so it needs a high card's partner last.
        rank = action - DISCARD + 1
        return kind_order, _lowest_row_with_rank(pyramid, KING - rank)

    # Cards in low rows block the most, so they go first. Of each other kind there is one action.
    row_sum = _lowest_row_of_lane(pyramid, FIRST_LANE[action])
    if kind == LANE_LANE:
        row_sum += _lowest_row_of_lane(pyramid, LAST_LANE[action])
    return kind_order, -row_sum


@kernel
def _lowest_row_with_rank(pyramid: np.ndarray, rank: int) -> int:
    """Return the lowest row that holds a rank. Row 0 is the apex, and row 6 is the bottom."""
    row = _NOT_IN_THE_PYRAMID
    for slot in range(PYRAMID_SIZE):
        if pyramid[slot] == rank:
            row = wide(ROW_OF_SLOT[slot])
    return row


@kernel
def _lowest_row_of_lane(pyramid: np.ndarray, lane: int) -> int:
    """Return the row of a lane's lowest card."""
    row = _NOT_IN_THE_PYRAMID
    for slot in range(PYRAMID_SIZE):
        if LANE_OF_SLOT[slot] == lane and pyramid[slot] != NO_CARD:
            row = wide(ROW_OF_SLOT[slot])
    return row
