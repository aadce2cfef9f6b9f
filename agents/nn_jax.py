"""The reference network, version 1, in JAX. It needs no torch.

It follows `p13agents.nn` step by step, and its weights are the `state_dict` of that module's
`ActorCritic`, so one set of weights serves both. Each function is for one game: use `jax.vmap` for
a batch.

An observation is first turned into hand-made inputs. From those, the network makes a token (a
vector) for each pyramid slot and each rank, passes messages between the tokens, and scores each
action from the tokens of its cards. `p13agents.nn_inputs` lists every input, describes the fixed
tables, and defines the terms lane, partner, over, under, beside, queue, count and ramp.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import relu

from p13agents import nn_inputs
from p13agents.nn_inputs import (
    MOVE_KINDS,
    N_DIRECTIONS,
    N_RANK_POOLS,
    N_RANK_RELATIONS,
    N_RANKS,
    N_ROUNDS,
    N_SLOT_RELATIONS,
    N_SLOTS,
    RANK_KNOTS,
    RANK_MESSAGE_WIDTH,
    RANK_WIDTH,
    SIZE_KNOTS,
    SLOT_KNOTS,
    SLOT_MESSAGE_WIDTH,
    SLOT_WIDTH,
    SUMMARY_WIDTH,
    WIDTH,
    in_table_order,
    make_ramp_table,
)
from p13env.toolkit.layout import HAND_COLUMN, KING, LANES, PILE_COLUMN, ROW_SIZE, UNSEEN_COLUMN

__all__ = ["apply", "encode", "init"]

# Arrays by name, as in torch: "encoder.slot.weight", "encoder.slot.bias" and so on.
Weights = Mapping[str, Any]


def apply(weights: Weights, observation: Array) -> tuple[Array, Array]:
    """Compute the policy's logits and the critic's value for one game.

    Args:
        weights: What `init` returns, or the `state_dict` of a `p13agents.nn.ActorCritic` as arrays.
        observation: Shape (780,), of any task, in float32 or int8.

    Returns:
        Logits of shape (58,), which are not masked, and the position's value, a scalar.
    """
    actions, position = encode(weights, observation)
    logits = _linear(weights, "score", actions).squeeze(-1)
    value = _linear(weights, "value", position).squeeze(-1)
    return logits, value


@jax.named_scope(__name__)  # by which a user's network is known to call this encoder
def encode(weights: Weights, observation: Array) -> tuple[Array, Array]:
    """Run the body of the network for one game, for heads of your own.

    Args:
        weights: As in `apply`. Only those whose names start with "encoder." are read.
        observation: Shape (780,), of any task, in float32 or int8.

    Returns:
        A vector for each action, of shape (58, 16), and one for the position, of shape (16,).
    """
    linear = partial(_linear, _weights_under(weights, "encoder."))
    inputs = _compute_inputs(observation)

    # Make the tokens, and pass messages between them.
    slots = relu(linear("slot", inputs.slots))
    ranks = relu(linear("rank", inputs.ranks) + linear("sizes", inputs.sizes))
    for index in range(N_ROUNDS):
        round_weights = _weights_under(weights, f"encoder.rounds.{index}.")
        slots, ranks = _pass_messages(round_weights, slots, ranks, inputs)

    # Pool the tokens into a summary.
    pyramid_pool = inputs.holds.sum(0) * nn_inputs.PYRAMID_POOL_WEIGHT
    pooled_slots = pyramid_pool @ relu(linear("slot_sum", slots))
    pooled_ranks = inputs.rank_pools @ relu(linear("rank_sum", ranks))
    summary = relu(linear("whole", pooled_slots, pooled_ranks.ravel(), inputs.sizes))

    # A lane is described by its free card, the cards that this would free, and its rank.
    lane_cards = (inputs.lane_slots @ slots).reshape(LANES, 2 * SLOT_WIDTH)
    lane_ranks = inputs.free_slots @ inputs.holds.T @ ranks
    lane_parts, table_lane_parts = jnp.hsplit(linear("lane", lane_cards, lane_ranks), 2)

    # A kind of move is described by the summary, and by the rank on top of the pile.
    kind_parts = linear("kinds", summary, inputs.top @ ranks).reshape(len(MOVE_KINDS), WIDTH)

    # An action's vector is the sum of the parts for its kind and its cards.
    discard_parts = linear("discard", ranks)
    parts = jnp.vstack([lane_parts, table_lane_parts, discard_parts, kind_parts])
    actions = relu(linear("action", relu(nn_inputs.ACTION_PARTS @ parts)))
    position = relu(linear("position", summary))
    return actions, position


def init(key: Array) -> dict[str, Array]:
    """Make new weights: orthogonal matrices, and biases of zero.

    Args:
        key: A JAX random key.

    Returns:
        Float32 arrays, with the names and shapes of `p13agents.nn.ActorCritic().state_dict()`.
    """
    layers = _list_layers()

    # A QR decomposition for each shape would take ten seconds to compile. So each layer gets a
    # square of noise, padded with zeros to the largest size, and all are decomposed at once.
    sides = np.array([max(layer.n_inputs, layer.n_outputs) for layer in layers.values()])
    padded_side = max(sides)
    noise = jax.random.normal(key, (len(layers), padded_side, padded_side), np.float32)
    is_used_row = np.arange(padded_side) < sides[:, None]
    q, r = jnp.linalg.qr(noise * is_used_row[..., None])
    # With these signs, every orthogonal matrix is as likely as any other.
    orthogonal = q * jnp.sign(r.diagonal(axis1=1, axis2=2))[:, None]

    weights = {}
    for index, (name, layer) in enumerate(layers.items()):
        matrix = orthogonal[index, : layer.n_outputs, : layer.n_inputs]
        weights[f"{name}.weight"] = layer.gain * matrix
        if layer.bias:
            weights[f"{name}.bias"] = jnp.zeros(layer.n_outputs, np.float32)
    return weights


class _Layer(NamedTuple):
    """A linear layer's shape, the gain of its first weights, and whether it has a bias."""

    n_inputs: int
    n_outputs: int
    gain: float = 0.8
    bias: bool = False


