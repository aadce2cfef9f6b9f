"""The inputs, fixed tables and widths of the reference network, version 1.

`p13agents.nn` (torch) and `p13agents.nn_jax` (JAX) both take them from here, so this module imports
neither library. Results are compared by this network, so any change is a new version of it.

Terms:
    slot: One of the pyramid's 28 places, numbered row by row from the apex.
    lane: One of the pyramid's 7 diagonals. A lane has at most one free card.
    partner: The rank that adds up to 13 with a given rank. A king has none.
    over, under: A card is over another if it must be removed before the other is free.
    beside: Neither over nor under. Only cards that are beside each other can be paired.
    queue: The pile from its top down, or an open stock from its next draw on.
    count: A number that is worked out from an observation by hand, and given to the network.
    knots, ramps: A count enters the network as several ramps. Each ramp rises by 1 between two
        neighbouring knots, and is flat elsewhere. With the knots (0, 1, 3), a count of 2 has
        climbed all of the first ramp and half of the second.

To add an input to your copy of the network, give it a name and knots in `SLOT_KNOTS`, `RANK_KNOTS`
or `SIZE_KNOTS`. Then compute a count of that name in `nn._Counts` or `nn_jax._compute_inputs`. The
layers take their sizes from these tables.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from p13env.toolkit.layout import ACTIONS, KING, LANE_PAIRS, LANES, MAX_PILE, SLOT_PLACES

N_RANKS = KING
N_SLOTS = len(SLOT_PLACES)

# The sizes of the layers.
SLOT_WIDTH = 24  # a slot's token
RANK_WIDTH = 48  # a rank's token
SLOT_MESSAGE_WIDTH = 8  # what a slot sends to related slots
RANK_MESSAGE_WIDTH = 16  # what a rank sends to related ranks
SUMMARY_WIDTH = 64  # the summary of all tokens
WIDTH = 16  # the encoder's vector for each action, and for the position
N_ROUNDS = 2  # rounds of message passing

# The inputs. Each table maps a count's name to its knots, in the order that the weights expect.
Knots = Mapping[str, tuple[float, ...]]

# Counted for the card in each slot.
SLOT_KNOTS: Knots = {
    "cards_over": (0, 1, 2, 5, 14),
    "cards_under": (0, 3, 15),
    "same_rank_over": (0, 1, 2),
    "same_rank_under": (0, 1, 2),
    "partners_over": (0, 1, 2),
    "partners_under": (0, 1, 2),
    "partners_beside": (0, 1, 2),
    "partners_nearby": (0, 2),  # those beside it, weighted less for each row of distance
    "partners_available": (0, 1, 2, 3),  # those beside it, and those outside the pyramid
    "spare_pairs_without_it": (-1, 0, 1, 2),  # its rank's spare pairs, less those that it is in
}

# Counted for each rank. A rank's token starts from these counts and from its partner's.
RANK_KNOTS: Knots = {
    "in_pyramid": (0, 1, 2, 4),
    "in_hand": (0, 1, 2),
    "unseen": (0, 1, 2, 3),
    "free": (0, 1),
    "shortage": (-2, -1, 0, 1, 2),  # its cards in the pyramid, less the partners outside it
    "pyramid_pairs": (0, 1, 2, 4),  # the ways to pair one of its cards within the pyramid
    "spare_pairs": (-1, 0, 1, 2),  # pyramid_pairs, less the shortage
    "is_king": (0, 1),
    "nearly_free": (0, 0.3, 1),  # its cards in the pyramid, weighted less for each card over them
    "outside_pyramid": (0, 1, 3),  # in the hand, in the pile or unseen
    "pile_within_1": (0, 1),  # its cards within so many places of the top of the pile
    "pile_within_2": (0, 1),
    "pile_within_4": (0, 1),
    "pile_within_8": (0, 1),
    "pile_within_24": (0, 1, 2, 3),
    "stock_within_1": (0, 1),  # its cards within so many draws, if the stock is open
    "stock_within_2": (0, 1),
    "stock_within_4": (0, 1),
    "stock_within_8": (0, 1),
    "stock_within_24": (0, 2),
}

# Counted once for the position.
SIZE_KNOTS: Knots = {
    "pyramid_size": (0, 3, 8, 16, 28),
    "stock_size": (0, 1, 3, 6, 12, 21),
    "pile_size": (0, 2, 6, 16),
    "hand_size": (0, 1, 2, 3, 5),
    "score": (0, 280),  # the sum of the ranks in the pyramid
}

# A ramp runs between these values rather than from 0 to 1, so that the inputs' mean is near 0.
RAMP_BOTTOM = -0.2
RAMP_TOP = 0.8

ROW_DECAY = 0.6  # partners_nearby: a partner's weight is multiplied by this for each row away
COVER_DECAY = 0.6  # nearly_free: a card's weight is multiplied by this for each card over it
QUEUE_DECAY = 0.7  # SOONER: a link is multiplied by this for each card between its two cards
QUEUE_DEPTHS = (1, 2, 4, 8, 24)
# The names of the counts that WITHIN gives: first for the pile, then for an open stock.
QUEUE_COUNT_NAMES = (
    *(f"pile_within_{depth}" for depth in QUEUE_DEPTHS),
    *(f"stock_within_{depth}" for depth in QUEUE_DEPTHS),
)

# The summary pools the tokens with these weights, which keep each sum near the size of one token.
PYRAMID_POOL_WEIGHT = 1 / 8
HAND_POOL_WEIGHT = 1 / 2
EVERY_RANK_POOL_WEIGHT = 0.2
N_RANK_POOLS = 3  # the top of the pile, the hand, and every rank

N_SLOT_RELATIONS = 4  # see SLOT_LINKS
N_RANK_RELATIONS = 3  # the ranks that come after it in a queue, those before it, and its partner

Count = TypeVar("Count")


def in_table_order(knots: Knots, counts: Mapping[str, Count]) -> list[Count]:
    """List named counts in the order of their table of knots."""
    return [counts[name] for name in knots]


class RampTable(NamedTuple):
    """The linear map from counts to ramps, which are then clipped to their bottom and top.

    Attributes:
        slopes: Shape (counts, ramps). Each ramp has a slope for its own count, and 0 for the rest.
        offsets: Shape (ramps,).
    """

    slopes: np.ndarray
    offsets: np.ndarray

    @property
    def n_ramps(self) -> int:
        """The number of inputs that the counts become."""
        return len(self.offsets)


def make_ramp_table(knots: Knots) -> RampTable:
    """Make a ramp between each two neighbouring knots of each count."""
    one_hot = np.eye(len(knots), dtype=np.float32)
    slopes = []
    offsets = []
    for count_index, count_knots in enumerate(knots.values()):
        for low, high in pairwise(_float32(count_knots)):
            slopes.append(one_hot[count_index] / (high - low))
            offsets.append(RAMP_BOTTOM - low / (high - low))
    return RampTable(slopes=np.column_stack(slopes), offsets=_float32(offsets))


def _float32(table: ArrayLike) -> np.ndarray:
    """Convert a table to the type in which the network computes."""
    return np.ascontiguousarray(table, np.float32)


def _powers(base: float, exponents: np.ndarray) -> np.ndarray:
    """Raise a base to whole powers. It is first rounded to float32, which version 1 depends on."""
    return _float32(float(np.float32(base)) ** exponents)


# How the slots lie. Each of these has shape (28, 28), and [i, j] describes slot i relative to j.
_row, _lane = np.array(SLOT_PLACES).T
_rows_lower = _row[:, None] - _row
_lanes_right = _lane[:, None] - _lane
OVER = _float32((_rows_lower > 0) & (_lanes_right >= 0) & (_lanes_right <= _rows_lower))
_under = OVER.T
_directly_over = OVER * (_rows_lower == 1)
_directly_under = _directly_over.T
_beside = 1 - OVER - _under - np.eye(N_SLOTS)
_nearby = _beside * _powers(ROW_DECAY, abs(_rows_lower))

# Shape (28, 4 * 28). `cards @ AROUND` counts the cards over, under, beside and near each slot.
AROUND = _float32(np.hstack([OVER, _under, _beside, _nearby]))
N_DIRECTIONS = 4

# Shape (28 * 4, 28). `SLOT_LINKS @ messages` gives each slot four sums: over the slots that it is
# over, under, directly over and directly under. The first two can be long, so they are scaled down.
_relations = [OVER / 4, _under / 4, _directly_over, _directly_under]
SLOT_LINKS = _float32(np.stack(_relations, axis=1).reshape(-1, N_SLOTS))

# Shape (7, 28): 1 where a slot is in a lane.
IN_LANE = _float32(np.arange(LANES)[:, None] == _lane)

# Shape (13,): each rank's value, from 1 for an ace to 13 for a king.
POINTS = _float32(range(1, KING + 1))

# Shape (13, 13): 1 where two ranks are partners.
PARTNER = _float32(POINTS[:, None] + POINTS == KING)

# Shape (24, 5): 1 where a place in a queue is within each of QUEUE_DEPTHS.
_places = np.arange(MAX_PILE)
WITHIN = _float32(_places[:, None] < QUEUE_DEPTHS)

# Shape (24, 24): [i, j] is positive if place i of a queue comes sooner than place j. It is 0.5 for
# neighbours, and falls with their distance.
_places_between = _places - _places[:, None] - 1
SOONER = _float32(np.where(_places_between >= 0, 0.5 * _powers(QUEUE_DECAY, _places_between), 0))

# An action's vector is a sum of parts: one for its kind of move, and one for each lane or rank that
# it names. A lane has two parts, since its card may go with a hand card or with one on the table.
# These are the numbers of the first part of each group.
MOVE_KINDS = (
    "hand-pyramid",
    "top-pyramid",
    "pyramid-pyramid",
    "pyramid-king",
    "hand-top",
    "hand-king",
    "top-king",
    "discard",
)
FIRST_LANE_PART = 0  # a lane's card, paired with a hand card or removed alone
FIRST_TABLE_LANE_PART = FIRST_LANE_PART + LANES  # paired with the top card or with another lane
FIRST_DISCARD_PART = FIRST_TABLE_LANE_PART + LANES  # the rank that is discarded
FIRST_KIND_PART = FIRST_DISCARD_PART + N_RANKS
N_PARTS = FIRST_KIND_PART + len(MOVE_KINDS)


def _make_action_parts() -> np.ndarray:
    """Make the table of shape (58, 35) that has a 1 for each part of each action."""
    kind_part = {kind: FIRST_KIND_PART + index for index, kind in enumerate(MOVE_KINDS)}
    parts_by_action = []
    for lane in range(LANES):
        parts_by_action.append([kind_part["hand-pyramid"], FIRST_LANE_PART + lane])
    for lane in range(LANES):
        parts_by_action.append([kind_part["top-pyramid"], FIRST_TABLE_LANE_PART + lane])
    for lanes in LANE_PAIRS:
        lane_parts = [FIRST_TABLE_LANE_PART + lane for lane in lanes]
        parts_by_action.append([kind_part["pyramid-pyramid"], *lane_parts])
    for lane in range(LANES):
        parts_by_action.append([kind_part["pyramid-king"], FIRST_LANE_PART + lane])
    for kind in ("hand-top", "hand-king", "top-king"):
        parts_by_action.append([kind_part[kind]])
    for rank_index in range(N_RANKS):
        parts_by_action.append([kind_part["discard"], FIRST_DISCARD_PART + rank_index])

    table = np.zeros((ACTIONS, N_PARTS), np.float32)
    for action, parts in enumerate(parts_by_action):
        table[action, parts] = 1
    return table


ACTION_PARTS = _make_action_parts()
