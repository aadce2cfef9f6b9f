"""Games as episodes: the stream of deals, rewards, masked actions and the time limit.

The single environment and every batched one run these same kernels. Their arguments are:

- `memory`: the bytes of one or more `EPISODE` records.
- `pool`: the decks to deal from, as uint8 of shape (n, 52). If n is 0, numbered deals are used.
- `out`: the arrays that receive a batch's results, as a plain tuple, which numba accepts faster
  than a named one. For n episodes they are, in order: the observations (n, 780), the masks (n, 58),
  the rewards (n,), the flags (4, n) and the counts (2, n).
"""

from typing import Any, TypeAlias

import numpy as np

from p13env.engine.bits import wide
from p13env.engine.dealing import deal
from p13env.engine.game import GAME
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import ACTIONS, DECK_SIZE
from p13env.engine.observation import write_mask, write_observation
from p13env.engine.rules import forfeit, is_legal, play, solo_reward
from p13env.engine.shuffling import (
    hashed_deal_number,
    is_late_deck,
    random_below,
    shuffle_deck,
    shuffle_late_deck,
)

Episode: TypeAlias = Any  # one record of dtype EPISODE

EPISODE = np.dtype(
    [
        ("game", GAME),  # first, so that an episode's bytes begin with its game's
        ("seed", np.uint64),  # of the stream of deals
        ("resets", np.int64),  # since the seed was given
        ("steps", np.int64),  # since the last reset
        ("max_steps", np.int64),
        ("finished", np.bool_),  # terminated or truncated, and not yet reset
        ("counts_points", np.bool_),  # whether the reward pays for the score, besides the win
        ("on_illegal", np.uint8),  # IGNORE, TERMINATE or RAISE
    ],
    align=True,
)

# What a masked action does.
IGNORE = 0
TERMINATE = 1
RAISE = 2  # Python raises the error: here the action is ignored

# The rows of a batch's flags.
TERMINATED = 0
TRUNCATED = 1
ILLEGAL = 2
SUCCESS = 3

# The rows of a batch's counts.
SCORE = 0
CARDS_LEFT = 1

_FORFEIT_REWARD = -1.0


@kernel
def _next_deal_number(episode: Episode) -> np.uint64:
    """Advance the stream of deals. Its first number is the seed, and the others are hashed."""
    resets = wide(episode["resets"])
    episode["resets"] += 1
    return hashed_deal_number(episode["seed"], resets) if resets else episode["seed"]


@subroutine
def restart(episode: Episode, pool: np.ndarray) -> None:
    """Begin a new episode, with the next game of its stream of deals.

    Args:
        episode: One `EPISODE` record.
        pool: The decks to pick from, of shape (n, 52). If n is 0, a numbered deal is used.
    """
    game = episode["game"]
    number = _next_deal_number(episode)
    if len(pool) == 0:
        shuffle_deck(game["cards"], number)
    elif is_late_deck(pool[0]):
        shuffle_late_deck(game["cards"], pool, wide(game["hand_size"]), number)
    else:
        chosen = random_below(number, 0, len(pool))
        for place in range(DECK_SIZE):
            game["cards"][place] = pool[chosen, place]
    deal(game)
    episode["steps"] = 0
    episode["finished"] = False


@kernel
def _take_action(episode: Episode, action: int) -> tuple[float, bool]:
    """Play an action, masked or not. Return the reward, and whether the action was masked."""
    game = episode["game"]
    if is_legal(game, action):
        score_before = wide(game["score"])
        play(game, action)
        return solo_reward(game, score_before, episode["counts_points"]), False
    if episode["on_illegal"] == TERMINATE:
        forfeit(game)
        return _FORFEIT_REWARD, True
    return 0.0, True


