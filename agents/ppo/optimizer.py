"""Muon for a network's matrices and Adam for the rest, as the one optimiser that SB3 expects."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from p13env.engine.jit import entry, kernel

from .products import COLUMNS, add_product, aligned, clear, suits

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Muon's published coefficients
_NEWTON_SCHULZ_STEPS = 5
# A silent unit's momentum fades to subnormal numbers, which some CPUs multiply ten times slower.
_FADED, _NEGLIGIBLE = 1e-30, 1e-9
_ADAM_STEP_SIZE = 0.2  # the root mean square of an Adam update, which Muon's is scaled to match


class MuonAdam(torch.optim.Adam):
    """For small matrices torch's Muon costs more than the gradient, so this one is compiled."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, decay: float = 0.0) -> None:
        """`decay` shrinks the matrices, which steps of a fixed size would otherwise grow."""
        super().__init__(parameters, lr, (0.9, 0.99), eps=1e-8, fused=True)
        self._decay = decay
        self._rooms: dict[tuple[int, int], tuple[np.ndarray, np.ndarray]] = {}

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        settings = group["betas"][0], group["lr"], self._decay
        for weight in group["params"]:
            if weight.grad is None or weight.ndim != 2 or min(weight.shape) == 1:
                continue
            if not self.state[weight]:  # Adam loads no state that lacks a count of steps
                self.state[weight] = {"momentum": torch.zeros_like(weight), "step": torch.zeros(())}
            tensors = weight.detach(), self.state[weight]["momentum"], weight.grad
            weight.grad = None  # so that Adam leaves it alone
            if suits(weight, min(weight.shape)):
                values, mean, gradient = (part.numpy() for part in tensors)
                _step(values, mean, gradient, *settings, *self._room(*weight.shape))
                torch.autograd.graph.increment_version(weight)  # torch saw no change
            else:
                _step_in_torch(*tensors, *settings)
        super().step()

    def _room(self, *shape: int) -> tuple[np.ndarray, np.ndarray]:
        short, long = sorted(size + -size % COLUMNS for size in shape)
        if (short, long) not in self._rooms:
            self._rooms[short, long] = aligned(2, long, short), aligned(3, short, short)
        return self._rooms[short, long]


def _step_in_torch(
    weight: Tensor, mean: Tensor, gradient: Tensor, momentum: float, rate: float, decay: float
) -> None:
    (a, b, c), (rows, columns) = _NEWTON_SCHULZ, weight.shape
    direction = gradient.lerp(mean.lerp_(gradient, 1 - momentum), momentum)
    tall, matrix = (weight, direction) if rows > columns else (weight.T, direction.T)
    matrix = torch.nn.functional.hardshrink(matrix / (matrix.norm() + 1e-7), _NEGLIGIBLE)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix.T @ matrix
        matrix = matrix.addmm(matrix, gram.addmm(gram, gram, beta=b, alpha=c), beta=a)
    tall.mul_(1 - rate * decay).add_(matrix, alpha=-rate * _ADAM_STEP_SIZE * len(tall) ** 0.5)


@entry
def _step(
    weight: np.ndarray,
    mean: np.ndarray,
    gradient: np.ndarray,
    momentum: float,
    rate: float,
    decay: float,
    talls: np.ndarray,
    squares: np.ndarray,
) -> None:
    """The same, compiled. `talls[0]` takes its direction, upright and padded with zeros."""
    (rows, columns), direction = weight.shape, talls[0]
    clear(direction)
    for row in range(rows):
        for column in range(columns):
            own = gradient[row, column]
            kept = own + momentum * (mean[row, column] - own)
            mean[row, column] = 0 if abs(kept) < _FADED else kept
            place = (row, column) if rows > columns else (column, row)
            direction[place] = own + momentum * (kept - own)
    _orthogonalise(talls, squares)
    update, size = talls[_NEWTON_SCHULZ_STEPS % 2], _ADAM_STEP_SIZE * max(rows, columns) ** 0.5
    for row in range(rows):
        for column in range(columns):
            place = (row, column) if rows > columns else (column, row)
            weight[row, column] -= rate * (decay * weight[row, column] + size * update[place])


@kernel
def _orthogonalise(talls: np.ndarray, squares: np.ndarray) -> None:
    """Each step reads one of `talls` and writes the other."""
    (a, b, c), gram, scaled, factor = _NEWTON_SCHULZ, squares[0], squares[1], squares[2]
    numbers, squared_norm = talls[0].reshape(-1), 0.0
    for number in numbers:
        squared_norm += number * number
    scale = np.float32(1 / (squared_norm**0.5 + 1e-7))
    for index, number in enumerate(numbers):
        numbers[index] = 0 if abs(number * scale) < _NEGLIGIBLE else number * scale
    for step in range(_NEWTON_SCHULZ_STEPS):
        matrix, following = talls[step % 2], talls[1 - step % 2]
        clear(gram)
        add_product(gram, matrix.T, matrix)
        for row in range(len(gram)):
            for column in range(len(gram)):
                scaled[row, column] = np.float32(c) * gram[row, column]
                factor[row, column] = np.float32(b) * gram[row, column]
            factor[row, row] += a
        add_product(factor, gram, scaled)
        clear(following)
        add_product(following, matrix, factor)
