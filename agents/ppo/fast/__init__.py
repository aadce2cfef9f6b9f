"""The rank network's hidden layers as compiled code, which is faster than torch on a CPU.

Only `ppo/__init__.py` names this folder. Without it the network runs in torch.
"""

from typing import cast

import torch
from numba import config
from torch import Tensor, nn

from p13agents.ppo.fast.operation import run_passes
from p13agents.ppo.fast.passes import Layers
from p13agents.ppo.fast.products import ADDED, COLUMNS
from p13agents.ppo.graph import Graph
from p13agents.ppo.network import RankNetwork, _Round
from p13env.toolkit.layout import KING

_WIDEST = 128  # the products count on a network's matrices staying in the cache


def fits(weight: Tensor, rounds: int, message_width: int) -> bool:
    is_plain = weight.is_cpu and weight.dtype == torch.float32 and not config.DISABLE_JIT
    has_width = len(weight) <= _WIDEST and len(weight) % COLUMNS == 0
    return is_plain and has_width and rounds > 0 and message_width == ADDED


def games_and_moves(
    network: RankNetwork, graph: Graph, recalled: Tensor | None
) -> tuple[Tensor, Tensor]:
    bias, rounds = network.read.bias, cast(list[_Round], list(network.rounds))
    game, move = cast(nn.Linear, network.game[0]), cast(nn.Linear, network.move[1])
    layers = Layers(
        starts=bias.expand(1, KING + 1, -1) if recalled is None else bias + recalled,
        read=network.weights_of_inputs(graph).T,
        send=torch.stack([one.send.weight for one in rounds]).mT,
        receive=(torch.stack([one.receive.weight for one in rounds]) * rounds[0].scales).mT,
        keep=torch.stack([one.keep.weight for one in rounds]).mT,
        keep_bias=torch.stack([one.keep.bias for one in rounds])[:, None],
        update=torch.stack([one.update.weight for one in rounds]).mT,
        summarise=network.summarise.weight.T,
        summarise_bias=network.summarise.bias[None],
        game=game.weight.T,
        game_bias=game.bias[None],
        context=network.context.weight.T,
        context_bias=network.context.bias[None],
        card_in_move=network.card_in_move.weight.T,
        move=move.weight.T,
        move_bias=move.bias[None],
    )
    return run_passes(graph, layers)
