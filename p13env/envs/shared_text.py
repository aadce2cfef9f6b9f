"""A text space that Gymnasium's async vector environment can read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory


class SharedText(spaces.Text):
    """Gymnasium reads shared memory once, and expects a view that follows the workers' writes.

    For a plain `Text` it gets strings, which stay as they were before the first reset.
    """


@dataclass
class _Texts(Sequence[str]):
    space: SharedText
    memory: Any
    n: int

    def _read(self) -> Any:
        return read_from_shared_memory.dispatch(spaces.Text)(self.space, self.memory, self.n)

    def __len__(self) -> int:
        return self.n

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        """What `reset` and `step` return: a tuple, as from the sync environment."""
        return self._read()


read_from_shared_memory.register(SharedText, _Texts)  # type: ignore[arg-type]
