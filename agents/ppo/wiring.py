"""Which cards each action would take, for the rank network."""

import numpy as np

from p13agents.ppo.places import ALL_RANKS, HAND, LANE, PLACES_OVER, PYRAMID, TOP, rank_at
from p13env.toolkit.compiled import count_bits, kernel, lowest_bit, wide
from p13env.toolkit.layout import (
    ACTIONS,
    DISCARD,
    HAND_COLUMN,
    HAND_KING,
    HAND_LANE,
    HAND_TOP,
    KING,
    LANE_KING,
    LANE_LANE,
    LANE_PAIRS,
    LANES,
    PILE_COLUMN,
    TOP_KING,
    TOP_LANE,
)

PAIR, LONE_KING, DISCARDING = range(3)
KINDS_OF_MOVE = 3

_PAIR_ACTION = np.zeros((LANES, LANES), np.uint8)
for _pair, (_a, _b) in enumerate(LANE_PAIRS):
    _PAIR_ACTION[_a, _b] = LANE_LANE + _pair


@kernel
def node_at(place: int, present: int, first: int) -> int:
    """A game's nodes follow its `first`, in the order of their places."""
    return first + count_bits(present & ((1 << place) - 1))


@kernel
def add_moves(game: int, places: np.ndarray, first: int, moves: np.ndarray, count: int) -> int:
    """Append a game's moves to the `count` that there are. Returns the new count."""
    present = wide(places[ALL_RANKS])
    waiting = _in_play(present)
    while waiting:
        place = lowest_bit(waiting)
        waiting &= waiting - 1
        rank, node = rank_at(place, places), node_at(place, present, first)
        if place >= HAND_COLUMN:
            count = _add_move(moves, count, node, node, DISCARDING, game, DISCARD + rank - 1)
        if rank == KING:
            count = _add_move(moves, count, node, node, LONE_KING, game, _king_action(place))
        partners = waiting & wide(places[KING - rank])
        while partners and place < HAND_COLUMN:  # two hand cards cannot pair
            other = lowest_bit(partners)
            partners &= partners - 1
            partner = node_at(other, present, first)
            count = _add_move(moves, count, node, partner, PAIR, game, _pair_action(place, other))
    return count


@kernel
def _in_play(present: int) -> int:
    in_play, waiting = present & (HAND | TOP), present & PYRAMID
    while waiting:
        place = lowest_bit(waiting)
        waiting &= waiting - 1
        is_free = (present & wide(PLACES_OVER[place])) == 0
        in_play |= is_free << place
    return in_play


@kernel
def _king_action(place: int) -> int:
    if place < PILE_COLUMN:
        return LANE_KING + wide(LANE[place])
    return TOP_KING if place == PILE_COLUMN else HAND_KING


@kernel
def _pair_action(place: int, other: int) -> int:
    """The action that pairs two cards in play, `place` < `other`."""
    if place == PILE_COLUMN:
        return HAND_TOP
    lane = wide(LANE[place])
    if other >= PILE_COLUMN:
        return lane + (TOP_LANE if other == PILE_COLUMN else HAND_LANE)
    return wide(_PAIR_ACTION[min(lane, wide(LANE[other])), max(lane, wide(LANE[other]))])


@kernel
def _add_move(
    moves: np.ndarray, count: int, node: int, other: int, kind: int, game: int, action: int
) -> int:
    move = moves[count]
    move[0], move[1], move[2], move[3] = node, other, kind, game * ACTIONS + action
    return count + 1
