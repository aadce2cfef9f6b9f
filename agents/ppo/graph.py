"""The rank network's inputs: each observation as a graph of the cards in sight.

Nodes are the games themselves, then each game's pyramid cards, pile cards and hand ranks. A node
holds counts, and edges say which cards cover or may pair with which. Nothing here names a rank
or a lane, so relabelled and mirrored games look alike, and nothing here searches.

Stored weights depend on every table in this file. To change one, add an architecture.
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
    HAND_SIZES,
    HAND_TOP,
    KING,
    LANE_KING,
    LANE_LANE,
    LANE_PAIRS,
    LANES,
    MAX_SEATS,
    OBSERVATION_SIZE,
    OVER,
    PILE_COLUMN,
    PYRAMID_SIZE,
    SLOT_PLACES,
    STOCK_SIZES,
    TOP_KING,
    TOP_LANE,
    UNDER,
    UNSEEN_COLUMN,
)
from p13env.engine.observation import read_row
from p13env.errors import InputError
from p13env.view import HIDDEN_COUNTS

__all__: list[str] = []

# A card's place is a bit: a pyramid slot, a depth in the pile, or one of ten places in the hand.
_PLACES = HAND_COLUMN + 10
_PYRAMID = (1 << PILE_COLUMN) - 1
_PILE = (1 << HAND_COLUMN) - 1 - _PYRAMID
_HAND = (1 << _PLACES) - 1 - _PILE - _PYRAMID
_OVER, _UNDER, _ON, _BENEATH = np.zeros((4, _PLACES), np.int64)
_OVER[:PYRAMID_SIZE], _UNDER[:PYRAMID_SIZE] = OVER, UNDER
for _place in range(PILE_COLUMN, HAND_COLUMN):
    _OVER[_place], _UNDER[_place] = _PILE & (1 << _place) - 1, _PILE & -(2 << _place)
for _place in range(HAND_COLUMN):
    _step = SLOT_PLACES[_place][0] + 1 if _place < PYRAMID_SIZE else -1
    _ON[_place] = _OVER[_place] & (3 if _place < PYRAMID_SIZE else 1) << _place + _step
    for _other in range(HAND_COLUMN):
        _BENEATH[_other] |= (_ON[_place] >> _other & 1) << _place
_OVER, _UNDER, _ON, _BENEATH = (table.copy() for table in (_OVER, _UNDER, _ON, _BENEATH))
_ROW, _LANE = (np.array(column, np.uint8) for column in zip(*SLOT_PLACES, strict=True))
_PAIR_ACTION = np.zeros((LANES, LANES), np.uint8)
for _pair, (_a, _b) in enumerate(LANE_PAIRS):
    _PAIR_ACTION[_a, _b] = LANE_LANE + _pair

# The counts of a node. Those before COVERED_BY are read straight off the observation.
(
    IS_GAME, IN_PYRAMID, IN_PILE, IN_HAND, IS_KING, DEPTH, SAME_IN_HAND, SAME_UNSEEN,
    STOCK, AT_TABLE, NEXT_HAND, FEWEST_IN_OTHER_HANDS,
    COVERED_BY, BLOCKS, PARTNERS_BESIDE, PARTNERS_OVER, PARTNERS_UNDER, PARTNERS_FREE,
    PARTNERS_IN_HAND, PARTNERS_IN_PILE, PARTNERS_UNSEEN, PARTNERS_OUTSIDE, PARTNER_ON_TOP,
    SAME_BESIDE, SAME_OVER, SAME_UNDER, SAME_IN_PILE, SHORTAGE,
    PYRAMID_PARTNER_COVER, PILE_PARTNER_DEPTH, CARDS_LEFT, PILE_SIZE, HAND_SIZE, SCORE,
    _COUNTS,
) = range(35)  # fmt: skip
_FAR = 12  # the cover or depth of a partner that is not there
_SHORTAGE_ZERO = 3


def _steps(count: int, levels: int, first: int = 0) -> list[tuple[int, int, float]]:
    """Inputs that say "at least 1", "at least 2", ..."""
    return [(count, level, 1.0) for level in range(first, first + levels)]


def _ramp(count: int, most: int) -> list[tuple[int, int, float]]:
    return [(count, 0, 1 / most)]


_RAW = [
    *(_steps(flag, 1)[0] for flag in (IS_GAME, IN_PYRAMID, IN_PILE, IN_HAND, IS_KING, AT_TABLE)),
    *_ramp(DEPTH, 8), *_steps(SAME_IN_HAND, 2), *_steps(SAME_UNSEEN, 2),
    *_ramp(STOCK, 18), *_ramp(STOCK, 4), *_ramp(NEXT_HAND, 5), *_ramp(FEWEST_IN_OTHER_HANDS, 3),
]  # fmt: skip
_DERIVED = [
    *_steps(COVERED_BY, 2), *_ramp(COVERED_BY, 14), *_ramp(BLOCKS, 14), *_steps(BLOCKS, 1),
    *_steps(PARTNERS_BESIDE, 3), *_steps(PARTNERS_OVER, 2), *_steps(PARTNERS_UNDER, 2),
    *_steps(PARTNERS_FREE, 1), *_steps(PARTNERS_IN_HAND, 2), *_steps(PARTNERS_IN_PILE, 2),
    *_steps(PARTNERS_UNSEEN, 3), *_steps(PARTNERS_OUTSIDE, 4), *_steps(PARTNER_ON_TOP, 1),
    *_steps(SAME_BESIDE, 3), *_steps(SAME_OVER, 2), *_steps(SAME_UNDER, 2),
    *_steps(SAME_IN_PILE, 2), *_steps(SHORTAGE, 6, first=1),
    *_ramp(PYRAMID_PARTNER_COVER, _FAR), *_ramp(PYRAMID_PARTNER_COVER, 3),
    *_ramp(PILE_PARTNER_DEPTH, _FAR), *_ramp(PILE_PARTNER_DEPTH, 3),
    *_ramp(CARDS_LEFT, 28), *_ramp(PILE_SIZE, 16), *_ramp(HAND_SIZE, 10), *_ramp(SCORE, 280),
]  # fmt: skip
RAW_INPUTS, INPUTS = len(_RAW), len(_RAW + _DERIVED)
_SOURCE, _OFFSET, _SCALE = (
    np.array(column, dtype)
    for column, dtype in zip(
        zip(*_RAW, *_DERIVED, strict=True), (np.uint8, np.float32, np.float32), strict=True
    )
)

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
        observations, links_cards, rows, np.empty(_COUNTS, np.float32), graph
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
def _read_places(observation: np.ndarray, places: np.ndarray, rows: np.ndarray) -> int:
    """Fill in each rank's row and set of places. Returns all places, or -1 for no real game."""
    present = in_hand = 0
    places[0] = rows[0] = 0
    for rank in range(1, KING + 1):
        row = rows[rank] = read_row(observation, rank)
        places[rank] = row & (_PYRAMID | _PILE)
        if row >> HAND_COLUMN & 15:
            places[rank] |= 1 << HAND_COLUMN + min(in_hand, 9)
            in_hand += 1
        if present & places[rank] or count_bits(row) > 4:
            return -1
        present |= wide(places[rank])
    for low in range(1, 7):
        if count_bits(rows[low]) != count_bits(rows[KING - low]):
            return -1
    return present


