"""Vector instructions on float32 arrays, written directly in LLVM's intermediate language.

Each is a numba *intrinsic*: a function that runs while its caller is being compiled, and emits the
instructions that take the place of the call. So the loops written in Python here are unrolled, and
`builder.fadd(a, b)` adds nothing yet: it emits an addition, and returns a name for its result.

A *vector* is a run of adjacent numbers that the processor handles at once. Nothing checks bounds.
This uses numba's private names, and `pyproject.toml` caps its version for them.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

VECTOR_SIZE = 16
MESSAGE_WIDTH = 8  # the size of the vectors that `add_message` takes
TILE_ROWS = 4

_FLOAT_BYTES = 4  # the only alignment that loads and stores may count on
_MAY_FUSE = ("contract",)  # lets LLVM join a multiplication and an addition in one instruction


class _Array(NamedTuple):
    """An array that is passed to an intrinsic, with what it takes to emit an access to it."""

    context: Any
    builder: Any
    numba_type: Any
    fields: Any  # its data, shape and strides


def _as_array(context: Any, builder: Any, numba_type: Any, argument: Any) -> _Array:
    """Unpack an intrinsic's argument that is an array."""
    fields = context.make_array(numba_type)(context, builder, argument)
    return _Array(context, builder, numba_type, fields)


def _count_rows(array: _Array) -> Any:
    """Return an array's number of rows."""
    return array.builder.extract_value(array.fields.shape, 0)


def _clamp_row(array: _Array, row: Any) -> Any:
    """Return `row`, or the array's last row if `row` lies beyond it."""
    n_rows = _count_rows(array)
    last_row = array.builder.sub(n_rows, n_rows.type(1))
    is_inside = array.builder.icmp_signed("<", row, n_rows)
    return array.builder.select(is_inside, row, last_row)


def _vector_at(array: _Array, indices: list[Any], size: int = VECTOR_SIZE) -> Any:
    """Return a pointer to the vector that starts at the number with these indices."""
    first_number = cgutils.get_item_pointer(
        array.context, array.builder, array.numba_type, array.fields, indices
    )
    return array.builder.bitcast(first_number, ir.VectorType(ir.FloatType(), size).as_pointer())


def _nth_vector(array: _Array, index: Any, size: int) -> Any:
    """Return a pointer to one vector of an array, which is read as a flat list of vectors."""
    origin = [index.type(0)] * array.numba_type.ndim
    return array.builder.gep(_vector_at(array, origin, size), [index])


def _load(array: _Array, row: Any, column: Any, size: int = VECTOR_SIZE) -> Any:
    """Return the vector that starts at this row and column."""
    return array.builder.load(_vector_at(array, [row, column], size), align=_FLOAT_BYTES)


def _store(array: _Array, row: Any, column: Any, vector: Any) -> None:
    """Write a vector, starting at this row and column."""
    array.builder.store(vector, _vector_at(array, [row, column]), align=_FLOAT_BYTES)


def _broadcast(builder: Any, vector: Any) -> Any:
    """Return a full vector that repeats the first number of `vector`."""
    all_zero_indices = ir.VectorType(ir.IntType(32), VECTOR_SIZE)(None)
    return builder.shuffle_vector(vector, vector, all_zero_indices)


