"""The forward pass of the rank network's hidden layers, as compiled code.

It follows `RankNetwork._run_hidden_layers` step by step, but takes one game at a time through the
layers that work on nodes. `arrays.py` describes the arguments. Within a game's nodes, row 0 is the
game's own node, and its cards follow.
"""

import numpy as np

from p13agents.ppo.rank_network.compiled.arrays import Activations, Layers, Outputs, Scratch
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
from p13agents.ppo.rank_network.compiled.products import NO_RELU, RELU, add, clear, copy, linear
from p13agents.ppo.rank_network.graph import Graph
from p13agents.ppo.rank_network.messages import POOL_SCALE
from p13agents.ppo.rank_network.wiring import FIRST_NODE, SECOND_NODE
from p13env.toolkit.compiled import entry, kernel


@entry
def forward_pass(
    graph: Graph,
    layers: Layers,
    scratch: Scratch,
    activations: Activations,
    keeps_activations: bool,
    outputs: Outputs,
) -> None:
    """Write `outputs`. If it `keeps_activations`, a backward pass can follow."""
    game_vectors = outputs.game_vectors
    move_vectors = outputs.move_vectors
    width = move_vectors.shape[1]

    # The layers that work on nodes, one game at a time.
    clear(activations.move_cards)
    move = 0
    for game in range(len(game_vectors)):
        rows = activation_rows(graph, game, keeps_activations)
        _embed_nodes(graph, game, layers, out=activations.nodes[0][rows])
        _run_rounds(graph, game, layers, scratch, activations, rows)
        _summarise_game(game, layers, scratch, activations, rows)
        nodes = activations.nodes[-1][rows]
        while is_move_of(graph, game, move):
            for field in (FIRST_NODE, SECOND_NODE):
                row = row_of_card(graph, game, graph.moves[field, move])
                add(nodes[row], to=activations.move_cards[move])
            move += 1

    # The layers that work on games and on moves, for the whole batch at once.
    linear(activations.summaries, layers.game, layers.game_bias, RELU, out=game_vectors)
    linear(game_vectors, layers.context, layers.context_bias, NO_RELU, out=scratch.contexts)
    contexts = scratch.contexts.reshape(-1, width)
    move_hidden = activations.move_hidden
    for move in range(len(move_vectors)):
        copy(contexts[context_row(graph, move)], to=move_hidden[move])
    linear(activations.move_cards, layers.card_in_move, move_hidden, RELU, out=move_hidden)
    linear(move_hidden, layers.move, layers.move_bias, RELU, out=move_vectors)


@kernel
def _embed_nodes(graph: Graph, game: int, layers: Layers, out: np.ndarray) -> None:
    """Write the vectors of a game's nodes before any messages."""
    # The first row of this bias is for the game's own node.
    bias_by_rank = layers.read_bias[bias_index(layers.read_bias, game)]
    cards = card_nodes(graph, game)
    card_rows = out[1:]
    for card, rank in enumerate(graph.rank_of[cards]):
        copy(bias_by_rank[rank], to=card_rows[card])
    linear(graph.inputs[game : game + 1], layers.read, bias_by_rank[:1], RELU, out=out[:1])
    linear(graph.inputs[cards], layers.read, card_rows, RELU, out=card_rows)


@kernel
def _run_rounds(
    graph: Graph, game: int, layers: Layers, scratch: Scratch, activations: Activations, rows: slice
) -> None:
    """Take a game's nodes through every round of messages, as `MessageRound` does."""
    n_edges = list_edges(graph, game, scratch.edge_receivers, scratch.edge_senders)
    sent = scratch.sent[: rows.stop - rows.start]
    for round_index in range(len(layers.send)):
        nodes = activations.nodes[round_index][rows]
        received = activations.received[round_index][rows]
        hidden = activations.hidden[round_index][rows]
        next_nodes = activations.nodes[round_index + 1][rows]

        linear(nodes, layers.send[round_index], scratch.zeros, NO_RELU, out=sent)
        pass_messages(sent, scratch.edge_receivers, scratch.edge_senders, n_edges, out=received)
        # hidden = relu(keep(nodes) + receive(received))
        linear(nodes, layers.keep[round_index], layers.keep_bias[round_index], NO_RELU, out=hidden)
        linear(received, layers.receive[round_index], hidden, RELU, out=hidden)
        # next_nodes = nodes + update(hidden)
        linear(hidden, layers.update[round_index], nodes, NO_RELU, out=next_nodes)


@kernel
def _summarise_game(
    game: int, layers: Layers, scratch: Scratch, activations: Activations, rows: slice
) -> None:
    """Write a game's summary: its own node after the last round, and then its pooled cards."""
    nodes = activations.nodes[-1][rows]
    summarised = activations.hidden[-1][rows][1:]
    pooled = scratch.nodes[:1]
    linear(nodes[1:], layers.summarise, layers.summarise_bias, RELU, out=summarised)
    linear(scratch.ones, summarised, scratch.zeros, NO_RELU, out=pooled)  # sums the rows
    width = nodes.shape[1]
    for column in range(width):
        activations.summaries[game, column] = nodes[0, column]
        activations.summaries[game, width + column] = pooled[0, column] * POOL_SCALE
