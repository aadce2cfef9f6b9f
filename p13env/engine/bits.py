"""Operations on sets that are stored as the bits of one integer.

Most of them exist twice. The plain Python form runs with `NUMBA_DISABLE_JIT=1`, for example in a
debugger. Compiled callers get the form at the end of this file, which is one machine instruction
or a few.

This is the usual loop over a set's members, lowest first:

    while bits:
        member = lowest_bit(bits)
        bits = without_lowest_bit(bits)
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from p13env.engine.jit import compile_as, kernel


def wide(number: Any) -> int:
    """Widen a record's small field to a signed 64-bit integer.

    Arithmetic on the result is the same with and without the compiler. `int()` does not do for
    this, because compiled code would keep an unsigned number unsigned.
    """
    return int(number)


def count_bits(bits: int) -> int:
    """Return the number of members of a set."""
    return int(bits).bit_count()


def lowest_bit(bits: int) -> int:
    """Return the lowest member of a set that is not empty: the index of its lowest 1."""
    lowest_alone = int(bits) & -int(bits)
    return lowest_alone.bit_length() - 1


@kernel
def without_lowest_bit(bits: int) -> int:
    """Return a set without its lowest member."""
    return bits & (bits - 1)


@kernel
def has_bit(bits: int, index: int) -> bool:
    """Return whether `index` is a member of a set."""
    return ((bits >> index) & 1) == 1


def spread_64(bits: int, out: np.ndarray, start: int) -> None:
    """Write 64 bits, lowest first, as zeros and ones from `out[start]` on."""
    out[start : start + 64] = [(int(bits) >> index) & 1 for index in range(64)]


def spread_32(bits: int, out: np.ndarray, start: int) -> None:
    """Write the lowest 32 bits, lowest first, as zeros and ones from `out[start]` on."""
    out[start : start + 32] = [(int(bits) >> index) & 1 for index in range(32)]


# The compiled forms. A numba intrinsic is called with the types of its arguments. It returns its
# signature, and a function that emits its LLVM instructions.


@intrinsic
def _ctpop(typing_context: Any, bits: Any) -> Any:
    """Emit LLVM's instruction that counts the ones."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (word,) = arguments
        return builder.ctpop(word)

    return types.int64(types.int64), generate


@intrinsic
def _cttz(typing_context: Any, bits: Any) -> Any:
    """Emit LLVM's instruction that counts the trailing zeros."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (word,) = arguments
        zero_is_undefined = ir.Constant(ir.IntType(1), 0)  # false
        return builder.cttz(word, zero_is_undefined)

    return types.int64(types.int64), generate


def _vector_store(width: int) -> Any:
    """Make an intrinsic that writes `width` bits as that many entries, in one vector store."""

    @intrinsic
    def store(typing_context: Any, bits: Any, out: Any, start: Any) -> Any:
        if out.layout != "C":
            return None  # numba then refuses to compile: the entries must be adjacent

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            word, array, first_index = arguments
            if width < 64:
                word = builder.trunc(word, ir.IntType(width))

            # See the word as a vector of single bits, and convert each to the array's dtype.
            flags = builder.bitcast(word, ir.VectorType(ir.IntType(1), width))
            vector_type = ir.VectorType(context.get_data_type(out.dtype), width)
            if isinstance(out.dtype, types.Float):
                entries = builder.uitofp(flags, vector_type)
            else:
                entries = builder.zext(flags, vector_type)

            data = context.make_array(out)(context, builder, array).data
            first_entry = builder.gep(data, [first_index])
            builder.store(entries, builder.bitcast(first_entry, vector_type.as_pointer()), align=1)
            return context.get_dummy_value()

        return types.none(types.int64, out, types.int64), generate

    return store


_store_64 = _vector_store(64)
_store_32 = _vector_store(32)

compile_as(wide, lambda number: np.int64(number))
compile_as(count_bits, lambda bits: _ctpop(bits))
compile_as(lowest_bit, lambda bits: _cttz(bits))
compile_as(spread_64, lambda bits, out, start: _store_64(bits, out, start))
compile_as(spread_32, lambda bits, out, start: _store_32(bits, out, start))
