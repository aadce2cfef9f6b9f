"""Products and sums of small float32 matrices, for compiled code alone.

A library's product pays for a call and for packing, which one game's cards cannot make up for.
"""

from itertools import product
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from llvmlite.binding import get_host_cpu_features
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from p13env.toolkit.compiled import kernel, subroutine

COLUMNS = 16  # of a vector. A result's columns must be a multiple of it
ADDED = 8  # the numbers that `add_eight` takes
RELU, LINEAR = 0.0, -np.inf  # floors of `multiply`
_ROWS = 4
# A tile's sums must stay in registers, and AVX-512 has four times the room of AVX2.
_MOST_VECTORS = 4 if get_host_cpu_features().get("avx512f") else 1


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, place: Any, size: int) -> Any:
    array = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, array, place)
    return builder.bitcast(first, ir.VectorType(ir.FloatType(), size).as_pointer())


def _tile(vectors: int) -> Any:
    """A function that works out four rows of `multiply`'s result, `vectors` wide."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        out, start, a, b, floor, row, column = range(7)
        vector, fused = ir.VectorType(ir.FloatType(), COLUMNS), ("contract",)

        def at(array: int, *place: Any, size: int = COLUMNS) -> Any:
            return _vector_at(context, builder, signature.args[array], args[array], place, size)

        def size_of(array: int, axis: int) -> Any:
            parts = context.make_array(signature.args[array])(context, builder, args[array])
            return builder.extract_value(parts.shape, axis)

        def row_of(array: int, index: int) -> Any:
            """Past the last row it is the last again, so a tile may hang over the edge."""
            wanted, end = builder.add(args[row], args[row].type(index)), size_of(array, 0)
            last = builder.sub(end, end.type(1))
            return builder.select(builder.icmp_signed("<", wanted, end), wanted, last)

        def spread(number: Any) -> Any:
            return builder.shuffle_vector(
                number, number, ir.VectorType(ir.IntType(32), COLUMNS)(None)
            )

        columns = [builder.add(args[column], args[row].type(v * COLUMNS)) for v in range(vectors)]
        sums = {
            (r, v): cgutils.alloca_once_value(
                builder, builder.load(at(start, row_of(start, r), columns[v]), align=4)
            )
            for r, v in product(range(_ROWS), range(vectors))
        }
        with cgutils.for_range(builder, size_of(b, 0)) as loop:
            of_b = [builder.load(at(b, loop.index, first), align=4) for first in columns]
            for (r, v), total in sums.items():
                of_a = spread(builder.load(at(a, row_of(out, r), loop.index, size=1), align=4))
                term = builder.fmul(of_a, of_b[v], flags=fused)
                builder.store(builder.fadd(builder.load(total), term, flags=fused), total)
        least = spread(builder.insert_element(vector(None), args[floor], ir.IntType(32)(0)))
        for (r, v), total in sums.items():
            value = builder.load(total)
            value = builder.select(builder.fcmp_ordered("<", value, least), least, value)
            builder.store(value, at(out, row_of(out, r), columns[v]), 4)
        return context.get_dummy_value()

    @intrinsic
    def tile(
        typing: Any, out: Any, start: Any, a: Any, b: Any, floor: Any, row: Any, column: Any
    ) -> Any:
        return types.none(out, start, a, b, types.float32, types.int64, types.int64), generate

    return tile


_tile_1, _tile_2, _tile_3, _tile_4 = map(_tile, (1, 2, 3, 4))


@subroutine
def multiply(
    out: np.ndarray, start: np.ndarray, a: np.ndarray, b: np.ndarray, floor: float
) -> None:
    """out = max(start + a @ b, floor). `start` is one row or all, and may be `out` itself.

    Only `a` may be transposed. It and `start` may have columns to spare.
    """
    for column in range(0, out.shape[1], _MOST_VECTORS * COLUMNS):
        vectors = min((out.shape[1] - column) // COLUMNS, _MOST_VECTORS)
        for row in range(0, len(out), _ROWS):
            if vectors == 4:
                _tile_4(out, start, a, b, floor, row, column)
            elif vectors == 3:
                _tile_3(out, start, a, b, floor, row, column)
            elif vectors == 2:
                _tile_2(out, start, a, b, floor, row, column)
            else:
                _tile_1(out, start, a, b, floor, row, column)


@kernel
def add_product(total: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    multiply(total, total, a, b, LINEAR)


def _on_vectors(size: int, operation: Any) -> Any:
    """A function (out, to, numbers, taken) that reads two arrays as runs of `size` numbers, and
    makes the run `to` the `operation` of itself and the run `taken`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def run_of(array: int) -> Any:
            kind, index = signature.args[array], args[array + 1]
            corner = [index.type(0)] * kind.ndim
            return builder.gep(
                _vector_at(context, builder, kind, args[array], corner, size), [index]
            )

        own, other = builder.load(run_of(0), align=4), builder.load(run_of(2), align=4)
        builder.store(operation(builder, own, other), run_of(0), 4)
        return context.get_dummy_value()

    @intrinsic
    def combine(typing: Any, out: Any, to: Any, numbers: Any, taken: Any) -> Any:
        return types.none(out, types.int64, numbers, types.int64), generate

    return combine


def _where_positive(builder: Any, own: Any, other: Any) -> Any:
    zeros = own.type(None)
    return builder.select(builder.fcmp_ordered(">", other, zeros), own, zeros)


# The compiler's own loops suit long rows, and on ours spend their time on the remainder.
add_eight = _on_vectors(ADDED, ir.IRBuilder.fadd)
_add_run = _on_vectors(COLUMNS, ir.IRBuilder.fadd)
_copy_run = _on_vectors(COLUMNS, lambda builder, own, other: other)
_gate_run = _on_vectors(COLUMNS, _where_positive)


@kernel
def add(to: np.ndarray, numbers: np.ndarray) -> None:
    for run in range(to.size // COLUMNS):
        _add_run(to, run, numbers, run)


@kernel
def copy(to: np.ndarray, numbers: np.ndarray) -> None:
    for run in range(to.size // COLUMNS):
        _copy_run(to, run, numbers, run)


@kernel
def through_relu(gradient: np.ndarray, outputs: np.ndarray) -> None:
    """Make the gradient of a ReLU's `outputs` that of its inputs."""
    for run in range(gradient.size // COLUMNS):
        _gate_run(gradient, run, outputs, run)


@subroutine
def clear(numbers: np.ndarray) -> None:
    for index in range(numbers.size):
        numbers.flat[index] = 0


def aligned(*shape: int) -> np.ndarray:
    """An empty array that starts on a cache line, as torch's do and numpy's do not."""
    return torch.empty(shape, dtype=torch.float32, device="cpu").numpy()
