"""Muon for a network's matrices and Adam for the rest, as one optimiser."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import hardshrink

from p13env.toolkit.support import check_choice

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Muon's published coefficients
_NEWTON_SCHULZ_STEPS = 5
# A silent unit's momentum fades to subnormal numbers, which some CPUs multiply ten times slower.
_NEGLIGIBLE = 1e-9
_ADAM_STEP_SIZE = 0.2  # the root mean square of an Adam update, which Muon's is scaled to match


class MuonAdam(torch.optim.Adam):
    """torch's Muon works a matrix at a time, which for small ones costs more than the gradient."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, decay: float = 0.0) -> None:
        """`decay` shrinks the matrices, which steps of a fixed size would otherwise grow."""
        super().__init__(parameters, lr, (0.9, 0.99), eps=1e-8, fused=True)
        self._decay = decay

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        momentum, rate = group["betas"][0], group["lr"]
        by_shape: dict[torch.Size, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is None or weight.ndim != 2 or min(weight.shape) == 1:
                continue
            if not self.state[weight]:  # Adam loads no state that lacks a count of steps
                self.state[weight] = {"momentum": torch.zeros_like(weight), "step": torch.zeros(())}
            mean = self.state[weight]["momentum"].lerp_(weight.grad, 1 - momentum)
            direction = weight.grad.lerp(mean, momentum)
            weight.grad = None  # so that Adam leaves it alone
            is_tall = weight.shape[0] >= weight.shape[1]  # a CPU multiplies faster that way up
            tall = (weight, direction) if is_tall else (weight.T, direction.T)
            by_shape[tall[0].shape].append(tall)
        for (rows, _), pairs in by_shape.items():
            updates = _orthogonalise(torch.stack([direction for _, direction in pairs]))
            for (weight, _), update in zip(pairs, updates, strict=True):
                weight.mul_(1 - rate * self._decay)
                weight.add_(update, alpha=-rate * _ADAM_STEP_SIZE * rows**0.5)
        super().step()


def make_optimizer(name: str, parameters: Iterable[Tensor], lr: float) -> torch.optim.Adam:
    check_choice("optimizer", name, ("muon", "adam"))
    if name == "muon":
        return MuonAdam(parameters, lr, decay=0.05)
    return torch.optim.Adam(parameters, lr, (0.9, 0.99), fused=True)


def _orthogonalise(tall: Tensor) -> Tensor:
    a, b, c = _NEWTON_SCHULZ
    tall = hardshrink(tall / (tall.norm(dim=(1, 2), keepdim=True) + 1e-7), _NEGLIGIBLE)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = tall.mT.bmm(tall)
        tall = tall.baddbmm(tall, gram.baddbmm(gram, gram, beta=b, alpha=c), beta=a)
    return tall
