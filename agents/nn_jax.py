"""The reference network, version 1, in JAX. It needs no torch.

It follows `p13agents.nn` step by step, and its weights are the `state_dict` of that file's
`ActorCritic`, so one set of weights serves both. Each function is for one game: use `jax.vmap`.
"""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import relu

__all__ = ["apply", "encode", "init"]

Weights = Mapping[str, Any]
Linear = Callable[..., Array]

RANK, SLOT, MESSAGE, WIDTH, ROUNDS = 48, 24, 8, 16, 2


def _floats(table: Any) -> np.ndarray:
    return np.asarray(table, np.float32)


_ROW, _LANE = np.array([(row, lane) for row in range(7) for lane in range(row + 1)]).T
_LOWER, _RIGHT = _ROW[:, None] - _ROW, _LANE[:, None] - _LANE
_OVER = _floats((_LOWER > 0) & (_RIGHT >= 0) & (_RIGHT <= _LOWER))  # [i, j]: slot i covers slot j
_ON, _BESIDE = _OVER * (_LOWER == 1), 1 - _OVER - _OVER.T - np.eye(28)
_AROUND = _floats(np.hstack([_OVER, _OVER.T, _BESIDE, _BESIDE * 0.6 ** abs(_LOWER)]))
_LINKS = np.stack([_OVER / 4, _OVER.T / 4, _ON, _ON.T], 1).reshape(-1, 28)
_LANES = _floats(np.arange(7)[:, None] == _LANE)
_POINTS = _floats(range(1, 14))
_PARTNER = _floats(_POINTS[:, None] + _POINTS == 13)
_WITHIN = _floats(np.arange(24)[:, None] < [1, 2, 4, 8, 24])
_AHEAD = np.arange(24) - np.arange(24)[:, None]
_SOONER = _floats((_AHEAD > 0) * 0.5 * 0.7 ** (_AHEAD - 1))
# Each action, in order, is a sum of parts: lanes 0-6 and 7-13, ranks 14-26 and kinds of move 27-34.
_SUMS = [
    *((lane, 27) for lane in range(7)),
    *((7 + lane, 28) for lane in range(7)),
    *((7 + a, 7 + b, 29) for a, b in combinations(range(7), 2)),
    *((lane, 30) for lane in range(7)),
    *((kind,) for kind in (31, 32, 33)),
    *((14 + rank, 34) for rank in range(13)),
]
_PARTS = _floats([np.isin(range(35), parts) for parts in _SUMS])
# A count enters as ramps, each of which rises from 0 to 1 between two of its knots.
_ONE, _TWO, _THREE = (0, 1), (0, 1, 2), (0, 1, 2, 3)
_SLOT_KNOTS: Any = [(0, 1, 2, 5, 14), (0, 3, 15), *[_TWO] * 5, (0, 2), _THREE, (-1, 0, 1, 2)]
_RANK_KNOTS: Any = [(0, 1, 2, 4), _TWO, _THREE, _ONE, (-2, -1, 0, 1, 2), (0, 1, 2, 4)]
_RANK_KNOTS += [
    (-1, 0, 1, 2),
    _ONE,
    (0, 0.3, 1),
    (0, 1, 3),
    *[_ONE] * 4,
    _THREE,
    *[_ONE] * 4,
    (0, 2),
]
_SIZE_KNOTS = [(0, 3, 8, 16, 28), (0, 1, 3, 6, 12, 21), (0, 2, 6, 16), (0, 1, 2, 3, 5), (0, 280)]


class _Ramps:
    def __init__(self, knots: list[Any]) -> None:
        ramps = [(count, *ends) for count, own in enumerate(knots) for ends in pairwise(own)]
        count, low, high = _floats(ramps).T
        self.slopes = (np.arange(len(knots))[:, None] == count) / (high - low)
        self.offsets, self.size = low / (low - high) - 0.2, len(ramps)

    def __call__(self, *counts: Any) -> Array:
        return (jnp.stack(counts, -1) @ self.slopes + self.offsets).clip(-0.2, 0.8)


_SLOTS, _RANKS, _SIZES = map(_Ramps, (_SLOT_KNOTS, _RANK_KNOTS, _SIZE_KNOTS))


