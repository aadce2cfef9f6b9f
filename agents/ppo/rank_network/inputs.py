"""The rank network's inputs: numbers between 0 and 1 that describe one node of its graph.

Each input is made from one of the counts in `counts.py`, as `(count - offset) * scale`, clipped to
lie between 0 and 1. A node's inputs are these groups, in this order:

1. the raw and the derived inputs;
2. the pair inputs, if the network reads them;
3. the raw and the derived inputs of the stock, if the stock is open.

Stored weights depend on the order and meaning of the inputs. To change them, add an architecture.
"""

from typing import NamedTuple

import numpy as np

from p13agents.ppo.rank_network import counts
from p13env.toolkit.compiled import kernel


class _Input(NamedTuple):
    """How one input is made."""

    source: int  # the index of its count
    offset: int
    scale: float


def _flag(source: int) -> _Input:
    """Return an input that is 1 if a count is at least 1."""
    return _Input(source, offset=0, scale=1.0)


def _at_least(source: int, thresholds: list[int]) -> list[_Input]:
    """Return an input for each threshold, which is 1 if a count is at least that."""
    return [_Input(source, offset=threshold - 1, scale=1.0) for threshold in thresholds]


def _ramp(source: int, up_to: int) -> _Input:
    """Return an input that rises evenly from 0 to 1 as a count goes from 0 to `up_to`."""
    return _Input(source, offset=0, scale=1 / up_to)


_RAW = [
    _flag(counts.IS_GAME),
    _flag(counts.IN_PYRAMID),
    _flag(counts.IN_PILE),
    _flag(counts.IN_HAND),
    _flag(counts.IS_KING),
    _flag(counts.HAS_OTHER_PLAYERS),
    _ramp(counts.DEPTH, up_to=8),
    *_at_least(counts.SAME_IN_HAND, [1, 2]),
    *_at_least(counts.SAME_UNSEEN, [1, 2]),
    _ramp(counts.STOCK_SIZE, up_to=18),
    _ramp(counts.STOCK_SIZE, up_to=4),
    _ramp(counts.NEXT_HAND_SIZE, up_to=5),
    _ramp(counts.SMALLEST_OTHER_HAND, up_to=3),
]
_DERIVED = [
    *_at_least(counts.CARDS_OVER, [1, 2]),
    _ramp(counts.CARDS_OVER, up_to=14),
    _ramp(counts.CARDS_UNDER, up_to=14),
    _flag(counts.CARDS_UNDER),
    *_at_least(counts.PARTNERS_BESIDE, [1, 2, 3]),
    *_at_least(counts.PARTNERS_OVER, [1, 2]),
    *_at_least(counts.PARTNERS_UNDER, [1, 2]),
    _flag(counts.PARTNERS_FREE),
    *_at_least(counts.PARTNERS_IN_HAND, [1, 2]),
    *_at_least(counts.PARTNERS_IN_PILE, [1, 2]),
    *_at_least(counts.PARTNERS_UNSEEN, [1, 2, 3]),
    *_at_least(counts.PARTNERS_OUTSIDE, [1, 2, 3, 4]),
    _flag(counts.PARTNER_ON_TOP),
    *_at_least(counts.SAME_BESIDE, [1, 2, 3]),
    *_at_least(counts.SAME_OVER, [1, 2]),
    *_at_least(counts.SAME_UNDER, [1, 2]),
    *_at_least(counts.SAME_IN_PILE, [1, 2]),
    *_at_least(counts.SHORTAGE, [2, 3, 4, 5, 6, 7]),
    _ramp(counts.PYRAMID_PARTNER_COVER, up_to=counts.FAR),
    _ramp(counts.PYRAMID_PARTNER_COVER, up_to=3),
    _ramp(counts.PILE_PARTNER_DEPTH, up_to=counts.FAR),
    _ramp(counts.PILE_PARTNER_DEPTH, up_to=3),
    _ramp(counts.PYRAMID_SIZE, up_to=28),
    _ramp(counts.PILE_SIZE, up_to=16),
    _ramp(counts.HAND_SIZE, up_to=10),
    _ramp(counts.SCORE, up_to=280),
]
_PAIRS = [
    *_at_least(counts.PAIRS, [1, 2]),
    *_at_least(counts.FEW_WAYS, [1, 2]),
    *_at_least(counts.FEW_PAIRS, [1, 2, 3]),
    *_at_least(counts.FEW_PAIRS_WITHOUT_IT, [1, 2, 3]),
]
_RAW_STOCK = [
    _flag(counts.IN_STOCK),
    _ramp(counts.DRAW, up_to=counts.NEVER),
    _ramp(counts.DRAW, up_to=6),
    *_at_least(counts.DRAW, [1, 2]),
]
_DERIVED_STOCK = [
    _ramp(counts.DRAWS_TO_PARTNER, up_to=counts.NEVER),
    _ramp(counts.DRAWS_TO_PARTNER, up_to=8),
    *_at_least(counts.DRAWS_TO_PARTNER, [1, 2, 3]),
    _ramp(counts.DRAWS_TO_SAME, up_to=counts.NEVER),
    _ramp(counts.DRAWS_TO_SAME, up_to=4),
    _ramp(counts.DRAWS_TO_LAST_PARTNER, up_to=counts.NEVER),
    *_at_least(counts.PARTNERS_TO_COME, [1, 2]),
    _ramp(counts.DRAWS_SINCE_PARTNER, up_to=counts.FAR),
    _ramp(counts.DRAWS_SINCE_PARTNER, up_to=3),
]

