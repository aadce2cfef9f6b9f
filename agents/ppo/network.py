"""The rank network: rounds of messages between cards, then a score for each move."""

import torch
from torch import Tensor, nn

from p13env.engine.layout import ACTIONS
from p13env.plain.view import as_observations

from .graph import RELATIONS, build_graph
from .inputs import INPUTS, RAW_INPUTS
from .messages import PassMessages, SumCards

# Masked logits get no gradient, so nothing but a bound keeps them from drifting.
_LOGIT_BOUND = 10.0
# By relation: sums over many cards are scaled down.
_MESSAGE_SCALES = (0.25, 1.0, 1.0, 1.0, 0.25, 0.25, 1.0, 1.0)
_POOL_SCALE = 0.125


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
        sent = self.send(nodes).view(-1, self.message_width)
        received = PassMessages.apply(sent, senders, first_edge).view(len(nodes), -1)
        hidden = torch.addmm(self.keep(nodes), received, (self.receive.weight * self.scales).T)
        return torch.addmm(nodes, hidden.relu_(), self.update.weight.T)


class RankNetwork(nn.Module):
    def __init__(
        self, width: int, rounds: int, message_width: int, derived_inputs: bool, messages: bool
    ) -> None:
        super().__init__()
        self.inputs = INPUTS if derived_inputs else RAW_INPUTS
        self.messages = messages
        self.low_precision = False  # bfloat16 between cards; set while training, where it is fast
        self.read = nn.Linear(self.inputs, width)
        self.rounds = nn.ModuleList(_Round(width, message_width) for _ in range(rounds))
        self.summarise = nn.Linear(width, width)
        self.game = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.ReLU())
        self.value = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))
        self.context = nn.Linear(2 * width, 3 * width)  # one for each kind of move
        self.card_in_move = nn.Linear(width, width, bias=False)
        self.move = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.logit = nn.Linear(width, 1, bias=False)
        self.idle_logit = nn.Parameter(torch.zeros(1))  # of an action that touches no cards
        nn.init.zeros_(self.logit.weight)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of shape (n, 58) and values of shape (n, 1)."""
        games, device = len(observations), self.idle_logit.device
        graph = build_graph(as_observations(observations.detach().cpu().numpy(), 2), self.messages)
        inputs, game_of, first_card, senders, first_edge, moves = (
            torch.from_numpy(part).to(device) for part in graph
        )
        first, second, kind, slot = moves

        with torch.autocast(device.type, torch.bfloat16, enabled=self.low_precision):
            nodes = self.read(inputs[:, : self.inputs]).relu_()
            for one_round in self.rounds:
                nodes = one_round(nodes, senders, first_edge)
            pooled = SumCards.apply(self.summarise(nodes).relu_(), first_card, game_of)
            own, ends = nodes.index_select(0, torch.cat([game_of[:games], first, second])).split(
                [games, 2 * len(slot)]
            )
            game = self.game(torch.cat([own, pooled * _POOL_SCALE], 1))
            contexts = self.context(game).view(3 * games, -1)
            context = contexts.index_select(0, game_of[first] * 3 + kind)
            cards = ends.view(2, len(slot), ends.shape[1]).sum(0)
            move = self.move(self.card_in_move(cards) + context)

        scores = self.logit(move.float()).squeeze(1)
        logits = self.idle_logit.expand(games * ACTIONS + 1).index_copy(0, slot, scores)
        bounded = _LOGIT_BOUND * torch.tanh(logits[:-1].view(games, ACTIONS) / _LOGIT_BOUND)
        return bounded, self.value(game.float())
