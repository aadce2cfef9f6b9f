"""A memory for the rank network: one small LSTM for each rank, all with the same weights.

Each LSTM is told what is in sight of its rank and of its *partner*, the rank that adds to 13 with
it, and what the last action did. The memory runs before the rounds of messages and takes nothing
from them. So only the memory has to go step by step, and the costly part of the network can take
all the steps of a rollout at once.

Stored weights depend on the order and meaning of its inputs. To change them, add an architecture.
"""

import torch
from torch import Tensor, nn

from p13agents.ppo.torch_ops import unroll_lstm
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

NEW_EPISODE = -1  # stands for the last action at the first step of an episode

# A rank's cards in sight are counted in these columns of its row of the observation.
_COUNTED_COLUMNS = (
    slice(0, PILE_COLUMN),  # the pyramid
    slice(HAND_COLUMN, UNSEEN_COLUMN),  # the hand
    slice(PILE_COLUMN, PILE_COLUMN + 1),  # the top of the pile
)
_N_COUNTS = len(_COUNTED_COLUMNS)
_ON_TOP_OF_PILE = 2  # the index of that count

# The flags that say what kind of action the last one was.
_STARTS_EPISODE = 0
_DISCARDS = 1
_TAKES_TOP = 2
_SPENDS_HAND_CARD = 3
_N_ACTION_FLAGS = 4

# A rank's facts are its counts, their changes, and whether it was discarded or taken off the pile.
_N_FACTS = 2 * _N_COUNTS + 2
# An LSTM's inputs are its rank's facts, its partner's, the action's flags, and one for the king.
_N_LSTM_INPUTS = 2 * _N_FACTS + _N_ACTION_FLAGS + 1

_MAX_FORGET_BIAS = 4.0  # a forget gate with this bias keeps a number for about a game


class RankMemory(nn.Module):
    """Remembers a game, and recalls a vector for the game and for each of its ranks.

    Args:
        memory_width: the size of each LSTM's hidden state.
        width: the size of a node's vector in the rank network.

    Attributes:
        size: the length of one game's memory. For each rank it holds the LSTM's hidden state and
            cell state, and then the rank's counts at the last step.
        kinds: the flags of each action.
    """

    def __init__(self, memory_width: int, width: int) -> None:
        super().__init__()
        self.size = KING * (2 * memory_width + _N_COUNTS)
        self.cell = nn.LSTMCell(_N_LSTM_INPUTS, memory_width)
        self.to_rank = nn.Linear(2 * memory_width, width)
        self.to_game = nn.Linear(width, width, bias=False)
        self.kinds: Tensor
        self.register_buffer("kinds", _action_flags(), persistent=False)

        # Spread the forget gates' biases, so that from the start some numbers fade and others last.
        with torch.no_grad():
            _input_bias, forget_bias, _cell_bias, _output_bias = self.cell.bias_hh.chunk(4)
            forget_bias.copy_(torch.linspace(0, _MAX_FORGET_BIAS, memory_width))

    def forward(
        self, observations: Tensor, last_actions: Tensor, memory: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Run the memory over consecutive steps of several games.

        Args:
            observations: (steps, games, observation size).
            last_actions: (steps, games), the action that led to each observation, or NEW_EPISODE.
            memory: (games, size), before the first step.

        Returns:
            What is recalled for each game and then for its 13 ranks, (steps, games, 14, width),
            and the memory after the last step.
        """
        n_steps, n_games = last_actions.shape
        memory_by_rank = memory.unflatten(1, (KING, -1))
        lstm_state = memory_by_rank[..., :-_N_COUNTS]
        remembered_counts = memory_by_rank[..., -_N_COUNTS:]

        # The counts at each step and at the step before, (steps, games, 13, 3). The mask
        # `continues` makes the earlier ones zero at the start of an episode.
        continues = (last_actions != NEW_EPISODE)[..., None].expand(n_steps, n_games, KING)
        counts = _count_cards_in_sight(observations)
        previous_counts = torch.cat([remembered_counts[None], counts[:-1]]) * continues[..., None]

        # Every rank of every game is one sequence for the LSTM.
        inputs = self._lstm_inputs(counts, previous_counts, last_actions)
        hidden, lstm_state = unroll_lstm(
            self.cell, inputs.flatten(1, 2), continues.flatten(1), lstm_state.flatten(0, 1)
        )
        hidden = hidden.unflatten(1, (n_games, KING))
        lstm_state = lstm_state.unflatten(0, (n_games, KING))

        recalled_for_ranks = self.to_rank(_append_partners(hidden))
        recalled_for_game = self.to_game(recalled_for_ranks.relu().mean(2, keepdim=True))
        recalled = torch.cat([recalled_for_game, recalled_for_ranks], dim=2)
        next_memory = torch.cat([lstm_state, counts[-1]], dim=2).flatten(1)
        return recalled, next_memory

    def _lstm_inputs(self, counts: Tensor, previous_counts: Tensor, last_actions: Tensor) -> Tensor:
        """Return (steps, games, 13, inputs): what is in sight, and what the last action did."""
        ranks = torch.arange(1, KING + 1, device=counts.device)
        action_flags = self.kinds[last_actions][:, :, None].expand(-1, -1, KING, -1)
        was_discarded = last_actions[..., None] == DISCARD + ranks - 1
        was_taken_off_pile = previous_counts[..., _ON_TOP_OF_PILE] * action_flags[..., _TAKES_TOP]
        events = torch.stack([was_discarded, was_taken_off_pile], dim=3)
        facts = torch.cat([counts / 2, counts - previous_counts, events], dim=3)
        is_king = (ranks == KING).expand_as(was_discarded)
        return torch.cat([_append_partners(facts), action_flags, is_king[..., None]], dim=3)


def _count_cards_in_sight(observations: Tensor) -> Tensor:
    """Return (steps, games, 13, 3): each rank's cards in each of _COUNTED_COLUMNS."""
    rows = observations[..., :OBSERVATION_SIZE].unflatten(2, (KING, ROW_SIZE))
    counts = [rows[..., columns].float().sum(3) for columns in _COUNTED_COLUMNS]
    return torch.stack(counts, dim=3)


def _append_partners(by_rank: Tensor) -> Tensor:
    """Append its partner's n numbers to each rank's, in a (steps, games, 13, n) tensor."""
    queen_down_to_ace = by_rank[:, :, :-1].flip(2)
    partner_of_king = torch.zeros_like(by_rank[:, :, -1:])
    partners = torch.cat([queen_down_to_ace, partner_of_king], dim=2)
    return torch.cat([by_rank, partners], dim=3)


def _action_flags() -> Tensor:
    """Return a row of flags for each action, and a last row for NEW_EPISODE."""
    discards = list(range(DISCARD, ACTIONS))
    pairs_top_with_lane = list(range(TOP_LANE, TOP_LANE + LANES))
    pairs_hand_with_lane = list(range(HAND_LANE, HAND_LANE + LANES))

    flags = torch.zeros(ACTIONS + 1, _N_ACTION_FLAGS)
    flags[NEW_EPISODE, _STARTS_EPISODE] = 1
    flags[discards, _DISCARDS] = 1
    flags[[*pairs_top_with_lane, HAND_TOP, TOP_KING], _TAKES_TOP] = 1
    flags[[*pairs_hand_with_lane, HAND_TOP, HAND_KING, *discards], _SPENDS_HAND_CARD] = 1
    return flags
