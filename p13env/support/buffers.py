"""Fresh arrays that are too large to ask the system for at every step."""

import math
import weakref
from typing import Any, NamedTuple

import numpy as np

# From about this size on, freed memory goes back to the system, and each of its pages costs a fault
# when it returns. That takes longer than the step.
_MIN_RECYCLED_BYTES = 2**24
_MAX_BLOCKS_KEPT = 3


class _Loan(NamedTuple):
    """A block of memory that has been handed out.

    Attributes:
        owner: The array of which everything that uses the block is a view. Once this reference is
            dead, the block is free.
        block: The memory.
    """

    owner: weakref.ref[np.ndarray]
    block: memoryview


class Recycler:
    """Makes arrays of one shape, and uses an array's memory again once every view of it is gone.

    Args:
        shape: The shape of the arrays.
        dtype: Their data type.
    """

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._shape = shape
        self._dtype = dtype
        self._nbytes = math.prod(shape) * dtype.itemsize
        self._loans: list[_Loan] = []  # the oldest first

    def empty(self) -> np.ndarray:
        """Return an uninitialised array that shares its memory with no living array."""
        if self._nbytes < _MIN_RECYCLED_BYTES:
            return np.empty(self._shape, self._dtype)
        block = self._take_free_block()
        # Its base is no array, so every view of it, however made, keeps this object alive.
        owner = np.frombuffer(block, self._dtype)
        self._loans.append(_Loan(weakref.ref(owner), block))
        self._loans = self._loans[-_MAX_BLOCKS_KEPT:]
        return owner.reshape(self._shape)

    def _take_free_block(self) -> memoryview:
        """Return a block that no array uses any more, or else a new one."""
        for index, loan in enumerate(self._loans):
            if loan.owner() is None:
                del self._loans[index]
                return loan.block
        return np.empty(self._nbytes, np.uint8).data

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the blocks out of a pickle or a copy."""
        return Recycler, (self._shape, self._dtype)
