"""Turning a batch of observations into one graph of the cards in sight, for the rank network.

The first nodes stand for the games themselves. Then come each game's cards: those of the pyramid,
those of the pile, one node for each rank in the hand and, under the open sight, those of the stock.
Edges say which cards cover or may pair with which. No input names a card's rank or lane, so
mirrored games look alike, and games with relabelled ranks differ only in their score.

`places.py` defines places, draws and a game's `cards`; `edges.py` defines the relations and how
messages are numbered; and `wiring.py` defines moves. Compiled code allocates nothing, so
`build_graph` makes arrays that are large enough, has them filled, and trims them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from p13agents.ppo.rank_network.counts import (
    N_COUNTS,
    count_card,
    count_draws,
    count_game,
    count_pairs,
    count_rank,
)
from p13agents.ppo.rank_network.edges import (
    GAME,
    MAY_PAIR,
    N_RELATIONS,
    PARTNER_ELSEWHERE,
    add_edges,
    related_draws,
    related_places,
)
from p13agents.ppo.rank_network.inputs import count_inputs, write_inputs
from p13agents.ppo.rank_network.pairs import find_pairs
from p13agents.ppo.rank_network.places import (
    ALL_RANKS,
    CARDS_SHAPE,
    DRAWS,
    HAND,
    N_PLACES,
    NO_DRAW,
    NO_PLACE,
    PLACES,
    ROWS,
    rank_at,
    ranks_pair_up,
    read_cards,
    without_lowest_bit,
)
from p13agents.ppo.rank_network.wiring import LOGIT_INDEX, N_MOVE_FIELDS, add_moves
from p13env import InputError
from p13env.toolkit.compiled import count_bits, entry, kernel, lowest_bit, wide
from p13env.toolkit.game import SIGHTS
from p13env.toolkit.layout import ACTIONS, DECK_SIZE, HAND_COLUMN, KING

MAX_NODES_PER_GAME = DECK_SIZE + 1
MAX_EDGES_PER_GAME = 1600
# The numbers of nodes and moves are padded to a multiple of this. Matrix libraries tune themselves
# for each new shape, so shapes should be few.
_PADDING = 128


class Graph(NamedTuple):
    """The graph of a batch of games. Its arrays are all NumPy's, or all torch's.

    Attributes:
        inputs: (nodes, inputs), the numbers that describe each node.
        game_of: (nodes,), the game that each node belongs to.
        rank_of: (nodes,), each card's rank, and 0 for a game. It is not an input: it only says
            which of the recurrent network's memories belongs to a node.
        first_card: (games + 1,), the node of each game's first card, and then the end of the last.
        senders: (edges,), the message that each edge carries, in the order of the receivers.
        first_edge: (nodes * N_RELATIONS + 1,), where the edges of each received sum begin.
        moves: (N_MOVE_FIELDS, moves), a column for each move, in the order of the games.
        n_real_nodes: the number of nodes before the padding.
    """

    inputs: Any
    game_of: Any
    rank_of: Any
    first_card: Any
    senders: Any
    first_edge: Any
    moves: Any
    n_real_nodes: int = 0


def build_graph(
    observations: np.ndarray,
    links_cards: bool,
    sight: str = "standard",
    allows_blanks: bool = False,
    reads_pairs: bool = False,
) -> Graph:
    """Build the graph of a batch of observations.

    Args:
        observations: (games, observation size).
        links_cards: whether cards have edges to each other, as well as to their game.
        sight: the graph holds no more than this sight shows.
        allows_blanks: whether the observations may show less than `sight` does.
        reads_pairs: whether to add the pair inputs, and to leave out the edges of crossed pairs.

    Raises:
        InputError: if no game could look like one of the observations.
    """
    n_games = len(observations)
    cards = np.empty((n_games, *CARDS_SHAPE), np.int64)
    may_lack_cards = allows_blanks or sight == "top"
    if not _read_games(observations, SIGHTS.index(sight), may_lack_cards, cards):
        raise InputError(
            "The rank network cannot read these observations, whose cards do not pair up: remove "
            "the TopOnly wrapper or whatever else changes them, or declare no sight for it"
        )

    reads_stock = sight == "open"
    graph = _empty_graph(n_games, count_inputs(reads_pairs, reads_stock))
    pairs = np.empty(N_PLACES if reads_pairs else 0, np.int64)
    counts = np.empty(N_COUNTS, np.float32)
    n_nodes, n_edges, n_moves = _fill_graph(
        graph, observations, cards, reads_stock, links_cards, pairs, counts
    )
    return _trim_graph(graph, n_nodes, n_edges, n_moves)


def _empty_graph(n_games: int, n_inputs: int) -> Graph:
    """Allocate room for any graph of so many games. Until it is trimmed, each move is a row."""
    max_nodes = n_games * MAX_NODES_PER_GAME + _PADDING
    max_moves = n_games * ACTIONS + _PADDING
    return Graph(
        inputs=np.empty((max_nodes, n_inputs), np.float32),
        game_of=np.empty(max_nodes, np.int64),
        rank_of=np.empty(max_nodes, np.int64),
        first_card=np.empty(n_games + 1, np.int32),
        senders=np.empty(n_games * MAX_EDGES_PER_GAME, np.int32),
        first_edge=np.empty(max_nodes * N_RELATIONS + 1, np.int32),
        moves=np.empty((max_moves, N_MOVE_FIELDS), np.int64),
    )


def _trim_graph(graph: Graph, n_nodes: int, n_edges: int, n_moves: int) -> Graph:
    """Cut a filled graph down to its contents, and pad it with nodes and moves that do nothing."""
    n_games = len(graph.first_card) - 1
    n_padded_nodes = math.ceil(n_nodes / _PADDING) * _PADDING
    n_padded_moves = math.ceil(n_moves / _PADDING) * _PADDING

    inputs = graph.inputs[:n_padded_nodes]
    game_of = graph.game_of[:n_padded_nodes]
    rank_of = graph.rank_of[:n_padded_nodes]
    for by_node in (inputs, game_of, rank_of):
        by_node[n_nodes:] = 0

    first_edge = graph.first_edge[: n_padded_nodes * N_RELATIONS + 1]
    first_edge[n_nodes * N_RELATIONS :] = n_edges

    moves = graph.moves[:n_padded_moves]
    moves[n_moves:] = 0
    moves[n_moves:, LOGIT_INDEX] = n_games * ACTIONS  # a spare logit, which the network drops
    return Graph(
        inputs=inputs,
        game_of=game_of,
        rank_of=rank_of,
        first_card=graph.first_card,
        senders=graph.senders[:n_edges],
        first_edge=first_edge,
        moves=moves.T.copy(),
        n_real_nodes=n_nodes,
    )


@entry
def _read_games(
    observations: np.ndarray, sight: int, may_lack_cards: bool, cards: np.ndarray
) -> bool:
    """Fill in each game's `cards`, and return whether real games could look like all of them."""
    are_possible = True
    for game in range(len(observations)):
        are_possible &= read_cards(observations[game], sight, cards[game])
        if not may_lack_cards:
            are_possible &= ranks_pair_up(cards[game])
    return are_possible


