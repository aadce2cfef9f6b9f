"""Learning from the moves that teach the most."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples

_FLOOR = 0.2  # of the mean surprise, added to each move's, so that any move may be drawn


class SurpriseBuffer(MaskableRolloutBuffer):
    """Yields a `share` of a rollout's moves, drawn by the size of their advantages.

    Most moves turn out as the critic expected, and their gradient is nearly nothing, yet costs
    three times what playing them did. A drawn move's advantage is divided by its chance, so the
    gradients of the policy and of the value keep their direction.
    """

    random: Any = np.random  # the generator that SB3 seeds

    def __init__(self, *arguments: Any, share: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.share = share

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        batches = self._drawn(batch_size) if self.share < 1 else self._all(batch_size)
        for at, advantages in batches:
            values = self.values[at]
            parts = (
                self.observations[at], self.actions[at], values, self.log_probs[at], advantages,
                values + advantages, self.action_masks[at],
            )  # fmt: skip
            yield MaskableRolloutBufferSamples(*map(self.to_torch, parts))

    def _drawn(self, batch_size: int | None) -> Iterator[tuple[Any, np.ndarray]]:
        moves = self.advantages.size
        count = max(round(moves * self.share), 2)
        drawn, chances = draw_by_size(self.advantages.ravel(), count, self.random)
        batches = max(round(count / (batch_size or count)), 1)
        for rows in np.array_split(drawn, min(batches, count // 2)):
            at = np.unravel_index(rows, self.advantages.shape)
            yield at, (self.advantages[at] * count / moves / chances[rows]).astype(np.float32)

    def _all(self, batch_size: int | None) -> Iterator[tuple[Any, np.ndarray]]:
        """SB3's own batches, which it could only draw from the global generator."""
        order = self.random.permutation(self.advantages.size)
        for start in range(0, len(order), batch_size or len(order)):
            rows = order[start:][:batch_size]
            at = np.unravel_index(rows, self.advantages.shape, order="F")
            yield at, self.advantages[at]


def draw_by_size(
    numbers: np.ndarray, count: int, random: Any = np.random
) -> tuple[np.ndarray, np.ndarray]:
    """`count` different indices in random order, and the chance that each index had."""
    sizes = np.nan_to_num(np.abs(numbers), nan=0.0).astype(np.float64)
    sizes += _FLOOR * sizes.mean() or 1.0
    # The k largest are certain, and the others share what is left: take the least k that fits.
    falling = np.sort(sizes)[::-1]
    scales = (count - np.arange(count)) / np.cumsum(falling[::-1])[::-1][:count]
    chances = np.minimum(sizes * scales[np.argmax(falling[:count] * scales <= 1 + 1e-9)], 1)
    order = random.permutation(len(sizes))
    evenly_spaced = random.random() + np.arange(count)
    return order[np.searchsorted(np.cumsum(chances[order])[:-1], evenly_spaced)], chances
