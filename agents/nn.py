"""The reference network, version 1. Results are compared by it, so any change is a new version.

It plays Pyramid13, in which pairs of cards that add up to 13 are removed from a pyramid, a hand and
a pile. Such ranks are partners. A lane is one of the pyramid's diagonals, with at most one free
card. A queue is the pile from its top down, or an open stock from its next draw on.

It is a small graph network, which works in four steps:

1. `_Counts` turns an observation into hand-made inputs. It has no weights.
2. `Encoder` makes a token (a vector) for each of the 28 pyramid slots and each of the 13 ranks. All
   slots share their weights, and so do all ranks.
3. In each `_Round`, every token is updated with messages from the tokens that it is related to.
4. `Encoder` makes a vector for each action from the tokens of its cards, and one for the position.
   `ActorCritic`, `QNetwork` and `ValueNetwork` put linear heads on those.

The recurrent forms add a memory for each rank, for tasks that hide the past.

`p13agents.nn_inputs` lists every input, and defines the terms over, under, beside, count and ramp.
In the shapes below, n is the batch size. The names of layers and buffers are
stored in checkpoints and pickles, and the order in which layers are made fixes a seed's weights.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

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
)
from p13env.toolkit.layout import (
    ACTIONS,
    HAND_COLUMN,
    KING,
    LANES,
    PILE_COLUMN,
    ROW_SIZE,
    UNSEEN_COLUMN,
)

__all__ = [
    "ActorCritic",
    "Encoder",
    "QNetwork",
    "RecurrentActorCritic",
    "RecurrentEncoder",
    "RecurrentQNetwork",
    "ValueNetwork",
]

MEMORY_WIDTH = 16  # the fading sums that a recurrent form keeps for each rank
_N_PLACES = 3  # where a recurrent form watches cards: the pyramid, the hand and the top of the pile
_N_EVENTS = 5  # see `_infer_events`


def _linear(n_inputs: int, n_outputs: int, gain: float = 0.8, bias: bool = False) -> nn.Linear:
    """Make a linear layer with orthogonal weights, and with a bias of zero if it has one."""
    layer = nn.Linear(n_inputs, n_outputs, bias=bias)
    nn.init.orthogonal_(layer.weight, gain)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def _constant(table: np.ndarray) -> Tensor:
    """Make a buffer, which follows its module's device and type but is not in its `state_dict`."""
    return nn.Buffer(torch.tensor(table, device=torch.get_default_device()), persistent=False)


class _Ramps(nn.Module):
    """Encodes counts as ramps, each of which rises by 1 between two knots of its count.

    Attributes:
        size: The number of ramps.
    """

    def __init__(self, knots: nn_inputs.Knots) -> None:
        super().__init__()
        table = nn_inputs.make_ramp_table(knots)
        self.slopes = _constant(table.slopes)
        self.offsets = _constant(table.offsets)
        self.size = table.n_ramps

    def forward(self, *counts: Tensor) -> Tensor:
        """Map counts that all have one shape (...) to ramps of shape (..., size)."""
        flat_counts = torch.stack(counts).flatten(1).T
        ramps = torch.addmm(self.offsets, flat_counts, self.slopes)
        ramps = ramps.clamp(nn_inputs.RAMP_BOTTOM, nn_inputs.RAMP_TOP)
        return ramps.unflatten(0, counts[0].shape)


class _Inputs(NamedTuple):
    """All that the layers are given about a batch of positions."""

    # The counts, as ramps.
    slots: Tensor  # (n, 28, ramps)
    ranks: Tensor  # (n, 13, 2 * ramps): each rank's, and then its partner's
    sizes: Tensor  # (n, ramps)

    # Weights for summing tokens: `weights @ tokens` gives one sum for each row.
    is_filled: Tensor  # (n, 1, 28): the slots that hold a card
    holds: Tensor  # (n, 13, 28): the slots that hold each rank
    pair_slots: Tensor  # (n, 13 * 2, 28): those, and the slots that hold its partner
    slot_links: Tensor  # (28 * 4, 28): those over and under each slot, at all and directly
    rank_links: Tensor  # (n, 13 * 3, 13): the ranks after it in a queue, before it, and its partner
    top: Tensor  # (n, 1, 13): the rank on top of the pile
    rank_pools: Tensor  # (n, 3, 13): that rank, the ranks in the hand, and every rank
    free_slots: Tensor  # (n, 7, 28): each lane's free card
    lane_slots: Tensor  # (n, 7 * 2, 28): that card, and the cards that it alone still covers


