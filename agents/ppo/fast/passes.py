"""The rank network's hidden layers, compiled, forwards and backwards.

torch takes a whole batch through one layer at a time, and waits for memory between layers. Here
one game goes through all the rounds while its numbers are in the cache. `RankNetwork._in_torch`
is the same function, for other devices and shapes.

In a backward pass `of_x` is the gradient of x, and `turned` holds the matrices transposed.
"""

from typing import Any, NamedTuple

import numpy as np

from p13agents.ppo.fast.products import (
    LINEAR,
    RELU,
    add,
    add_eight,
    add_product,
    clear,
    copy,
    multiply,
    through_relu,
)
from p13agents.ppo.graph import RELATIONS, Graph
from p13agents.ppo.network import POOL_SCALE
from p13agents.ppo.wiring import KINDS_OF_MOVE
from p13env.toolkit.compiled import entry, kernel, subroutine, wide
from p13env.toolkit.layout import ACTIONS

_FIRST, _SECOND, _KIND, _SLOT = range(4)  # the rows of a graph's moves


class Layers(NamedTuple):
    """Matrices are (inputs, outputs), and biases one row. A round's parts are stacked by round."""

    starts: Any  # (games or 1, 14, width): the first layer's bias, for a game and for each rank
    read: Any
    send: Any
    receive: Any
    keep: Any
    keep_bias: Any
    update: Any
    summarise: Any
    summarise_bias: Any
    game: Any
    game_bias: Any
    context: Any
    context_bias: Any
    card_in_move: Any
    move: Any
    move_bias: Any


class Trace(NamedTuple):
    """What a backward pass needs. Here a game's own node comes just before its cards."""

    nodes: Any  # (rounds + 1, nodes, width)
    received: Any  # (rounds, nodes, messages)
    hidden: Any  # (rounds + 1, nodes, width): the last is the summarising layer's
    summaries: Any  # (games, 2 * width): a game's own node, and its pooled cards
    cards: Any  # (moves, width): the sum of a move's two
    in_context: Any  # (moves, width)


class Scratch(NamedTuple):
    zeros: Any  # a long row
    ones: Any  # a long row
    edges: Any  # (2, edges): the receiving and the sending messages, counted within a game
    messages: Any  # (2, a game's nodes, messages)
    nodes: Any  # (2, a game's nodes, width)
    contexts: Any  # (games, kinds of move * width)


@entry
def forward_pass(
    graph: Graph,
    layers: Layers,
    scratch: Scratch,
    trace: Trace,
    learns: bool,
    games: np.ndarray,
    moves: np.ndarray,
) -> None:
    """Write `games` and `moves`. Unless it `learns`, all games use the trace's first rows."""
    width, move = moves.shape[1], 0
    clear(trace.cards)
    for game in range(len(games)):
        rows = _rows_of(graph, game, learns)
        _rounds_forwards(graph, game, layers, scratch, trace, rows)
        nodes, hidden = trace.nodes[-1][rows], trace.hidden[-1][rows][1:]
        multiply(hidden, layers.summarise_bias, nodes[1:], layers.summarise, RELU)
        multiply(scratch.nodes[0][:1], scratch.zeros, scratch.ones, hidden, LINEAR)
        for column in range(width):
            trace.summaries[game, column] = nodes[0, column]
            trace.summaries[game, width + column] = scratch.nodes[0, 0, column] * POOL_SCALE
        while _is_move_of(graph, game, move):
            for end in (_FIRST, _SECOND):
                add(trace.cards[move], nodes[graph.moves[end, move] - graph.first_card[game] + 1])
            move += 1

    multiply(games, layers.game_bias, trace.summaries, layers.game, RELU)
    multiply(scratch.contexts, layers.context_bias, games, layers.context, LINEAR)
    by_kind = scratch.contexts.reshape(-1, width)
    for move in range(len(moves)):
        copy(trace.in_context[move], by_kind[_context_of(graph, move)])
    multiply(trace.in_context, trace.in_context, trace.cards, layers.card_in_move, RELU)
    multiply(moves, layers.move_bias, trace.in_context, layers.move, RELU)


