"""Estimating a run's memory, so that one that cannot fit is refused before it starts.

The estimate is rough, and counts only what grows with the settings. The rank network and the
recurrent network see a game as a *graph* with a node for each card, and pass messages along its
edges for several *rounds*.
"""

from itertools import pairwise

from p13agents.support.memory import require_memory
from p13agents.training.config import Config
from p13env.toolkit.layout import ACTIONS, KING

ADVICE_TO_SAVE_MEMORY = "lower n_envs, n_steps, batch_size or the network's size"

_FLOAT32_BYTES = 4
_BFLOAT16_BYTES = 2
_BYTES_PER_GAME = 3000  # the engine's state, its observations and SB3's info
_BYTES_PER_GRAPH = 26_000  # inputs and edges, with room for the largest game

_SCALARS_PER_MOVE = 8  # in a rollout: the action, reward, value, advantage and so on
_COPIES_OF_ROLLOUT = 2  # SB3 copies a rollout once, to shuffle it
_COPIES_OF_WEIGHTS = 8  # gradients, the optimiser's state, the best so far, and those as files

_RANKS = KING
_NODES_PER_GRAPH = 35  # early in a game
_KINDS_OF_EDGE = 8  # a node sends one message for each
_MATRICES_OUTSIDE_ROUNDS = 16  # the input layer and the heads, counted as width-by-width matrices
_ACTIVATIONS_PER_MEMORY_UNIT = 8  # that the recurrent network keeps for the backward pass


def require_memory_for_runs(config: Config, runs_at_once: int, in_bfloat16: bool) -> None:
    """Raise an InputError if this many runs with these settings would not fit in memory."""
    if config.policy == "mlp":
        network_bytes = _mlp_bytes(config)
    else:
        network_bytes = _graph_network_bytes(config, in_bfloat16)
    bytes_per_run = _rollout_bytes(config) + config.n_envs * _BYTES_PER_GAME + network_bytes

    if runs_at_once == 1:
        require_memory(bytes_per_run, "this run", ADVICE_TO_SAVE_MEMORY)
    else:
        require_memory(
            bytes_per_run * runs_at_once,
            f"{runs_at_once} such runs at once",
            f"{ADVICE_TO_SAVE_MEMORY}, or workers",
        )


def _rollout_bytes(config: Config) -> int:
    """Return the size of SB3's rollout buffer."""
    observation_bytes = config.rules.observation_size  # they are stored as int8
    mask_and_scalar_bytes = (ACTIONS + _SCALARS_PER_MOVE) * _FLOAT32_BYTES
    return _COPIES_OF_ROLLOUT * config.rollout * (observation_bytes + mask_and_scalar_bytes)


def _mlp_bytes(config: Config) -> int:
    """Return the size of the weights and activations of two MLPs, the actor and the critic."""
    minibatch_size = min(config.batch_size, config.rollout)
    widths = [config.rules.observation_size, *config.net_arch, ACTIONS]
    weights = 2 * sum(inputs * outputs for inputs, outputs in pairwise(widths))
    activations = 2 * minibatch_size * sum(widths)
    return _FLOAT32_BYTES * (_COPIES_OF_WEIGHTS * weights + activations)


def _graph_network_bytes(config: Config, in_bfloat16: bool) -> int:
    """Return the size of the weights and activations of the rank or the recurrent network."""
    width = config.width
    all_messages_width = _KINDS_OF_EDGE * config.message_width
    weights_per_round = 2 * width * (width + all_messages_width)
    weights = config.rounds * weights_per_round + _MATRICES_OUTSIDE_ROUNDS * width * width
    weight_bytes = _FLOAT32_BYTES * _COPIES_OF_WEIGHTS * weights

    # The activations of one position.
    bytes_per_number = _BFLOAT16_BYTES if in_bfloat16 else _FLOAT32_BYTES
    bytes_per_round = _NODES_PER_GRAPH * (2 * width + all_messages_width) * bytes_per_number
    memory_bytes = 0
    if config.policy == "recurrent":
        memory_bytes = _RANKS * config.memory_width * _ACTIVATIONS_PER_MEMORY_UNIT * _FLOAT32_BYTES

    # Playing holds two rounds' activations at a time. Learning keeps them all, for the gradient.
    bytes_to_play = config.n_envs * (_BYTES_PER_GRAPH + 2 * bytes_per_round)
    minibatch_size = min(config.batch_size, config.rollout)
    all_rounds_bytes = (config.rounds + 1) * bytes_per_round
    bytes_to_learn = minibatch_size * (_BYTES_PER_GRAPH + all_rounds_bytes + memory_bytes)
    return weight_bytes + max(bytes_to_play, bytes_to_learn)