class _Counts(nn.Module):
    """Computes the hand-made inputs. It has no weights.

    There are no branches, so conditions are masks of 0 and 1 that multiply. `nn_inputs` describes
    each fixed table, and each count beside its knots.
    """

    def __init__(self) -> None:
        super().__init__()
        self.over = _constant(nn_inputs.OVER)
        self.around = _constant(nn_inputs.AROUND)
        self.links = _constant(nn_inputs.SLOT_LINKS)
        self.lanes = _constant(nn_inputs.IN_LANE)
        self.partner = _constant(nn_inputs.PARTNER)
        self.points = _constant(nn_inputs.POINTS)
        self.within = _constant(nn_inputs.WITHIN)
        self.sooner = _constant(nn_inputs.SOONER)
        self.parts = _constant(nn_inputs.ACTION_PARTS)
        self.slots = _Ramps(SLOT_KNOTS)
        self.ranks = _Ramps(RANK_KNOTS)
        self.sizes = _Ramps(SIZE_KNOTS)

    def forward(self, observations: Tensor) -> _Inputs:
        """Compute the inputs for observations of shape (..., 780), as one flat batch."""
        with torch.autocast("cpu", enabled=False):  # counting in bfloat16 is inexact, and no faster
            return self._count(observations)

    def _count(self, observations: Tensor) -> _Inputs:
        """Do the work of `forward`."""
        # An observation has a row for each rank, with a 1 in each place where that rank is.
        rows = observations.unflatten(-1, (N_RANKS, ROW_SIZE)).reshape(-1, N_RANKS, ROW_SIZE)
        rows = rows.to(self.over.dtype)
        holds = rows[..., :PILE_COLUMN].contiguous()
        queues = _read_queues(rows)

        # Where each rank's cards are: (n, 13).
        # This is `queues @ within`, transposed since a product with few columns is slow.
        by_depth = (self.within.T @ queues.flatten(0, 2).T).unflatten(1, queues.shape[:3])
        within_depths = by_depth.movedim(3, 0).flatten(0, 1)  # the pile's, and then the stock's
        queue_counts = dict(zip(nn_inputs.QUEUE_COUNT_NAMES, within_depths, strict=True))
        on_top = queue_counts["pile_within_1"]
        in_pile = queue_counts["pile_within_24"]
        in_pyramid = holds.sum(2)
        in_hand = rows[..., HAND_COLUMN:UNSEEN_COLUMN].sum(2)
        unseen = rows[..., UNSEEN_COLUMN:].sum(2)
        outside_pyramid = in_hand + unseen + in_pile

        # What lies around each slot: (n, 28).
        is_filled = holds.sum(1)
        cards_over = is_filled @ self.over
        cards_under = is_filled @ self.over.T
        is_free = is_filled * (cards_over == 0)
        same_rank, partners = self._count_around(holds)
        same_rank_over, same_rank_under, _, _ = same_rank
        partners_over, partners_under, partners_beside, partners_nearby = partners

        # Sum three of those over the slots that hold each rank, in one product: (n, 13).
        by_slot = torch.stack([is_free, partners_beside, nn_inputs.COVER_DECAY**cards_over], 1)
        free, pyramid_pairs, nearly_free = (by_slot @ holds.mT).unbind(1)

        # Whether each rank has enough partners. A shortage must be made up within the pyramid.
        is_king = (self.points == KING).expand_as(in_hand)
        partners_outside = outside_pyramid @ self.partner
        shortage = in_pyramid * ~is_king - partners_outside
        spare_pairs = pyramid_pairs - shortage

        # Hand two of those back to the slots that hold the rank: (n, 28).
        by_rank = torch.stack([partners_outside, spare_pairs], 1)
        slot_partners_outside, slot_spare_pairs = (by_rank @ holds).unbind(1)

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
            "pyramid_size": in_pyramid.sum(1),
            "stock_size": unseen.sum(1),
            "pile_size": in_pile.sum(1),
            "hand_size": in_hand.sum(1),
            "score": in_pyramid @ self.points,
        }
        rank_ramps = self.ranks(*in_table_order(RANK_KNOTS, rank_counts))

        # Which tokens the layers will sum.
        hand_pool = in_hand * nn_inputs.HAND_POOL_WEIGHT
        every_rank_pool = torch.full_like(in_hand, nn_inputs.EVERY_RANK_POOL_WEIGHT)
        free_slots = self.lanes * is_free[:, None]
        has_one_card_over = cards_over == 1
        freed_next = (free_slots @ self.over) * has_one_card_over[:, None]
        return _Inputs(
            slots=self.slots(*in_table_order(SLOT_KNOTS, slot_counts)),
            ranks=torch.cat([rank_ramps, self.partner @ rank_ramps], 2),
            sizes=self.sizes(*in_table_order(SIZE_KNOTS, size_counts)),
            is_filled=is_filled[:, None],
            holds=holds,
            pair_slots=torch.stack([holds, self.partner @ holds], 2).flatten(1, 2),
            slot_links=self.links,
            rank_links=self._link_ranks(queues),
            top=on_top[:, None].contiguous(),  # a strided view would multiply slowly
            rank_pools=torch.stack([on_top, hand_pool, every_rank_pool], 1),
            free_slots=free_slots,
            lane_slots=torch.stack([free_slots, freed_next], 2).flatten(1, 2),
        )

    def _count_around(self, holds: Tensor) -> tuple[Tensor, Tensor]:
        """Count the cards of each slot's own rank, and of its partner, around that slot.

        Both results have shape (4, n, 28): the cards over, under, beside and near each slot. An
        empty slot's counts mean nothing, and it is masked out wherever tokens are summed.
        """
        # Each slot's rank, (28, n). An empty slot gets -1, since 0 would pair with a king.
        ranks = ((self.points[:, None] + 1) * holds).sum(1) - 1
        ranks = ranks.T.contiguous()

        # Compare every slot with every other, (28, 28, n).
        have_same_rank = (ranks[:, None] == ranks).to(ranks.dtype)
        are_partners = (ranks[:, None] == KING - ranks).to(ranks.dtype)

        around_each_slot = self.around.view(N_SLOTS, N_DIRECTIONS, N_SLOTS).transpose(0, 2)
        around_each_slot = around_each_slot.contiguous()  # a strided view would multiply slowly
        same_rank = around_each_slot @ have_same_rank
        partners = around_each_slot @ are_partners
        return same_rank.movedim(0, 2), partners.movedim(0, 2)

    def _link_ranks(self, queues: Tensor) -> Tensor:
        """Link each rank to those after it in a queue, to those before it, and to its partner."""
        comes_sooner = (queues @ self.sooner).flatten(2) @ queues.flatten(2).mT
        links = [comes_sooner, comes_sooner.mT, self.partner.expand_as(comes_sooner)]
        return torch.stack(links, 2).flatten(1, 2)