@kernel
def _size_at(observation: np.ndarray, start: int, choices: int) -> int:
    for size in range(choices):
        if observation[start + size]:
            return size
    return -1


@kernel
def _count_game(
    observation: np.ndarray, rows: np.ndarray, present: int, counts: np.ndarray
) -> None:
    """The counts that all nodes of a game share."""
    for index in range(_COUNTS):
        counts[index] = 0
    for rank in range(1, KING + 1):
        counts[STOCK] += count_bits(rows[rank] >> UNSEEN_COLUMN)
        counts[HAND_SIZE] += count_bits(rows[rank] >> HAND_COLUMN & 15)
        counts[SCORE] += rank * count_bits(rows[rank] & _PYRAMID)
    counts[CARDS_LEFT] = count_bits(present & _PYRAMID)
    counts[PILE_SIZE] = count_bits(present & _PILE)
    if len(observation) > OBSERVATION_SIZE:
        counts[AT_TABLE] = 1
        counts[STOCK] = _size_at(observation, OBSERVATION_SIZE, STOCK_SIZES)
        hands = OBSERVATION_SIZE + STOCK_SIZES
        fewest = _size_at(observation, hands + HAND_SIZES, HAND_SIZES)
        counts[NEXT_HAND] = fewest
        for turn in range(2, MAX_SEATS):
            size = _size_at(observation, hands + turn * HAND_SIZES, HAND_SIZES)
            fewest = min(fewest, size) if size >= 0 else fewest
        counts[FEWEST_IN_OTHER_HANDS] = fewest


@kernel
def _count_card(place: int, own: int, partners: int, present: int, counts: np.ndarray) -> None:
    """`own` and `partners` are the observation's rows of the card's rank and of its partner's."""
    over, under = present & wide(_OVER[place]), present & wide(_UNDER[place])
    beside = _PYRAMID & ~(over | under | 1 << place)
    counts[IS_GAME] = 0
    counts[IN_PYRAMID] = place < PILE_COLUMN
    counts[IN_PILE] = PILE_COLUMN <= place < HAND_COLUMN
    counts[IN_HAND] = place >= HAND_COLUMN
    counts[DEPTH] = LANES - 1 - wide(_ROW[place]) if place < PILE_COLUMN else count_bits(over)
    counts[COVERED_BY], counts[BLOCKS] = count_bits(over), count_bits(under)
    counts[SAME_BESIDE], counts[PARTNERS_BESIDE] = (
        count_bits(own & beside),
        count_bits(partners & beside),
    )
    counts[SAME_OVER], counts[PARTNERS_OVER] = count_bits(own & over), count_bits(partners & over)
    counts[SAME_UNDER] = count_bits(own & under)
    counts[PARTNERS_UNDER] = count_bits(partners & under)
    cover, free, others = _FAR, 0, partners & beside
    while others:
        on_partner = count_bits(present & _OVER[lowest_bit(others)])
        cover, free, others = min(cover, on_partner), free + (on_partner == 0), others & others - 1
    counts[PYRAMID_PARTNER_COVER], counts[PARTNERS_FREE] = cover, free