@entry
def reset_single(
    memory: np.ndarray, pool: np.ndarray, deals: bool, observation: np.ndarray, mask: np.ndarray
) -> tuple[int, int]:
    """Show the first position of a single environment's episode.

    Args:
        memory: The episode.
        pool: The decks to deal from.
        deals: Whether to deal the stream's next game. If not, the caller has set the game up.
        observation: Receives the observation.
        mask: Receives the action mask.

    Returns:
        The score, and the number of cards left in the pyramid.
    """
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
    """Step a single environment's episode. The time limit is left to Gymnasium's wrapper.

    Args:
        memory: The episode.
        action: An action from 0 to 57, which may be masked.
        observation: Receives the next observation.
        mask: Receives the next action mask.

    Returns:
        The reward, whether the episode terminated, whether the action was masked, whether the game
        is won, the score, and the number of cards left in the pyramid.
    """
    episode = memory.view(EPISODE)[0]
    game = episode["game"]
    reward, illegal = _take_action(episode, action)
    write_observation(game, 0, observation)
    write_mask(wide(game["legal"]), mask)
    terminated = bool(game["legal"] == 0)
    success = bool(game["winners"] != 0)
    return reward, terminated, illegal, success, wide(game["score"]), wide(game["cards_left"])


@entry
def first_refused(memory: np.ndarray, actions: np.ndarray, autoresets: bool) -> int:
    """Check a batch's actions before any of them is played.

    Args:
        memory: The episodes.
        actions: One action for each episode.
        autoresets: Whether a finished episode may be stepped, which resets it.

    Returns:
        The index of the first episode that cannot take its action, or -1 if all can.
    """
    episodes = memory.view(EPISODE)
    refuses_masked = episodes[0]["on_illegal"] == RAISE

    # The usual case needs no look at the games. The loop has no branch, so it is vectorised.
    if autoresets and not refuses_masked:
        any_out_of_range = False
        for index in range(len(actions)):
            any_out_of_range |= (actions[index] < 0) | (actions[index] >= ACTIONS)
        if not any_out_of_range:
            return -1

    for index in range(len(actions)):
        episode = episodes[index]
        action = wide(actions[index])
        if episode["finished"]:
            is_refused = not autoresets
        elif 0 <= action < ACTIONS:
            is_refused = refuses_masked and not is_legal(episode["game"], action)
        else:
            is_refused = True
        if is_refused:
            return index
    return -1


@kernel
def _report(episode: Episode, index: int, out: tuple[np.ndarray, ...]) -> None:
    """Write an episode's observation, mask, success, score and cards left, as entry `index`."""
    observations, masks, _, flags, counts = out
    game = episode["game"]
    write_observation(game, 0, observations[index])
    write_mask(wide(game["legal"]), masks[index])
    flags[SUCCESS, index] = game["winners"] != 0
    counts[SCORE, index] = game["score"]
    counts[CARDS_LEFT, index] = game["cards_left"]


@entry
def report_batch(memory: np.ndarray, which: np.ndarray, out: tuple[np.ndarray, ...]) -> None:
    """Write the positions of the episodes with the indexes `which`, without a step.

    Their rewards, terminations and truncations in `out` are left as they are.
    """
    episodes = memory.view(EPISODE)
    _, _, _, flags, _ = out
    for index in which:
        _report(episodes[index], index, out)
        flags[ILLEGAL, index] = False


@entry
def restart_batch(memory: np.ndarray, pool: np.ndarray, which: np.ndarray) -> None:
    """Deal the next game of each of the episodes with the indexes `which`."""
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
    """Step a range of a batch's episodes. One that had finished is reset instead.

    Args:
        memory: The episodes.
        pool: The decks to deal from.
        actions: One action for each episode of the batch, which `first_refused` has checked.
        start: The index of the first episode to step. Threads each take a range of their own.
        stop: The index after the last one.
        out: Receives the results.
    """
    episodes = memory.view(EPISODE)
    _, _, rewards, flags, _ = out
    # The indexes are unsigned, which spares numba's check for negative ones.
    for index in range(np.uint64(start), np.uint64(stop)):
        episode = episodes[index]
        if episode["finished"]:
            restart(episode, pool)
            reward = 0.0
            illegal = False
        else:
            reward, illegal = _take_action(episode, wide(actions[index]))
            episode["steps"] += 1

        terminated = episode["game"]["legal"] == 0
        truncated = episode["steps"] >= episode["max_steps"]
        episode["finished"] = terminated | truncated
        rewards[index] = reward
        flags[TERMINATED, index] = terminated
        flags[TRUNCATED, index] = truncated
        flags[ILLEGAL, index] = illegal
        _report(episode, index, out)
