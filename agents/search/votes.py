"""Trying each candidate move in the same sampled games."""

import numpy as np

from p13env.toolkit.compiled import (
    GAME,
    SEARCH,
    WINNABLE,
    advance,
    appeal,
    descend,
    entry,
    is_legal,
    pyramid_left,
    random_word,
    shuffle,
    wide,
)

WORTH, APPEAL = range(2)  # the rows of a tally
# Backtracking makes use of the sampled stock, which a real player will not see. So a win is worth
# 1 if it came straight, and less for every wrong turn on the way.
_WORTH_AFTER_BACKTRACKING, _WRONG_TURNS_TO_HALVE_IT = 0.6, 20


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
        for action in actions:
            if not is_legal(game, action):
                continue
            search["era"] = wide(search["era"]) + 1 & 2**35 - 1  # no move learns from another
            search["games"][0] = game
            advance(search["games"][0], action)
            tally[APPEAL, action] = appeal(game, action, pyramid_left(game))
            if descend(search, refuted, nodes, 0, 0) == WINNABLE:
                wrong_turns = wide(search["hopeful"]) - wide(search["line_length"])
                doubtful = _WORTH_AFTER_BACKTRACKING / (1 + wrong_turns / _WRONG_TURNS_TO_HALVE_IT)
                tally[WORTH, action] += doubtful if wrong_turns else 1.0
