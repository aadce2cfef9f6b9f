"""The reference network, version 1. Results are compared by it, so any change is a new version.

A token stands for each pyramid slot, and one for each rank. Each starts from counts, and then hears
from the tokens that it is related to. All slots share their weights, and so do all ranks.
"""

from itertools import combinations, pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

__all__ = [
    "ActorCritic", "Encoder", "QNetwork", "RecurrentActorCritic", "RecurrentEncoder",
    "RecurrentQNetwork", "ValueNetwork",
]  # fmt: skip

RANK, SLOT, MESSAGE, WIDTH, MEMORY, ROUNDS = 48, 24, 8, 16, 16, 2  # WIDTH is the `d` of `Encoder`
_SLOTS = [(row, lane) for row in range(7) for lane in range(row + 1)]
_ROW, _LANE = torch.tensor(_SLOTS).T
_LOWER, _RIGHT = _ROW[:, None] - _ROW, _LANE[:, None] - _LANE
_OVER = ((_LOWER > 0) & (_RIGHT >= 0) & (_RIGHT <= _LOWER)).float()  # [i, j]: slot i covers slot j
_ON, _BESIDE = _OVER * (_LOWER == 1), 1 - _OVER - _OVER.T - torch.eye(28)
_AHEAD = torch.arange(24) - torch.arange(24)[:, None]
# Each action, in order, is a sum of parts: lanes 0-6 and 7-13, ranks 14-26 and kinds of move 27-34.
_PARTS = [
    *((lane, 27) for lane in range(7)),
    *((7 + lane, 28) for lane in range(7)),
    *((7 + a, 7 + b, 29) for a, b in combinations(range(7), 2)),
    *((lane, 30) for lane in range(7)),
    *((kind,) for kind in (31, 32, 33)),
    *((14 + rank, 34) for rank in range(13)),
]
_TABLES = {
    "over": _OVER,
    "around": torch.cat([_OVER, _OVER.T, _BESIDE, _BESIDE * 0.6 ** _LOWER.abs()], 1),
    "links": torch.stack([_OVER / 4, _OVER.T / 4, _ON, _ON.T], 1).flatten(0, 1),
    "lanes": torch.eye(7)[:, _LANE],
    "partner": torch.block_diag(torch.eye(12).flip(0), torch.zeros(1, 1)),
    "points": torch.arange(1.0, 14),
    "within": (torch.arange(24)[:, None] < torch.tensor([1, 2, 4, 8, 24])).float(),
    "sooner": (_AHEAD > 0) * 0.5 * 0.7 ** (_AHEAD - 1),
    "parts": torch.tensor([[float(part in parts) for part in range(35)] for parts in _PARTS]),
}
# A count enters as ramps, each of which rises from 0 to 1 between two of its knots.
_Knots = list[tuple[float, ...]]
_ONE, _TWO, _THREE = (0, 1), (0, 1, 2), (0, 1, 2, 3)
_SLOT_KNOTS: _Knots = [(0, 1, 2, 5, 14), (0, 3, 15), *[_TWO] * 5, (0, 2), _THREE, (-1, 0, 1, 2)]
_RANK_KNOTS: _Knots = [
    (0, 1, 2, 4), _TWO, _THREE, _ONE, (-2, -1, 0, 1, 2), (0, 1, 2, 4), (-1, 0, 1, 2), _ONE,
    (0, 0.3, 1), (0, 1, 3), *[_ONE] * 4, _THREE, *[_ONE] * 4, (0, 2),
]  # fmt: skip
_SIZE_KNOTS: _Knots = [
    (0, 3, 8, 16, 28), (0, 1, 3, 6, 12, 21), (0, 2, 6, 16), (0, 1, 2, 3, 5), (0, 280),
]  # fmt: skip


def _linear(inputs: int, outputs: int, gain: float = 0.8, bias: bool = False) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.orthogonal_(layer.weight, gain)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


