"""Fresh arrays that are too large to ask the system for at every step."""

import math
import weakref
from typing import Any

import numpy as np

# From about this size on, freed memory goes back to the system, and each of its pages costs a fault
# when it returns. That takes longer than the step.
_LARGE = 2**24
_KEPT = 3


class Recycler:
    """Hands out memory again only once every array that viewed it is gone."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._shape, self._dtype = shape, dtype
        self._bytes = math.prod(shape) * dtype.itemsize
        self._lent: list[tuple[weakref.ref[np.ndarray], memoryview]] = []

    def empty(self) -> np.ndarray:
        if self._bytes < _LARGE:
            return np.empty(self._shape, self._dtype)
        free = next((i for i, (owner, _) in enumerate(self._lent) if owner() is None), None)
        block = np.empty(self._bytes, np.uint8).data if free is None else self._lent.pop(free)[1]
        # Its base is no array, so every view of it, however made, keeps this object alive.
        owner = np.frombuffer(block, self._dtype)
        self._lent = [*self._lent[1 - _KEPT :], (weakref.ref(owner), block)]
        return owner.reshape(self._shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, (self._shape, self._dtype)
