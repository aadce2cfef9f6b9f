"""Finding the cards that each action would take, so that the network can score it from them.

A *move* is an action together with its cards. Only actions whose cards fit together are moves.
`places.py` defines places and partners. Every set is an integer with a bit for each member.
"""

import numpy as np

from p13agents.ppo.rank_network.places import (
    ALL_RANKS,
    HAND,
    LANE,
    PILE_TOP,
    PLACES_OVER,
    PYRAMID,
    node_at,
    rank_at,
    without_lowest_bit,
)
from p13env.toolkit.compiled import kernel, lowest_bit, wide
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

# A move is stored as four numbers:
FIRST_NODE = 0  # the node of one of its cards
SECOND_NODE = 1  # the node of the other, or the same node again if it takes one card
KIND = 2  # one of the kinds below
LOGIT_INDEX = 3  # where its logit goes among those of the batch: game * ACTIONS + action
N_MOVE_FIELDS = 4

# The kinds of move.
_PAIRING = 0
_REMOVING_KING = 1
_DISCARDING = 2
N_MOVE_KINDS = 3


def _lane_pair_actions() -> np.ndarray:
    """Return the table of the action that pairs two lanes, with the lower lane first."""
    actions = np.zeros((LANES, LANES), np.uint8)
    for index, (lower_lane, higher_lane) in enumerate(LANE_PAIRS):
        actions[lower_lane, higher_lane] = LANE_LANE + index
    return actions


_LANE_PAIR_ACTIONS = _lane_pair_actions()


@kernel
def add_moves(
    game: int, places_by_rank: np.ndarray, first_node: int, moves: np.ndarray, n_moves: int
) -> int:
    """Append a game's moves to `moves`, and return the new number of moves.

    Args:
        game: the game's index in the batch.
        places_by_rank: the places of each rank's cards.
        first_node: the node of the game's first card.
        moves: the batch's moves, with a row for each.
        n_moves: how many rows of `moves` are filled so far.
    """
    occupied = wide(places_by_rank[ALL_RANKS])
    first_logit = game * ACTIONS
    unvisited = _playable_places(occupied)
    while unvisited:
        place = lowest_bit(unvisited)
        unvisited = without_lowest_bit(unvisited)
        rank = rank_at(place, places_by_rank)
        node = node_at(place, occupied, first_node)
        is_in_hand = place >= HAND_COLUMN

        if is_in_hand:
            action = DISCARD + rank - 1
            _write_move(moves[n_moves], _DISCARDING, node, node, first_logit + action)
            n_moves += 1
        if rank == KING:
            action = _king_action(place)
            _write_move(moves[n_moves], _REMOVING_KING, node, node, first_logit + action)
            n_moves += 1
        if is_in_hand:
            continue  # all later places are in the hand too, and two such cards cannot pair

        partners = unvisited & wide(places_by_rank[KING - rank])
        while partners:
            partner = lowest_bit(partners)
            partners = without_lowest_bit(partners)
            partner_node = node_at(partner, occupied, first_node)
            action = _pair_action(place, partner)
            _write_move(moves[n_moves], _PAIRING, node, partner_node, first_logit + action)
            n_moves += 1
    return n_moves


@kernel
def _playable_places(occupied: int) -> int:
    """Return the places of the hand's cards, the top of the pile and the pyramid's free cards."""
    playable = occupied & (HAND | PILE_TOP)
    unvisited = occupied & PYRAMID
    while unvisited:
        place = lowest_bit(unvisited)
        unvisited = without_lowest_bit(unvisited)
        # Shifting this mask of 0 or 1 avoids a branch that could not be predicted.
        is_free = (occupied & wide(PLACES_OVER[place])) == 0
        playable |= is_free << place
    return playable


@kernel
def _king_action(place: int) -> int:
    """Return the action that removes a playable king."""
    if place < PILE_COLUMN:
        return LANE_KING + wide(LANE[place])
    if place == PILE_COLUMN:
        return TOP_KING
    return HAND_KING


@kernel
def _pair_action(place: int, later_place: int) -> int:
    """Return the action that pairs two playable cards. The pyramid comes first, the hand last."""
    if place == PILE_COLUMN:
        return HAND_TOP
    lane = wide(LANE[place])
    if later_place == PILE_COLUMN:
        return TOP_LANE + lane
    if later_place > PILE_COLUMN:
        return HAND_LANE + lane
    other_lane = wide(LANE[later_place])
    return wide(_LANE_PAIR_ACTIONS[min(lane, other_lane), max(lane, other_lane)])


@kernel
def _write_move(
    move: np.ndarray, kind: int, first_node: int, second_node: int, logit_index: int
) -> None:
    """Fill in the four numbers of one move."""
    move[FIRST_NODE] = first_node
    move[SECOND_NODE] = second_node
    move[KIND] = kind
    move[LOGIT_INDEX] = logit_index
