"""sb3-contrib's flat MLP policy, with the same weights and outputs, computed with less work.

An observation is all zeros and ones, and at most 57 of its hundreds of flags are set. So the first
layer can add up the weights of those flags alone, instead of multiplying by the whole observation.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from p13agents.ppo.lean_policy import LeanPolicy
from p13agents.ppo.torch_ops import sum_rows
from p13env.toolkit.compiled import entry, lowest_bit, wide

_BITS_PER_BYTE = 8
_BYTES_PER_WORD = 7  # an eighth would reach the sign bit of a 64-bit integer


class FlatPolicy(LeanPolicy):
    """sb3-contrib's "MlpPolicy", with a sparse first layer for int8 observations on a CPU."""

    def logits_and_values(self, observations: Any) -> tuple[Tensor, Tensor]:
        """Return the logits before masking, (n, actions), and the values, (n, 1)."""
        is_int8_on_cpu = observations.dtype == torch.int8 and observations.device.type == "cpu"
        has_hidden_layers = len(self.mlp_extractor.policy_net) > 0
        if is_int8_on_cpu and has_hidden_layers:
            actor_features, critic_features = self._sparse_mlp_extractor(observations)
        else:
            actor_features, critic_features = self.mlp_extractor(observations.float())
        return self.action_net(actor_features), self.value_net(critic_features)

    def _sparse_mlp_extractor(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Compute `self.mlp_extractor`, with one sparse product for both its first layers."""
        actor: Any = self.mlp_extractor.policy_net
        critic: Any = self.mlp_extractor.value_net
        actor_first = actor[0]
        critic_first = critic[0]

        weights = torch.cat([actor_first.weight, critic_first.weight])
        products = _SparseProduct.apply(weights, observations.contiguous().numpy())
        widths = [actor_first.out_features, critic_first.out_features]
        actor_product, critic_product = products.split(widths, dim=1)

        actor_features = actor[1:](actor_product + actor_first.bias)
        critic_features = critic[1:](critic_product + critic_first.bias)
        return actor_features, critic_features


class _SparseProduct(torch.autograd.Function):
    """Computes `flags @ weights.T`, where `flags` is a NumPy matrix of zeros and a few ones."""

    @staticmethod
    def forward(context: Any, weights: Tensor, flags: np.ndarray) -> Tensor:
        context.flags = flags
        return _multiply_by_flags(flags, weights.T)

    @staticmethod
    def backward(context: Any, *grad_outputs: Tensor) -> tuple[Tensor, None]:
        (grad_products,) = grad_outputs
        transposed_flags = torch.from_numpy(context.flags).T.contiguous().numpy()
        grad_weights = _multiply_by_flags(transposed_flags, grad_products).T
        return grad_weights, None


def _multiply_by_flags(flags: np.ndarray, matrix: Tensor) -> Tensor:
    """Return `flags @ matrix`, by adding the matrix's rows for the flags that are set."""
    columns = np.empty(flags.size, np.int32)
    starts = np.empty(len(flags) + 1, np.int32)
    _list_set_columns(np.packbits(flags, axis=1, bitorder="little"), columns, starts)
    n_set = starts[-1]
    return sum_rows(matrix, torch.from_numpy(columns[:n_set]), torch.from_numpy(starts))


@entry
def _list_set_columns(packed_flags: np.ndarray, columns: np.ndarray, starts: np.ndarray) -> None:
    """Write the set columns of all rows to `columns`, and to `starts` where each row's begin."""
    n_rows, n_bytes = packed_flags.shape
    n_set = 0
    starts[0] = 0
    for row in range(n_rows):
        # Join several bytes into one word, since most bytes are zero.
        for first_byte in range(0, n_bytes, _BYTES_PER_WORD):
            word = 0
            for byte in range(first_byte, min(first_byte + _BYTES_PER_WORD, n_bytes)):
                word |= wide(packed_flags[row, byte]) << (_BITS_PER_BYTE * (byte - first_byte))
            while word:
                columns[n_set] = _BITS_PER_BYTE * first_byte + lowest_bit(word)
                n_set += 1
                word &= word - 1  # clears the lowest bit
        starts[row + 1] = n_set
