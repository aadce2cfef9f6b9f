"""Bit operations: plain Python for the debugger, single instructions when compiled."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from p13env.engine.jit import compile_as


def wide(number: Any) -> int:
    """A small field as a full signed integer. Compiled, `int()` would keep it unsigned."""
    return int(number)


def count_bits(bits: int) -> int:
    return int(bits).bit_count()


def lowest_bit(bits: int) -> int:
    """The index of the lowest 1."""
    return (int(bits) & -int(bits)).bit_length() - 1


def spread_64(bits: int, out: np.ndarray, start: int) -> None:
    """Write 64 bits, lowest first, as zeros and ones from `out[start]` on."""
    out[start : start + 64] = [int(bits) >> i & 1 for i in range(64)]


def spread_32(bits: int, out: np.ndarray, start: int) -> None:
    out[start : start + 32] = [int(bits) >> i & 1 for i in range(32)]


@intrinsic
def _ctpop(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate


@intrinsic
def _cttz(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.int64), generate


def _vector_store(width: int) -> Any:
    @intrinsic
    def store(typing_context: Any, bits: Any, out: Any, start: Any) -> Any:
        if out.layout != "C":
            return None

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            word = args[0] if width == 64 else builder.trunc(args[0], ir.IntType(width))
            flags = builder.bitcast(word, ir.VectorType(ir.IntType(1), width))
            vector = ir.VectorType(context.get_data_type(out.dtype), width)
            widen = builder.uitofp if isinstance(out.dtype, types.Float) else builder.zext
            first = builder.gep(context.make_array(out)(context, builder, args[1]).data, [args[2]])
            builder.store(widen(flags, vector), builder.bitcast(first, vector.as_pointer()), 1)
            return context.get_dummy_value()

        return types.none(types.int64, out, types.int64), generate

    return store


_store_64, _store_32 = _vector_store(64), _vector_store(32)
compile_as(wide, lambda number: np.int64(number))
compile_as(count_bits, lambda bits: _ctpop(bits))
compile_as(lowest_bit, lambda bits: _cttz(bits))
compile_as(spread_64, lambda bits, out, start: _store_64(bits, out, start))
compile_as(spread_32, lambda bits, out, start: _store_32(bits, out, start))