def _read_queues(rows: Tensor) -> Tensor:
    """Read the pile, top first, and an open stock, next draw first, as (n, 13, 2, 24).

    They share 24 columns of an observation, and fill them from opposite ends. So the pile is all
    that comes before the first empty column.
    """
    columns = rows[..., PILE_COLUMN:HAND_COLUMN]
    is_before_gap = columns.sum(1, keepdim=True).cumprod(2)
    pile = columns * is_before_gap
    stock = (columns - pile).flip(2)
    return torch.stack([pile, stock], 2)


class _Round(nn.Module):
    """One round of message passing: a residual update of the slots, and then one of the ranks."""

    def __init__(self) -> None:
        super().__init__()
        n_slot_inputs = SLOT_WIDTH + N_SLOT_RELATIONS * SLOT_MESSAGE_WIDTH
        n_rank_inputs = RANK_WIDTH + 2 * SLOT_WIDTH + N_RANK_RELATIONS * RANK_MESSAGE_WIDTH
        self.slot_send = _linear(SLOT_WIDTH, SLOT_MESSAGE_WIDTH)
        self.rank_send = _linear(RANK_WIDTH, RANK_MESSAGE_WIDTH)
        self.down = _linear(RANK_WIDTH, SLOT_WIDTH)  # from a rank to the slots that hold it
        self.slot_in = _linear(n_slot_inputs, SLOT_WIDTH, gain=1.1, bias=True)
        self.rank_in = _linear(n_rank_inputs, RANK_WIDTH, gain=1.4, bias=True)
        self.slot_out = _linear(SLOT_WIDTH, SLOT_WIDTH)
        self.rank_out = _linear(RANK_WIDTH, RANK_WIDTH)

    def forward(self, slots: Tensor, ranks: Tensor, inputs: _Inputs) -> tuple[Tensor, Tensor]:
        """Update the slots' tokens, (n, 28, 24), and the ranks' tokens, (n, 13, 48)."""
        n = len(slots)

        # A slot hears from the slots over and under it, and from its rank. Empty slots are silent.
        # This is `slot_links @ messages`, transposed so that the batch is one matrix product.
        messages = self.slot_send(slots).mT.contiguous() * inputs.is_filled
        from_slots = (messages @ inputs.slot_links.T).mT
        from_slots = from_slots.reshape(n, N_SLOTS, N_SLOT_RELATIONS * SLOT_MESSAGE_WIDTH)
        hidden = self.slot_in(torch.cat([slots, from_slots], 2))
        hidden = hidden + inputs.holds.mT @ self.down(ranks)
        slots = slots + self.slot_out(hidden.relu_())

        # A rank hears from its own slots, from its partner's slots, and from related ranks.
        from_cards = (inputs.pair_slots @ slots).view(n, N_RANKS, 2 * SLOT_WIDTH)
        from_ranks = inputs.rank_links @ self.rank_send(ranks)
        from_ranks = from_ranks.view(n, N_RANKS, N_RANK_RELATIONS * RANK_MESSAGE_WIDTH)
        hidden = self.rank_in(torch.cat([ranks, from_cards, from_ranks], 2))
        ranks = ranks + self.rank_out(hidden.relu())
        return slots, ranks


