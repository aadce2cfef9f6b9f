"""sb3-contrib's flat MLP, with the same weights and outputs, computed with less work."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from p13agents.ppo.lean_policy import LeanPolicy
from p13agents.ppo.messages import sum_rows
from p13env.toolkit.compiled import entry, lowest_bit, wide


class FlatPolicy(LeanPolicy):
    def logits_and_values(self, observations: Any) -> tuple[Tensor, Tensor]:
        actor: Any = self.mlp_extractor.policy_net
        critic: Any = self.mlp_extractor.value_net
        if observations.dtype == torch.int8 and observations.device.type == "cpu" and len(actor):
            weights = torch.cat([actor[0].weight, critic[0].weight])
            sums = _SumChosenColumns.apply(weights, observations.contiguous().numpy())
            acting, judging = sums.split([actor[0].out_features, critic[0].out_features], 1)
            acting, judging = (
                actor[1:](acting + actor[0].bias),
                critic[1:](judging + critic[0].bias),
            )
        else:
            acting, judging = self.mlp_extractor(observations.float())
        return self.action_net(acting), self.value_net(judging)


class _SumChosenColumns(torch.autograd.Function):
    """`flags @ weights.T`. At most 57 of an observation's flags are set, so it adds those alone."""

    @staticmethod
    def forward(context: Any, weights: Tensor, flags: np.ndarray) -> Tensor:
        context.flags = flags
        return sum_rows(weights.T, *_set_columns(flags))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        flags = torch.from_numpy(context.flags).T.contiguous().numpy()
        return sum_rows(gradients[0], *_set_columns(flags)).T, None


def _set_columns(flags: np.ndarray) -> tuple[Tensor, Tensor]:
    """Each row's set columns, one row after the other, and where each row's begin."""
    columns, starts = np.empty(flags.size, np.int32), np.empty(len(flags) + 1, np.int32)
    _list_columns(np.packbits(flags, 1, bitorder="little"), columns, starts)
    return torch.from_numpy(columns[: starts[-1]]), torch.from_numpy(starts)


@entry
def _list_columns(packed: np.ndarray, columns: np.ndarray, starts: np.ndarray) -> None:
    count = starts[0] = 0
    for row in range(len(packed)):
        for first in range(0, packed.shape[1], 7):
            bits = 0
            for byte in range(first, min(first + 7, packed.shape[1])):
                bits |= wide(packed[row, byte]) << 8 * (byte - first)
            while bits:
                columns[count] = 8 * first + lowest_bit(bits)
                bits, count = bits & bits - 1, count + 1
        starts[row + 1] = count
