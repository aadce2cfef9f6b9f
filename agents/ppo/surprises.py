"""A rollout buffer that makes PPO learn from the steps that teach it the most.

Most steps turn out as the critic expected. Their gradient is nearly nothing, yet it costs three
times what playing them did. So this buffer samples a share of the steps by their *surprise*: the
size of their advantage and of the critic's error together. Importance weights undo the bias.
"""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from torch import Tensor

_FLOOR = 0.2  # this share of the mean surprise is added to each step's, so that any may be drawn
_MIN_MINIBATCH = 2  # SB3 divides a minibatch's advantages by their standard deviation
_ROUNDING_TOLERANCE = 1e-9


class SurpriseBuffer(MaskableRolloutBuffer):
    """A rollout buffer that yields a share of its steps, sampled by their surprise.

    A sampled step's advantage and error are both divided by its chance of being sampled, so the
    gradients of the policy and of the value keep their direction.

    Args:
        *arguments: the positional arguments of `MaskableRolloutBuffer`.
        share: the share of the steps that each epoch learns from. At 1 it takes all, as SB3 does.
        value_lambda: the GAE lambda of the critic's targets, or 0 to use the policy's. A game is
            often lost many moves before that shows, so the critic gains by looking far ahead,
            where the policy would only get noise.
        **options: the keyword arguments of `MaskableRolloutBuffer`.

    Attributes:
        errors: (steps, envs), the critic's target less its value, for each step.
        random: what samples the steps. By default it is NumPy's global generator, which SB3 seeds.
    """

    random: Any = np.random

    def __init__(self, *arguments: Any, share: float, value_lambda: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.share = share
        self.value_lambda = value_lambda or self.gae_lambda

    def compute_returns_and_advantage(self, last_values: Tensor, dones: np.ndarray) -> None:
        """Run SB3's advantage estimation twice: with the policy's lambda and with the critic's."""
        critic_buffer = copy.copy(self)  # it shares the rollout's arrays
        critic_buffer.gae_lambda = self.value_lambda
        critic_buffer.advantages = np.empty_like(self.advantages)
        MaskableRolloutBuffer.compute_returns_and_advantage(self, last_values, dones)
        MaskableRolloutBuffer.compute_returns_and_advantage(critic_buffer, last_values, dones)
        self.errors = critic_buffer.advantages
        self.returns = critic_buffer.returns

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        """Yield the minibatches of one epoch, each of about `batch_size` steps."""
        if self.share < 1:
            return self._sampled_minibatches(batch_size)
        return self._all_minibatches(batch_size)

    def _sampled_minibatches(self, batch_size: int | None) -> Iterator[Any]:
        """Yield a sample of the steps, drawn by their surprise."""
        n_steps = self.advantages.size
        n_sampled = max(round(n_steps * self.share), _MIN_MINIBATCH)
        surprises = np.hypot(_scale_to_unit_std(self.advantages), _scale_to_unit_std(self.errors))
        sampled, chances = draw_by_size(surprises.ravel(), n_sampled, self.random)

        n_minibatches = max(round(n_sampled / batch_size), 1) if batch_size else 1
        n_minibatches = min(n_minibatches, n_sampled // _MIN_MINIBATCH)
        mean_chance = n_sampled / n_steps
        for flat_indices in np.array_split(sampled, n_minibatches):
            importance_weights = (mean_chance / chances[flat_indices]).astype(np.float32)
            indices = np.unravel_index(flat_indices, self.advantages.shape)
            yield self._minibatch(indices, importance_weights)

    def _all_minibatches(self, batch_size: int | None) -> Iterator[Any]:
        """Yield SB3's own minibatches, which SB3 could only draw from the global generator."""
        shuffled = self.random.permutation(self.advantages.size)
        batch_size = batch_size or len(shuffled)
        for start in range(0, len(shuffled), batch_size):
            flat_indices = shuffled[start : start + batch_size]
            # SB3 numbers all the steps of one environment before those of the next.
            indices = np.unravel_index(flat_indices, self.advantages.shape, order="F")
            yield self._minibatch(indices, importance_weights=1)

    def _minibatch(
        self, indices: tuple[Any, ...], importance_weights: np.ndarray | int
    ) -> MaskableRolloutBufferSamples:
        """Return the steps at these (step, env) indices, with weighted advantages and errors."""
        values = self.values[indices]
        return MaskableRolloutBufferSamples(
            observations=self.to_torch(self.observations[indices]),
            actions=self.to_torch(self.actions[indices]),
            old_values=self.to_torch(values),
            old_log_prob=self.to_torch(self.log_probs[indices]),
            advantages=self.to_torch(self.advantages[indices] * importance_weights),
            returns=self.to_torch(values + self.errors[indices] * importance_weights),
            action_masks=self.to_torch(self.action_masks[indices]),
        )


def _scale_to_unit_std(numbers: np.ndarray) -> np.ndarray:
    """Divide numbers by their standard deviation, unless that is 0."""
    std = numbers.std()
    return numbers / std if std else numbers


def draw_by_size(
    numbers: np.ndarray, count: int, random: Any = np.random
) -> tuple[np.ndarray, np.ndarray]:
    """Draw different indices of an array, each with a chance that grows with its number's size.

    Args:
        numbers: a flat array. Signs are ignored, and NaN counts as 0.
        count: how many indices to draw.
        random: a NumPy generator.

    Returns:
        The drawn indices in random order, and the chance that every index of `numbers` had.
    """
    sizes = np.nan_to_num(np.abs(numbers), nan=0.0).astype(np.float64)
    floor = _FLOOR * sizes.mean()
    if floor == 0:  # all sizes are 0, and get equal chances
        floor = 1.0
    chances = _inclusion_chances(sizes + floor, count)

    # Systematic sampling: lay the chances end to end in random order, and take those that lie under
    # points which are 1 apart. No chance is above 1, so none is taken twice.
    shuffled = random.permutation(len(chances))
    boundaries = np.cumsum(chances[shuffled])[:-1]
    points = random.random() + np.arange(count)
    return shuffled[np.searchsorted(boundaries, points)], chances


def _inclusion_chances(sizes: np.ndarray, count: int) -> np.ndarray:
    """Return chances that add up to `count`, in proportion to `sizes` but none above 1."""
    # If the k largest are certain, the others share the remaining `count - k` by their sizes.
    # `scales[k]` then turns a size into a chance.
    ascending = np.sort(sizes)
    descending = ascending[::-1]
    total_without_k_largest = np.cumsum(ascending)[::-1]
    scales = (count - np.arange(count)) / total_without_k_largest[:count]

    # Take the least k for which the largest of the others gets a chance of at most 1.
    others_fit = descending[:count] * scales <= 1 + _ROUNDING_TOLERANCE
    n_certain = np.argmax(others_fit)
    return np.minimum(sizes * scales[n_certain], 1)
