"""The compiled passes of the rank network, presented to torch as one differentiable operation.

Compiled code allocates nothing, so this module makes every array that `arrays.py` describes.
"""

import math
import weakref
from collections.abc import Iterable
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from p13agents.ppo.rank_network.compiled.arrays import (
    Activations,
    BatchGradients,
    Layers,
    Outputs,
    Scratch,
)
from p13agents.ppo.rank_network.compiled.backward import backward_pass
from p13agents.ppo.rank_network.compiled.forward import forward_pass
from p13agents.ppo.rank_network.compiled.intrinsics import MESSAGE_WIDTH, VECTOR_SIZE
from p13agents.ppo.rank_network.graph import MAX_EDGES_PER_GAME, MAX_NODES_PER_GAME, Graph
from p13agents.ppo.rank_network.wiring import N_MOVE_KINDS

_MAX_WIDTH = 128  # the products count on a network's matrices staying in the cache

# The activations' buffers are used again, since new pages of memory cost as much as the work.
_free_buffers: list[np.ndarray] = []
_BUFFER_HEADROOM = 1.25  # so that a buffer also fits later batches that have a few more cards
_MAX_BYTES_KEPT = 2**28  # a larger buffer is given back to the system


def supports(weight: Tensor, n_rounds: int, message_width: int) -> bool:
    """Return whether the compiled passes can run a network.

    Args:
        weight: a tensor with the network's device and dtype, whose length is its width.
        n_rounds: its number of rounds.
        message_width: the size of its messages.
    """
    if numba.config.DISABLE_JIT:
        return False
    width = len(weight)
    is_float32_on_cpu = weight.is_cpu and weight.dtype == torch.float32
    width_fits = width <= _MAX_WIDTH and width % VECTOR_SIZE == 0
    messages_fit = n_rounds > 0 and message_width == MESSAGE_WIDTH
    return is_float32_on_cpu and width_fits and messages_fit


def run_hidden_layers(graph: Graph, layers: Layers) -> tuple[Tensor, Tensor]:
    """Return the game vectors, (games, 2 * width), and the move vectors, (moves, width).

    Args:
        graph: a graph of NumPy arrays.
        layers: the network's weights as tensors, to which gradients flow back.
    """
    needs_gradients = torch.is_grad_enabled() and any(weight.requires_grad for weight in layers)
    game_vectors, move_vectors = _HiddenLayers.apply(graph, needs_gradients, *layers)
    return game_vectors, move_vectors


class _HiddenLayers(torch.autograd.Function):
    """The two passes. The weights come one by one, since autograd does not look inside tuples."""

    @staticmethod
    def forward(
        context: Any, graph: Graph, needs_gradients: bool, *weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        layers = Layers._make(_as_arrays(weights))
        n_rounds, width, messages_width = layers.send.shape  # all of a node's messages together
        n_games = len(graph.first_card) - 1
        n_moves = graph.moves.shape[1]
        n_rows = len(graph.inputs) if needs_gradients else MAX_NODES_PER_GAME

        shapes = Activations(
            nodes=(n_rounds + 1, n_rows, width),
            received=(n_rounds, n_rows, messages_width),
            hidden=(n_rounds + 1, n_rows, width),
            summaries=(n_games, 2 * width),
            move_cards=(n_moves, width),
            move_hidden=(n_moves, width),
        )
        activations = Activations._make(_borrow_arrays(shapes, borrower=context))
        scratch = _new_scratch(n_games, n_moves, width, messages_width)
        outputs = Outputs(
            game_vectors=_aligned_empty(n_games, 2 * width),
            move_vectors=_aligned_empty(n_moves, width),
        )
        forward_pass(graph, layers, scratch, activations, needs_gradients, outputs)

        game_vectors = torch.from_numpy(outputs.game_vectors)
        move_vectors = torch.from_numpy(outputs.move_vectors)
        context.graph = graph
        context.scratch = scratch
        context.activations = activations
        context.save_for_backward(game_vectors, move_vectors, *weights)
        return game_vectors, move_vectors

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        game_vectors, move_vectors, *weights = context.saved_tensors
        grad_weights = [
            torch.zeros_like(weight, memory_format=torch.contiguous_format) for weight in weights
        ]
        grad_games, grad_summaries = _aligned_empty(2, *game_vectors.shape)
        grad_move_cards, grad_move_hidden = _aligned_empty(2, *move_vectors.shape)
        backward_pass(
            graph=context.graph,
            transposed=Layers._make(_as_arrays(weight.mT for weight in weights)),
            scratch=context.scratch,
            activations=context.activations,
            outputs=Outputs._make(_as_arrays([game_vectors, move_vectors])),
            grad_outputs=Outputs._make(_as_arrays(grad_outputs)),
            grad_batch=BatchGradients(
                game_vectors=grad_games,
                summaries=grad_summaries,
                move_cards=grad_move_cards,
                move_hidden=grad_move_hidden,
            ),
            grad_layers=Layers._make(_as_arrays(grad_weights)),
        )
        return None, None, *grad_weights  # `graph` and `needs_gradients` have no gradient


def _new_scratch(n_games: int, n_moves: int, width: int, messages_width: int) -> Scratch:
    """Allocate the working space for a batch."""
    widest_layer = max(N_MOVE_KINDS * width, messages_width)
    longest_sum = max(MAX_NODES_PER_GAME, n_games, n_moves)
    sent, received = _aligned_empty(2, MAX_NODES_PER_GAME, messages_width)
    nodes, hidden = _aligned_empty(2, MAX_NODES_PER_GAME, width)
    return Scratch(
        zeros=np.zeros((1, widest_layer), np.float32),
        ones=np.ones((1, longest_sum), np.float32),
        edge_receivers=np.empty(MAX_EDGES_PER_GAME + 1, np.uint32),
        edge_senders=np.empty(MAX_EDGES_PER_GAME + 1, np.uint32),
        sent=sent,
        received=received,
        nodes=nodes,
        hidden=hidden,
        contexts=_aligned_empty(n_games, N_MOVE_KINDS * width),
    )


def _as_arrays(tensors: Iterable[Tensor]) -> list[np.ndarray]:
    """Return contiguous arrays. Each shares its tensor's memory if that is contiguous already."""
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


def _aligned_empty(*shape: int) -> np.ndarray:
    """Return an empty array that starts on a cache line, as torch's do and NumPy's do not."""
    return torch.empty(shape, dtype=torch.float32, device="cpu").numpy()


def _borrow_arrays(shapes: tuple[tuple[int, ...], ...], borrower: object) -> list[np.ndarray]:
    """Return empty arrays from a buffer that is free again once `borrower` has been collected."""
    sizes = [math.prod(shape) for shape in shapes]
    try:
        buffer = _free_buffers.pop()
    except IndexError:  # threads share the list, so looking before popping would not be safe
        buffer = _aligned_empty(0)
    if len(buffer) < sum(sizes):
        buffer = _aligned_empty(int(sum(sizes) * _BUFFER_HEADROOM))
    if buffer.nbytes <= _MAX_BYTES_KEPT:
        weakref.finalize(borrower, _free_buffers.append, buffer)

    arrays = []
    start = 0
    for shape, size in zip(shapes, sizes, strict=True):
        arrays.append(buffer[start : start + size].reshape(shape))
        start += size
    return arrays