@kernel
def _rounds_forwards(
    graph: Graph, game: int, layers: Layers, scratch: Scratch, trace: Trace, rows: slice
) -> None:
    nodes, starts = trace.nodes[0][rows], layers.starts[min(game, len(layers.starts) - 1)]
    cards = slice(graph.first_card[game], graph.first_card[game + 1])
    for row, rank in enumerate(graph.rank_of[cards]):
        copy(nodes[row + 1], starts[rank])
    multiply(nodes[:1], starts[:1], graph.inputs[game : game + 1], layers.read, RELU)
    multiply(nodes[1:], nodes[1:], graph.inputs[cards], layers.read, RELU)

    edges, sent = _list_edges(graph, game, scratch.edges), scratch.messages[0][: len(nodes)]
    for at in range(len(layers.send)):
        nodes, hidden = trace.nodes[at][rows], trace.hidden[at][rows]
        multiply(sent, scratch.zeros, nodes, layers.send[at], LINEAR)
        _pass_messages(trace.received[at][rows], sent, scratch.edges, edges)
        multiply(hidden, layers.keep_bias[at], nodes, layers.keep[at], LINEAR)
        multiply(hidden, hidden, trace.received[at][rows], layers.receive[at], RELU)
        multiply(trace.nodes[at + 1][rows], nodes, hidden, layers.update[at], LINEAR)


@entry
def backward_pass(
    graph: Graph,
    turned: Layers,
    scratch: Scratch,
    trace: Trace,
    gradients: Layers,
    games: np.ndarray,
    moves: np.ndarray,
    of_games: np.ndarray,
    of_moves: np.ndarray,
    spare_games: np.ndarray,
    spare_moves: np.ndarray,
) -> None:
    """Add to `gradients`. The spares are room for two arrays like `games`, and like `moves`."""
    zeros, ones, width = scratch.zeros, scratch.ones, moves.shape[1]
    of_cards, of_in_context, of_contexts = spare_moves[0], spare_moves[1], scratch.contexts
    of_judged, of_whole, of_summaries = of_cards, spare_games[0], spare_games[1]
    copy(of_judged, of_moves)
    through_relu(of_judged, moves)
    _add_gradients(gradients.move, gradients.move_bias, trace.in_context, ones, of_judged)
    multiply(of_in_context, zeros, of_judged, turned.move, LINEAR)
    through_relu(of_in_context, trace.in_context)
    add_product(gradients.card_in_move, trace.cards.T, of_in_context)
    multiply(of_cards, zeros, of_in_context, turned.card_in_move, LINEAR)
    clear(of_contexts)
    by_kind = of_contexts.reshape(-1, width)
    for move in range(len(moves)):
        add(by_kind[_context_of(graph, move)], of_in_context[move])
    _add_gradients(gradients.context, gradients.context_bias, games, ones, of_contexts)
    multiply(of_whole, of_games, of_contexts, turned.context, LINEAR)
    through_relu(of_whole, games)
    _add_gradients(gradients.game, gradients.game_bias, trace.summaries, ones, of_whole)
    multiply(of_summaries, zeros, of_whole, turned.game, LINEAR)

    move = 0
    for game in range(len(games)):
        rows = _rows_of(graph, game, True)
        cards, hidden = trace.nodes[-1][rows][1:], trace.hidden[-1][rows][1:]
        of_nodes, of_hidden = scratch.nodes[0][: len(cards) + 1], scratch.nodes[1][: len(cards)]
        for column in range(width):
            of_nodes[0, column] = of_summaries[game, column]
            of_summaries[game, width + column] *= POOL_SCALE
        for row in range(len(cards)):
            copy(of_hidden[row], of_summaries[game][width:])
        through_relu(of_hidden, hidden)
        _add_gradients(gradients.summarise, gradients.summarise_bias, cards, ones, of_hidden)
        multiply(of_nodes[1:], zeros, of_hidden, turned.summarise, LINEAR)
        while _is_move_of(graph, game, move):
            for end in (_FIRST, _SECOND):
                add(of_nodes[graph.moves[end, move] - graph.first_card[game] + 1], of_cards[move])
            move += 1
        _rounds_backwards(graph, game, turned, scratch, trace, rows, gradients)


