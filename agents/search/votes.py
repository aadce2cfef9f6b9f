"""Trying each candidate move in the same sampled games."""

import numpy as np

from p13env.engine.bits import wide
from p13env.engine.dealing import random_word, shuffle
from p13env.engine.game import GAME
from p13env.engine.jit import entry
from p13env.engine.rules import is_legal
from p13env.solver.depth_first import SEARCH, WINNABLE, descend
from p13env.solver.relaxed import advance

__all__: list[str] = []

TRIED, WON, WORTH = range(3)  # the rows of a tally
# The search sees each sampled stock, and a real player will not. A win that took this many wrong
# turns to find is unlikely to be found blind, so it is worth half.
_WRONG_TURNS_FOR_HALF = 20


@entry
def vote(
    workspace: np.ndarray,
    refuted: np.ndarray,
    memory: np.ndarray,
    actions: np.ndarray,
    seed: int,
    first: int,
    stop: int,
    nodes: int,
    tally: np.ndarray,
) -> None:
    """Add samples `first` to `stop` to the tally. The game's stock is shuffled in place."""
    search, game = workspace.view(SEARCH)[0], memory.view(GAME)[0]
    for sample in range(first, stop):
        shuffle(game["cards"], wide(game["next_card"]), random_word(seed, sample))
        search["era"] = wide(search["era"]) + 1 & 2**35 - 1
        for action in actions:
            if not is_legal(game, action):
                continue
            search["games"][0] = game
            advance(search["games"][0], action)
            tally[TRIED, action] += 1
            if descend(search, refuted, nodes, 0, 0) == WINNABLE:
                wrong_turns = wide(search["nodes"]) - wide(search["line_length"])
                tally[WON, action] += 1
                tally[WORTH, action] += 1 / (1 + wrong_turns / _WRONG_TURNS_FOR_HALF)
