"""Entry points for bare games, with no rewards or time limits: states, tables and evaluation."""

import numpy as np

from p13env.engine.bits import lowest_bit, wide
from p13env.engine.dealing import deal, resume, shuffle
from p13env.engine.game import GAME
from p13env.engine.jit import entry
from p13env.engine.layout import ACTIONS, DECK_SIZE, TABLE_OBSERVATION_SIZE
from p13env.engine.observation import write_mask, write_observation, write_table_sizes
from p13env.engine.rules import is_legal, play, solo_reward


@entry
def deal_games(memory: np.ndarray, which: np.ndarray, decks: np.ndarray) -> None:
    games = memory.view(GAME)
    for row in range(len(which)):
        game = games[which[row]]
        for place in range(DECK_SIZE):
            game["cards"][place] = decks[row, place]
        deal(game)


@entry
def resume_game(memory: np.ndarray) -> None:
    resume(memory.view(GAME)[0])


@entry
def shuffle_stock(memory: np.ndarray, seed: np.uint64) -> None:
    game = memory.view(GAME)[0]
    shuffle(game["cards"], wide(game["next_card"]), seed)


@entry
def play_one(memory: np.ndarray, index: int, action: int, counts_points: bool) -> float:
    """Play a move and return its solo reward, or -1 if it is masked."""
    game = memory.view(GAME)[index]
    if not is_legal(game, action):
        return -1.0
    score = wide(game["score"])
    play(game, action)
    return solo_reward(game, score, counts_points)


@entry
def play_many(
    memory: np.ndarray,
    which: np.ndarray,
    actions: np.ndarray,
    counts_points: bool,
    rewards: np.ndarray,
) -> None:
    for row in range(len(which)):
        rewards[row] = play_one(memory, which[row], wide(actions[row]), counts_points)


@entry
def replay_many(
    memory: np.ndarray, steps: np.ndarray, lines: np.ndarray, by_place: bool, legal: np.ndarray
) -> int:
    """Returns the number of a masked move, or 0. `by_place` turns places into actions."""
    games = memory.view(GAME)
    for row in range(len(lines)):
        game = games[row]
        for move in range(steps[row]):
            allowed, action = wide(game["legal"]), wide(lines[row, move])
            legal[row, move] = allowed
            if by_place:
                for _ in range(action):
                    allowed &= allowed - 1
                action = lowest_bit(allowed | 1 << ACTIONS)
            if action >= ACTIONS or not is_legal(game, action):
                return move + 1
            lines[row, move] = action
            play(game, action)
    return 0


@entry
def observe_one(memory: np.ndarray, index: int, seat: int, out: np.ndarray) -> None:
    game = memory.view(GAME)[index]
    write_observation(game, seat, out)
    if len(out) == TABLE_OBSERVATION_SIZE:
        write_table_sizes(game, seat, out)


@entry
def mask_one(memory: np.ndarray, index: int, out: np.ndarray) -> None:
    write_mask(wide(memory.view(GAME)[index]["legal"]), out)


@entry
def observe_many(
    memory: np.ndarray, which: np.ndarray, seats: np.ndarray, out: np.ndarray, masks: np.ndarray
) -> None:
    for row in range(len(which)):
        observe_one(memory, which[row], seats[row], out[row])
        mask_one(memory, which[row], masks[row])