@kernel
def _count_rank(rank: int, own: int, partners: int, counts: np.ndarray) -> None:
    outside = count_bits(partners & ~_PYRAMID)
    counts[IS_KING] = rank == KING
    counts[SAME_IN_HAND] = count_bits(own >> HAND_COLUMN & 15)
    counts[SAME_IN_PILE] = count_bits(own & _PILE)
    counts[SAME_UNSEEN] = count_bits(own >> UNSEEN_COLUMN)
    counts[PARTNERS_IN_HAND] = count_bits(partners >> HAND_COLUMN & 15)
    counts[PARTNERS_IN_PILE] = count_bits(partners & _PILE)
    counts[PARTNERS_UNSEEN] = count_bits(partners >> UNSEEN_COLUMN)
    counts[PARTNERS_OUTSIDE] = outside
    counts[PARTNER_ON_TOP] = partners >> PILE_COLUMN & 1
    counts[SHORTAGE] = (count_bits(own & _PYRAMID) - outside + _SHORTAGE_ZERO) * (rank != KING)
    in_pile = partners & _PILE
    counts[PILE_PARTNER_DEPTH] = lowest_bit(in_pile) - PILE_COLUMN if in_pile else _FAR


@kernel
def _write_inputs(counts: np.ndarray, out: np.ndarray) -> None:
    for column in range(INPUTS):
        scaled = (counts[_SOURCE[column]] - _OFFSET[column]) * _SCALE[column]
        out[column] = min(max(scaled, np.float32(0)), np.float32(1))


@kernel
def _related(relation: int, place: int, same: int, partners: int, present: int) -> int:
    """The places of the cards that stand in a relation to this one."""
    in_pyramid = place < PILE_COLUMN
    if relation == MAY_PAIR:
        return partners & _PYRAMID & ~wide(_OVER[place] | _UNDER[place]) if in_pyramid else 0
    if relation == PARTNER_ELSEWHERE:
        return partners & ~_PYRAMID if in_pyramid else partners
    if relation == SAME_RANK:
        return same & ~(1 << place)
    if relation == OVER_IT:
        return present & wide(_OVER[place])
    if relation == UNDER_IT:
        return present & wide(_UNDER[place])
    return present & wide(_ON[place] if relation == ON_IT else _BENEATH[place])


@kernel
def _node(place: int, present: int, first: int) -> int:
    return first + count_bits(present & (1 << place) - 1)


@kernel
def _rank_at(place: int, places: np.ndarray) -> int:
    rank = 0
    for other in range(1, KING + 1):
        rank += other * (wide(places[other]) >> place & 1)
    return rank


@kernel
def _pair_action(place: int, other: int) -> int:
    """The action that pairs two cards in play, `place` < `other`."""
    if place >= PILE_COLUMN:
        return HAND_TOP if place == PILE_COLUMN else -1  # two hand cards cannot pair
    lane = wide(_LANE[place])
    if other >= PILE_COLUMN:
        return lane + (TOP_LANE if other == PILE_COLUMN else HAND_LANE)
    return wide(_PAIR_ACTION[min(lane, wide(_LANE[other])), max(lane, wide(_LANE[other]))])


@kernel
def _add_moves(
    game: int, places: np.ndarray, present: int, first: int, moves: np.ndarray, count: int
) -> int:
    """Wire each action to the cards that it would take."""
    in_play, others = present & (_HAND | 1 << PILE_COLUMN), present & _PYRAMID
    while others:
        place = lowest_bit(others)
        others &= others - 1
        in_play |= (present & wide(_OVER[place]) == 0) << place
    others = in_play
    while others:
        place = lowest_bit(others)
        others &= others - 1
        rank, node = _rank_at(place, places), _node(place, present, first)
        if place >= HAND_COLUMN:
            count = _add_move(moves, count, node, node, DISCARDING, game, DISCARD + rank - 1)
        if rank == KING:
            action = HAND_KING if place >= HAND_COLUMN else TOP_KING
            action = LANE_KING + wide(_LANE[place]) if place < PILE_COLUMN else action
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
        present = _read_places(observations[game], places, rows)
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
        _count_game(observations[game], rows, present, counts)
        counts[IS_GAME] = 1
        _write_inputs(counts, graph.inputs[game])
        graph.game_of[game] = game
        waiting = present
        for node in range(first, graph.first_card[game + 1]):
            place = lowest_bit(waiting)
            waiting &= waiting - 1
            rank = _rank_at(place, places)
            _count_card(place, wide(rows[rank]), wide(rows[KING - rank]), present, counts)
            _count_rank(rank, wide(rows[rank]), wide(rows[KING - rank]), counts)
            _write_inputs(counts, graph.inputs[node])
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
