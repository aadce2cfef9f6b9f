"""Dealing, playing and observing chosen games of an array, for states, tables and evaluation.

A *bare* game has no episode around it: no stream of deals, no reset and no time limit. In every
function, `memory` is the bytes of one or more `GAME` records. `index` picks one of them, and
`which` is an array of such indexes, to which the rows of the other arrays correspond.
"""

import numpy as np

from p13env.engine.bits import lowest_bit, wide, without_lowest_bit
from p13env.engine.dealing import deal, resume
from p13env.engine.game import GAME
from p13env.engine.jit import entry
from p13env.engine.layout import ACTIONS, DECK_SIZE, TABLE_OBSERVATION_SIZE
from p13env.engine.observation import write_mask, write_observation, write_table_sizes
from p13env.engine.rules import is_legal, play, solo_reward
from p13env.engine.shuffling import shuffle


@entry
def deal_games(memory: np.ndarray, which: np.ndarray, decks: np.ndarray) -> None:
    """Start the games `which` from `decks`, an array of cards of shape (len(which), 52)."""
    games = memory.view(GAME)
    for row in range(len(which)):
        game = games[which[row]]
        for place in range(DECK_SIZE):
            game["cards"][place] = decks[row, place]
        deal(game)


@entry
def resume_game(memory: np.ndarray) -> None:
    """Make the first game playable, once its position and its rule options have been filled in."""
    resume(memory.view(GAME)[0])


@entry
def shuffle_stock(memory: np.ndarray, seed: np.uint64) -> None:
    """Shuffle the first game's stock."""
    game = memory.view(GAME)[0]
    shuffle(game["cards"], wide(game["next_card"]), seed)


@entry
def play_one(memory: np.ndarray, index: int, action: int, counts_points: bool) -> float:
    """Play a move in one game.

    Args:
        memory: The games.
        index: The game to play in.
        action: An action from 0 to 57.
        counts_points: Whether the reward pays for the score, besides the win.

    Returns:
        The move's reward in a solo game. If the action is masked, nothing is played and it is -1.
    """
    game = memory.view(GAME)[index]
    if not is_legal(game, action):
        return -1.0
    score_before = wide(game["score"])
    play(game, action)
    return solo_reward(game, score_before, counts_points)


@entry
def play_many(
    memory: np.ndarray,
    which: np.ndarray,
    actions: np.ndarray,
    counts_points: bool,
    rewards: np.ndarray,
) -> None:
    """Play one of `actions` in each of the games `which`. `rewards` gets what `play_one` gives."""
    for row in range(len(which)):
        rewards[row] = play_one(memory, which[row], wide(actions[row]), counts_points)


@entry
def replay_many(
    memory: np.ndarray, steps: np.ndarray, lines: np.ndarray, by_place: bool, legal: np.ndarray
) -> int:
    """Play a recorded line of moves in each game.

    Args:
        memory: The games, at their first positions.
        steps: The number of moves in each game's line, of shape (games,).
        lines: The moves, of shape (games, longest line). Each is replaced with its action.
        by_place: Whether a move is given as its place among the legal actions, counted from 0.
            If not, it is given as its action.
        legal: Receives the set of legal actions before each move. It has the shape of `lines`.

    Returns:
        0 if all the moves were legal. Otherwise the number of the first that was not, counted
        from 1 within its game.
    """
    games = memory.view(GAME)
    for row in range(len(lines)):
        game = games[row]
        for move in range(steps[row]):
            legal_actions = wide(game["legal"])
            legal[row, move] = legal_actions
            action = wide(lines[row, move])
            if by_place:
                place = action
                for _ in range(place):
                    legal_actions = without_lowest_bit(legal_actions)
                action = lowest_bit(legal_actions) if legal_actions else ACTIONS
            if action >= ACTIONS or not is_legal(game, action):
                return move + 1
            lines[row, move] = action
            play(game, action)
    return 0


@entry
def observe_one(memory: np.ndarray, index: int, seat: int, out: np.ndarray) -> None:
    """Write a seat's observation of one game: a solo game's or a table's, by `out`'s length."""
    game = memory.view(GAME)[index]
    write_observation(game, seat, out)
    if len(out) == TABLE_OBSERVATION_SIZE:
        write_table_sizes(game, seat, out)


@entry
def mask_one(memory: np.ndarray, index: int, out: np.ndarray) -> None:
    """Write one game's action mask into `out`, which has 58 entries."""
    game = memory.view(GAME)[index]
    write_mask(wide(game["legal"]), out)


@entry
def observe_many(
    memory: np.ndarray, which: np.ndarray, seats: np.ndarray, out: np.ndarray, masks: np.ndarray
) -> None:
    """For each of the games `which`, write what its seat in `seats` observes, and its mask."""
    for row in range(len(which)):
        observe_one(memory, which[row], seats[row], out[row])
        mask_one(memory, which[row], masks[row])