@entry
def _fill_graph(
    graph: Graph,
    observations: np.ndarray,
    cards: np.ndarray,
    reads_stock: bool,
    links_cards: bool,
    pairs: np.ndarray,
    counts: np.ndarray,
) -> tuple[int, int, int]:
    """Fill an empty graph, and return its numbers of nodes, edges and moves.

    `pairs` and `counts` are room for working on one game. If `pairs` is empty, no pairs are read.
    """
    n_edges = _link_games(graph, cards)
    n_moves = 0
    for game in range(len(observations)):
        if len(pairs) > 0:
            find_pairs(cards[game], pairs)
        _describe_nodes(graph, game, observations[game], cards[game], reads_stock, pairs, counts)
        n_edges = _link_cards(graph, game, cards[game], links_cards, pairs, n_edges)
        first_node = wide(graph.first_card[game])
        n_moves = add_moves(game, cards[game, PLACES], first_node, graph.moves, n_moves)
    n_nodes = wide(graph.first_card[len(observations)])
    return n_nodes, n_edges, n_moves


@kernel
def _link_games(graph: Graph, cards: np.ndarray) -> int:
    """Number the cards' nodes, give each game an edge from its cards, and count those edges."""
    n_games = len(cards)
    n_nodes = n_games
    n_edges = 0
    for game in range(n_games):
        graph.first_card[game] = n_nodes
        graph.first_edge[game * N_RELATIONS + GAME] = n_edges
        n_placed = count_bits(cards[game, PLACES, ALL_RANKS])
        n_in_stock = count_bits(cards[game, DRAWS, ALL_RANKS])
        for _ in range(n_placed + n_in_stock):
            graph.senders[n_edges] = n_nodes * N_RELATIONS + GAME
            n_nodes += 1
            n_edges += 1
        for relation in range(GAME + 1, N_RELATIONS):  # a game has no edges of these kinds
            graph.first_edge[game * N_RELATIONS + relation] = n_edges
    graph.first_card[n_games] = n_nodes
    return n_edges


