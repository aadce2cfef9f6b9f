"""A text space that works in Gymnasium's async vector environment.

That environment's workers write their observations into shared memory. It calls
`read_from_shared_memory` once, at its start, and expects a view that follows the workers' writes,
as an array does. For a plain `Text` space it gets strings instead, which stay as they were before
the first reset. So this module registers a reader that returns a view, for a subclass of `Text`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory


class SharedText(spaces.Text):
    """A `Text` space whose values in shared memory are read anew at each access."""


@dataclass
class _SharedTextView(Sequence[str]):
    """The current texts of `n` environments. Gymnasium passes `n` by that name."""

    space: SharedText
    memory: Any
    n: int

    def _read(self) -> Any:
        """Read all the texts now, with Gymnasium's reader for a plain `Text`."""
        read_plain_text = read_from_shared_memory.dispatch(spaces.Text)
        return read_plain_text(self.space, self.memory, self.n)

    def __len__(self) -> int:
        return self.n

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        """Return a tuple, as the sync environment does. `reset` and `step` return this copy."""
        return self._read()


read_from_shared_memory.register(SharedText, _SharedTextView)  # type: ignore[arg-type]
