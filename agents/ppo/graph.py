"""Each observation as a graph of the cards in sight, for the rank network.

Nodes are the games themselves, then each game's pyramid cards, pile cards and hand ranks. Edges
say which cards cover or may pair with which. Nothing names a card's rank or lane, so mirrored
games look alike, and relabelled ones differ only in their score.

Stored weights depend on the relations and their order. To change them, add an architecture.
"""

from typing import NamedTuple

import numpy as np

from p13env.engine.bits import count_bits, lowest_bit, wide
from p13env.engine.jit import entry, kernel
from p13env.engine.layout import (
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
from p13env.plain.view import HIDDEN_COUNTS
from p13env.support.errors import InputError

from .inputs import COUNTS, INPUTS, IS_GAME, count_card, count_game, count_rank, write_inputs
from .places import (
    HAND,
    LANE,
    PLACES_BENEATH,
    PLACES_ON,
    PLACES_OVER,
    PLACES_UNDER,
    PYRAMID,
    rank_at,
    read_places,
)

_PAIR_ACTION = np.zeros((LANES, LANES), np.uint8)
for _pair, (_a, _b) in enumerate(LANE_PAIRS):
    _PAIR_ACTION[_a, _b] = LANE_LANE + _pair

# Relations. Each has its converse in the list, so passing messages is a symmetric operation.
GAME, MAY_PAIR, PARTNER_ELSEWHERE, SAME_RANK, OVER_IT, UNDER_IT, ON_IT, BENEATH_IT = range(8)
RELATIONS = 8
_CONVERSE = np.array([0, 1, 2, 3, UNDER_IT, OVER_IT, BENEATH_IT, ON_IT], np.uint8)

PAIR, LONE_KING, DISCARDING = range(3)  # kinds of move

_MOST_NODES, _MOST_EDGES, _MOST_MOVES = 53, 1600, ACTIONS
_PADDING = 128  # matrix libraries tune themselves for each new shape, so shapes should be few


class Graph(NamedTuple):
    inputs: np.ndarray  # (nodes, INPUTS); the first nodes are the games
    game_of: np.ndarray  # (nodes,)
    first_card: np.ndarray  # (games + 1,): the node of each game's first card
    senders: np.ndarray  # (edges,): node * RELATIONS + relation
    first_edge: np.ndarray  # (nodes * RELATIONS + 1,)
    moves: np.ndarray  # (4, moves): two nodes, the kind, and game * ACTIONS + action


def build_graph(observations: np.ndarray, links_cards: bool) -> Graph:
    games = len(observations)
    most_nodes = games * _MOST_NODES + _PADDING
    graph = Graph(
        np.empty((most_nodes, INPUTS), np.float32),
        np.empty(most_nodes, np.int64),
        np.empty(games + 1, np.int32),
        np.empty(games * _MOST_EDGES, np.int32),
        np.empty(most_nodes * RELATIONS + 1, np.int32),
        np.empty((games * _MOST_MOVES + _PADDING, 4), np.int64),
    )
    rows = np.empty((games, 2 * (KING + 1)), np.int64)
    nodes, edges, moves = _fill(
        observations, links_cards, rows, np.empty(COUNTS, np.float32), graph
    )
    if nodes < 0:
        raise InputError(f"The rank network cannot read these observations: {HIDDEN_COUNTS}")
    padded_nodes, padded_moves = (-(-size // _PADDING) * _PADDING for size in (nodes, moves))
    graph.inputs[nodes:padded_nodes] = graph.game_of[nodes:padded_nodes] = 0
    graph.first_edge[nodes * RELATIONS : padded_nodes * RELATIONS + 1] = edges
    graph.moves[moves:padded_moves] = 0, 0, 0, games * ACTIONS  # one spare logit takes these
    return Graph(
        graph.inputs[:padded_nodes],
        graph.game_of[:padded_nodes],
        graph.first_card,
        graph.senders[:edges],
        graph.first_edge[: padded_nodes * RELATIONS + 1],
        graph.moves[:padded_moves].T.copy(),
    )


@kernel
def _related(relation: int, place: int, same: int, partners: int, present: int) -> int:
    """The places of the cards that stand in a relation to this one."""
    in_pyramid = place < PILE_COLUMN
    if relation == MAY_PAIR:
        return (
            partners & PYRAMID & ~wide(PLACES_OVER[place] | PLACES_UNDER[place])
            if in_pyramid
            else 0
        )
    if relation == PARTNER_ELSEWHERE:
        return partners & ~PYRAMID if in_pyramid else partners
    if relation == SAME_RANK:
        return same & ~(1 << place)
    if relation == OVER_IT:
        return present & wide(PLACES_OVER[place])
    if relation == UNDER_IT:
        return present & wide(PLACES_UNDER[place])
    return present & wide(PLACES_ON[place] if relation == ON_IT else PLACES_BENEATH[place])


@kernel
def _node(place: int, present: int, first: int) -> int:
    return first + count_bits(present & (1 << place) - 1)


@kernel
def _pair_action(place: int, other: int) -> int:
    """The action that pairs two cards in play, `place` < `other`."""
    if place >= PILE_COLUMN:
        return HAND_TOP if place == PILE_COLUMN else -1  # two hand cards cannot pair
    lane = wide(LANE[place])
    if other >= PILE_COLUMN:
        return lane + (TOP_LANE if other == PILE_COLUMN else HAND_LANE)
    return wide(_PAIR_ACTION[min(lane, wide(LANE[other])), max(lane, wide(LANE[other]))])


@kernel
def _add_moves(
    game: int, places: np.ndarray, present: int, first: int, moves: np.ndarray, count: int
) -> int:
    """Wire each action to the cards that it would take."""
    in_play, others = present & (HAND | 1 << PILE_COLUMN), present & PYRAMID
    while others:
        place = lowest_bit(others)
        others &= others - 1
        in_play |= (present & wide(PLACES_OVER[place]) == 0) << place
    others = in_play
    while others:
        place = lowest_bit(others)
        others &= others - 1
        rank, node = rank_at(place, places), _node(place, present, first)
        if place >= HAND_COLUMN:
            count = _add_move(moves, count, node, node, DISCARDING, game, DISCARD + rank - 1)
        if rank == KING:
            action = HAND_KING if place >= HAND_COLUMN else TOP_KING
            action = LANE_KING + wide(LANE[place]) if place < PILE_COLUMN else action
            count = _add_move(moves, count, node, node, LONE_KING, game, action)
        partners = others & wide(places[KING - rank])
        while partners:
            other = lowest_bit(partners)
            partners &= partners - 1
            action = _pair_action(place, other)
            if action >= 0:
                partner = _node(other, present, first)
                count = _add_move(moves, count, node, partner, PAIR, game, action)
    return count


@kernel
def _add_move(
    moves: np.ndarray, count: int, node: int, other: int, kind: int, game: int, action: int
) -> int:
    move = moves[count]
    move[0], move[1], move[2], move[3] = node, other, kind, game * ACTIONS + action
    return count + 1


@entry
def _fill(
    observations: np.ndarray,
    links_cards: bool,
    scratch: np.ndarray,
    counts: np.ndarray,
    graph: Graph,
) -> tuple[int, int, int]:
    """Returns the numbers of nodes, edges and moves; -1 nodes if an observation is no game's."""
    games = len(observations)
    nodes, edges, moves = games, 0, 0
    # The games' own edges come first, since edges are stored in the order of their nodes.
    for game in range(games):
        places, rows = scratch[game, : KING + 1], scratch[game, KING + 1 :]
        present = read_places(observations[game], places, rows)
        if present < 0:
            return -1, 0, 0
        graph.first_card[game] = nodes
        graph.first_edge[game * RELATIONS] = edges
        for _ in range(count_bits(present)):
            graph.senders[edges] = nodes * RELATIONS + GAME
            nodes, edges = nodes + 1, edges + 1
        for relation in range(1, RELATIONS):
            graph.first_edge[game * RELATIONS + relation] = edges
    graph.first_card[games] = nodes

    for game in range(games):
        places, rows = scratch[game, : KING + 1], scratch[game, KING + 1 :]
        present, first = 0, wide(graph.first_card[game])
        for rank in range(1, KING + 1):
            present |= wide(places[rank])
        count_game(observations[game], rows, present, counts)
        counts[IS_GAME] = 1
        write_inputs(counts, graph.inputs[game])
        graph.game_of[game] = game
        waiting = present
        for node in range(first, graph.first_card[game + 1]):
            place = lowest_bit(waiting)
            waiting &= waiting - 1
            rank = rank_at(place, places)
            count_card(place, wide(rows[rank]), wide(rows[KING - rank]), present, counts)
            count_rank(rank, wide(rows[rank]), wide(rows[KING - rank]), counts)
            write_inputs(counts, graph.inputs[node])
            graph.game_of[node] = game
            graph.first_edge[node * RELATIONS] = edges
            graph.senders[edges] = game * RELATIONS + GAME
            edges += 1
            same, partners = wide(places[rank]), wide(places[KING - rank])
            for relation in range(1, RELATIONS):
                graph.first_edge[node * RELATIONS + relation] = edges
                related = _related(relation, place, same, partners, present) * links_cards
                while related:
                    sender = _node(lowest_bit(related), present, first)
                    graph.senders[edges] = sender * RELATIONS + _CONVERSE[relation]
                    related, edges = related & related - 1, edges + 1
        moves = _add_moves(game, places, present, first, graph.moves, moves)
    return nodes, edges, moves
