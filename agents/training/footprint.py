"""Roughly how much memory a run takes, so that one that cannot fit is refused before it starts."""

from itertools import pairwise

from p13agents.support.memory import require_memory
from p13agents.training.config import Config
from p13env.toolkit.layout import ACTIONS, KING

SMALLER = "lower n_envs, n_steps, batch_size or the network's size"

_FLOAT, _BFLOAT16 = 4, 2
_NODES = 35  # of a game, early on
_BYTES_A_GRAPH = 26_000  # inputs and edges, with room for the largest game
_BYTES_A_GAME = 3000  # the engine's, its observations and SB3's info
_COPIES_OF_WEIGHTS = 8  # gradients, the optimiser's, the best so far, and all those as files


def require_room(config: Config, runs_at_once: int, in_bfloat16: bool) -> None:
    # SB3 copies a rollout once, to shuffle it.
    rollout = 2 * config.rollout * (config.rules.observation_size + (ACTIONS + 8) * _FLOAT)
    needed = rollout + config.n_envs * _BYTES_A_GAME + _network_bytes(config, in_bfloat16)
    what = "this run" if runs_at_once == 1 else f"{runs_at_once} such runs at once"
    require_memory(needed * runs_at_once, what, SMALLER + ", or workers" * (runs_at_once > 1))


def _network_bytes(config: Config, in_bfloat16: bool) -> int:
    batch = min(config.batch_size, config.rollout)
    if config.policy == "mlp":
        layers = [config.rules.observation_size, *config.net_arch, ACTIONS]
        weights = 2 * sum(inputs * outputs for inputs, outputs in pairwise(layers))
        return _FLOAT * (_COPIES_OF_WEIGHTS * weights + 2 * batch * sum(layers))
    messages = 8 * config.message_width
    weights = config.width * (2 * config.rounds * (config.width + messages) + 16 * config.width)
    a_round = _NODES * (2 * config.width + messages) * (_BFLOAT16 if in_bfloat16 else _FLOAT)
    a_step = KING * 8 * config.memory_width * _FLOAT * (config.policy == "recurrent")
    playing = config.n_envs * (_BYTES_A_GRAPH + 2 * a_round)
    learning = batch * (_BYTES_A_GRAPH + (config.rounds + 1) * a_round + a_step)
    return _FLOAT * _COPIES_OF_WEIGHTS * weights + max(playing, learning)