class _Layer(NamedTuple):
    inputs: int
    outputs: int
    gain: float = 0.8
    bias: bool = False


_ROUND = {
    "slot_send": _Layer(SLOT, MESSAGE),
    "rank_send": _Layer(RANK, 2 * MESSAGE),
    "down": _Layer(RANK, SLOT),
    "slot_in": _Layer(SLOT + 4 * MESSAGE, SLOT, 1.1, True),
    "rank_in": _Layer(RANK + 2 * SLOT + 6 * MESSAGE, RANK, 1.4, True),
    "slot_out": _Layer(SLOT, SLOT),
    "rank_out": _Layer(RANK, RANK),
}
_LAYERS = {
    "encoder.slot": _Layer(_SLOTS.size, SLOT, 1.5, True),
    "encoder.rank": _Layer(2 * _RANKS.size, RANK, 1.5, True),
    "encoder.sizes": _Layer(_SIZES.size, RANK),
    **{f"encoder.rounds.{n}.{name}": _ROUND[name] for n in range(ROUNDS) for name in _ROUND},
    "encoder.slot_sum": _Layer(SLOT, SLOT, bias=True),
    "encoder.rank_sum": _Layer(RANK, RANK, bias=True),
    "encoder.whole": _Layer(SLOT + 3 * RANK + _SIZES.size, 64, bias=True),
    "encoder.position": _Layer(64, WIDTH, bias=True),
    "encoder.lane": _Layer(2 * SLOT + RANK, 2 * WIDTH),
    "encoder.discard": _Layer(RANK, WIDTH),
    "encoder.kinds": _Layer(64 + RANK, 8 * WIDTH, bias=True),
    "encoder.action": _Layer(WIDTH, WIDTH, bias=True),
    "score": _Layer(WIDTH, 1, 0.01),
    "value": _Layer(WIDTH, 1, 0.1, True),
}


class _Table(NamedTuple):
    slots: Array  # (28, inputs)
    ranks: Array  # (13, inputs)
    sizes: Array  # (inputs,)
    holds: Array  # (13, 28): the slots that hold each rank
    pairs: Array  # (13 * 2, 28): those, and the slots of its partner
    rank_links: Array  # (13 * 3, 13): the ranks that come sooner and later, and its partner
    pools: Array  # (3, 13): the top, the hand, and every rank
    lanes: Array  # (7, 2, 28): a lane's free card, and the cards that it alone still covers


def _counts(observation: Array) -> _Table:
    """All that is given by hand. It has no weights."""
    rows = observation.reshape(13, 60).astype(np.float32)
    holds, line = rows[:, :28], rows[:, 28:52]
    pile = line * line.sum(0).cumprod()  # what follows a gap is an open stock
    queues = jnp.stack([pile, (line - pile)[:, ::-1]], 1)  # the top and the next draw first
    near = (queues @ _WITHIN).reshape(13, -1).T
    hand, unseen = rows[:, 52:].reshape(13, 2, 4).sum(2).T
    top, piled, inside, present = near[0], near[4], holds.sum(1), holds.sum(0)
    cover, blocks, outside = present @ _OVER, present @ _OVER.T, hand + unseen + piled
    free, needs = present * (cover == 0), _PARTNER @ holds

    # Of a slot's own rank and of its partner: the cards over it, under it and beside it.
    around = (holds @ _AROUND).reshape(13, 4, 28)
    rank = ((_POINTS - 1) @ holds).astype(np.int32)[None, None]
    same, partners = (
        jnp.take_along_axis(around, at, 0, mode="clip")[0] for at in (rank, 11 - rank)
    )
    partners *= rank[0] < 12
    beside, is_king = partners[2], _floats(_POINTS == 13)
    n_free, n_beside, soon = jnp.stack([free, beside, 0.6**cover]) @ holds.T
    help_ = outside @ _PARTNER
    short = inside * (1 - is_king) - help_  # so many must pair within the pyramid
    helped, spare = jnp.stack([help_, n_beside - short]) @ holds
    slots = cover, blocks, *same[:2], *partners, beside + helped, spare - beside
    ranks = inside, hand, unseen, n_free, short, n_beside, n_beside - short, is_king, soon, outside
    own = _RANKS(*ranks, *near)
    sizes = inside.sum(), unseen.sum(), piled.sum(), hand.sum(), inside @ _POINTS

    sooner = (queues @ _SOONER).reshape(13, -1) @ queues.reshape(13, -1).T
    lane = _LANES * free
    return _Table(
        _SLOTS(*slots),
        jnp.hstack([own, _PARTNER @ own]),
        _SIZES(*sizes),
        holds,
        jnp.hstack([holds, needs]).reshape(-1, 28),
        jnp.hstack([sooner, sooner.T, _PARTNER]).reshape(-1, 13),
        jnp.stack([top, hand / 2, jnp.full_like(hand, 0.2)]),
        jnp.stack([lane, (lane @ _OVER) * (cover == 1)], 1),
    )


