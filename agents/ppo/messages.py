"""Summing messages along the graph's edges, forwards and backwards."""

from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor
from torch.nn import functional

from p13env.engine.jit import entry

BLOCK = 8  # numbers that the compiled sum adds at once


def sum_rows(table: Tensor, rows: Tensor, starts: Tensor) -> Tensor:
    """Result i is the sum of `table[rows[starts[i] : starts[i + 1]]]`."""
    table = table.detach().contiguous()
    compiled = table.device.type == "cpu" and not numba.config.DISABLE_JIT
    if not compiled or table.shape[1] % BLOCK or table.dtype not in (torch.float32, torch.bfloat16):
        return functional.embedding_bag(rows, table, starts, mode="sum", include_last_offset=True)
    # Most sums have one or two short rows, for which torch's own kernel is several times slower.
    out = table.new_empty(len(starts) - 1, table.shape[1])
    bits = torch.int16 if table.dtype == torch.bfloat16 else torch.float32
    _sum_rows(table.view(bits).numpy(), rows.numpy(), starts.numpy(), out.view(bits).numpy())
    return out


class PassMessages(torch.autograd.Function):
    """The graph is symmetric, so gradients travel the same edges as messages."""

    @staticmethod
    def forward(context: Any, messages: Tensor, senders: Tensor, first_edge: Tensor) -> Tensor:
        context.edges = senders, first_edge
        return sum_rows(messages, senders, first_edge)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return sum_rows(gradients[0], *context.edges), None, None


class SumCards(torch.autograd.Function):
    """Sums each game's cards."""

    @staticmethod
    def forward(context: Any, nodes: Tensor, first_card: Tensor, game_of: Tensor) -> Tensor:
        games, end = len(first_card) - 1, int(first_card[-1])
        context.layout = game_of, games, end
        return sum_rows(nodes, torch.arange(end, dtype=torch.int32).to(nodes.device), first_card)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        game_of, games, end = context.layout
        spread = gradients[0].index_select(0, game_of)
        spread[:games] = spread[end:] = 0
        return spread, None, None


@entry
def _sum_rows(table: np.ndarray, rows: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    width = table.shape[1]
    for column in range(0, width, BLOCK):
        for result in range(len(out)):
            first, stop = starts[result], starts[result + 1]
            _sum_block(table, rows, first, stop, width, column, out, result)


@intrinsic
def _sum_block(
    typing_context: Any, table: Any, rows: Any, first: Any, stop: Any, width: Any, column: Any,
    out: Any, result: Any,
) -> Any:  # fmt: skip
    """`out[result, block] = table[rows[first:stop], block].sum(0)`, in one vector register.

    numba has no bfloat16. It arrives as int16, and is the upper half of a float32.
    """
    halves = table.dtype == types.int16
    floats, words, shorts = (
        ir.VectorType(kind, BLOCK) for kind in (ir.FloatType(), ir.IntType(32), ir.IntType(16))
    )
    stored, sixteen = shorts if halves else floats, words([16] * BLOCK)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def data(index: int) -> Any:
            return context.make_array(signature.args[index])(context, builder, args[index]).data

        def block(array: int, row: Any) -> Any:
            start = builder.gep(data(array), [builder.add(builder.mul(row, args[4]), args[5])])
            return builder.bitcast(start, stored.as_pointer())

        total = cgutils.alloca_once_value(builder, floats([0.0] * BLOCK))
        step = ir.IntType(64)(1)
        with cgutils.for_range_slice(builder, args[2], args[3], step) as (edge, _):
            row = builder.sext(builder.load(builder.gep(data(1), [edge])), ir.IntType(64))
            numbers = builder.load(block(0, row), align=2)
            if halves:
                numbers = builder.bitcast(
                    builder.shl(builder.zext(numbers, words), sixteen), floats
                )
            builder.store(builder.fadd(builder.load(total), numbers), total)
        numbers = builder.load(total)
        if halves:
            rounded = builder.add(builder.bitcast(numbers, words), words([0x8000] * BLOCK))
            numbers = builder.trunc(builder.lshr(rounded, sixteen), shorts)
        builder.store(numbers, block(6, args[7]), align=2)
        return context.get_dummy_value()

    index = types.int64
    return types.none(table, rows, index, index, index, index, out, index), generate