class _Ramps(nn.Module):
    def __init__(self, knots: _Knots) -> None:
        super().__init__()
        ramps = [(count, *ends) for count, own in enumerate(knots) for ends in pairwise(own)]
        count, low, high = torch.tensor(ramps).T
        slopes = torch.eye(len(knots))[:, count.long()] / (high - low)
        self.slopes, self.size = nn.Buffer(slopes, persistent=False), len(ramps)
        self.offsets = nn.Buffer(low / (low - high) - 0.2, persistent=False)

    def forward(self, *counts: Tensor) -> Tensor:
        ramps = torch.addmm(self.offsets, torch.stack(counts).flatten(1).T, self.slopes)
        return ramps.clamp(-0.2, 0.8).unflatten(0, counts[0].shape)  # so the mean is near 0


class _Table(NamedTuple):
    slots: Tensor  # (n, 28, inputs)
    ranks: Tensor  # (n, 13, inputs)
    sizes: Tensor  # (n, inputs)
    pairs: Tensor  # (n, 13, 2, 28): the slots that hold each rank, and those of its partner
    slot_links: Tensor  # (28 * 4, 28): the slots over, under, on and beneath each
    rank_links: Tensor  # (n, 13 * 3, 13): the ranks that come sooner and later, and its partner
    pools: Tensor  # (n, 3, 13): the top, the hand, and every rank
    lanes: Tensor  # (n, 7, 2, 28): a lane's free card, and the cards that it alone still covers


class _Counts(nn.Module):
    """All that is given by hand. It has no weights."""

    parts: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, table in _TABLES.items():
            self.register_buffer(name, table.clone(), persistent=False)
        self.slots, self.ranks, self.sizes = map(_Ramps, (_SLOT_KNOTS, _RANK_KNOTS, _SIZE_KNOTS))

    def forward(self: Any, observations: Tensor) -> _Table:
        rows = observations.unflatten(-1, (13, 60)).reshape(-1, 13, 60).to(self.over.dtype)
        holds, line = rows[..., :28].contiguous(), rows[..., 28:52]
        pile = line * line.sum(1, keepdim=True).cumprod(2)  # what follows a gap is an open stock
        queues = torch.stack([pile, (line - pile).flip(2)], 2)  # the top and the next draw first
        near = (queues @ self.within).flatten(2).unbind(2)
        hand, unseen = rows[..., 52:].unflatten(2, (2, 4)).sum(3).unbind(2)
        top, piled, inside, present = near[0], near[4], holds.sum(2), holds.sum(1)
        cover, blocks, outside = present @ self.over, present @ self.over.T, hand + unseen + piled
        free, pairs = present * (cover == 0), torch.stack([holds, self.partner @ holds], 2)

        # Of a slot's own rank and of its partner: the cards over it, under it and beside it.
        around = (holds @ self.around).view(-1, 13, 4, 28)
        rank = ((self.points - 1) @ holds).long()[:, None, None].expand(-1, 1, 4, 28)
        same = around.gather(1, rank)[:, 0]
        partners = around.gather(1, (11 - rank) % 13)[:, 0] * (rank[:, 0] < 12)
        beside, is_king = partners[:, 2], (self.points == 13).expand_as(hand)
        n_free, n_beside, soon = (torch.stack([free, beside, 0.6**cover], 1) @ holds.mT).unbind(1)
        help_ = outside @ self.partner
        short = inside * ~is_king - help_  # so many must pair within the pyramid
        helped, spare = (torch.stack([help_, n_beside - short], 1) @ holds).unbind(1)
        slots = cover, blocks, *same.unbind(1)[:2], *partners.unbind(1), beside + helped
        ranks = inside, hand, unseen, n_free, short, n_beside, n_beside - short, is_king, soon
        own = self.ranks(*ranks, outside, *near)
        sizes = inside.sum(1), unseen.sum(1), piled.sum(1), hand.sum(1), inside @ self.points

        sooner = (queues @ self.sooner).flatten(2) @ queues.flatten(2).mT
        lane = self.lanes * free[:, None]
        return _Table(
            self.slots(*slots, spare - beside),
            torch.cat([own, self.partner @ own], 2),
            self.sizes(*sizes),
            pairs,
            self.links,
            torch.stack([sooner, sooner.mT, self.partner.expand_as(sooner)], 2).flatten(1, 2),
            torch.stack([top, hand / 2, torch.full_like(hand, 0.2)], 1),
            torch.stack([lane, (lane @ self.over) * (cover == 1)[:, None]], 2),
        )


