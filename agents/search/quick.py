"""`quick`: the move that looks best at first sight, among those that pass the relaxed check.

It is compiled, so that thousands of its games can be played out for one piece of advice.
"""

import numpy as np

from p13agents.heuristics import greedy
from p13agents.heuristics.lookahead import PlaysByRules, games_behind, relaxed_workspace
from p13env.toolkit.compiled import (
    GAME,
    RELAXED,
    Game,
    Relaxed,
    advance,
    appeal,
    entry,
    lowest_bit,
    may_win,
    moves_to_try,
    pyramid_left,
    random_word,
    shuffle,
    subroutine,
    wide,
)
from p13env.toolkit.layout import ACTIONS

_LOST = -1
_SAMPLES_A_CALL = 200  # Ctrl-C is heard between calls


class Quick(PlaysByRules):
    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        game = games_behind(np.asarray(observation)[None], self.rules)
        action = _choose(relaxed_workspace(), game)
        return action if action != _LOST and mask[action] else greedy(observation, mask)

    def win_rates(self, observation: np.ndarray, actions: np.ndarray, samples: int) -> np.ndarray:
        """For each action, the share of shuffled stocks on which it wins after making that move."""
        workspace, wins = relaxed_workspace(), np.zeros(ACTIONS, np.int64)
        games = games_behind(np.array([observation, observation]), self.rules)
        for first in range(0, samples, _SAMPLES_A_CALL):
            _play_out(workspace, games, actions, first, min(first + _SAMPLES_A_CALL, samples), wins)
        return wins / samples


@subroutine
def _quick_move(relaxed: Relaxed, game: Game) -> int:
    """Neither the appeal nor the check depends on the stock's order, so this is fair."""
    untried, left = moves_to_try(game), pyramid_left(game)
    while untried:
        best, others = lowest_bit(untried), untried & (untried - 1)
        while others:
            if appeal(game, lowest_bit(others), left) > appeal(game, best, left):
                best = lowest_bit(others)
            others &= others - 1
        relaxed["trial"] = game
        advance(relaxed["trial"], best)
        if may_win(relaxed, relaxed["trial"]):
            return best
        untried ^= 1 << best
    return _LOST


@entry
def _choose(workspace: np.ndarray, memory: np.ndarray) -> int:
    return _quick_move(workspace.view(RELAXED)[0], memory.view(GAME)[0])


@entry
def _play_out(
    workspace: np.ndarray,
    memory: np.ndarray,
    actions: np.ndarray,
    first: int,
    stop: int,
    wins: np.ndarray,
) -> None:
    """Add samples `first` to `stop` to `wins`. `memory` holds the game, and room for a copy."""
    relaxed, games = workspace.view(RELAXED)[0], memory.view(GAME)
    for sample in range(first, stop):
        shuffle(games[0]["cards"], wide(games[0]["next_card"]), random_word(0, sample))
        for action in actions:
            games[1] = games[0]
            move = wide(action)
            while move != _LOST:
                advance(games[1], move)
                move = _quick_move(relaxed, games[1]) if games[1]["legal"] else _LOST
            wins[action] += games[1]["winners"] != 0