class _Tokens(NamedTuple):
    """What the encoder makes of a batch of positions, before it turns to the actions."""

    slots: Tensor  # (n, 28, SLOT_WIDTH)
    ranks: Tensor  # (n, 13, RANK_WIDTH)
    summary: Tensor  # (n, SUMMARY_WIDTH)
    position: Tensor  # (n, WIDTH)


class Encoder(nn.Module):
    """The body of the reference network, for heads of your own.

    It maps observations to a vector for each action and a vector for the position.
    """

    def __init__(self) -> None:
        super().__init__()
        self.counts = _Counts()

        # From the inputs to the tokens.
        self.slot = _linear(self.counts.slots.size, SLOT_WIDTH, gain=1.5, bias=True)
        self.rank = _linear(2 * self.counts.ranks.size, RANK_WIDTH, gain=1.5, bias=True)
        self.sizes = _linear(self.counts.sizes.size, RANK_WIDTH)
        self.rounds = nn.ModuleList(_Round() for _ in range(N_ROUNDS))

        # From the tokens to the summary (the layer `whole`), and on to the position's vector.
        n_summary_inputs = SLOT_WIDTH + N_RANK_POOLS * RANK_WIDTH + self.counts.sizes.size
        self.slot_sum = _linear(SLOT_WIDTH, SLOT_WIDTH, bias=True)
        self.rank_sum = _linear(RANK_WIDTH, RANK_WIDTH, bias=True)
        self.whole = _linear(n_summary_inputs, SUMMARY_WIDTH, bias=True)
        self.position = _linear(SUMMARY_WIDTH, WIDTH, bias=True)

        # From the tokens to the parts of actions, and on to each action's vector.
        self.lane = _linear(2 * SLOT_WIDTH + RANK_WIDTH, 2 * WIDTH)
        self.discard = _linear(RANK_WIDTH, WIDTH)
        self.kinds = _linear(SUMMARY_WIDTH + RANK_WIDTH, len(MOVE_KINDS) * WIDTH, bias=True)
        self.action = _linear(WIDTH, WIDTH, bias=True)

    def forward(self, observations: Tensor, recalled: Tensor | None = None) -> tuple[Tensor, ...]:
        """Encode a batch of observations.

        Args:
            observations: Shape (..., 780), of any task, in float32 or int8.
            recalled: Shape (..., 13, 48). The recurrent forms pass what they remember here, and it
                is added to the ranks' tokens.

        Returns:
            The actions' vectors, of shape (..., 58, 16), and the position's, of shape (..., 16).
        """
        batch_shape = observations.shape[:-1]
        inputs = self.counts(observations)
        tokens = self.summarise(inputs, recalled)
        actions = self._encode_actions(inputs, tokens)
        return actions.view(*batch_shape, ACTIONS, WIDTH), tokens.position.view(*batch_shape, WIDTH)

    def summarise(self, inputs: _Inputs, recalled: Tensor | None = None) -> _Tokens:
        """Make the tokens, pass messages between them, and pool them.

        Args:
            inputs: What `self.counts` makes of n observations.
            recalled: As in `forward`.

        Returns:
            The slots' tokens, the ranks' tokens, their summary, and the position's vector.
        """
        ranks = self.rank(inputs.ranks) + self.sizes(inputs.sizes)[:, None]
        if recalled is not None:
            ranks = ranks + recalled.view_as(ranks)
        slots = self.slot(inputs.slots).relu()
        ranks = ranks.relu()

        for pass_messages in self.rounds:
            slots, ranks = pass_messages(slots, ranks, inputs)

        pyramid_pool = inputs.is_filled * nn_inputs.PYRAMID_POOL_WEIGHT
        pooled_slots = (pyramid_pool @ self.slot_sum(slots).relu()).flatten(1)
        pooled_ranks = (inputs.rank_pools @ self.rank_sum(ranks).relu()).flatten(1)
        summary = self.whole(torch.cat([pooled_slots, pooled_ranks, inputs.sizes], 1)).relu()
        position = self.position(summary).relu()
        return _Tokens(slots=slots, ranks=ranks, summary=summary, position=position)

    def _encode_actions(self, inputs: _Inputs, tokens: _Tokens) -> Tensor:
        """Make each action's vector, (n, 58, 16), as a sum of parts for its kind and its cards."""
        # A lane is described by its free card, the cards that this would free, and its rank.
        lane_cards = (inputs.lane_slots @ tokens.slots).view(-1, LANES, 2 * SLOT_WIDTH)
        lane_ranks = inputs.free_slots @ inputs.holds.mT @ tokens.ranks
        lanes = torch.cat([lane_cards, lane_ranks], 2)

        # A kind of move is described by the summary, and by the rank on top of the pile.
        top_rank = (inputs.top @ tokens.ranks).squeeze(1)
        kind_parts = self.kinds(torch.cat([tokens.summary, top_rank], 1))
        kind_parts = kind_parts.view(-1, len(MOVE_KINDS), WIDTH)

        # A lane has two parts: one for pairing its card with the hand or removing it alone, and one
        # for pairing it with another card on the table.
        lane_parts, table_lane_parts = self.lane(lanes).chunk(2, dim=2)
        discard_parts = self.discard(tokens.ranks)
        parts = torch.cat([lane_parts, table_lane_parts, discard_parts, kind_parts], 1)
        # Each action is the sum of its parts, which a table of shape (58, 35) selects.
        actions = torch.einsum("ap,npw->naw", self.counts.parts, parts).contiguous()
        return self.action(actions.relu_()).relu()