def _list_layers() -> dict[str, _Layer]:
    """List the linear layers by name, in the order in which torch makes them."""
    n_slot_ramps = make_ramp_table(SLOT_KNOTS).n_ramps
    n_rank_ramps = make_ramp_table(RANK_KNOTS).n_ramps
    n_size_ramps = make_ramp_table(SIZE_KNOTS).n_ramps
    n_slot_inputs = SLOT_WIDTH + N_SLOT_RELATIONS * SLOT_MESSAGE_WIDTH
    n_rank_inputs = RANK_WIDTH + 2 * SLOT_WIDTH + N_RANK_RELATIONS * RANK_MESSAGE_WIDTH
    n_summary_inputs = SLOT_WIDTH + N_RANK_POOLS * RANK_WIDTH + n_size_ramps

    layers = {
        "encoder.slot": _Layer(n_slot_ramps, SLOT_WIDTH, gain=1.5, bias=True),
        "encoder.rank": _Layer(2 * n_rank_ramps, RANK_WIDTH, gain=1.5, bias=True),
        "encoder.sizes": _Layer(n_size_ramps, RANK_WIDTH),
    }
    for index in range(N_ROUNDS):
        prefix = f"encoder.rounds.{index}"
        layers |= {
            f"{prefix}.slot_send": _Layer(SLOT_WIDTH, SLOT_MESSAGE_WIDTH),
            f"{prefix}.rank_send": _Layer(RANK_WIDTH, RANK_MESSAGE_WIDTH),
            f"{prefix}.down": _Layer(RANK_WIDTH, SLOT_WIDTH),
            f"{prefix}.slot_in": _Layer(n_slot_inputs, SLOT_WIDTH, gain=1.1, bias=True),
            f"{prefix}.rank_in": _Layer(n_rank_inputs, RANK_WIDTH, gain=1.4, bias=True),
            f"{prefix}.slot_out": _Layer(SLOT_WIDTH, SLOT_WIDTH),
            f"{prefix}.rank_out": _Layer(RANK_WIDTH, RANK_WIDTH),
        }
    layers |= {
        "encoder.slot_sum": _Layer(SLOT_WIDTH, SLOT_WIDTH, bias=True),
        "encoder.rank_sum": _Layer(RANK_WIDTH, RANK_WIDTH, bias=True),
        "encoder.whole": _Layer(n_summary_inputs, SUMMARY_WIDTH, bias=True),
        "encoder.position": _Layer(SUMMARY_WIDTH, WIDTH, bias=True),
        "encoder.lane": _Layer(2 * SLOT_WIDTH + RANK_WIDTH, 2 * WIDTH),
        "encoder.discard": _Layer(RANK_WIDTH, WIDTH),
        "encoder.kinds": _Layer(SUMMARY_WIDTH + RANK_WIDTH, len(MOVE_KINDS) * WIDTH, bias=True),
        "encoder.action": _Layer(WIDTH, WIDTH, bias=True),
        "score": _Layer(WIDTH, 1, gain=0.01),
        "value": _Layer(WIDTH, 1, gain=0.1, bias=True),
    }
    return layers


def _weights_under(weights: Weights, prefix: str) -> Weights:
    """Select the weights whose names start with a prefix, and drop it from their names."""
    return {name.removeprefix(prefix): weights[name] for name in weights if name.startswith(prefix)}