def _linear(weights: Weights, prefix: str, name: str, *inputs: Array) -> Array:
    outputs = jnp.concatenate(inputs, -1) @ weights[f"{prefix}{name}.weight"].T
    bias = f"{prefix}{name}.bias"
    return outputs + weights[bias] if bias in weights else outputs


def _round(linear: Linear, slots: Array, ranks: Array, table: _Table) -> tuple[Array, Array]:
    sent = linear("slot_send", slots) * table.holds.sum(0)[:, None]  # an empty slot says nothing
    heard = (_LINKS @ sent).reshape(28, 4 * MESSAGE)
    hidden = linear("slot_in", slots, heard) + table.holds.T @ linear("down", ranks)
    slots += linear("slot_out", relu(hidden))
    cards = (table.pairs @ slots).reshape(13, 2 * SLOT)
    heard = (table.rank_links @ linear("rank_send", ranks)).reshape(13, 6 * MESSAGE)
    return slots, ranks + linear("rank_out", relu(linear("rank_in", ranks, cards, heard)))


def encode(weights: Weights, observation: Array) -> tuple[Array, Array]:
    """An observation (780,) -> a vector for each action (58, 16), and the position's (16,)."""
    table, linear = _counts(observation), partial(_linear, weights, "encoder.")
    slots = relu(linear("slot", table.slots))
    ranks = relu(linear("rank", table.ranks) + linear("sizes", table.sizes))
    for n in range(ROUNDS):
        slots, ranks = _round(
            partial(_linear, weights, f"encoder.rounds.{n}."), slots, ranks, table
        )
    pyramid = table.holds.sum(0) / 8 @ relu(linear("slot_sum", slots))
    pools = table.pools @ relu(linear("rank_sum", ranks))
    whole = relu(linear("whole", pyramid, pools.ravel(), table.sizes))

    cards = (table.lanes.reshape(14, 28) @ slots).reshape(7, 2 * SLOT)
    lanes = linear("lane", cards, table.lanes[:, 0] @ table.holds.T @ ranks)
    kinds = linear("kinds", whole, table.pools[0] @ ranks).reshape(8, WIDTH)
    parts = jnp.vstack([*jnp.hsplit(lanes, 2), linear("discard", ranks), kinds])
    return relu(linear("action", relu(_PARTS @ parts))), relu(linear("position", whole))


def apply(weights: Weights, observation: Array) -> tuple[Array, Array]:
    """An observation (780,) -> logits (58,), which are not masked, and the position's value."""
    actions, position = encode(weights, observation)
    return _linear(weights, "", "score", actions)[:, 0], _linear(weights, "", "value", position)[0]


def init(key: Array) -> dict[str, Array]:
    """New weights: orthogonal matrices, and biases of 0."""
    # One QR of matrices padded with zeros: a QR for each shape would take ten seconds to compile.
    sides = np.array([max(layer.inputs, layer.outputs) for layer in _LAYERS.values()])
    noise = jax.random.normal(key, (len(sides), max(sides), max(sides)), np.float32)
    q, r = jnp.linalg.qr(noise * (np.arange(max(sides)) < sides[:, None])[..., None])
    squares, weights = q * jnp.sign(r.diagonal(0, 1, 2))[:, None], {}
    for place, (name, (inputs, outputs, gain, bias)) in enumerate(_LAYERS.items()):
        weights[f"{name}.weight"] = gain * squares[place, :outputs, :inputs]
        if bias:
            weights[f"{name}.bias"] = jnp.zeros(outputs, np.float32)
    return weights
