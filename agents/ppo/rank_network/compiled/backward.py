"""The backward pass of the rank network's hidden layers, as compiled code.

It undoes the steps of `forward.py` in reverse order, and `arrays.py` describes the arguments.
`grad_x` is the gradient of the loss with respect to x. `transposed` holds the layers with their
matrices transposed, so that multiplying by one takes a gradient back through its layer. The
gradients of the weights are added to `grad_layers`. Within a game's nodes, row 0 is the game's own
node, and its cards follow.
"""

import numpy as np

from p13agents.ppo.rank_network.compiled.arrays import (
    Activations,
    BatchGradients,
    Layers,
    Outputs,
    Scratch,
)
from p13agents.ppo.rank_network.compiled.indexing import (
    activation_rows,
    bias_index,
    card_nodes,
    context_row,
    is_move_of,
    list_edges,
    pass_messages,
    row_of_card,
)
from p13agents.ppo.rank_network.compiled.products import (
    NO_RELU,
    add,
    add_product,
    clear,
    copy,
    linear,
    relu_backward,
)
from p13agents.ppo.rank_network.graph import Graph
from p13agents.ppo.rank_network.messages import POOL_SCALE
from p13agents.ppo.rank_network.wiring import FIRST_NODE, SECOND_NODE
from p13env.toolkit.compiled import entry, kernel


@entry
def backward_pass(
    graph: Graph,
    transposed: Layers,
    scratch: Scratch,
    activations: Activations,
    outputs: Outputs,
    grad_outputs: Outputs,
    grad_batch: BatchGradients,
    grad_layers: Layers,
) -> None:
    """Add the gradients of the weights to `grad_layers`, given those of the outputs."""
    zeros = scratch.zeros
    ones = scratch.ones
    n_moves, width = outputs.move_vectors.shape

    # The layer `move`. Its gradient borrows the room of the cards', which is written after it.
    grad_moves = grad_batch.move_cards
    copy(grad_outputs.move_vectors, to=grad_moves)
    relu_backward(grad_moves, outputs.move_vectors)
    add_product(activations.move_hidden.T, grad_moves, to=grad_layers.move)
    add_product(ones, grad_moves, to=grad_layers.move_bias)
    grad_move_hidden = grad_batch.move_hidden
    linear(grad_moves, transposed.move, zeros, NO_RELU, out=grad_move_hidden)

    # The layer `card_in_move`.
    relu_backward(grad_move_hidden, activations.move_hidden)
    add_product(activations.move_cards.T, grad_move_hidden, to=grad_layers.card_in_move)
    linear(grad_move_hidden, transposed.card_in_move, zeros, NO_RELU, out=grad_batch.move_cards)

    # The layer `context`. The game vectors get its gradient on top of the value head's.
    grad_contexts = scratch.contexts
    clear(grad_contexts)
    grad_context_rows = grad_contexts.reshape(-1, width)
    for move in range(n_moves):
        add(grad_move_hidden[move], to=grad_context_rows[context_row(graph, move)])
    add_product(outputs.game_vectors.T, grad_contexts, to=grad_layers.context)
    add_product(ones, grad_contexts, to=grad_layers.context_bias)
    grad_games = grad_batch.game_vectors
    linear(grad_contexts, transposed.context, grad_outputs.game_vectors, NO_RELU, out=grad_games)

    # The layer `game`.
    relu_backward(grad_games, outputs.game_vectors)
    add_product(activations.summaries.T, grad_games, to=grad_layers.game)
    add_product(ones, grad_games, to=grad_layers.game_bias)
    linear(grad_games, transposed.game, zeros, NO_RELU, out=grad_batch.summaries)

    # The layers that work on nodes, one game at a time. All these steps keep the gradient of the
    # game's nodes in `scratch.nodes`.
    move = 0
    for game in range(len(grad_games)):
        rows = activation_rows(graph, game, keeps_activations=True)
        grad_nodes = scratch.nodes[: rows.stop - rows.start]
        grad_summary = grad_batch.summaries[game]
        _summary_backward(grad_summary, transposed, scratch, activations, rows, grad_layers)
        while is_move_of(graph, game, move):
            for field in (FIRST_NODE, SECOND_NODE):
                row = row_of_card(graph, game, graph.moves[field, move])
                add(grad_batch.move_cards[move], to=grad_nodes[row])
            move += 1
        _rounds_backward(graph, game, transposed, scratch, activations, rows, grad_layers)
        _embedding_backward(graph, game, activations.nodes[0][rows], grad_nodes, grad_layers)


