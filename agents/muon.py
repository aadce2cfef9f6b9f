"""Muon for a network's matrices and Adam for its other parameters, as one optimiser.

Muon keeps a momentum for each matrix, as SGD does. Before a step it orthogonalises that momentum:
it brings all the singular values near to 1, so that the step is as large in rare directions as in
common ones.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import hardshrink

from p13env.toolkit.support import check_choice

_BETAS = (0.9, 0.99)  # Adam's. The first is also Muon's momentum
_WEIGHT_DECAY = 0.05  # what `make_optimizer` gives to Muon
_ADAM_UPDATE_RMS = 0.2  # the root mean square of an Adam update, which Muon's is scaled to match
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)  # as published with Muon
_NEWTON_SCHULZ_STEPS = 5
# A dead unit's momentum fades to subnormal numbers, which some CPUs multiply ten times more slowly.
# So entries below this size are set to zero.
_NEGLIGIBLE = 1e-9


def make_optimizer(name: str, parameters: Iterable[Tensor], lr: float) -> torch.optim.Adam:
    """Make the optimiser that a baseline's settings name.

    Args:
        name: "muon" for `MuonAdam` with weight decay, or "adam" for plain Adam.
        parameters: The parameters to optimise.
        lr: The learning rate.

    Returns:
        An optimiser with one parameter group.

    Raises:
        InputError: If the name is neither of those.
    """
    check_choice("optimizer", name, ("muon", "adam"))
    if name == "muon":
        return MuonAdam(parameters, lr, decay=_WEIGHT_DECAY)
    return torch.optim.Adam(parameters, lr, betas=_BETAS, fused=True)


class _TallMatrix(NamedTuple):
    """A weight and the direction of its step, both transposed if the weight is wider than tall."""

    weight: Tensor
    direction: Tensor


class MuonAdam(torch.optim.Adam):
    """Updates matrices by Muon, and all other parameters, such as biases, by Adam.

    `torch.optim.Muon` orthogonalises one matrix at a time, which for small ones costs more than the
    gradient does. This class orthogonalises all the matrices of one shape as a batch.

    Args:
        parameters: The parameters to optimise, or groups of them, as for any torch optimiser.
        lr: The learning rate of both methods.
        decay: Decoupled weight decay for the matrices, which steps of a fixed size would otherwise
            make ever larger.
    """

    _decay = 0.0  # for a pickle that lacks it

    def __init__(self, parameters: Iterable[Tensor], lr: float, decay: float = 0.0) -> None:
        super().__init__(parameters, lr, betas=_BETAS, eps=1e-8, fused=True)
        self._decay = decay
        # Fused Adam tells a `GradScaler` that it unscales gradients and skips overflows by itself.
        # Muon does neither, so the scaler must.
        self._step_supports_amp_scaling = False

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_decay": self._decay}

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient.

        Args:
            closure: A function that computes the gradients and returns the loss. It is called once,
                before the update.

        Returns:
            What the closure returned, or None if there is none.
        """
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()

        matrix_gradients = {}
        for group in self.param_groups:
            weights = [weight for weight in group["params"] if _takes_muon_step(weight)]
            self._update_matrices(weights, group)
            for weight in weights:
                matrix_gradients[weight] = weight.grad
                weight.grad = None  # so that Adam leaves it alone

        # torch wraps each class's `step` to run the optimiser's hooks, which must run only once.
        adam_step = inspect.unwrap(torch.optim.Adam.step)
        adam_step(self)
        for weight, gradient in matrix_gradients.items():
            weight.grad = gradient
        return loss

    def _update_matrices(self, weights: list[Any], group: dict[str, Any]) -> None:
        """Take Muon's step for some matrices, with the settings of their parameter group."""
        learning_rate = group["lr"]
        momentum, _ = group["betas"]

        matrices_by_shape: dict[torch.Size, list[_TallMatrix]] = defaultdict(list)
        for weight in weights:
            direction = self._advance_momentum(weight, weight.grad, momentum)
            matrix = _make_tall(weight, direction)
            matrices_by_shape[matrix.weight.shape].append(matrix)

        for (n_rows, _), matrices in matrices_by_shape.items():
            updates = _orthogonalise(torch.stack([matrix.direction for matrix in matrices]))
            # The entries of a tall orthogonal matrix have a root mean square of 1 / sqrt(n_rows).
            step_size = learning_rate * _ADAM_UPDATE_RMS * n_rows**0.5
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.weight.mul_(1 - learning_rate * self._decay)
                matrix.weight.add_(update, alpha=-step_size)

    def _advance_momentum(self, weight: Tensor, gradient: Tensor, momentum: float) -> Tensor:
        """Add a gradient to a weight's moving average, and return Nesterov's direction."""
        if not self.state[weight]:
            # Muon counts no steps, but Adam refuses to load a state that lacks the count.
            self.state[weight] = {"momentum": torch.zeros_like(weight), "step": torch.zeros(())}
        moving_average = self.state[weight]["momentum"]
        moving_average.lerp_(gradient, 1 - momentum)
        return gradient.lerp(moving_average, momentum)


def _takes_muon_step(weight: Tensor) -> bool:
    """Return whether a parameter has a gradient, and is a matrix of several rows and columns."""
    is_matrix = weight.ndim == 2 and min(weight.shape) != 1
    return is_matrix and weight.grad is not None


def _make_tall(weight: Tensor, direction: Tensor) -> _TallMatrix:
    """View a wide weight and its direction transposed, since a CPU multiplies faster that way."""
    n_rows, n_columns = weight.shape
    if n_rows >= n_columns:
        return _TallMatrix(weight, direction)
    return _TallMatrix(weight.T, direction.T)


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of a batch of tall matrices near to 1, by Newton-Schulz steps."""
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    # The iteration needs singular values of at most 1.
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    matrices = hardshrink(matrices, _NEGLIGIBLE)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        # X becomes a X + X (b G + c G G), where G is the Gram matrix of X.
        gram = matrices.mT.bmm(matrices)
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        matrices = torch.baddbmm(matrices, matrices, polynomial, beta=a)
    return matrices
