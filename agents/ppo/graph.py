"""Each observation as a graph of the cards in sight, for the rank network.

Nodes are the games themselves, then each game's pyramid cards, pile cards, hand ranks and, under
the open sight, stock cards. Edges say which cards cover or may pair with which. Nothing names a
card's rank or lane, so mirrored games look alike, and relabelled ones differ only in their score.

Stored weights depend on the relations and their order. To change them, add an architecture.
"""

from typing import Any, NamedTuple

import numpy as np

from p13agents.ppo import inputs
from p13agents.ppo.pairs import find_pairs
from p13agents.ppo.places import (
    ALL_RANKS,
    CARDS_SHAPE,
    DRAWS,
    HAND,
    PLACES,
    PLACES_BENEATH,
    PLACES_ON,
    PLACES_OVER,
    PLACES_UNDER,
    PYRAMID,
    ROWS,
    pair_up,
    rank_at,
    read_cards,
)
from p13agents.ppo.wiring import add_moves, node_at
from p13env import InputError
from p13env.toolkit.compiled import count_bits, entry, kernel, lowest_bit, wide
from p13env.toolkit.game import SIGHTS
from p13env.toolkit.layout import ACTIONS, HAND_COLUMN, KING, PILE_COLUMN

# Relations. Each has its converse in the list, so passing messages is a symmetric operation.
GAME, MAY_PAIR, PARTNER_ELSEWHERE, SAME_RANK, OVER_IT, UNDER_IT, ON_IT, BENEATH_IT = range(8)
RELATIONS = 8
_CONVERSE = np.array([0, 1, 2, 3, UNDER_IT, OVER_IT, BENEATH_IT, ON_IT], np.uint8)
_NEARBY_DRAWS = 4  # a stock card counts as over this many that follow it

MOST_NODES, MOST_EDGES = 53, 1600  # of a game
_PADDING = 128  # matrix libraries tune themselves for each new shape, so shapes should be few


class Graph(NamedTuple):
    """Of arrays, or of tensors."""

    inputs: Any  # (nodes, inputs); the first nodes are the games
    game_of: Any  # (nodes,)
    rank_of: Any  # (nodes,): 0 for a game. It says which memory is a card's, and is no input
    first_card: Any  # (games + 1,): the node of each game's first card
    senders: Any  # (edges,): node * RELATIONS + relation, in the order of their receivers
    first_edge: Any  # (nodes * RELATIONS + 1,)
    moves: Any  # (4, moves): two nodes, the kind, and game * ACTIONS + action
    real_nodes: int = 0  # those before the padding


def build_graph(
    observations: np.ndarray,
    links_cards: bool,
    sight: str = "standard",
    blanked: bool = False,
    reads_pairs: bool = False,
) -> Graph:
    """The graph holds no more than `sight` shows. `blanked` observations may show less."""
    games = len(observations)
    most_nodes = games * MOST_NODES + _PADDING
    columns = inputs.INPUTS + inputs.PAIR_INPUTS * reads_pairs
    columns += inputs.STOCK_INPUTS * (sight == "open")
    graph = Graph(
        np.empty((most_nodes, columns), np.float32),
        np.empty(most_nodes, np.int64),
        np.empty(most_nodes, np.int64),
        np.empty(games + 1, np.int32),
        np.empty(games * MOST_EDGES, np.int32),
        np.empty(most_nodes * RELATIONS + 1, np.int32),
        np.empty((games * ACTIONS + _PADDING, 4), np.int64),
    )
    cards, counts = np.empty((games, *CARDS_SHAPE), np.int64), np.empty(inputs.COUNTS, np.float32)
    if not _read(observations, SIGHTS.index(sight), blanked or sight == "top", cards):
        raise InputError(
            "The rank network cannot read these observations, whose cards do not pair up: remove "
            "the TopOnly wrapper or whatever else changes them, or declare no sight for it"
        )
    pairs = np.empty(len(PLACES_OVER) * reads_pairs, np.int64)
    sizes = _fill(observations, cards, sight == "open", links_cards, pairs, counts, graph)
    return _trimmed(graph, games, *sizes)