N_RAW_INPUTS = len(_RAW)
N_BASE_INPUTS = len(_RAW) + len(_DERIVED)  # those that every graph has
N_PAIR_INPUTS = len(_PAIRS)
N_RAW_STOCK_INPUTS = len(_RAW_STOCK)
N_STOCK_INPUTS = len(_RAW_STOCK) + len(_DERIVED_STOCK)

# The same table as arrays, which compiled code can read.
_TABLE = _RAW + _DERIVED + _PAIRS + _RAW_STOCK + _DERIVED_STOCK
_SOURCES = np.array([row.source for row in _TABLE], np.uint8)
_OFFSETS = np.array([row.offset for row in _TABLE], np.float32)
_SCALES = np.array([row.scale for row in _TABLE], np.float32)
_FIRST_STOCK_INPUT = N_BASE_INPUTS + N_PAIR_INPUTS


def count_inputs(reads_pairs: bool, reads_stock: bool) -> int:
    """Return how many inputs `write_inputs` writes for each node."""
    n_inputs = N_BASE_INPUTS
    if reads_pairs:
        n_inputs += N_PAIR_INPUTS
    if reads_stock:
        n_inputs += N_STOCK_INPUTS
    return n_inputs


def without_derived_inputs(inputs: np.ndarray) -> np.ndarray:
    """Return only the raw columns of a (nodes, inputs) array that has no pair inputs."""
    raw = inputs[:, :N_RAW_INPUTS]
    raw_stock = inputs[:, N_BASE_INPUTS : N_BASE_INPUTS + N_RAW_STOCK_INPUTS]  # may be empty
    return np.hstack([raw, raw_stock])


@kernel
def write_inputs(
    node_counts: np.ndarray, reads_pairs: bool, reads_stock: bool, out: np.ndarray
) -> None:
    """Write one node's inputs to `out`, from its counts."""
    for index in range(N_BASE_INPUTS):
        out[index] = _compute_input(index, node_counts)
    if reads_pairs:
        for index in range(N_BASE_INPUTS, _FIRST_STOCK_INPUT):
            out[index] = _compute_input(index, node_counts)
    if reads_stock:
        stock_inputs = out[len(out) - N_STOCK_INPUTS :]
        for index in range(N_STOCK_INPUTS):
            stock_inputs[index] = _compute_input(_FIRST_STOCK_INPUT + index, node_counts)


@kernel
def _compute_input(index: int, node_counts: np.ndarray) -> np.float32:
    """Return the input at this index of the table."""
    scaled = (node_counts[_SOURCES[index]] - _OFFSETS[index]) * _SCALES[index]
    return min(max(scaled, np.float32(0)), np.float32(1))
