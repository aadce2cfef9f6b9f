"""The rank network: rounds of messages between cards, then a score for each move."""

from typing import ClassVar, Protocol, cast

import numpy as np
import torch
from torch import Tensor, nn

from p13agents.ppo.graph import RELATIONS, Graph, build_graph
from p13agents.ppo.inputs import INPUTS, PAIR_INPUTS, RAW_INPUTS, RAW_STOCK_INPUTS, STOCK_INPUTS
from p13agents.ppo.lean_policy import to_device
from p13agents.ppo.messages import PassMessages, SumCards
from p13agents.ppo.places import NARROWEST_FIRST, widest_sight_shown
from p13agents.ppo.wiring import KINDS_OF_MOVE
from p13env.toolkit.game import as_observations
from p13env.toolkit.layout import ACTIONS

POOL_SCALE = 0.125
# Masked logits get no gradient, so nothing but a bound keeps them from drifting.
_LOGIT_BOUND = 10.0
# By relation: sums over many cards are scaled down.
_MESSAGE_SCALES = (0.25, 1.0, 1.0, 1.0, 0.25, 0.25, 1.0, 1.0)


class _Round(nn.Module):
    def __init__(self, width: int, message_width: int) -> None:
        super().__init__()
        self.message_width = message_width
        self.send = nn.Linear(width, RELATIONS * message_width, bias=False)
        self.receive = nn.Linear(RELATIONS * message_width, width, bias=False)
        self.keep = nn.Linear(width, width)
        self.update = nn.Linear(width, width, bias=False)
        scales = torch.tensor(_MESSAGE_SCALES).repeat_interleave(message_width)
        self.scales: Tensor
        self.register_buffer("scales", scales, persistent=False)

    def forward(self, nodes: Tensor, senders: Tensor, first_edge: Tensor) -> Tensor:
        sent = self.send(nodes).view(-1, self.message_width)  # (nodes * RELATIONS, message_width)
        received = PassMessages.apply(sent, senders, first_edge).view(len(nodes), -1)
        weights = (self.receive.weight * self.scales).to(received.dtype)
        hidden = self.keep(nodes).addmm_(received, weights.T)  # (nodes, width)
        return torch.addmm(nodes, hidden.relu_(), self.update.weight.T)


class CompiledLayers(Protocol):
    """Another way to compute `RankNetwork._in_torch`, for the networks that it fits."""

    def fits(self, weight: Tensor, rounds: int, message_width: int) -> bool:
        """`weight` has the network's device and type, and a row for each unit of its width."""

    def games_and_moves(
        self, network: "RankNetwork", graph: Graph, recalled: Tensor | None
    ) -> tuple[Tensor, Tensor]: ...


