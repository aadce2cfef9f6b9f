"""Games as episodes: the stream of deals, rewards, masked actions and the time limit.

The single environment and every batched one run these same kernels.
"""

from typing import Any, TypeAlias

import numpy as np

from p13env.engine.bits import wide
from p13env.engine.dealing import (
    deal,
    hashed_deal_number,
    random_below,
    shuffle_deck,
    shuffle_late_deck,
    starts_late,
)
from p13env.engine.game import GAME
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import ACTIONS, DECK_SIZE
from p13env.engine.observation import write_mask, write_observation
from p13env.engine.rules import forfeit, is_legal, play, solo_reward

Episode: TypeAlias = Any  # one record of dtype EPISODE

EPISODE = np.dtype(
    [
        ("game", GAME),  # first, so that an episode's bytes begin with its game's
        ("seed", np.uint64),
        ("resets", np.int64),  # since the seed was given
        ("steps", np.int64),
        ("max_steps", np.int64),
        ("finished", np.bool_),  # terminated or truncated, and not yet reset
        ("counts_points", np.bool_),
        ("on_illegal", np.uint8),
    ],
    align=True,
)

IGNORE, TERMINATE, RAISE = range(3)
# The rows of the two arrays in which a batch returns its small results.
TERMINATED, TRUNCATED, ILLEGAL, SUCCESS = range(4)
SCORE, CARDS_LEFT = range(2)


@kernel
def next_deal_number(episode: Episode) -> np.uint64:
    resets = wide(episode["resets"])
    episode["resets"] += 1
    return hashed_deal_number(episode["seed"], resets) if resets else episode["seed"]


@subroutine
def restart(episode: Episode, pool: np.ndarray) -> None:
    """Deal the stream's next game: a numbered deal, or one from the pool if there is one."""
    game = episode["game"]
    number = next_deal_number(episode)
    if len(pool) and starts_late(pool[0]):
        shuffle_late_deck(game["cards"], pool, wide(game["hand_size"]), number)
    elif len(pool):
        chosen = random_below(number, 0, len(pool))
        for place in range(DECK_SIZE):
            game["cards"][place] = pool[chosen, place]
    else:
        shuffle_deck(game["cards"], number)
    deal(game)
    episode["steps"] = 0
    episode["finished"] = False


@kernel
def act(episode: Episode, action: int) -> tuple[float, bool]:
    """Play an action, masked or not. Returns the reward, and whether it was masked."""
    game = episode["game"]
    if is_legal(game, action):
        score = wide(game["score"])
        play(game, action)
        return solo_reward(game, score, episode["counts_points"]), False
    if episode["on_illegal"] == TERMINATE:
        forfeit(game)
        return -1.0, True
    return 0.0, True


@entry
def reset_single(
    memory: np.ndarray, pool: np.ndarray, deals: bool, observation: np.ndarray, mask: np.ndarray
) -> tuple[int, int]:
    """Show a new game, which is dealt here if `deals`. Returns the score and the cards left."""
    episode = memory.view(EPISODE)[0]
    game = episode["game"]
    if deals:
        restart(episode, pool)
    write_observation(game, 0, observation)
    write_mask(wide(game["legal"]), mask)
    return wide(game["score"]), wide(game["cards_left"])


@entry
def step_single(
    memory: np.ndarray, action: int, observation: np.ndarray, mask: np.ndarray
) -> tuple[float, bool, bool, bool, int, int]:
    """Returns the reward, terminated, illegal, success, the score and the cards left."""
    episode = memory.view(EPISODE)[0]
    game = episode["game"]
    reward, illegal = act(episode, action)
    write_observation(game, 0, observation)
    write_mask(wide(game["legal"]), mask)
    over, won = bool(game["legal"] == 0), bool(game["winners"] != 0)
    return reward, over, illegal, won, wide(game["score"]), wide(game["cards_left"])


@entry
def first_refused(memory: np.ndarray, actions: np.ndarray, autoresets: bool) -> int:
    """The index of the first game that cannot take its action, or -1."""
    episodes = memory.view(EPISODE)
    checks_masks = episodes[0]["on_illegal"] == RAISE
    if autoresets and not checks_masks:  # the usual case needs no look at the games
        outside = False
        for index in range(len(actions)):
            outside |= (actions[index] < 0) | (actions[index] >= ACTIONS)
        if not outside:
            return -1
    for index in range(len(actions)):
        episode, action = episodes[index], wide(actions[index])
        if episode["finished"]:
            if not autoresets:
                return index
        elif not 0 <= action < ACTIONS or (checks_masks and not is_legal(episode["game"], action)):
            return index
    return -1


@kernel
def report(episode: Episode, index: int, out: tuple[np.ndarray, ...]) -> None:
    observations, masks, _, flags, counts = out
    game = episode["game"]
    write_observation(game, 0, observations[index])
    write_mask(wide(game["legal"]), masks[index])
    flags[SUCCESS, index] = game["winners"] != 0
    counts[SCORE, index] = game["score"]
    counts[CARDS_LEFT, index] = game["cards_left"]


@entry
def report_batch(memory: np.ndarray, which: np.ndarray, out: tuple[np.ndarray, ...]) -> None:
    episodes = memory.view(EPISODE)
    for index in which:
        report(episodes[index], index, out)
        out[3][ILLEGAL, index] = False


@entry
def restart_batch(memory: np.ndarray, pool: np.ndarray, which: np.ndarray) -> None:
    episodes = memory.view(EPISODE)
    for index in which:
        restart(episodes[index], pool)


@entry
def step_batch(
    memory: np.ndarray,
    pool: np.ndarray,
    actions: np.ndarray,
    start: int,
    stop: int,
    out: tuple[np.ndarray, ...],
) -> None:
    """Step the games from `start` to `stop`. One that had finished is reset instead."""
    episodes = memory.view(EPISODE)
    _, _, rewards, flags, _ = out
    for index in range(np.uint64(start), np.uint64(stop)):  # unsigned: no wrap-around checks
        episode = episodes[index]
        reward, illegal = 0.0, False
        if episode["finished"]:
            restart(episode, pool)
        else:
            reward, illegal = act(episode, wide(actions[index]))
            episode["steps"] += 1
        terminated = episode["game"]["legal"] == 0
        truncated = episode["steps"] >= episode["max_steps"]
        episode["finished"] = terminated | truncated
        rewards[index] = reward
        flags[TERMINATED, index] = terminated
        flags[TRUNCATED, index] = truncated
        flags[ILLEGAL, index] = illegal
        report(episode, index, out)