def _linear(weights: Weights, name: str, *inputs: Array) -> Array:
    """Apply the linear layer of that name to its inputs, joined along their last axis."""
    outputs = jnp.concatenate(inputs, axis=-1) @ weights[f"{name}.weight"].T
    if f"{name}.bias" in weights:
        outputs += weights[f"{name}.bias"]
    return outputs


class _GameInputs(NamedTuple):
    """All that the layers are given about one position."""

    # The counts, as ramps.
    slots: Array  # (28, ramps)
    ranks: Array  # (13, 2 * ramps): each rank's, and then its partner's
    sizes: Array  # (ramps,)

    # Weights for summing tokens: `weights @ tokens` gives one sum for each row.
    holds: Array  # (13, 28): the slots that hold each rank
    pair_slots: Array  # (13 * 2, 28): those, and the slots that hold its partner
    rank_links: Array  # (13 * 3, 13): the ranks after it in a queue, before it, and its partner
    top: Array  # (13,): the rank on top of the pile
    rank_pools: Array  # (3, 13): that rank, the ranks in the hand, and every rank
    free_slots: Array  # (7, 28): each lane's free card
    lane_slots: Array  # (7 * 2, 28): that card, and the cards that it alone still covers


def _pass_messages(
    weights: Weights, slots: Array, ranks: Array, inputs: _GameInputs
) -> tuple[Array, Array]:
    """Update the slots' tokens, (28, 24), and then the ranks' tokens, (13, 48), by one round."""
    linear = partial(_linear, weights)

    # A slot hears from the slots over and under it, and from its rank. Empty slots are silent.
    is_filled = inputs.holds.sum(0)[:, None]
    messages = linear("slot_send", slots) * is_filled
    from_slots = (nn_inputs.SLOT_LINKS @ messages).reshape(N_SLOTS, -1)
    hidden = linear("slot_in", slots, from_slots) + inputs.holds.T @ linear("down", ranks)
    slots = slots + linear("slot_out", relu(hidden))

    # A rank hears from its own slots, from its partner's slots, and from related ranks.
    from_cards = (inputs.pair_slots @ slots).reshape(N_RANKS, -1)
    from_ranks = (inputs.rank_links @ linear("rank_send", ranks)).reshape(N_RANKS, -1)
    hidden = linear("rank_in", ranks, from_cards, from_ranks)
    ranks = ranks + linear("rank_out", relu(hidden))
    return slots, ranks


