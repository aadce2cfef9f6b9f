"""Summing messages along the graph's edges, forwards and backwards."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def sum_rows(table: Tensor, rows: Tensor, starts: Tensor) -> Tensor:
    """Result i is the sum of `table[rows[starts[i] : starts[i + 1]]]`.

    `starts` must begin with 0. If it does not, the CPU raises, and CUDA silently takes 0.
    """
    table = table.detach().contiguous()
    return functional.embedding_bag(rows, table, starts, mode="sum", include_last_offset=True)


class PassMessages(torch.autograd.Function):
    """The graph is symmetric, so gradients travel the same edges as messages."""

    @staticmethod
    def forward(context: Any, messages: Tensor, senders: Tensor, first_edge: Tensor) -> Tensor:
        context.edges = senders, first_edge
        return sum_rows(messages, senders, first_edge)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return sum_rows(gradients[0], *context.edges), None, None


class SumCards(torch.autograd.Function):
    """Sums each game's cards, leaving out the games' own nodes and the padding."""

    @staticmethod
    def forward(
        context: Any, nodes: Tensor, first_card: Tensor, game_of: Tensor, end: int
    ) -> Tensor:
        games = len(first_card) - 1
        context.layout = game_of, games, end
        cards = torch.arange(games, end, dtype=torch.int32, device=nodes.device)
        return sum_rows(nodes, cards, first_card - games)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        game_of, games, end = context.layout
        spread = gradients[0].index_select(0, game_of)
        spread[:games] = spread[end:] = 0
        return spread, None, None, None