def _make_tile(n_vectors: int) -> Any:
    """Return an intrinsic that computes one tile of the result of `products.linear`.

    The tile is TILE_ROWS high and `n_vectors` vectors wide. The intrinsic takes the arguments of
    `linear`, and then the row and the column at which the tile starts.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        inputs_type, matrix_type, bias_type, _, out_type, _, _ = signature.args
        inputs, matrix, bias, floor, out, first_row, first_column = arguments
        inputs = _as_array(context, builder, inputs_type, inputs)
        matrix = _as_array(context, builder, matrix_type, matrix)
        bias = _as_array(context, builder, bias_type, bias)
        out = _as_array(context, builder, out_type, out)

        # A tile may hang over the lower edge of `out`, and then repeats the last row. The same
        # clamping lets a bias of one row serve all rows.
        integer = first_row.type
        rows = [builder.add(first_row, integer(i)) for i in range(TILE_ROWS)]
        out_rows = [_clamp_row(out, row) for row in rows]
        bias_rows = [_clamp_row(bias, row) for row in rows]
        columns = [builder.add(first_column, integer(j * VECTOR_SIZE)) for j in range(n_vectors)]

        # sums[i, j] is vector j of the tile's row i. It starts as the bias.
        sums = {}
        for i, j in product(range(TILE_ROWS), range(n_vectors)):
            sums[i, j] = cgutils.alloca_once_value(builder, _load(bias, bias_rows[i], columns[j]))

        # For each row k of the matrix: sums[i, j] += inputs[i, k] * matrix[k, j].
        with cgutils.for_range(builder, _count_rows(matrix)) as loop:
            weights = [_load(matrix, loop.index, column) for column in columns]
            for (i, j), total in sums.items():
                factor = _broadcast(builder, _load(inputs, out_rows[i], loop.index, size=1))
                term = builder.fmul(factor, weights[j], flags=_MAY_FUSE)
                builder.store(builder.fadd(builder.load(total), term, flags=_MAY_FUSE), total)

        # out = maximum(sums, floor). NaN is not below the floor, so it stays and can be noticed.
        zeros = ir.VectorType(ir.FloatType(), VECTOR_SIZE)(None)
        floors = _broadcast(builder, builder.insert_element(zeros, floor, ir.IntType(32)(0)))
        for (i, j), total in sums.items():
            result = builder.load(total)
            is_below_floor = builder.fcmp_ordered("<", result, floors)
            _store(out, out_rows[i], columns[j], builder.select(is_below_floor, floors, result))
        return context.get_dummy_value()

    @intrinsic
    def tile(
        typing: Any,
        inputs: Any,
        matrix: Any,
        bias: Any,
        floor: Any,
        out: Any,
        row: Any,
        column: Any,
    ) -> Any:
        signature = types.none(inputs, matrix, bias, types.float32, out, types.int64, types.int64)
        return signature, emit

    return tile


def _make_vector_update(size: int, combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Return an intrinsic `update(target, target_index, source, source_index)`.

    It reads both arrays as flat lists of vectors of `size` numbers, and replaces the target's
    vector with `combine(builder, the target's vector, the source's vector)`.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target_type, _, source_type, _ = signature.args
        target, target_index, source, source_index = arguments
        target = _as_array(context, builder, target_type, target)
        source = _as_array(context, builder, source_type, source)

        target_pointer = _nth_vector(target, target_index, size)
        source_pointer = _nth_vector(source, source_index, size)
        target_vector = builder.load(target_pointer, align=_FLOAT_BYTES)
        source_vector = builder.load(source_pointer, align=_FLOAT_BYTES)
        result = combine(builder, target_vector, source_vector)
        builder.store(result, target_pointer, align=_FLOAT_BYTES)
        return context.get_dummy_value()

    @intrinsic
    def update(typing: Any, target: Any, target_index: Any, source: Any, source_index: Any) -> Any:
        return types.none(target, types.int64, source, types.int64), emit

    return update


def _add(builder: Any, target: Any, source: Any) -> Any:
    """Return the sum of two vectors."""
    return builder.fadd(target, source)


def _take_source(builder: Any, target: Any, source: Any) -> Any:
    """Return the source's vector."""
    return source


def _keep_where_source_is_positive(builder: Any, target: Any, source: Any) -> Any:
    """Return the target's numbers where the source's are above 0, and 0 elsewhere."""
    zeros = target.type(None)
    is_positive = builder.fcmp_ordered(">", source, zeros)
    return builder.select(is_positive, target, zeros)


tile_of_1_vector = _make_tile(1)
tile_of_2_vectors = _make_tile(2)
tile_of_3_vectors = _make_tile(3)
tile_of_4_vectors = _make_tile(4)

add_message = _make_vector_update(MESSAGE_WIDTH, _add)
add_vector = _make_vector_update(VECTOR_SIZE, _add)
copy_vector = _make_vector_update(VECTOR_SIZE, _take_source)
relu_backward_vector = _make_vector_update(VECTOR_SIZE, _keep_where_source_is_positive)
