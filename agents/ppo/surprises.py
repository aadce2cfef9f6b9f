"""Learning from the moves that teach the most."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from torch import Tensor

_FLOOR = 0.2  # of the mean surprise, added to each move's, so that any move may be drawn


class SurpriseBuffer(MaskableRolloutBuffer):
    """Yields a `share` of a rollout's moves, drawn by the size of their advantages and errors.

    Most moves turn out as the critic expected, and their gradient is nearly nothing, yet costs
    three times what playing them did. Both are divided by a drawn move's chance, so the
    gradients of the policy and of the value keep their direction.

    The critic's errors may have a `value_lambda` of their own. A game is often lost many moves
    before that shows, so the critic gains by looking far ahead, where the policy would hear noise.
    """

    random: Any = np.random  # the generator that SB3 seeds

    def __init__(self, *arguments: Any, share: float, value_lambda: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.share, self.value_lambda = share, value_lambda or self.gae_lambda

    def compute_returns_and_advantage(self, last_values: Tensor, dones: np.ndarray) -> None:
        critics = copy.copy(self)
        critics.gae_lambda, critics.advantages = self.value_lambda, np.empty_like(self.advantages)
        for buffer in (self, critics):
            MaskableRolloutBuffer.compute_returns_and_advantage(buffer, last_values, dones)
        self.errors, self.returns = critics.advantages, critics.returns

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        batches = self._drawn(batch_size) if self.share < 1 else self._all(batch_size)
        for at, weights in batches:
            values, advantages = self.values[at], self.advantages[at] * weights
            parts = (
                self.observations[at], self.actions[at], values, self.log_probs[at], advantages,
                values + self.errors[at] * weights, self.action_masks[at],
            )  # fmt: skip
            yield MaskableRolloutBufferSamples(*map(self.to_torch, parts))

    def _drawn(self, batch_size: int | None) -> Iterator[tuple[Any, np.ndarray]]:
        moves = self.advantages.size
        count = max(round(moves * self.share), 2)
        surprises = np.hypot(*(part / (part.std() or 1) for part in (self.advantages, self.errors)))
        drawn, chances = draw_by_size(surprises.ravel(), count, self.random)
        batches = max(round(count / (batch_size or count)), 1)
        for rows in np.array_split(drawn, min(batches, count // 2)):
            weights = (count / moves / chances[rows]).astype(np.float32)
            yield np.unravel_index(rows, self.advantages.shape), weights

    def _all(self, batch_size: int | None) -> Iterator[tuple[Any, int]]:
        """SB3's own batches, which it could only draw from the global generator."""
        order = self.random.permutation(self.advantages.size)
        for start in range(0, len(order), batch_size or len(order)):
            rows = order[start:][:batch_size]
            yield np.unravel_index(rows, self.advantages.shape, order="F"), 1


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
