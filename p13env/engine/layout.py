"""Fixed numbers and tables: cards, the pyramid's geometry, actions and observations."""

from itertools import combinations

import numpy as np

# A card is rank * 4 + suit, so a set of cards is one integer with four bits a rank.
KING = 13
DECK_SIZE = 52
DECK = np.arange(4, 4 + DECK_SIZE, dtype=np.uint8)
# A deck that starts in mid-game marks cards with these. Outside the pyramid, the marked ones come
# first, then the hand and the stock.
GONE, ON_THE_PILE = 64, 128
MIRRORED_SIX = np.array([int(f"{bits:06b}"[::-1], 2) for bits in range(64)], np.uint8)

LANES = 7
PYRAMID_SIZE = 28
MAX_PILE = DECK_SIZE - PYRAMID_SIZE
MAX_SEATS = 4
MEAN_PYRAMID_SCORE = 196

GOAL_STANDARD, GOAL_PYRAMID, GOAL_ALL = range(3)
SIGHT_STANDARD, SIGHT_OPEN, SIGHT_TOP = range(3)

SLOT_PLACES = [(row, lane) for row in range(LANES) for lane in range(row + 1)]
LANE_OF_SLOT = np.array([lane for _, lane in SLOT_PLACES], np.uint8)
# LOWEST_SLOT[lane, height]: the slot of a lane's lowest card.
LOWEST_SLOT = np.zeros((LANES, LANES + 1), np.uint8)
# OVER[slot]: the slots that must be emptied before this one is free.
OVER = np.zeros(PYRAMID_SIZE, np.int64)
for _slot, (_row, _lane) in enumerate(SLOT_PLACES):
    LOWEST_SLOT[_lane, _row - _lane + 1] = _slot
    for _other, (_lower_row, _other_lane) in enumerate(SLOT_PLACES):
        if _lower_row > _row and _lane <= _other_lane <= _lane + _lower_row - _row:
            OVER[_slot] |= 1 << _other

# The first action of each kind.
KIND_STARTS = (0, 7, 14, 35, 42, 43, 44, 45)
HAND_LANE, TOP_LANE, LANE_LANE, LANE_KING, HAND_TOP, HAND_KING, TOP_KING, DISCARD = KIND_STARTS
ACTIONS = 58
NO_ACTION = 255
REMOVALS = (1 << DISCARD) - 1  # a set of actions
KIND_OF = np.repeat(KIND_STARTS, np.diff([*KIND_STARTS, ACTIONS])).astype(np.uint8)  # by action

LANE_PAIRS = list(combinations(range(LANES), 2))
_EACH_LANE = [(lane,) for lane in range(LANES)]
ACTION_LANES: list[tuple[int, ...]] = [*_EACH_LANE * 2, *LANE_PAIRS, *_EACH_LANE, *[()] * 16]
FIRST_LANE = np.array([lanes[0] if lanes else 0 for lanes in ACTION_LANES], np.uint8)
LAST_LANE = np.array([lanes[-1] if lanes else 0 for lanes in ACTION_LANES], np.uint8)
# PAIRS_TOUCHING[set of lanes]: the lane + lane actions that use one of those lanes.
PAIRS_TOUCHING = np.array(
    [
        sum(1 << pair for pair, (a, b) in enumerate(LANE_PAIRS) if lanes & ((1 << a) | (1 << b)))
        for lanes in range(1 << LANES)
    ],
    np.int32,
)

# The first column of each part of an observation's row.
PILE_COLUMN, HAND_COLUMN, UNSEEN_COLUMN, ROW_SIZE = 28, 52, 56, 60
NEXT_DRAW_COLUMN = HAND_COLUMN - 1  # an open stock runs from here towards the pile
# Sets of columns.
EVERY_COLUMN = (1 << ROW_SIZE) - 1
HAND_COLUMNS = (1 << UNSEEN_COLUMN) - (1 << HAND_COLUMN)
TOP_SIGHT_COLUMNS = ((1 << (PILE_COLUMN + 1)) - 1) | HAND_COLUMNS
OBSERVATION_SIZE = KING * ROW_SIZE
# A table adds one-hot sizes: the stock's (0 to 23), then each hand's (0 to 10).
STOCK_SIZES, HAND_SIZES = 24, 11
TABLE_OBSERVATION_SIZE = OBSERVATION_SIZE + STOCK_SIZES + MAX_SEATS * HAND_SIZES
