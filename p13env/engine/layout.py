"""Fixed numbers and tables: the cards, the pyramid's geometry, actions and observations.

These terms are used throughout the engine and the solver:

- A *rank* runs from 1 (ace) to 13 (king), and 0 means "no card". Two ranks that add up to 13 are
  *partners*, and are removed as a pair. A king is removed alone.
- A *slot* is one of the pyramid's 28 places, numbered row by row from the apex.
- A *lane* is one of the 7 diagonals that run down and to the left: lane `n` has card `n` of every
  row that is long enough. Its *height* is the number of cards that are left in it. Only a lane's
  lowest card can be *free*, which means that no card covers it, so actions name lanes.
- The *stock* holds the cards that are still to be drawn. The *pile* holds the discards, and only
  its *top* card can be played.
- The *score* is the sum of the ranks left in the pyramid. A game is *live* until it is over.
- A *seat* is a player's index. A *sight* is the rule that says how much an observation shows.
- A *set* of small numbers, such as cards, slots or actions, is an integer with one bit for each.
"""

from itertools import combinations

import numpy as np

# Cards. A card is `rank * SUITS + suit`, so a set of cards has four bits for each rank.
SUITS = 4
KING = 13
HIGHEST_LOW_RANK = 6  # each pair has one low rank, ace to 6, and one high rank, 7 to queen
DECK_SIZE = 52
DECK = np.arange(SUITS, SUITS + DECK_SIZE, dtype=np.uint8)  # the aces first

# A deck that starts in mid-game adds these marks to its cards. Outside the pyramid, the marked
# cards come first, then the hand, and then the stock.
GONE = 64
ON_THE_PILE = 128

# MIRRORED_SIX[bits] is those six bits in reverse order. It turns ranks into their partners.
MIRRORED_SIX = np.array([int(f"{bits:06b}"[::-1], 2) for bits in range(64)], np.uint8)

# The table.
LANES = 7
EVERY_LANE = (1 << LANES) - 1  # a set of lanes
PYRAMID_SIZE = 28
MAX_PILE = DECK_SIZE - PYRAMID_SIZE
MAX_SEATS = 4
MEAN_PYRAMID_SCORE = 196  # the sum of a whole pyramid's ranks, on average

# The codes of the rule options, as a game's record stores them.
GOAL_STANDARD = 0  # clear the pyramid, the stock and a hand
GOAL_PYRAMID = 1  # clear the pyramid
GOAL_ALL = 2  # remove every card
SIGHT_STANDARD = 0  # the whole pile is shown, and the stock's order is hidden
SIGHT_OPEN = 1  # the stock's order is shown too
SIGHT_TOP = 2  # only the pyramid, the hand and the top of the pile are shown


def _slot_places() -> list[tuple[int, int]]:
    """Return the row and the lane of each slot."""
    places = []
    for row in range(LANES):
        for lane in range(row + 1):
            places.append((row, lane))
    return places


SLOT_PLACES = _slot_places()
LANE_OF_SLOT = np.array([lane for _, lane in SLOT_PLACES], np.uint8)
ROW_OF_SLOT = np.array([row for row, _ in SLOT_PLACES], np.uint8)


def _lowest_slots() -> np.ndarray:
    """Return the slot of a lane's lowest card, by lane and height. An empty lane has slot 0."""
    lowest = np.zeros((LANES, LANES + 1), np.uint8)
    for slot, (row, lane) in enumerate(SLOT_PLACES):
        height = row - lane + 1
        lowest[lane, height] = slot
    return lowest


def _covering_slots() -> np.ndarray:
    """Return, for each slot, the set of slots that must be emptied before it is free."""
    covering = np.zeros(PYRAMID_SIZE, np.int64)
    for slot, (row, lane) in enumerate(SLOT_PLACES):
        for other_slot, (other_row, other_lane) in enumerate(SLOT_PLACES):
            rows_below = other_row - row
            if rows_below > 0 and lane <= other_lane <= lane + rows_below:
                covering[slot] |= 1 << other_slot
    return covering