@kernel
def _take_next_card(places_left: int, draws_left: int) -> tuple[int, int, int, int]:
    """Return the place and the draw of the next node's card, and the two sets without it."""
    if places_left:
        return lowest_bit(places_left), NO_DRAW, without_lowest_bit(places_left), draws_left
    return NO_PLACE, lowest_bit(draws_left), places_left, without_lowest_bit(draws_left)


@kernel
def _describe_nodes(
    graph: Graph,
    game: int,
    observation: np.ndarray,
    cards: np.ndarray,
    reads_stock: bool,
    pairs: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Write the inputs, the game and the rank of one game's own node and of its cards' nodes."""
    reads_pairs = len(pairs) > 0
    occupied = wide(cards[PLACES, ALL_RANKS])

    count_game(observation, cards[ROWS], occupied, counts)
    write_inputs(counts, reads_pairs, reads_stock, graph.inputs[game])
    graph.game_of[game] = game
    graph.rank_of[game] = 0

    places_left = occupied
    draws_left = wide(cards[DRAWS, ALL_RANKS])
    for node in range(graph.first_card[game], graph.first_card[game + 1]):
        place, draw, places_left, draws_left = _take_next_card(places_left, draws_left)
        rank = rank_at(place, cards[PLACES]) if draw == NO_DRAW else rank_at(draw, cards[DRAWS])
        same = wide(cards[ROWS, rank])
        partners = wide(cards[ROWS, KING - rank])
        count_card(place, same, partners, occupied, counts)
        count_rank(rank, same, partners, counts)
        if reads_pairs:
            count_pairs(place, same, partners, pairs, counts)
        if reads_stock:
            count_draws(draw, wide(cards[DRAWS, rank]), wide(cards[DRAWS, KING - rank]), counts)
        write_inputs(counts, reads_pairs, reads_stock, graph.inputs[node])
        graph.game_of[node] = game
        graph.rank_of[node] = rank


@kernel
def _link_cards(
    graph: Graph, game: int, cards: np.ndarray, links_cards: bool, pairs: np.ndarray, n_edges: int
) -> int:
    """Give each card edges from its game and related cards, and return the new number of edges."""
    reads_pairs = len(pairs) > 0
    occupied = wide(cards[PLACES, ALL_RANKS])
    stock = wide(cards[DRAWS, ALL_RANKS])
    first_node = wide(graph.first_card[game])
    first_stock_node = first_node + count_bits(occupied)
    senders = graph.senders

    places_left = occupied
    draws_left = stock
    for node in range(first_node, graph.first_card[game + 1]):
        place, draw, places_left, draws_left = _take_next_card(places_left, draws_left)
        rank = wide(graph.rank_of[node])
        is_on_table = 0 <= place < HAND_COLUMN

        graph.first_edge[node * N_RELATIONS + GAME] = n_edges
        senders[n_edges] = game * N_RELATIONS + GAME
        n_edges += 1

        for relation in range(GAME + 1, N_RELATIONS):
            graph.first_edge[node * N_RELATIONS + relation] = n_edges
            if not links_cards:
                continue
            places = related_places(relation, place, rank, cards[PLACES])
            links_partners = relation in (MAY_PAIR, PARTNER_ELSEWHERE)
            if reads_pairs and is_on_table and links_partners:
                places &= wide(pairs[place]) | HAND  # a crossed pair on the table gets no edge
            n_edges = add_edges(relation, places, occupied, first_node, senders, n_edges)
            if stock:
                draws = related_draws(relation, draw, rank, cards[DRAWS])
                n_edges = add_edges(relation, draws, stock, first_stock_node, senders, n_edges)
    return n_edges