def _trimmed(graph: Graph, games: int, nodes: int, edges: int, moves: int) -> Graph:
    padded_nodes, padded_moves = (-(-size // _PADDING) * _PADDING for size in (nodes, moves))
    for by_node in (graph.inputs, graph.game_of, graph.rank_of):
        by_node[nodes:padded_nodes] = 0
    graph.first_edge[nodes * RELATIONS : padded_nodes * RELATIONS + 1] = edges
    graph.moves[moves:padded_moves] = 0, 0, 0, games * ACTIONS  # one spare logit takes these
    return Graph(
        graph.inputs[:padded_nodes],
        graph.game_of[:padded_nodes],
        graph.rank_of[:padded_nodes],
        graph.first_card,
        graph.senders[:edges],
        graph.first_edge[: padded_nodes * RELATIONS + 1],
        graph.moves[:padded_moves].T.copy(),
        nodes,
    )


@entry
def _read(observations: np.ndarray, sight: int, blanked: bool, cards: np.ndarray) -> bool:
    sound = True
    for game in range(len(observations)):
        sound &= read_cards(observations[game], sight, cards[game])
        sound &= blanked or pair_up(cards[game])
    return sound


@entry
def _fill(
    observations: np.ndarray,
    cards: np.ndarray,
    reads_stock: bool,
    links_cards: bool,
    pairs: np.ndarray,
    counts: np.ndarray,
    graph: Graph,
) -> tuple[int, int, int]:
    """Returns the numbers of nodes, edges and moves. With no room for `pairs`, it reads none."""
    edges, moves = _link_games(cards, graph), 0
    for game in range(len(observations)):
        first = wide(graph.first_card[game])
        _describe_nodes(game, observations[game], cards[game], reads_stock, pairs, counts, graph)
        edges = _link_cards(game, cards[game], links_cards, pairs, graph, edges)
        moves = add_moves(game, cards[game, PLACES], first, graph.moves, moves)
    return wide(graph.first_card[len(observations)]), edges, moves


@kernel
def _link_games(cards: np.ndarray, graph: Graph) -> int:
    """Number the cards' nodes, and let each game hear from its own. Returns the edges so far."""
    nodes, edges = len(cards), 0
    for game in range(len(cards)):
        graph.first_card[game] = nodes
        graph.first_edge[game * RELATIONS] = edges
        present, stock = cards[game, PLACES, ALL_RANKS], cards[game, DRAWS, ALL_RANKS]
        for _ in range(count_bits(present) + count_bits(stock)):
            graph.senders[edges] = nodes * RELATIONS + GAME
            nodes, edges = nodes + 1, edges + 1
        for relation in range(1, RELATIONS):
            graph.first_edge[game * RELATIONS + relation] = edges
    graph.first_card[len(cards)] = nodes
    return edges


@kernel
def _take_next(places: int, draws: int) -> tuple[int, int, int, int]:
    """The next node's place, or else its draw, with -1 for the other; and the sets without it."""
    if places:
        return lowest_bit(places), -1, places & (places - 1), draws
    return -1, lowest_bit(draws), places, draws & (draws - 1)


@kernel
def _describe_nodes(
    game: int,
    observation: np.ndarray,
    cards: np.ndarray,
    reads_stock: bool,
    pairs: np.ndarray,
    counts: np.ndarray,
    graph: Graph,
) -> None:
    present, reads_pairs = wide(cards[PLACES, ALL_RANKS]), len(pairs) > 0
    if reads_pairs:
        find_pairs(cards, pairs)
    inputs.count_game(observation, cards[ROWS], present, counts)
    inputs.write_inputs(counts, reads_pairs, reads_stock, graph.inputs[game])
    graph.game_of[game], graph.rank_of[game] = game, 0
    places, draws = present, wide(cards[DRAWS, ALL_RANKS])
    for node in range(graph.first_card[game], graph.first_card[game + 1]):
        place, draw, places, draws = _take_next(places, draws)
        rank = rank_at(place, cards[PLACES]) if draw < 0 else rank_at(draw, cards[DRAWS])
        own, partners = wide(cards[ROWS, rank]), wide(cards[ROWS, KING - rank])
        inputs.count_card(place, own, partners, present, counts)
        inputs.count_rank(rank, own, partners, counts)
        if reads_pairs:
            inputs.count_pairs(place, own, partners, pairs, counts)
        if reads_stock:
            own, partners = wide(cards[DRAWS, rank]), wide(cards[DRAWS, KING - rank])
            inputs.count_draws(draw, own, partners, counts)
        inputs.write_inputs(counts, reads_pairs, reads_stock, graph.inputs[node])
        graph.game_of[node], graph.rank_of[node] = game, rank


@kernel
def _link_cards(
    game: int, cards: np.ndarray, links_cards: bool, pairs: np.ndarray, graph: Graph, edges: int
) -> int:
    """Let each card hear from its game and from related cards. Returns the edges so far."""
    present, stock = wide(cards[PLACES, ALL_RANKS]), wide(cards[DRAWS, ALL_RANKS])
    first = wide(graph.first_card[game])
    first_draw = first + count_bits(present)
    places, draws = present, stock
    for node in range(first, graph.first_card[game + 1]):
        place, draw, places, draws = _take_next(places, draws)
        rank = wide(graph.rank_of[node])
        drops_crossed = len(pairs) > 0 and 0 <= place < HAND_COLUMN
        graph.first_edge[node * RELATIONS] = edges
        graph.senders[edges] = game * RELATIONS + GAME
        edges += 1
        for relation in range(1, RELATIONS):
            graph.first_edge[node * RELATIONS + relation] = edges
            if links_cards:
                related = _related_places(relation, place, rank, cards[PLACES])
                if drops_crossed and relation in (MAY_PAIR, PARTNER_ELSEWHERE):
                    related &= wide(pairs[place]) | HAND
                edges = _add_edges(relation, related, present, first, graph.senders, edges)
            if links_cards and stock:
                related = _related_draws(relation, draw, rank, cards[DRAWS])
                edges = _add_edges(relation, related, stock, first_draw, graph.senders, edges)
    return edges


@kernel
def _add_edges(
    relation: int, related: int, among: int, first: int, senders: np.ndarray, edges: int
) -> int:
    while related:
        sender = node_at(lowest_bit(related), among, first)
        senders[edges] = sender * RELATIONS + wide(_CONVERSE[relation])
        related, edges = related & (related - 1), edges + 1
    return edges


@kernel
def _related_places(relation: int, place: int, rank: int, places: np.ndarray) -> int:
    """The places of the cards that stand in a relation to this one. A stock card's is -1."""
    present, partners = wide(places[ALL_RANKS]), wide(places[KING - rank])
    in_pyramid = 0 <= place < PILE_COLUMN
    if relation == PARTNER_ELSEWHERE:
        return partners & ~PYRAMID if in_pyramid else partners
    if relation == SAME_RANK:
        return wide(places[rank]) & ~(1 << place if place >= 0 else 0)
    if place < 0:
        return 0
    if relation == MAY_PAIR:
        in_line = wide(PLACES_OVER[place]) | wide(PLACES_UNDER[place])
        return partners & PYRAMID & ~in_line if in_pyramid else 0
    if relation == OVER_IT:
        return present & wide(PLACES_OVER[place])
    if relation == UNDER_IT:
        return present & wide(PLACES_UNDER[place])
    return present & wide(PLACES_ON[place] if relation == ON_IT else PLACES_BENEATH[place])


@kernel
def _related_draws(relation: int, draw: int, rank: int, draws: np.ndarray) -> int:
    """The same for an open stock, a chain with the next draw on top. Other cards' draw is -1."""
    stock, itself = wide(draws[ALL_RANKS]), 1 << draw if draw >= 0 else 0
    if relation == PARTNER_ELSEWHERE:
        return wide(draws[KING - rank])
    if relation == SAME_RANK:
        return wide(draws[rank]) & ~itself
    if relation == MAY_PAIR or draw < 0:
        return 0
    reach = _NEARBY_DRAWS if relation in (OVER_IT, UNDER_IT) else 1
    following = (1 << reach) - 1
    if relation in (OVER_IT, ON_IT):
        return stock & ((following << draw) >> reach)
    return stock & (following << (draw + 1))
