"""The compiled passes of the rank network, as one operation of torch's."""

import math
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from p13agents.ppo.fast.passes import Layers, Scratch, Trace, backward_pass, forward_pass
from p13agents.ppo.fast.products import aligned
from p13agents.ppo.graph import MOST_EDGES, MOST_NODES, Graph
from p13agents.ppo.wiring import KINDS_OF_MOVE

_ROOM_TO_GROW, _MOST_BYTES_KEPT = 1.25, 2**28
_spare_rooms: list[np.ndarray] = []


def run_passes(graph: Graph, layers: Layers) -> tuple[Tensor, Tensor]:
    learns = torch.is_grad_enabled() and any(part.requires_grad for part in layers)
    games, moves = _Passes.apply(graph, learns, *layers)
    return games, moves


class _Passes(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, graph: Graph, learns: bool, *parts: Tensor) -> tuple[Tensor, ...]:
        layers = Layers(*_arrays(parts))
        rounds, width, messages = layers.send.shape
        games, moves = len(graph.first_card) - 1, graph.moves.shape[1]
        rows = len(graph.inputs) if learns else MOST_NODES
        trace = Trace(
            nodes=(rounds + 1, rows, width),
            received=(rounds, rows, messages),
            hidden=(rounds + 1, rows, width),
            summaries=(games, 2 * width),
            cards=(moves, width),
            in_context=(moves, width),
        )
        context.graph, context.trace = graph, Trace(*_borrow(context, *trace))
        context.scratch = Scratch(
            np.zeros((1, max(KINDS_OF_MOVE * width, messages)), np.float32),
            np.ones((1, max(MOST_NODES, games, moves)), np.float32),
            np.empty((2, MOST_EDGES + 1), np.uint32),
            aligned(2, MOST_NODES, messages),
            aligned(2, MOST_NODES, width),
            aligned(games, KINDS_OF_MOVE * width),
        )
        outputs = aligned(games, 2 * width), aligned(moves, width)
        forward_pass(graph, layers, context.scratch, context.trace, learns, *outputs)
        tensors = tuple(map(torch.from_numpy, outputs))
        context.save_for_backward(*tensors, *parts)
        return tensors

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *of_outputs: Tensor) -> tuple[Tensor | None, ...]:
        games, moves, *parts = context.saved_tensors
        gradients = [
            torch.zeros_like(part, memory_format=torch.contiguous_format) for part in parts
        ]
        spares = [aligned(2, *games.shape), aligned(2, *moves.shape)]
        backward_pass(
            context.graph, Layers(*_arrays(part.mT for part in parts)), context.scratch,
            context.trace, Layers(*_arrays(gradients)), *_arrays([games, moves, *of_outputs]),
            *spares,
        )  # fmt: skip
        return None, None, *gradients


def _arrays(tensors: Iterable[Tensor]) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


def _borrow(owner: Any, *shapes: tuple[int, ...]) -> list[np.ndarray]:
    """Arrays that are lent until `owner` is gone. New pages would cost as much as the work."""
    ends = np.cumsum([math.prod(shape) for shape in shapes]).tolist()
    try:
        room = _spare_rooms.pop()
    except IndexError:  # asked this way, since threads share them
        room = aligned(0)
    if len(room) < ends[-1]:
        room = aligned(int(ends[-1] * _ROOM_TO_GROW))
    if room.nbytes <= _MOST_BYTES_KEPT:
        weakref.finalize(owner, _spare_rooms.append, room)
    return [part.reshape(shape) for part, shape in zip(np.split(room, ends), shapes, strict=False)]
