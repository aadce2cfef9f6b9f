"""Products and sums of small float32 matrices. Only compiled code can call these.

A library's product pays for a call and for packing its operands, which one game's cards are too few
to make up for. Every array that is written to must be contiguous, and the length of its rows must
be a multiple of VECTOR_SIZE. Nothing here checks that.

numba compiles these functions. It inlines a `@kernel` into its callers, and calls a `@subroutine`.
A vector is the VECTOR_SIZE floats that one SIMD instruction handles. A tile is TILE_ROWS rows of
one to four vectors, which stay in registers. A tile that hangs over the last row repeats that row.
"""

import numpy as np
from llvmlite.binding import get_host_cpu_features

from p13agents.ppo.rank_network.compiled.intrinsics import (
    TILE_ROWS,
    VECTOR_SIZE,
    add_vector,
    copy_vector,
    relu_backward_vector,
    tile_of_1_vector,
    tile_of_2_vectors,
    tile_of_3_vectors,
    tile_of_4_vectors,
)
from p13env.toolkit.compiled import kernel, subroutine

# The two values for the `floor` of `linear`.
RELU = 0.0
NO_RELU = -np.inf

# A tile's sums must stay in registers, and AVX-512 has four times the room of AVX2.
_MAX_TILE_VECTORS = 4 if get_host_cpu_features().get("avx512f") else 1


@subroutine
def linear(
    inputs: np.ndarray, matrix: np.ndarray, bias: np.ndarray, floor: float, out: np.ndarray
) -> None:
    """Compute `out = maximum(inputs @ matrix + bias, floor)`, one small tile of `out` at a time.

    Args:
        inputs: (n, k). It alone may be a transposed view, and it may have columns to spare.
        matrix: (k, m).
        bias: (1, m) or (n, m). It may have columns to spare, and it may be `out` itself.
        floor: RELU or NO_RELU.
        out: (n, m).
    """
    n_rows, n_columns = out.shape
    for column in range(0, n_columns, _MAX_TILE_VECTORS * VECTOR_SIZE):
        n_vectors = min((n_columns - column) // VECTOR_SIZE, _MAX_TILE_VECTORS)
        for row in range(0, n_rows, TILE_ROWS):
            if n_vectors == 4:
                tile_of_4_vectors(inputs, matrix, bias, floor, out, row, column)
            elif n_vectors == 3:
                tile_of_3_vectors(inputs, matrix, bias, floor, out, row, column)
            elif n_vectors == 2:
                tile_of_2_vectors(inputs, matrix, bias, floor, out, row, column)
            else:
                tile_of_1_vector(inputs, matrix, bias, floor, out, row, column)


@kernel
def add_product(left: np.ndarray, right: np.ndarray, to: np.ndarray) -> None:
    """Compute `to += left @ right`."""
    linear(left, right, to, NO_RELU, out=to)


# The next three go a vector at a time. The compiler's own loops suit long rows, and on ours they
# spend their time on the remainder.


@kernel
def add(source: np.ndarray, to: np.ndarray) -> None:
    """Compute `to += source`."""
    for index in range(to.size // VECTOR_SIZE):
        add_vector(to, index, source, index)


@kernel
def copy(source: np.ndarray, to: np.ndarray) -> None:
    """Compute `to[:] = source`."""
    for index in range(to.size // VECTOR_SIZE):
        copy_vector(to, index, source, index)


@kernel
def relu_backward(gradient: np.ndarray, outputs: np.ndarray) -> None:
    """Turn the gradient of a ReLU's `outputs` into the gradient of its inputs, in place."""
    for index in range(gradient.size // VECTOR_SIZE):
        relu_backward_vector(gradient, index, outputs, index)


@subroutine
def clear(array: np.ndarray) -> None:
    """Fill an array with zeros."""
    for index in range(array.size):
        array.flat[index] = 0