class _Round(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.slot_send, self.rank_send = _linear(SLOT, MESSAGE), _linear(RANK, 2 * MESSAGE)
        self.down, self.slot_in = _linear(RANK, SLOT), _linear(SLOT + 4 * MESSAGE, SLOT, 1.1, True)
        self.rank_in = _linear(RANK + 2 * SLOT + 6 * MESSAGE, RANK, 1.4, True)
        self.slot_out, self.rank_out = _linear(SLOT, SLOT), _linear(RANK, RANK)

    def forward(self, slots: Tensor, ranks: Tensor, table: _Table) -> tuple[Tensor, Tensor]:
        n, holds = len(slots), table.pairs[:, :, 0]
        sent = self.slot_send(slots) * holds.sum(1)[..., None]  # an empty slot says nothing
        heard = (sent.mT.contiguous() @ table.slot_links.T).mT.reshape(n, 28, 4 * MESSAGE)
        hidden = self.slot_in(torch.cat([slots, heard], 2)) + holds.mT @ self.down(ranks)
        slots = slots + self.slot_out(hidden.relu_())
        cards = (table.pairs.flatten(1, 2) @ slots).view(n, 13, 2 * SLOT)
        heard = (table.rank_links @ self.rank_send(ranks)).view(n, 13, 6 * MESSAGE)
        hidden = self.rank_in(torch.cat([ranks, cards, heard], 2))
        return slots, ranks + self.rank_out(hidden.relu())


class Encoder(nn.Module):
    """Observations (n, 780) -> a vector for each action (n, 58, d), and the position's (n, d)."""

    def __init__(self) -> None:
        super().__init__()
        self.counts = counts = _Counts()
        self.slot = _linear(counts.slots.size, SLOT, 1.5, True)
        self.rank = _linear(2 * counts.ranks.size, RANK, 1.5, True)
        self.sizes = _linear(counts.sizes.size, RANK)
        self.rounds = nn.ModuleList(_Round() for _ in range(ROUNDS))
        self.slot_sum = _linear(SLOT, SLOT, bias=True)
        self.rank_sum = _linear(RANK, RANK, bias=True)
        self.whole = _linear(SLOT + 3 * RANK + counts.sizes.size, 64, bias=True)
        self.position = _linear(64, WIDTH, bias=True)
        self.lane, self.discard = _linear(2 * SLOT + RANK, 2 * WIDTH), _linear(RANK, WIDTH)
        self.kinds = _linear(64 + RANK, 8 * WIDTH, bias=True)
        self.action = _linear(WIDTH, WIDTH, bias=True)

    def summarise(self, table: _Table, recalled: Tensor | None = None) -> tuple[Tensor, ...]:
        """The slots' tokens, the ranks', a summary of the whole, and the position's vector."""
        ranks = self.rank(table.ranks) + self.sizes(table.sizes)[:, None]
        ranks = ranks if recalled is None else ranks + recalled.view_as(ranks)
        slots, ranks = self.slot(table.slots).relu(), ranks.relu()
        for one_round in self.rounds:
            slots, ranks = one_round(slots, ranks, table)
        pyramid = table.pairs[:, :, 0].sum(1, keepdim=True) / 8 @ self.slot_sum(slots).relu()
        sums = pyramid.flatten(1), (table.pools @ self.rank_sum(ranks).relu()).flatten(1)
        whole = self.whole(torch.cat([*sums, table.sizes], 1)).relu()
        return slots, ranks, whole, self.position(whole).relu()

    def forward(self, observations: Tensor, recalled: Tensor | None = None) -> tuple[Tensor, ...]:
        table, games = self.counts(observations), observations.shape[:-1]
        slots, ranks, whole, position = self.summarise(table, recalled)
        cards = (table.lanes.flatten(1, 2) @ slots).view(-1, 7, 2 * SLOT)
        lanes = torch.cat([cards, table.lanes[:, :, 0] @ table.pairs[:, :, 0].mT @ ranks], 2)
        kinds = self.kinds(torch.cat([whole, (table.pools[:, :1] @ ranks)[:, 0]], 1))
        parts = *self.lane(lanes).chunk(2, 2), self.discard(ranks), kinds.view(-1, 8, WIDTH)
        actions = self.action((self.counts.parts @ torch.cat(parts, 1)).relu_()).relu()
        return actions.view(*games, 58, WIDTH), position.view(*games, WIDTH)


class _Heads(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.score, self.value = _linear(WIDTH, 1, 0.01), _linear(WIDTH, 1, 0.1, True)

    def heads(self, observations: Tensor, recalled: Tensor | None) -> tuple[Tensor, Tensor]:
        actions, position = self.encoder(observations, recalled)
        return self.score(actions)[..., 0], self.value(position)[..., 0]


class ActorCritic(_Heads):
    """Observations (n, 780) -> logits (n, 58), which are not masked, and values (n,)."""

    def forward(self, observations: Tensor, recalled: Tensor | None = None) -> tuple[Tensor, ...]:
        return self.heads(observations, recalled)


class QNetwork(_Heads):
    """Observations (n, 780) -> values (n, 58): the position's, plus each action's advantage."""

    def forward(self, observations: Tensor, recalled: Tensor | None = None) -> Tensor:
        advantages, value = self.heads(observations, recalled)
        return value[..., None] + advantages


class ValueNetwork(_Heads):
    """Observations (n, 780) -> values (n,). It is played by looking one move ahead."""

    def forward(self, observations: Tensor) -> Tensor:
        position = self.encoder.summarise(self.encoder.counts(observations))[-1]
        return self.value(position).view(observations.shape[:-1])


class _Recurrent(nn.Module):
    """Each rank keeps fading sums of what has happened to its cards and its partner's.

    It takes (n, 780), or (time, n, 780) for a rollout. The state of new games is zeros,
    as `new_state` gives, or None. `starts` is true where an observation is a game's first.
    """

    plain: type[nn.Module]

    def __init__(self) -> None:
        super().__init__()
        self.network, self.write = self.plain(), _linear(2 * 5, MEMORY, 1.0)
        self.forget, self.recall = _linear(5, MEMORY, 0.1, True), _linear(3 * MEMORY, RANK, 1.0)
        self.forget.bias.data = torch.linspace(-8, 0, MEMORY)  # some sums last, and some fade

    def new_state(self, n: int) -> Tensor:
        return self.write.weight.new_zeros(n, 13, MEMORY + 3)

    def forward(
        self, observations: Tensor, state: Tensor | None = None, starts: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        n = observations.shape[-2]
        rows = observations.reshape(-1, n, 13, 60).to(self.write.weight.dtype)
        now = torch.stack([rows[..., :28].sum(3), rows[..., 52:56].sum(3), rows[..., 28]], 3)
        state = self.new_state(n) if state is None else state
        goes_on = torch.ones_like(now) if starts is None else ~starts.bool().view(-1, n, 1, 1)
        memory, before = state[..., :MEMORY], torch.cat([state[None, ..., MEMORY:], now[:-1]])
        events = _events(before * goes_on, now)
        adds = self.write(torch.cat([events, _partners(events)], 3))
        keeps, memories = (-self.forget(events.sum(2, True))).sigmoid() * goes_on[..., :1], []
        for keep, add in zip(keeps, adds, strict=True):
            memories.append(memory := keep * memory + add)
        own = torch.stack(memories)
        heard = torch.cat([own, _partners(own), own.mean(2, True).expand_as(own)], 3)
        outputs = self.network(observations, self.recall(heard))
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        return *outputs, torch.cat([memory, now[-1]], 2)


def _events(before: Tensor, now: Tensor) -> Tensor:
    """What a move seems to have done, from each rank's cards in the pyramid, hand and top."""
    cleared, played, _ = (before - now).relu().split(1, -1)
    drawn = (now - before)[..., 1:2].relu()
    alone = (cleared + played).sum(-2, True) == 1  # so the pile had a part in it
    discarded = alone * played * now[..., 2:]
    taken = before[..., 2:] * _partners(alone * (cleared + played) - discarded)
    return torch.cat([cleared, played, drawn, discarded, taken], -1)


def _partners(ranks: Tensor) -> Tensor:
    return torch.cat([ranks[..., :12, :].flip(-2), torch.zeros_like(ranks[..., 12:, :])], -2)


class RecurrentEncoder(_Recurrent):
    plain = Encoder


class RecurrentActorCritic(_Recurrent):
    plain = ActorCritic


class RecurrentQNetwork(_Recurrent):
    plain = QNetwork
