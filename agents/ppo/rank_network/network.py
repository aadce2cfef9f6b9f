"""The rank network: rounds of messages between cards, and then a score for each move.

A batch of observations first becomes a graph, with a node for each game and for each card in sight
(see `graph.py`). The hidden layers turn that into a vector for each game and one for each move,
where a *move* is an action together with the cards that it would take. The value head reads the
game vectors, and the policy head reads the move vectors.

The hidden layers exist twice: here in torch, and in `compiled/` for the shapes and devices that it
supports. A test holds the two equal.

The names of the modules' attributes are the keys of stored weights, so they cannot change.
"""

from typing import cast

import torch
from torch import Tensor, nn

from p13agents.ppo.rank_network import compiled
from p13agents.ppo.rank_network.edges import N_RELATIONS
from p13agents.ppo.rank_network.graph import Graph, build_graph
from p13agents.ppo.rank_network.inputs import (
    N_BASE_INPUTS,
    N_RAW_INPUTS,
    N_RAW_STOCK_INPUTS,
    N_STOCK_INPUTS,
    count_inputs,
    without_derived_inputs,
)
from p13agents.ppo.rank_network.messages import POOL_SCALE, PassMessages, SumCards
from p13agents.ppo.rank_network.places import SIGHTS_NARROWEST_FIRST, widest_sight_shown
from p13agents.ppo.rank_network.wiring import (
    FIRST_NODE,
    KIND,
    LOGIT_INDEX,
    N_MOVE_KINDS,
    SECOND_NODE,
)
from p13agents.ppo.torch_ops import to_device
from p13env.toolkit.game import as_observations
from p13env.toolkit.layout import ACTIONS, KING

# Masked logits get no gradient, so nothing but a bound keeps them from drifting.
_LOGIT_BOUND = 10.0
# By relation. The sums over many cards are scaled down.
_MESSAGE_SCALES = (
    0.25,  # GAME
    1.0,  # MAY_PAIR
    1.0,  # PARTNER_ELSEWHERE
    1.0,  # SAME_RANK
    0.25,  # OVER
    0.25,  # UNDER
    1.0,  # DIRECTLY_OVER
    1.0,  # DIRECTLY_UNDER
)


class MessageRound(nn.Module):
    """One round of message passing, which adds an update to every node.

    Args:
        width: the size of a node's vector.
        message_width: the size of one message.
    """

    def __init__(self, width: int, message_width: int) -> None:
        super().__init__()
        self.message_width = message_width
        self.send = nn.Linear(width, N_RELATIONS * message_width, bias=False)
        self.receive = nn.Linear(N_RELATIONS * message_width, width, bias=False)
        self.keep = nn.Linear(width, width)
        self.update = nn.Linear(width, width, bias=False)
        scales = torch.tensor(_MESSAGE_SCALES).repeat_interleave(message_width)
        self.scales: Tensor
        self.register_buffer("scales", scales, persistent=False)

    def forward(self, nodes: Tensor, senders: Tensor, first_edge: Tensor) -> Tensor:
        """Return `nodes + update(relu(keep(nodes) + receive(messages)))`, (nodes, width)."""
        sent = self.send(nodes).view(-1, self.message_width)  # a row for each node and relation
        received = PassMessages.apply(sent, senders, first_edge).view(len(nodes), -1)
        receive_weight = (self.receive.weight * self.scales).to(received.dtype)
        hidden = self.keep(nodes).addmm_(received, receive_weight.T).relu_()
        return torch.addmm(nodes, hidden, self.update.weight.T)