def _compute_inputs(observation: Array) -> _GameInputs:
    """Compute the hand-made inputs. Conditions are masks of 0 and 1 that multiply."""
    # An observation has a row for each rank, with a 1 in each place where that rank is.
    rows = observation.reshape(N_RANKS, ROW_SIZE).astype(np.float32)
    holds = rows[:, :PILE_COLUMN]
    queues = _read_queues(rows)

    # Where each rank's cards are: (13,).
    within_depths = (queues @ nn_inputs.WITHIN).reshape(N_RANKS, -1).T
    queue_counts = dict(zip(nn_inputs.QUEUE_COUNT_NAMES, within_depths, strict=True))
    on_top = queue_counts["pile_within_1"]
    in_pile = queue_counts["pile_within_24"]
    in_pyramid = holds.sum(1)
    in_hand = rows[:, HAND_COLUMN:UNSEEN_COLUMN].sum(1)
    unseen = rows[:, UNSEEN_COLUMN:].sum(1)
    outside_pyramid = in_hand + unseen + in_pile

    # What lies around each slot: (28,).
    is_filled = holds.sum(0)
    cards_over = is_filled @ nn_inputs.OVER
    cards_under = is_filled @ nn_inputs.OVER.T
    is_free = is_filled * (cards_over == 0)
    same_rank, partners = _count_around(holds)
    same_rank_over, same_rank_under, _, _ = same_rank
    partners_over, partners_under, partners_beside, partners_nearby = partners

    # Sum three of those over the slots that hold each rank, in one product: (13,).
    by_slot = jnp.stack([is_free, partners_beside, nn_inputs.COVER_DECAY**cards_over])
    free, pyramid_pairs, nearly_free = by_slot @ holds.T

    # Whether each rank has enough partners. A shortage must be made up within the pyramid.
    is_king = jnp.equal(nn_inputs.POINTS, KING).astype(np.float32)
    partners_outside = outside_pyramid @ nn_inputs.PARTNER
    shortage = in_pyramid * (1 - is_king) - partners_outside
    spare_pairs = pyramid_pairs - shortage

    # Hand two of those back to the slots that hold the rank: (28,).
    slot_partners_outside, slot_spare_pairs = jnp.stack([partners_outside, spare_pairs]) @ holds

    slot_counts = {
        "cards_over": cards_over,
        "cards_under": cards_under,
        "same_rank_over": same_rank_over,
        "same_rank_under": same_rank_under,
        "partners_over": partners_over,
        "partners_under": partners_under,
        "partners_beside": partners_beside,
        "partners_nearby": partners_nearby,
        "partners_available": partners_beside + slot_partners_outside,
        "spare_pairs_without_it": slot_spare_pairs - partners_beside,
    }
    rank_counts = {
        "in_pyramid": in_pyramid,
        "in_hand": in_hand,
        "unseen": unseen,
        "free": free,
        "shortage": shortage,
        "pyramid_pairs": pyramid_pairs,
        "spare_pairs": spare_pairs,
        "is_king": is_king,
        "nearly_free": nearly_free,
        "outside_pyramid": outside_pyramid,
        **queue_counts,
    }
    size_counts = {
        "pyramid_size": in_pyramid.sum(),
        "stock_size": unseen.sum(),
        "pile_size": in_pile.sum(),
        "hand_size": in_hand.sum(),
        "score": in_pyramid @ nn_inputs.POINTS,
    }
    rank_ramps = _to_ramps(RANK_KNOTS, rank_counts)

    # Which tokens the layers will sum.
    hand_pool = in_hand * nn_inputs.HAND_POOL_WEIGHT
    every_rank_pool = jnp.full_like(in_hand, nn_inputs.EVERY_RANK_POOL_WEIGHT)
    free_slots = nn_inputs.IN_LANE * is_free
    has_one_card_over = cards_over == 1
    freed_next = (free_slots @ nn_inputs.OVER) * has_one_card_over
    return _GameInputs(
        slots=_to_ramps(SLOT_KNOTS, slot_counts),
        ranks=jnp.hstack([rank_ramps, nn_inputs.PARTNER @ rank_ramps]),
        sizes=_to_ramps(SIZE_KNOTS, size_counts),
        holds=holds,
        pair_slots=jnp.hstack([holds, nn_inputs.PARTNER @ holds]).reshape(-1, N_SLOTS),
        rank_links=_link_ranks(queues),
        top=on_top,
        rank_pools=jnp.stack([on_top, hand_pool, every_rank_pool]),
        free_slots=free_slots,
        lane_slots=jnp.stack([free_slots, freed_next], axis=1).reshape(-1, N_SLOTS),
    )


def _read_queues(rows: Array) -> Array:
    """Read the pile, top first, and an open stock, next draw first, as (13, 2, 24).

    They share 24 columns of an observation, and fill them from opposite ends. So the pile is all
    that comes before the first empty column.
    """
    columns = rows[:, PILE_COLUMN:HAND_COLUMN]
    is_before_gap = columns.sum(0).cumprod()
    pile = columns * is_before_gap
    stock = (columns - pile)[:, ::-1]
    return jnp.stack([pile, stock], axis=1)


def _count_around(holds: Array) -> tuple[Array, Array]:
    """Count the cards of each slot's own rank, and of its partner, around that slot.

    Both results have shape (4, 28): the cards over, under, beside and near each slot.
    """
    every_rank = (holds @ nn_inputs.AROUND).reshape(N_RANKS, N_DIRECTIONS, N_SLOTS)

    # Rank indices run from 0 for an ace to 12 for a king. An empty slot gets 0, and is masked out
    # wherever tokens are summed.
    rank_index = ((nn_inputs.POINTS - 1) @ holds).astype(np.int32)[None, None]
    king_index = N_RANKS - 1
    partner_index = king_index - 1 - rank_index
    has_partner = rank_index < king_index

    same_rank = jnp.take_along_axis(every_rank, rank_index, axis=0, mode="clip")
    partners = jnp.take_along_axis(every_rank, partner_index, axis=0, mode="clip") * has_partner
    return same_rank.squeeze(0), partners.squeeze(0)


def _link_ranks(queues: Array) -> Array:
    """Link each rank to those after it in a queue, to those before it, and to its partner."""
    later_places = (queues @ nn_inputs.SOONER).reshape(N_RANKS, -1)
    comes_sooner = later_places @ queues.reshape(N_RANKS, -1).T
    return jnp.hstack([comes_sooner, comes_sooner.T, nn_inputs.PARTNER]).reshape(-1, N_RANKS)


def _to_ramps(knots: nn_inputs.Knots, counts: Mapping[str, Array]) -> Array:
    """Encode named counts that all have one shape (...) as ramps of shape (..., ramps)."""
    table = make_ramp_table(knots)
    ramps = jnp.stack(in_table_order(knots, counts), axis=-1) @ table.slopes + table.offsets
    return ramps.clip(nn_inputs.RAMP_BOTTOM, nn_inputs.RAMP_TOP)