@kernel
def _summary_backward(
    grad_summary: np.ndarray,
    transposed: Layers,
    scratch: Scratch,
    activations: Activations,
    rows: slice,
    grad_layers: Layers,
) -> None:
    """Take the gradient of a game's summary back to its nodes after the last round."""
    cards = activations.nodes[-1][rows][1:]
    summarised = activations.hidden[-1][rows][1:]
    n_cards, width = cards.shape
    grad_nodes = scratch.nodes[: n_cards + 1]
    grad_summarised = scratch.hidden[:n_cards]

    grad_pooled = grad_summary[width:]
    for column in range(width):
        grad_nodes[0, column] = grad_summary[column]
        grad_pooled[column] *= POOL_SCALE
    for card in range(n_cards):
        copy(grad_pooled, to=grad_summarised[card])

    relu_backward(grad_summarised, summarised)
    add_product(cards.T, grad_summarised, to=grad_layers.summarise)
    add_product(scratch.ones, grad_summarised, to=grad_layers.summarise_bias)
    linear(grad_summarised, transposed.summarise, scratch.zeros, NO_RELU, out=grad_nodes[1:])


@kernel
def _rounds_backward(
    graph: Graph,
    game: int,
    transposed: Layers,
    scratch: Scratch,
    activations: Activations,
    rows: slice,
    grad_layers: Layers,
) -> None:
    """Take the gradient of a game's nodes from after the last round to before the first."""
    zeros = scratch.zeros
    receivers = scratch.edge_receivers
    senders = scratch.edge_senders
    n_edges = list_edges(graph, game, receivers, senders)
    n_nodes = rows.stop - rows.start
    grad_nodes = scratch.nodes[:n_nodes]
    grad_hidden = scratch.hidden[:n_nodes]
    grad_sent = scratch.sent[:n_nodes]
    grad_received = scratch.received[:n_nodes]

    for round_index in range(len(transposed.send) - 1, -1, -1):
        nodes = activations.nodes[round_index][rows]
        received = activations.received[round_index][rows]
        hidden = activations.hidden[round_index][rows]

        # The layer `update`.
        linear(grad_nodes, transposed.update[round_index], zeros, NO_RELU, out=grad_hidden)
        relu_backward(grad_hidden, hidden)
        add_product(hidden.T, grad_nodes, to=grad_layers.update[round_index])

        # The layers `keep` and `receive`.
        add_product(nodes.T, grad_hidden, to=grad_layers.keep[round_index])
        add_product(scratch.ones, grad_hidden, to=grad_layers.keep_bias[round_index])
        add_product(received.T, grad_hidden, to=grad_layers.receive[round_index])
        linear(grad_hidden, transposed.receive[round_index], zeros, NO_RELU, out=grad_received)

        # The layer `send`. The graph is symmetric, so gradients travel along the same edges.
        pass_messages(grad_received, receivers, senders, n_edges, out=grad_sent)
        add_product(nodes.T, grad_sent, to=grad_layers.send[round_index])

        # A round adds its update to the nodes, so their gradient stays, and these two join it.
        add_product(grad_hidden, transposed.keep[round_index], to=grad_nodes)
        add_product(grad_sent, transposed.send[round_index], to=grad_nodes)


@kernel
def _embedding_backward(
    graph: Graph, game: int, nodes: np.ndarray, grad_nodes: np.ndarray, grad_layers: Layers
) -> None:
    """Add the gradients of the first layer, given a game's nodes before any messages."""
    cards = card_nodes(graph, game)
    relu_backward(grad_nodes, nodes)
    add_product(graph.inputs[game : game + 1].T, grad_nodes[:1], to=grad_layers.read)
    add_product(graph.inputs[cards].T, grad_nodes[1:], to=grad_layers.read)

    grad_bias_by_rank = grad_layers.read_bias[bias_index(grad_layers.read_bias, game)]
    add(grad_nodes[0], to=grad_bias_by_rank[0])
    for card, rank in enumerate(graph.rank_of[cards]):
        add(grad_nodes[card + 1], to=grad_bias_by_rank[rank])