class _Heads(nn.Module):
    """An encoder with two linear heads: `score` for each action, and `value` for the position."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.score = _linear(WIDTH, 1, gain=0.01)
        self.value = _linear(WIDTH, 1, gain=0.1, bias=True)

    def heads(self, observations: Tensor, recalled: Tensor | None) -> tuple[Tensor, Tensor]:
        """Run the encoder and both heads.

        Args:
            observations: Shape (..., 780), in float32 or int8.
            recalled: For the recurrent form, as in `Encoder.forward`.

        Returns:
            The actions' scores, of shape (..., 58), and the values, of shape (...).
        """
        actions, position = self.encoder(observations, recalled)
        scores = self.score(actions).squeeze(-1)
        values = self.value(position).squeeze(-1)
        # Under autocast, go back to the weights' type, in which a small score survives a sum.
        dtype = self.score.weight.dtype
        return scores.to(dtype), values.to(dtype)


class ActorCritic(_Heads):
    """A policy and a state-value function that share one `Encoder`."""

    def forward(self, observations: Tensor, recalled: Tensor | None = None) -> tuple[Tensor, ...]:
        """Compute the policy's logits and the critic's values.

        Args:
            observations: Shape (..., 780), in float32 or int8.
            recalled: For the recurrent form, as in `Encoder.forward`.

        Returns:
            Logits of shape (..., 58), which are not masked, and values of shape (...).
        """
        return self.heads(observations, recalled)


class QNetwork(_Heads):
    """An action-value function: the position's value, plus each action's advantage."""

    def forward(self, observations: Tensor, recalled: Tensor | None = None) -> Tensor:
        """Compute every action's Q-value.

        Args:
            observations: Shape (..., 780), in float32 or int8.
            recalled: For the recurrent form, as in `Encoder.forward`.

        Returns:
            Q-values of shape (..., 58), which are not masked.
        """
        advantages, values = self.heads(observations, recalled)
        return values[..., None] + advantages


class ValueNetwork(_Heads):
    """A state-value function. As an agent, it plays by looking one move ahead.

    Args:
        gamma: The discount factor that it is trained with. It needs one to play.

    Attributes:
        gamma: As above.
    """

    gamma: float | None = None

    def __init__(self, gamma: float | None = None) -> None:
        super().__init__()
        self.gamma = gamma

    def forward(self, observations: Tensor) -> Tensor:
        """Compute each position's value, and skip the work on the actions.

        Args:
            observations: Shape (..., 780), in float32 or int8.

        Returns:
            Values of shape (...).
        """
        inputs = self.encoder.counts(observations)
        tokens = self.encoder.summarise(inputs)
        return self.value(tokens.position).view(observations.shape[:-1])


class _Recurrent(nn.Module):
    """Adds a memory to a plain network: fading sums, for each rank, of what happened to its cards.

    The recurrent state has shape (n, 13, 19). For each rank it holds the 16 sums, and then the 3
    counts of `_count_by_place` for the last observation, from which the next events are inferred.

    Attributes:
        plain: The class of the network that is given the memory.
    """

    plain: type[nn.Module]

    def __init__(self) -> None:
        super().__init__()
        self.network = self.plain()
        self.write = _linear(2 * _N_EVENTS, MEMORY_WIDTH, gain=1.0)
        self.forget = _linear(_N_EVENTS, MEMORY_WIDTH, gain=0.1, bias=True)
        self.recall = _linear(3 * MEMORY_WIDTH, RANK_WIDTH, gain=1.0)
        # At first some sums last for a whole game, and some halve at every move.
        self.forget.bias.data = torch.linspace(-8, 0, MEMORY_WIDTH)

    def new_state(self, n: int) -> Tensor:
        """Make the recurrent state of new games.

        Args:
            n: The number of games.

        Returns:
            Zeros of shape (n, 13, 19), on the network's device.
        """
        return self.write.weight.new_zeros(n, N_RANKS, MEMORY_WIDTH + _N_PLACES)

    def forward(
        self, observations: Tensor, state: Tensor | None = None, starts: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """Run the network for one step of n games, or for a rollout of several steps.

        Args:
            observations: Shape (n, 780), or (time, n, 780) for a rollout.
            state: The recurrent state before the first step, of shape (n, 13, 19). None means that
                all the games are new.
            starts: Shape (n,) or (time, n). True where an observation is the first of its game,
                which clears that game's state. None means that no game starts.

        Returns:
            The outputs of the plain network, and then the recurrent state after the last step.
        """
        n = observations.shape[-2]
        rows = observations.reshape(-1, n, N_RANKS, ROW_SIZE).to(self.write.weight.dtype)
        counts = _count_by_place(rows)
        if state is None:
            state = self.new_state(n)
        memory, last_counts = state.split([MEMORY_WIDTH, _N_PLACES], dim=2)

        # A mask of shape (time, n, 1, 1), which is 0 where a new game must forget the last one.
        if starts is None:
            continues = counts.new_ones(len(counts), n, 1, 1)
        else:
            continues = ~starts.bool().view(-1, n, 1, 1)

        # The gates depend on the events alone, so those of all steps are computed at once.
        previous_counts = torch.cat([last_counts[None], counts[:-1]])
        events = _infer_events(previous_counts * continues, counts)
        additions = self.write(torch.cat([events, _swap_with_partners(events)], 3))
        forget_logits = self.forget(events.sum(2, keepdim=True))
        forget_logits = forget_logits.to(memory.dtype)  # autocast would round a share near 1 to 1
        shares_kept = (-forget_logits).sigmoid() * continues

        memory_by_step = []
        for share_kept, addition in zip(shares_kept, additions, strict=True):
            memory = share_kept * memory + addition
            memory_by_step.append(memory)
        memories = torch.stack(memory_by_step)

        # A rank recalls its own sums, its partner's, and the mean of all ranks'.
        partner_memories = _swap_with_partners(memories)
        mean_memories = memories.mean(2, keepdim=True).expand_as(memories)
        recalled = self.recall(torch.cat([memories, partner_memories, mean_memories], 3))

        outputs = self.network(observations, recalled)
        if not isinstance(outputs, tuple):
            outputs = (outputs,)
        next_state = torch.cat([memory, counts[-1]], 2)
        return *outputs, next_state


def _count_by_place(rows: Tensor) -> Tensor:
    """Count each rank's cards in the pyramid, in the hand and on top of the pile: (..., 13, 3)."""
    in_pyramid = rows[..., :PILE_COLUMN].sum(-1)
    in_hand = rows[..., HAND_COLUMN:UNSEEN_COLUMN].sum(-1)
    on_top = rows[..., PILE_COLUMN]
    return torch.stack([in_pyramid, in_hand, on_top], -1)