LOWEST_SLOT = _lowest_slots()
COVERING_SLOTS = _covering_slots()

# Actions. Those of one kind have consecutive numbers, and a kind is named by its first action.
HAND_LANE = 0  # pair a hand card with a lane's free card: one action for each lane
TOP_LANE = 7  # pair the top of the pile with a lane's free card: one for each lane
LANE_LANE = 14  # pair two lanes' free cards: one for each of `LANE_PAIRS`
LANE_KING = 35  # remove a free king: one for each lane
HAND_TOP = 42  # pair a hand card with the top of the pile
HAND_KING = 43  # remove a king from the hand
TOP_KING = 44  # remove a king from the top of the pile
DISCARD = 45  # put a hand card on the pile: one for each rank
ACTIONS = 58
NO_ACTION = 255
REMOVALS = (1 << DISCARD) - 1  # the set of all actions but the discards

KIND_STARTS = (HAND_LANE, TOP_LANE, LANE_LANE, LANE_KING, HAND_TOP, HAND_KING, TOP_KING, DISCARD)
_KIND_SIZES = np.diff([*KIND_STARTS, ACTIONS])
KIND_OF = np.repeat(KIND_STARTS, _KIND_SIZES).astype(np.uint8)  # by action

LANE_PAIRS = list(combinations(range(LANES), 2))


def _lanes_of(action: int) -> tuple[int, ...]:
    """Return the lanes from which an action takes a card."""
    kind = int(KIND_OF[action])
    if kind == LANE_LANE:
        return LANE_PAIRS[action - kind]
    if kind in (HAND_LANE, TOP_LANE, LANE_KING):
        return (action - kind,)
    return ()


ACTION_LANES = [_lanes_of(action) for action in range(ACTIONS)]
# The same as arrays, for compiled code. An action that uses no lane has 0.
FIRST_LANE = np.array([lanes[0] if lanes else 0 for lanes in ACTION_LANES], np.uint8)
LAST_LANE = np.array([lanes[-1] if lanes else 0 for lanes in ACTION_LANES], np.uint8)


def _pairs_touching(lanes: int) -> int:
    """Return the set of indexes into `LANE_PAIRS` whose pair has a lane in this set."""
    touching = 0
    for index, (first, second) in enumerate(LANE_PAIRS):
        both_lanes = (1 << first) | (1 << second)
        if lanes & both_lanes:
            touching |= 1 << index
    return touching


PAIRS_TOUCHING = np.array([_pairs_touching(lanes) for lanes in range(1 << LANES)], np.int32)

# Observations. There is one row for each rank, and a 1 marks where a card of that rank lies. The
# first 28 columns are the pyramid's slots, and the other parts of a row begin at these columns.
PILE_COLUMN = 28  # the pile, top first
HAND_COLUMN = 52  # one 1 for each card of the rank in the hand
UNSEEN_COLUMN = 56  # one 1 for each card of the rank in the stock or in another hand
ROW_SIZE = 60
NEXT_DRAW_COLUMN = HAND_COLUMN - 1  # an open stock runs from here towards the pile
OBSERVATION_SIZE = KING * ROW_SIZE

# Sets of columns.
EVERY_COLUMN = (1 << ROW_SIZE) - 1
HAND_COLUMNS = (1 << UNSEEN_COLUMN) - (1 << HAND_COLUMN)
_PYRAMID_COLUMNS = (1 << PYRAMID_SIZE) - 1
TOP_SIGHT_COLUMNS = _PYRAMID_COLUMNS | (1 << PILE_COLUMN) | HAND_COLUMNS

# With several players, one-hot sizes follow the rows: the stock's, and then each hand's.
STOCK_SIZES = 24  # 0 to 23 cards
HAND_SIZES = 11  # 0 to 10 cards
TABLE_OBSERVATION_SIZE = OBSERVATION_SIZE + STOCK_SIZES + MAX_SEATS * HAND_SIZES