class RankNetwork(nn.Module):
    compiled_layers: ClassVar[CompiledLayers | None] = None
    # Here, so that a network that was pickled without them has them too.
    sight: str | None = "standard"  # it reads no more than this shows; None: see `sight_learned`
    expects_blanks = False  # set when it is to play under the "top" sight

    def __init__(
        self,
        width: int,
        rounds: int,
        message_width: int,
        derived_inputs: bool,
        messages: bool,
        sight: str | None,
        pair_inputs: bool,
    ) -> None:
        super().__init__()
        self.inputs = INPUTS + PAIR_INPUTS * pair_inputs if derived_inputs else RAW_INPUTS
        self.sight = sight
        of_stock = STOCK_INPUTS if derived_inputs else RAW_STOCK_INPUTS
        self.messages = messages
        self.low_precision = False  # bfloat16 between cards; set while training, where it is fast
        self.read = nn.Linear(self.inputs + of_stock * (sight in ("open", None)), width)
        self.rounds = nn.ModuleList(_Round(width, message_width) for _ in range(rounds))
        self.summarise = nn.Linear(width, width)
        self.game = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.ReLU())
        self.value = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))
        self.context = nn.Linear(2 * width, KINDS_OF_MOVE * width)
        self.card_in_move = nn.Linear(width, width, bias=False)
        self.move = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.logit = nn.Linear(width, 1, bias=False)
        self.idle_logit = nn.Parameter(torch.zeros(1))  # of an action that touches no cards
        nn.init.zeros_(self.logit.weight)
        self.widest_sight: Tensor  # an index of NARROWEST_FIRST, or -1 before it has learned
        if sight is None:
            self.register_buffer("widest_sight", torch.tensor([-1.0]))
            nn.init.zeros_(self.read.weight[:, self.inputs :])

    @property
    def sight_learned(self) -> str:
        """The most that it reads: the sight declared, or else the widest that it has learned from.

        So an open stock, which it has no use for unless it has learned from one, cannot upset it.
        """
        return self.sight or NARROWEST_FIRST[int(self.widest_sight)]

    def declare_sight(self, sight: str) -> None:
        """Become the network that would have been made with this `sight`."""
        self.sight = sight
        if sight != "open":
            self.read.in_features, self.read.weight.grad = self.inputs, None
            self.read.weight.data = self.read.weight.data[:, : self.inputs].clone()
        del self.widest_sight

    def forward(
        self, observations: Tensor, recalled: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Logits (games, 58) and values (games, 1).

        `recalled` (games, 14, width) is what a memory adds to a game's node and to each rank's.
        """
        graph, device = self._graph_of(observations), self.idle_logit.device
        # (games, 2 * width) and (moves, width)
        if self.compiled_layers and self._is_compiled():
            games, moves = self.compiled_layers.games_and_moves(self, graph, recalled)
        else:
            with torch.autocast(device.type, torch.bfloat16, enabled=self.low_precision):
                games, moves = self._in_torch(graph, recalled)
        return self._logits(moves.float(), graph), self.value(games.float())

    def _as_tensor(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.idle_logit.device)

    def _graph_of(self, observations: Tensor) -> Graph:
        seen = as_observations(observations.detach().cpu().numpy(), 2)
        if self.sight is None and self.training and torch.is_grad_enabled():
            self.widest_sight.clamp_(min=NARROWEST_FIRST.index(widest_sight_shown(seen)))
        may_be_blanked = self.expects_blanks or self.sight is None
        reads_pairs = self.inputs > INPUTS
        graph = build_graph(seen, self.messages, self.sight_learned, may_be_blanked, reads_pairs)
        if self.inputs != RAW_INPUTS:
            return graph
        raw = graph.inputs[:, :RAW_INPUTS], graph.inputs[:, INPUTS:][:, :RAW_STOCK_INPUTS]
        return graph._replace(inputs=np.hstack(raw))

    def weights_of_inputs(self, graph: Graph) -> Tensor:
        """The stock's inputs come last, and a graph has them only under the open sight."""
        return self.read.weight[:, : graph.inputs.shape[1]]

    @classmethod
    def can_compile(cls, weight: Tensor, rounds: int, message_width: int) -> bool:
        layers = cls.compiled_layers
        return layers is not None and layers.fits(weight, rounds, message_width)

    def _is_compiled(self) -> bool:
        if self.low_precision or not self.rounds:
            return False
        message_width = cast(_Round, self.rounds[0]).message_width
        return self.can_compile(self.read.weight, len(self.rounds), message_width)

    def _in_torch(self, arrays: Graph, recalled: Tensor | None) -> tuple[Tensor, Tensor]:
        graph = Graph._make([*map(self._as_tensor, arrays[:-1]), arrays.real_nodes])
        nodes = self._read_nodes(graph, recalled)  # (nodes, width)
        for one_round in self.rounds:
            nodes = one_round(nodes, graph.senders, graph.first_edge)
        pooled = SumCards.apply(
            self.summarise(nodes).relu_(), graph.first_card, graph.game_of, graph.real_nodes
        )
        own, cards = self._pick_nodes(nodes, graph)
        games = self.game(torch.cat([own, pooled * POOL_SCALE], 1))
        return games, self._judge_moves(cards, games, graph)

    def _read_nodes(self, graph: Graph, recalled: Tensor | None) -> Tensor:
        nodes = nn.functional.linear(graph.inputs, self.weights_of_inputs(graph), self.read.bias)
        if recalled is not None:
            rows = graph.game_of * recalled.shape[1] + graph.rank_of
            nodes = nodes + recalled.flatten(0, 1).index_select(0, rows).to(nodes.dtype)
        return nodes.relu_()

    def _pick_nodes(self, nodes: Tensor, graph: Graph) -> tuple[Tensor, Tensor]:
        """Each game's own node, and the sum of each move's two cards.

        One selection serves both, since each costs a gradient of the size of all the nodes.
        """
        games, (first, second, _, _) = len(graph.first_card) - 1, graph.moves
        picked = nodes.index_select(0, torch.cat([graph.game_of[:games], first, second]))
        own, ends = picked.split([games, 2 * len(first)])
        return own, ends.view(2, len(first), ends.shape[1]).sum(0)

    def _judge_moves(self, cards: Tensor, games: Tensor, graph: Graph) -> Tensor:
        first, _, kind, _ = graph.moves
        contexts = self.context(games).view(KINDS_OF_MOVE * len(games), -1)  # (games * 3, width)
        context = contexts.index_select(0, graph.game_of[first] * KINDS_OF_MOVE + kind)
        return self.move(self.card_in_move(cards) + context)

    def _logits(self, moves: Tensor, graph: Graph) -> Tensor:
        games, slots = len(graph.first_card) - 1, self._as_tensor(graph.moves[3])
        idle = self.idle_logit.expand(games * ACTIONS + 1)  # the last one is the padding's
        logits = idle.index_copy(0, slots, self.logit(moves).squeeze(1))[:-1].view(games, ACTIONS)
        return _LOGIT_BOUND * torch.tanh(logits / _LOGIT_BOUND)
