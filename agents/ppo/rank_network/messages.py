"""The two sums that the rank network takes over its graph, as torch operations.

Each has a hand-written backward pass, which uses the layout of the graph (see `graph.Graph`).
"""

from typing import Any

import torch
from torch import Tensor

from p13agents.ppo.torch_ops import sum_rows

POOL_SCALE = 0.125  # the network scales the sum of a game's cards down by this


class PassMessages(torch.autograd.Function):
    """Sums the messages that arrive at each receiver."""

    @staticmethod
    def forward(context: Any, messages: Tensor, senders: Tensor, first_edge: Tensor) -> Tensor:
        """Return the received sums, which have the shape of the sent `messages`."""
        context.senders = senders
        context.first_edge = first_edge
        return sum_rows(messages, senders, first_edge)

    @staticmethod
    def backward(context: Any, *grad_outputs: Tensor) -> tuple[Tensor, None, None]:
        """Pass the gradients along the same edges, since the graph is symmetric."""
        (grad_received,) = grad_outputs
        grad_messages = sum_rows(grad_received, context.senders, context.first_edge)
        return grad_messages, None, None


class SumCards(torch.autograd.Function):
    """Sums the nodes of each game's cards, leaving out the games' own nodes and the padding."""

    @staticmethod
    def forward(
        context: Any, nodes: Tensor, first_card: Tensor, game_of: Tensor, n_real_nodes: int
    ) -> Tensor:
        """Return (games, width) sums of the (nodes, width) `nodes`."""
        n_games = len(first_card) - 1
        context.game_of = game_of
        context.n_games = n_games
        context.n_real_nodes = n_real_nodes
        card_nodes = torch.arange(n_games, n_real_nodes, dtype=torch.int32, device=nodes.device)
        return sum_rows(nodes, card_nodes, starts=first_card - n_games)

    @staticmethod
    def backward(context: Any, *grad_outputs: Tensor) -> tuple[Tensor, None, None, None]:
        """Give each card the gradient of its game's sum, and all other nodes zero."""
        (grad_sums,) = grad_outputs
        grad_nodes = grad_sums.index_select(0, context.game_of)
        grad_nodes[: context.n_games] = 0
        grad_nodes[context.n_real_nodes :] = 0
        return grad_nodes, None, None, None
