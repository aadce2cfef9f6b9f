"""Finding one game's nodes, edges and moves in a batch, for the compiled passes.

The passes work on one game at a time, and number its nodes as *rows*: row 0 is the game's own node,
and its cards follow. Its messages are numbered `row * N_RELATIONS + relation`.
"""

import numpy as np

from p13agents.ppo.rank_network.compiled.intrinsics import add_message
from p13agents.ppo.rank_network.compiled.products import clear
from p13agents.ppo.rank_network.edges import GAME, N_RELATIONS
from p13agents.ppo.rank_network.graph import Graph
from p13agents.ppo.rank_network.wiring import FIRST_NODE, KIND, LOGIT_INDEX, N_MOVE_KINDS
from p13env.toolkit.compiled import kernel, subroutine, wide
from p13env.toolkit.layout import ACTIONS


@kernel
def card_nodes(graph: Graph, game: int) -> slice:
    """Return the graph's nodes for a game's cards."""
    return slice(graph.first_card[game], graph.first_card[game + 1])


@kernel
def activation_rows(graph: Graph, game: int, keeps_activations: bool) -> slice:
    """Return the block of the activations that holds a game's nodes.

    If no backward pass will need them, every game overwrites the first rows, which stay in cache.
    """
    n_nodes = 1 + wide(graph.first_card[game + 1] - graph.first_card[game])
    start = 0
    if keeps_activations:
        n_earlier_cards = wide(graph.first_card[game] - graph.first_card[0])
        start = n_earlier_cards + game
    return slice(start, start + n_nodes)


@kernel
def row_of_card(graph: Graph, game: int, node: int) -> int:
    """Return a card's row within its game, given its node in the graph."""
    return node - graph.first_card[game] + 1


@kernel
def bias_index(read_bias: np.ndarray, game: int) -> int:
    """Return a game's entry in `read_bias`, which has one for each game, or one that all share."""
    return min(game, len(read_bias) - 1)


@kernel
def is_move_of(graph: Graph, game: int, move: int) -> bool:
    """Return whether a move exists and is this game's, given that it is no earlier game's."""
    n_moves = graph.moves.shape[1]
    first_logit_of_next_game = (game + 1) * ACTIONS
    return bool(move < n_moves and graph.moves[LOGIT_INDEX, move] < first_logit_of_next_game)


@kernel
def context_row(graph: Graph, move: int) -> int:
    """Return a move's row among the contexts, which have a row for each game and kind of move."""
    game = graph.game_of[graph.moves[FIRST_NODE, move]]
    return wide(game * N_MOVE_KINDS + graph.moves[KIND, move])


@subroutine
def list_edges(graph: Graph, game: int, receivers: np.ndarray, senders: np.ndarray) -> int:
    """Write the receiving and the sending message of each of a game's edges, and count the edges.

    The graph groups its edges by receiver. This makes one flat list of them, since a loop for each
    receiver is too short for the processor to predict.
    """
    first_message = graph.first_card[game] * N_RELATIONS
    n_cards = wide(graph.first_card[game + 1] - graph.first_card[game])
    n_card_messages = n_cards * N_RELATIONS
    group_starts = graph.first_edge[first_message : first_message + n_card_messages + 1]
    first_edge = group_starts[0]
    senders_in_graph = graph.senders[first_edge : group_starts[-1]]
    n_edges_to_cards = len(senders_in_graph)

    # Number the senders within the game. Its own node lies before all cards in the graph, so
    # its message comes out at 0 or below, and becomes message 0.
    for edge in range(n_edges_to_cards):
        receivers[edge] = 0
        senders[edge] = max(senders_in_graph[edge] - first_message + N_RELATIONS, 0)

    # Write each receiver at the first edge of its group. The next overwrites one that has no edges.
    for message in range(n_card_messages):
        receivers[group_starts[message] - first_edge] = N_RELATIONS + message

    # Carry each receiver forward over the rest of its group.
    receiver = 0
    for edge in range(n_edges_to_cards):
        receiver = max(receiver, wide(receivers[edge]))
        receivers[edge] = receiver

    # The game's own node receives a message from each card.
    for card in range(n_cards):
        receivers[n_edges_to_cards + card] = GAME
        senders[n_edges_to_cards + card] = (card + 1) * N_RELATIONS + GAME
    return n_edges_to_cards + n_cards


@subroutine
def pass_messages(
    sent: np.ndarray, receivers: np.ndarray, senders: np.ndarray, n_edges: int, out: np.ndarray
) -> None:
    """Write to `out` the sums of the `sent` messages, along the edges from `list_edges`."""
    clear(out)
    for edge in range(n_edges):
        add_message(out, receivers[edge], sent, senders[edge])
