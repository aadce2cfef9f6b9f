"""Small torch operations that the rank network and the SB3 policies share."""

import numpy as np
import torch
from torch import Tensor, nn


def to_device(array: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """Return an array as a tensor on a device, without waiting for the copy where that is safe."""
    # Only CUDA has read the source by the time that a non-blocking copy returns.
    is_cuda = device.type == "cuda"
    return torch.as_tensor(array).to(device, non_blocking=is_cuda)


def sum_rows(table: Tensor, rows: Tensor, starts: Tensor) -> Tensor:
    """Sum groups of a table's rows. No gradient flows back to the table.

    Args:
        table: (table rows, width).
        rows: the indices of the rows to add, one group after the other.
        starts: (groups + 1,), where each group begins in `rows`, and then the end of the last.
            It must begin with 0. If it does not, the CPU raises, and CUDA silently takes 0.

    Returns:
        (groups, width). Row i is the sum of `table[rows[starts[i] : starts[i + 1]]]`.
    """
    table = table.detach().contiguous()
    return nn.functional.embedding_bag(rows, table, starts, mode="sum", include_last_offset=True)


def unroll_lstm(
    cell: nn.LSTMCell, inputs: Tensor, continues: Tensor, state: Tensor
) -> tuple[Tensor, Tensor]:
    """Run an LSTM cell over n sequences, and reset its state wherever an episode starts.

    Args:
        cell: the cell to run.
        inputs: (steps, n, features).
        continues: (steps, n), False at the first step of an episode.
        state: (n, 2 * hidden), the hidden state and then the cell state before the first step.

    Returns:
        The hidden state after each step, (steps, n, hidden), and `state` after the last.
    """
    hidden, cell_state = state.chunk(2, dim=1)
    keep_masks = continues[..., None].to(inputs.dtype)
    outputs = []
    for step_inputs, keep_mask in zip(inputs, keep_masks, strict=True):
        hidden, cell_state = cell(step_inputs, (hidden * keep_mask, cell_state * keep_mask))
        outputs.append(hidden)
    return torch.stack(outputs), torch.cat([hidden, cell_state], dim=1)