def _infer_events(before: Tensor, after: Tensor) -> Tensor:
    """Infer what a move seems to have done to each rank's cards, as (..., 13, 5).

    Args:
        before: The result of `_count_by_place` before the move.
        after: The same after the move.
    """
    pyramid_before, hand_before, top_before = before.split(1, dim=-1)
    pyramid_after, hand_after, top_after = after.split(1, dim=-1)
    cleared = (pyramid_before - pyramid_after).relu()
    played = (hand_before - hand_after).relu()
    drawn = (hand_after - hand_before).relu()

    # If only one card left the pyramid and the hand, it went onto the pile or paired with its top.
    # A pairing that uncovers a card of the played rank looks like a discard, and is read as one.
    departed = cleared + played
    involves_pile = departed.sum(-2, keepdim=True) == 1
    discarded = involves_pile * played * top_after
    paired_with_top = involves_pile * departed - discarded
    taken_from_pile = top_before * _swap_with_partners(paired_with_top)
    return torch.cat([cleared, played, drawn, discarded, taken_from_pile], -1)


def _swap_with_partners(by_rank: Tensor) -> Tensor:
    """Give each rank its partner's row of a tensor of shape (..., 13, k). A king gets zeros."""
    ace_to_queen = by_rank[..., :-1, :]
    king = by_rank[..., -1:, :]
    return torch.cat([ace_to_queen.flip(-2), torch.zeros_like(king)], -2)


class RecurrentEncoder(_Recurrent):
    """An `Encoder` with a memory.

    Call it as `actions, position, state = network(observations, state, starts)`.
    """

    plain = Encoder


class RecurrentActorCritic(_Recurrent):
    """An `ActorCritic` with a memory.

    Call it as `logits, values, state = network(observations, state, starts)`.
    """

    plain = ActorCritic


class RecurrentQNetwork(_Recurrent):
    """A `QNetwork` with a memory.

    Call it as `q_values, state = network(observations, state, starts)`.
    """

    plain = QNetwork
