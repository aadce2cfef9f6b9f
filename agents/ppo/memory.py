"""A memory for the rank network: one small LSTM for each rank, all with the same weights.

It runs before the rounds of messages and hears nothing from them, so only it has to go step by
step, and the costly part of the network takes all the steps of a rollout at once.

Stored weights depend on the order and meaning of its inputs. To change them, add an architecture.
"""

import torch
from torch import Tensor, nn

from p13env.toolkit.layout import (
    ACTIONS,
    DISCARD,
    HAND_COLUMN,
    HAND_KING,
    HAND_LANE,
    HAND_TOP,
    KING,
    LANES,
    OBSERVATION_SIZE,
    PILE_COLUMN,
    ROW_SIZE,
    TOP_KING,
    TOP_LANE,
    UNSEEN_COLUMN,
)

NEW_EPISODE = -1  # in place of a last action

_COUNTS = 3  # of a rank's cards in sight: in the pyramid, in the hand, and on top of the pile
_FACTS = 2 * _COUNTS + 2  # those, their changes, and whether it was discarded or taken off the pile
_FIRST_MOVE, _DISCARDS, _TAKES_TOP, _SPENDS_HAND_CARD, _KINDS = range(5)
_LONGEST_KEEPING = 4.0  # a forget gate with this bias keeps a number for about a game


def unroll_lstm(
    cell: nn.LSTMCell, inputs: Tensor, goes_on: Tensor, memory: Tensor
) -> tuple[Tensor, Tensor]:
    """Outputs (steps, n, hidden) and the last memory (n, 2 * hidden).

    `inputs` is (steps, n, features). The memory is wiped where `goes_on` (steps, n) is False.
    """
    hidden, kept = memory.chunk(2, 1)
    outputs = []
    for step, keep in zip(inputs, goes_on[..., None].to(inputs.dtype), strict=True):
        hidden, kept = cell(step, (hidden * keep, kept * keep))
        outputs.append(hidden)
    return torch.stack(outputs), torch.cat([hidden, kept], 1)


def _with_partners(by_rank: Tensor) -> Tensor:
    """(steps, games, 13, n) -> (steps, games, 13, 2 * n). A king's partner is all zeros."""
    partners = torch.cat([by_rank[:, :, :-1].flip(2), torch.zeros_like(by_rank[:, :, -1:])], 2)
    return torch.cat([by_rank, partners], 3)


def _counts_in_sight(observations: Tensor) -> Tensor:
    rows = observations[..., :OBSERVATION_SIZE].unflatten(2, (KING, ROW_SIZE))
    parts = (0, PILE_COLUMN), (HAND_COLUMN, UNSEEN_COLUMN), (PILE_COLUMN, PILE_COLUMN + 1)
    return torch.stack([rows[..., start:stop].float().sum(3) for start, stop in parts], 3)


def _kinds_of_action() -> Tensor:
    """(59, 4): a row for each action, and a last one for NEW_EPISODE."""
    kinds = torch.zeros(ACTIONS + 1, _KINDS)
    kinds[NEW_EPISODE, _FIRST_MOVE] = 1
    kinds[DISCARD:ACTIONS, _DISCARDS] = 1
    kinds[[*range(TOP_LANE, TOP_LANE + LANES), HAND_TOP, TOP_KING], _TAKES_TOP] = 1
    spending = [*range(HAND_LANE, HAND_LANE + LANES), HAND_TOP, HAND_KING, *range(DISCARD, ACTIONS)]
    kinds[spending, _SPENDS_HAND_CARD] = 1
    return kinds


class RankMemory(nn.Module):
    def __init__(self, memory_width: int, width: int) -> None:
        super().__init__()
        self.size = KING * (2 * memory_width + _COUNTS)  # the LSTMs' state, and the last counts
        self.cell = nn.LSTMCell(2 * _FACTS + _KINDS + 1, memory_width)
        self.to_rank = nn.Linear(2 * memory_width, width)
        self.to_game = nn.Linear(width, width, bias=False)
        self.kinds: Tensor
        self.register_buffer("kinds", _kinds_of_action(), persistent=False)
        with torch.no_grad():  # so that from the start some numbers fade soon, and others last
            self.cell.bias_hh.chunk(4)[1].copy_(torch.linspace(0, _LONGEST_KEEPING, memory_width))

    def forward(
        self, observations: Tensor, last_actions: Tensor, memory: Tensor
    ) -> tuple[Tensor, Tensor]:
        """What is recalled for a game and its ranks, (steps, games, 14, width), and the memory."""
        (steps, games), by_rank = last_actions.shape, memory.unflatten(1, (KING, -1))
        counts = _counts_in_sight(observations)  # (steps, games, 13, 3)
        before = torch.cat([by_rank[None, ..., -_COUNTS:], counts[:-1]])
        goes_on = (last_actions != NEW_EPISODE)[..., None].expand(steps, games, KING)
        inputs = self._inputs(counts, before * goes_on[..., None], last_actions)
        hidden, state = unroll_lstm(
            self.cell, inputs.flatten(1, 2), goes_on.flatten(1), by_rank.flatten(0, 1)[:, :-_COUNTS]
        )
        ranks = self.to_rank(_with_partners(hidden.unflatten(1, (games, KING))))
        game = self.to_game(ranks.relu().mean(2, keepdim=True))
        memory = torch.cat([state.unflatten(0, (games, KING)), counts[-1]], 2).flatten(1)
        return torch.cat([game, ranks], 2), memory

    def _inputs(self, counts: Tensor, before: Tensor, last_actions: Tensor) -> Tensor:
        """(steps, games, 13, inputs): what is in sight now, and what the last move did."""
        ranks = torch.arange(1, KING + 1, device=counts.device)
        kinds = self.kinds[last_actions][:, :, None].expand(-1, -1, KING, -1)
        discarded = last_actions[..., None] == DISCARD + ranks - 1
        taken = before[..., -1] * kinds[..., _TAKES_TOP]
        facts = torch.cat([counts / 2, counts - before, torch.stack([discarded, taken], 3)], 3)
        is_king = (ranks == KING).expand_as(discarded)
        return torch.cat([_with_partners(facts), kinds, is_king[..., None]], 3)