@kernel
def _rounds_backwards(
    graph: Graph,
    game: int,
    turned: Layers,
    scratch: Scratch,
    trace: Trace,
    rows: slice,
    gradients: Layers,
) -> None:
    """`scratch.nodes[0]` holds the gradient of the last round's nodes."""
    count, edges = rows.stop - rows.start, _list_edges(graph, game, scratch.edges)
    of_nodes, of_hidden = scratch.nodes[0][:count], scratch.nodes[1][:count]
    of_sent, of_received = scratch.messages[0][:count], scratch.messages[1][:count]
    for at in range(len(turned.send) - 1, -1, -1):
        nodes, hidden = trace.nodes[at][rows], trace.hidden[at][rows]
        multiply(of_hidden, scratch.zeros, of_nodes, turned.update[at], LINEAR)
        through_relu(of_hidden, hidden)
        add_product(gradients.update[at], hidden.T, of_nodes)
        _add_gradients(gradients.keep[at], gradients.keep_bias[at], nodes, scratch.ones, of_hidden)
        add_product(gradients.receive[at], trace.received[at][rows].T, of_hidden)
        multiply(of_received, scratch.zeros, of_hidden, turned.receive[at], LINEAR)
        _pass_messages(of_sent, of_received, scratch.edges, edges)  # the graph is symmetric
        add_product(gradients.send[at], nodes.T, of_sent)
        add_product(of_nodes, of_hidden, turned.keep[at])
        add_product(of_nodes, of_sent, turned.send[at])

    through_relu(of_nodes, trace.nodes[0][rows])
    cards = slice(graph.first_card[game], graph.first_card[game + 1])
    add_product(gradients.read, graph.inputs[game : game + 1].T, of_nodes[:1])
    add_product(gradients.read, graph.inputs[cards].T, of_nodes[1:])
    of_starts = gradients.starts[min(game, len(gradients.starts) - 1)]
    add(of_starts[0], of_nodes[0])
    for row, rank in enumerate(graph.rank_of[cards]):
        add(of_starts[rank], of_nodes[row + 1])


@kernel
def _rows_of(graph: Graph, game: int, has_its_own: bool) -> slice:
    top = (wide(graph.first_card[game] - graph.first_card[0]) + game) * has_its_own
    return slice(top, top + wide(graph.first_card[game + 1] - graph.first_card[game]) + 1)


@kernel
def _is_move_of(graph: Graph, game: int, move: int) -> bool:
    return bool(move < graph.moves.shape[1] and graph.moves[_SLOT, move] < (game + 1) * ACTIONS)


@kernel
def _context_of(graph: Graph, move: int) -> int:
    return wide(graph.game_of[graph.moves[_FIRST, move]] * KINDS_OF_MOVE + graph.moves[_KIND, move])


@subroutine
def _list_edges(graph: Graph, game: int, edges: np.ndarray) -> int:
    """One flat list, since a loop for each receiver is too short to predict. Returns its length."""
    first, stop = graph.first_card[game] * RELATIONS, graph.first_card[game + 1] * RELATIONS
    starts = graph.first_edge[first : stop + 1]
    senders = graph.senders[starts[0] : starts[-1]]
    for edge in range(len(senders)):
        edges[0, edge], edges[1, edge] = 0, max(senders[edge] - first + RELATIONS, 0)
    for receiver in range(stop - first):  # an empty one is overwritten by the next
        edges[0, starts[receiver] - starts[0]] = RELATIONS + receiver
    latest = 0
    for edge in range(len(senders)):
        latest = max(latest, wide(edges[0, edge]))
        edges[0, edge] = latest
    cards = (stop - first) // RELATIONS
    for card in range(cards):  # the game hears from each
        edges[0, len(senders) + card], edges[1, len(senders) + card] = 0, (card + 1) * RELATIONS
    return len(senders) + wide(cards)


@subroutine
def _pass_messages(received: np.ndarray, sent: np.ndarray, edges: np.ndarray, count: int) -> None:
    clear(received)
    for edge in range(count):
        add_eight(received, edges[0, edge], sent, edges[1, edge])


@kernel
def _add_gradients(
    of_matrix: np.ndarray,
    of_bias: np.ndarray,
    inputs: np.ndarray,
    ones: np.ndarray,
    of_outputs: np.ndarray,
) -> None:
    add_product(of_matrix, inputs.T, of_outputs)
    add_product(of_bias, ones, of_outputs)
