"""Entry points that treat every game of an array alike, for search."""

import numpy as np

from p13env.engine.bits import count_bits, lowest_bit, wide
from p13env.engine.dealing import random_word, resume, shuffle
from p13env.engine.game import GAME, Game, rank_of
from p13env.engine.jit import entry, kernel
from p13env.engine.layout import (
    ACTIONS,
    DECK_SIZE,
    LANES,
    LOWEST_SLOT,
    MAX_SEATS,
    PYRAMID_SIZE,
)
from p13env.engine.observation import write_mask, write_observation
from p13env.engine.rules import is_legal, play, solo_reward

_KEY_FLAGS = 6
KEY_SIZE = _KEY_FLAGS + DECK_SIZE + 1 + MAX_SEATS  # the pile and each hand end in a 0


@entry
def shuffle_unseen(memory: np.ndarray, seed: np.uint64) -> None:
    """Deal anew what seat 0 cannot see. The other hands' cards lie just before the stock's."""
    games = memory.view(GAME)
    for index in range(len(games)):
        game = games[index]
        first = wide(game["next_card"])
        for seat in range(1, game["players"]):
            first -= count_bits(game["hands"][seat])
        shuffle(game["cards"], first, random_word(seed, index))
        if game["players"] > 1:
            _deal_other_hands(game, first)


@kernel
def _deal_other_hands(game: Game, place: int) -> None:
    for seat in range(1, game["players"]):
        hand = 0
        for _ in range(count_bits(game["hands"][seat])):
            hand |= 1 << wide(game["cards"][place])
            place += 1
        game["hands"][seat] = hand
    resume(game)


@entry
def play_all(
    memory: np.ndarray, actions: np.ndarray, counts_points: bool, rewards: np.ndarray
) -> int:
    """Step every live game and return -1, or step none and return the first that cannot."""
    games = memory.view(GAME)
    for index in range(len(games)):
        game, action = games[index], wide(actions[index])
        if game["legal"] and not (0 <= action < ACTIONS and is_legal(game, action)):
            return index
    for index in range(len(games)):
        game, reward = games[index], 0.0
        if game["legal"]:
            score = wide(game["score"])
            play(game, wide(actions[index]))
            reward = solo_reward(game, score, counts_points)
        rewards[index] = reward
    return -1


@entry
def observe_all(memory: np.ndarray, out: np.ndarray) -> None:
    games = memory.view(GAME)
    for index in range(len(games)):
        write_observation(games[index], wide(games[index]["seat"]), out[index])


@entry
def mask_all(memory: np.ndarray, out: np.ndarray) -> None:
    games = memory.view(GAME)
    for index in range(len(games)):
        write_mask(wide(games[index]["legal"]), out[index])


@entry
def write_keys(memory: np.ndarray, out: np.ndarray) -> None:
    """All that the rest of each game depends on, into `KEY_SIZE` bytes that are zero so far."""
    games = memory.view(GAME)
    for index in range(len(games)):
        game, key = games[index], out[index * KEY_SIZE :]
        key[0], key[1], key[2] = game["goal"], game["players"], game["cooperative"]
        key[3], key[4], key[5] = game["seat"], game["winners"], game["legal"] == 0
        _write_ranks(game, key[_KEY_FLAGS:])


@kernel
def _write_ranks(game: Game, out: np.ndarray) -> None:
    for lane in range(LANES):
        for height in range(1, wide(game["heights"][lane]) + 1):
            slot = LOWEST_SLOT[lane, height]
            out[slot] = rank_of(game["cards"][slot])
    end = PYRAMID_SIZE
    for depth in range(game["pile_size"]):
        out[end] = rank_of(game["pile"][depth])
        end += 1
    for seat in range(MAX_SEATS):
        hand, end = wide(game["hands"][seat]), end + 1
        while hand:
            out[end] = rank_of(lowest_bit(hand))
            hand, end = hand & (hand - 1), end + 1
    for place in range(game["next_card"], DECK_SIZE):
        end += 1
        out[end] = rank_of(game["cards"][place])
