"""The arrays that the compiled passes work on.

Compiled code allocates nothing, so `operation.py` makes all of these beforehand. In the shapes,
`width` is the size of a node's vector, and `messages` is the size of all the messages that one node
sends in a round. Unless it says otherwise, an array holds float32.
"""

from typing import Any, NamedTuple


class Layers(NamedTuple):
    """The weights of the hidden layers, or their gradients, under their names in `RankNetwork`.

    A matrix is (inputs, outputs), and a bias is (1, outputs). The parts of the rounds of messages
    have a first axis more, for the round.
    """

    # (games, 14, width): the first layer's bias for a game's node, and then for each rank's cards.
    # If the network has no memory, all games share one entry.
    read_bias: Any
    read: Any
    # The rounds of messages.
    send: Any
    receive: Any
    keep: Any
    keep_bias: Any
    update: Any
    # From the nodes to the game vectors.
    summarise: Any
    summarise_bias: Any
    game: Any
    game_bias: Any
    # From the nodes and the game vectors to the move vectors.
    context: Any
    context_bias: Any
    card_in_move: Any
    move: Any
    move_bias: Any


class Activations(NamedTuple):
    """What the forward pass computes on its way, and the backward pass needs.

    The nodes are in another order than in the graph: each game's own node comes just before its
    cards, so that a game's nodes are one block of rows.
    """

    nodes: Any  # (rounds + 1, nodes, width): before each round, and after the last
    received: Any  # (rounds, nodes, messages)
    hidden: Any  # (rounds + 1, nodes, width): inside each round, and then of `summarise`
    summaries: Any  # (games, 2 * width): a game's own node, and then its pooled cards
    move_cards: Any  # (moves, width): the sum of a move's two cards
    move_hidden: Any  # (moves, width): the input of the layer `move`


class Outputs(NamedTuple):
    """The outputs of the hidden layers, or their gradients."""

    game_vectors: Any  # (games, 2 * width)
    move_vectors: Any  # (moves, width)


class Scratch(NamedTuple):
    """Working space for both passes. Here `nodes` is the most that one game can have."""

    zeros: Any  # (1, long enough): the bias of a layer that has none
    ones: Any  # (1, long enough): multiplying a matrix by it sums the matrix's rows
    edge_receivers: Any  # (edges,), uint32: one game's edges, as `indexing.list_edges` writes them
    edge_senders: Any  # (edges,), uint32
    sent: Any  # (nodes, messages)
    received: Any  # (nodes, messages)
    nodes: Any  # (nodes, width)
    hidden: Any  # (nodes, width)
    contexts: Any  # (games, kinds of move * width)


class BatchGradients(NamedTuple):
    """Working space for the backward pass: the gradients that it holds for the whole batch."""

    game_vectors: Any  # (games, 2 * width)
    summaries: Any  # (games, 2 * width)
    move_cards: Any  # (moves, width)
    move_hidden: Any  # (moves, width)