class RankNetwork(nn.Module):
    """A graph network that maps observations to logits and values.

    Args:
        width: the size of a node's vector.
        rounds: the number of rounds of messages.
        message_width: the size of one message.
        derived_inputs: whether cards are given counts of their partners and covers.
        messages: whether cards get messages from each other, or only from their game.
        sight: the network reads no more than this sight shows. If None, it reads no more than the
            widest sight that it has been trained on.
        pair_inputs: whether the derived inputs include the pairs that can still be made.

    Attributes:
        inputs: the number of a node's inputs, not counting those of an open stock.
        low_precision: whether the hidden layers run in bfloat16. Training sets it where it is fast.
        expects_blanks: whether to accept observations that show less than `sight`. It is set when
            the network is to play under the sight "top".
        widest_sight: only if `sight` is None. The widest sight that the network has been trained
            on, as an index into SIGHTS_NARROWEST_FIRST, or -1 before any training.
    """

    # These are set on the class, so that a network that was pickled without them has them too.
    sight: str | None = "standard"
    expects_blanks = False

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
        self.sight = sight
        self.messages = messages
        self.low_precision = False
        if derived_inputs:
            self.inputs = count_inputs(reads_pairs=pair_inputs, reads_stock=False)
            n_stock_inputs = N_STOCK_INPUTS
        else:
            self.inputs = N_RAW_INPUTS
            n_stock_inputs = N_RAW_STOCK_INPUTS
        may_read_stock = sight in ("open", None)
        if not may_read_stock:
            n_stock_inputs = 0

        # From each node's inputs to its vector.
        self.read = nn.Linear(self.inputs + n_stock_inputs, width)
        self.rounds = nn.ModuleList(MessageRound(width, message_width) for _ in range(rounds))
        # From a game's node and the sum of its cards to the game's vector, and on to its value.
        self.summarise = nn.Linear(width, width)
        self.game = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.ReLU())
        self.value = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))
        # From a move's cards and its game's vector to the move's vector, and on to its logit.
        self.context = nn.Linear(2 * width, N_MOVE_KINDS * width)
        self.card_in_move = nn.Linear(width, width, bias=False)
        self.move = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.logit = nn.Linear(width, 1, bias=False)
        self.idle_logit = nn.Parameter(torch.zeros(1))  # shared by the actions that are not moves
        nn.init.zeros_(self.logit.weight)

        self.widest_sight: Tensor
        if sight is None:
            self.register_buffer("widest_sight", torch.tensor([-1.0]))
            stock_weights = self.read.weight[:, self.inputs :]
            nn.init.zeros_(stock_weights)

    @property
    def sight_learned(self) -> str:
        """The most that the network reads: its declared sight, or the widest it was trained on.

        So an open stock cannot upset a network that has never learned from one.
        """
        if self.sight is not None:
            return self.sight
        return SIGHTS_NARROWEST_FIRST[int(self.widest_sight)]

    def declare_sight(self, sight: str) -> None:
        """Turn a network with no declared sight into the one that `sight` would have made."""
        self.sight = sight
        if sight != "open":  # drop the weights of the stock's inputs
            self.read.in_features = self.inputs
            self.read.weight.grad = None
            self.read.weight.data = self.read.weight.data[:, : self.inputs].clone()
        del self.widest_sight

    @staticmethod
    def can_compile(weight: Tensor, rounds: int, message_width: int) -> bool:
        """Return whether a network of this shape would run as compiled code in float32.

        Args:
            weight: a tensor with the network's device and dtype, whose length is its width.
            rounds: its number of rounds.
            message_width: the size of its messages.
        """
        return compiled.supports(weight, rounds, message_width)

    def forward(
        self, observations: Tensor, recalled: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Score a batch of observations.

        Args:
            observations: (games, observation size).
            recalled: (games, 14, width), what a memory adds to a game's node and to the nodes of
                each of the 13 ranks.

        Returns:
            The logits, (games, 58), which are not masked, and the values, (games, 1).

        Raises:
            InputError: if no game could look like one of the observations.
        """
        graph = self._build_graph(observations)
        # The game vectors are (games, 2 * width), and the move vectors (moves, width).
        if self._is_compiled():
            layers = self._layers_for_compiled_code(graph, recalled)
            game_vectors, move_vectors = compiled.run_hidden_layers(graph, layers)
        else:
            device_type = self.idle_logit.device.type
            with torch.autocast(device_type, torch.bfloat16, enabled=self.low_precision):
                game_vectors, move_vectors = self._run_hidden_layers(graph, recalled)
        logits = self._logits(move_vectors.float(), graph)
        values = self.value(game_vectors.float())
        return logits, values

    def _build_graph(self, observations: Tensor) -> Graph:
        """Return the graph of NumPy arrays. In training, also note the widest sight so far."""
        batch = as_observations(observations.detach().cpu().numpy(), 2)
        is_learning = self.training and torch.is_grad_enabled()
        if self.sight is None and is_learning:
            self.widest_sight.clamp_(min=SIGHTS_NARROWEST_FIRST.index(widest_sight_shown(batch)))
        graph = build_graph(
            batch,
            links_cards=self.messages,
            sight=self.sight_learned,
            allows_blanks=self.expects_blanks or self.sight is None,
            reads_pairs=self.inputs > N_BASE_INPUTS,
        )
        if self.inputs == N_RAW_INPUTS:
            return graph._replace(inputs=without_derived_inputs(graph.inputs))
        return graph

    def _input_weights(self, graph: Graph) -> Tensor:
        """Return the first layer's weights, without the stock's if the graph has no such inputs."""
        n_inputs = graph.inputs.shape[1]
        return self.read.weight[:, :n_inputs]

    def _logits(self, move_vectors: Tensor, graph: Graph) -> Tensor:
        """Put each move's logit in its action's place, and `idle_logit` in all other places."""
        n_games = len(graph.first_card) - 1
        indices = to_device(graph.moves[LOGIT_INDEX], self.idle_logit.device)
        idle_logits = self.idle_logit.expand(n_games * ACTIONS + 1)  # the last is the padding's
        move_logits = self.logit(move_vectors).squeeze(1)
        logits = idle_logits.index_copy(0, indices, move_logits)[:-1].view(n_games, ACTIONS)
        return _LOGIT_BOUND * torch.tanh(logits / _LOGIT_BOUND)

    # The hidden layers in torch.

    def _run_hidden_layers(self, graph: Graph, recalled: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the game vectors and the move vectors."""
        graph = _graph_on_device(graph, self.idle_logit.device)
        nodes = self._embed_nodes(graph, recalled)
        for message_round in self.rounds:
            nodes = message_round(nodes, graph.senders, graph.first_edge)

        summarised = self.summarise(nodes).relu_()
        pooled = SumCards.apply(summarised, graph.first_card, graph.game_of, graph.n_real_nodes)
        game_nodes, move_cards = _select_game_nodes_and_move_cards(nodes, graph)
        game_vectors = self.game(torch.cat([game_nodes, pooled * POOL_SCALE], dim=1))
        move_vectors = self._embed_moves(move_cards, game_vectors, graph)
        return game_vectors, move_vectors

    def _embed_nodes(self, graph: Graph, recalled: Tensor | None) -> Tensor:
        """Return each node's vector before any messages, (nodes, width)."""
        nodes = nn.functional.linear(graph.inputs, self._input_weights(graph), self.read.bias)
        if recalled is not None:
            rows = graph.game_of * recalled.shape[1] + graph.rank_of
            recalled_by_node = recalled.flatten(0, 1).index_select(0, rows)
            nodes = nodes + recalled_by_node.to(nodes.dtype)
        return nodes.relu_()

    def _embed_moves(self, move_cards: Tensor, game_vectors: Tensor, graph: Graph) -> Tensor:
        """Return each move's vector, from its cards and its game's context for its kind of move."""
        contexts = self.context(game_vectors).view(N_MOVE_KINDS * len(game_vectors), -1)
        game_of_move = graph.game_of[graph.moves[FIRST_NODE]]
        move_contexts = contexts.index_select(0, game_of_move * N_MOVE_KINDS + graph.moves[KIND])
        return self.move(self.card_in_move(move_cards) + move_contexts)

    # The same hidden layers as compiled code.

    def _is_compiled(self) -> bool:
        """Return whether the hidden layers run as compiled code, as the network is now."""
        if self.low_precision or not self.rounds:
            return False
        message_width = cast(MessageRound, self.rounds[0]).message_width
        return self.can_compile(self.read.weight, len(self.rounds), message_width)

    def _layers_for_compiled_code(self, graph: Graph, recalled: Tensor | None) -> compiled.Layers:
        """Arrange the hidden layers' weights as the compiled code takes them."""
        rounds = cast(list[MessageRound], list(self.rounds))
        game_layer = cast(nn.Linear, self.game[0])  # the one Linear of each Sequential
        move_layer = cast(nn.Linear, self.move[1])
        if recalled is None:
            read_bias = self.read.bias.expand(1, KING + 1, -1)
        else:
            read_bias = self.read.bias + recalled
        scales = rounds[0].scales  # the same in every round
        return compiled.Layers(
            read_bias=read_bias,
            read=self._input_weights(graph).T,
            send=torch.stack([layer.send.weight for layer in rounds]).mT,
            receive=(torch.stack([layer.receive.weight for layer in rounds]) * scales).mT,
            keep=torch.stack([layer.keep.weight for layer in rounds]).mT,
            keep_bias=torch.stack([layer.keep.bias for layer in rounds])[:, None],
            update=torch.stack([layer.update.weight for layer in rounds]).mT,
            summarise=self.summarise.weight.T,
            summarise_bias=self.summarise.bias[None],
            game=game_layer.weight.T,
            game_bias=game_layer.bias[None],
            context=self.context.weight.T,
            context_bias=self.context.bias[None],
            card_in_move=self.card_in_move.weight.T,
            move=move_layer.weight.T,
            move_bias=move_layer.bias[None],
        )


def _graph_on_device(graph: Graph, device: torch.device) -> Graph:
    """Return a graph of NumPy arrays as a graph of tensors."""
    return Graph(
        inputs=to_device(graph.inputs, device),
        game_of=to_device(graph.game_of, device),
        rank_of=to_device(graph.rank_of, device),
        first_card=to_device(graph.first_card, device),
        senders=to_device(graph.senders, device),
        first_edge=to_device(graph.first_edge, device),
        moves=to_device(graph.moves, device),
        n_real_nodes=graph.n_real_nodes,
    )


def _select_game_nodes_and_move_cards(nodes: Tensor, graph: Graph) -> tuple[Tensor, Tensor]:
    """Return each game's own node, (games, width), and the sum of each move's two, (moves, width).

    One selection serves both, since each selection costs a gradient of the size of all the nodes.
    """
    n_games = len(graph.first_card) - 1
    n_moves = graph.moves.shape[1]
    width = nodes.shape[1]
    game_indices = graph.game_of[:n_games]  # 0, 1, 2, ...
    indices = torch.cat([game_indices, graph.moves[FIRST_NODE], graph.moves[SECOND_NODE]])
    game_nodes, card_nodes = nodes.index_select(0, indices).split([n_games, 2 * n_moves])
    return game_nodes, card_nodes.view(2, n_moves, width).sum(0)
