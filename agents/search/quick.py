"""The agent `quick`: the move that looks best at first sight, among those that may still win.

A move's *appeal* is the solver's guess at how good it is. A game *may still be won* if it passes
the solver's relaxed check. Neither depends on the stock's order, so the agent is fair.

It is compiled by numba, so that thousands of its games can be played out to estimate a move's
chance to win. In the compiled code a set of actions is an integer, in which bit i stands for action
i, and `wide` reads a small field as a 64-bit integer.
"""

import numpy as np

from p13agents.core.policy import as_batch, ask_about_one
from p13agents.heuristics.lookahead import PlaysByRules, games_from_observations, relaxed_workspace
from p13env.toolkit.compiled import (
    GAME,
    RELAXED,
    Game,
    Relaxed,
    advance,
    entry,
    lowest_bit,
    may_win,
    move_priority,
    moves_to_try,
    occupied_slots,
    random_word,
    shuffle,
    subroutine,
    wide,
)
from p13env.toolkit.game import greedy_actions
from p13env.toolkit.layout import ACTIONS

_NO_MOVE = -1  # stands for the action where every move provably loses
_SAMPLES_PER_CALL = 200  # Ctrl-C is heard only between calls to compiled code
# The games in the memory of `_play_out`: the position itself, and the copy that is played on.
_START_GAME = 0
_PLAYED_GAME = 1


class Quick(PlaysByRules):
    """Plays the most appealing move that may still win. A lost game is played greedily."""

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Return an action for one position."""
        return ask_about_one(self.choose_actions, observation, mask)

    def choose_actions(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return an action for each of `n` positions, given as (n, 780) and (n, 58)."""
        observations, is_legal = as_batch(observations, masks)
        games = games_from_observations(observations, self.rules)
        actions = np.empty(len(observations), np.int64)
        _choose_actions(relaxed_workspace(), games, actions)
        has_move = (actions != _NO_MOVE) & is_legal[np.arange(len(actions)), actions]
        return np.where(has_move, actions, greedy_actions(observations, is_legal))

    def win_rates(self, observation: np.ndarray, actions: np.ndarray, samples: int) -> np.ndarray:
        """Estimate this agent's chance to win after each of some actions.

        Args:
            observation: One game's observation, of shape (780,).
            actions: The legal actions to try, as an integer array.
            samples: The number of shuffled stocks to play each action on.

        Returns:
            The share of those stocks that it wins on, by action, of shape (58,). An action that
            was not tried has 0.
        """
        workspace = relaxed_workspace()
        memory = games_from_observations(np.array([observation, observation]), self.rules)
        wins = np.zeros(ACTIONS, np.int64)
        for first_sample in range(0, samples, _SAMPLES_PER_CALL):
            stop_sample = min(first_sample + _SAMPLES_PER_CALL, samples)
            _play_out(workspace, memory, actions, first_sample, stop_sample, wins)
        return wins / samples


@subroutine
def _quick_move(relaxed: Relaxed, game: Game) -> int:
    """Return the most appealing move after which the game may still be won, or `_NO_MOVE`."""
    untried = moves_to_try(game)
    cards_in_pyramid = occupied_slots(game)
    while untried:
        # Find the most appealing move that has not been tried.
        best = lowest_bit(untried)
        others = untried & (untried - 1)  # this clears the lowest bit
        while others:
            other = lowest_bit(others)
            if move_priority(game, other, cards_in_pyramid) > move_priority(
                game, best, cards_in_pyramid
            ):
                best = other
            others &= others - 1

        # Play it on a copy of the game, and check what is left.
        relaxed["trial"] = game
        advance(relaxed["trial"], best)
        if may_win(relaxed, relaxed["trial"]):
            return best
        untried ^= 1 << best
    return _NO_MOVE


@entry
def _choose_actions(workspace: np.ndarray, memory: np.ndarray, actions: np.ndarray) -> None:
    """Write each game's `_quick_move` into `actions`. Python holds records as arrays of bytes."""
    relaxed = workspace.view(RELAXED)[0]
    games = memory.view(GAME)
    for index in range(len(actions)):
        actions[index] = _quick_move(relaxed, games[index])


@entry
def _play_out(
    workspace: np.ndarray,
    memory: np.ndarray,
    actions: np.ndarray,
    first_sample: int,
    stop_sample: int,
    wins: np.ndarray,
) -> None:
    """Play each action, and then the rest of the game, on a range of shuffled stocks.

    The wins are added to `wins`, by action. `memory` holds two games, and both are changed.
    """
    relaxed = workspace.view(RELAXED)[0]
    games = memory.view(GAME)
    start = games[_START_GAME]
    played = games[_PLAYED_GAME]
    for sample in range(first_sample, stop_sample):
        shuffle(start["cards"], wide(start["next_card"]), random_word(0, sample))
        for first_action in actions:
            games[_PLAYED_GAME] = start  # this copies the record, and `played` is a view of it
            action = wide(first_action)
            while action != _NO_MOVE:
                advance(played, action)
                is_over = played["legal"] == 0
                if is_over:
                    break
                action = _quick_move(relaxed, played)
            if played["winners"] != 0:
                wins[first_action] += 1
