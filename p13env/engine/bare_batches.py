"""Shuffling, playing and observing every game of an array at once, for search.

A *bare* game has no episode around it: no stream of deals, no reset and no time limit. In every
function, `memory` is the bytes of n `GAME` records, and the other arrays have a row for each.
"""

import numpy as np

from p13env.engine.bits import count_bits, lowest_bit, wide, without_lowest_bit
from p13env.engine.card_sets import rank_of
from p13env.engine.dealing import resume
from p13env.engine.game import GAME, Game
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
from p13env.engine.shuffling import random_word, shuffle

# A game's key is a header of this many bytes, and then the ranks of its cards.
_KEY_HEADER_SIZE = 6
KEY_SIZE = _KEY_HEADER_SIZE + DECK_SIZE + 1 + MAX_SEATS  # the pile and each hand end in a 0


@entry
def shuffle_unseen(memory: np.ndarray, seed: np.uint64) -> None:
    """In each game, deal anew the cards that seat 0 cannot see: the stock and the other hands.

    Args:
        memory: The games. In each one's `cards`, the other hands must lie just before the stock.
        seed: Each game is shuffled with its own word of this seed's random stream.
    """
    games = memory.view(GAME)
    for index in range(len(games)):
        game = games[index]
        first_unseen = wide(game["next_card"])
        for seat in range(1, game["players"]):
            first_unseen -= count_bits(game["hands"][seat])
        shuffle(game["cards"], first_unseen, random_word(seed, index))
        if game["players"] > 1:
            _deal_other_hands(game, first_unseen)


@kernel
def _deal_other_hands(game: Game, place: int) -> None:
    """Give each seat but the first a new hand of its present size, from `cards[place]` on."""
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
    """Play a move in every game that is not over, or in none if any of the moves is illegal.

    Args:
        memory: The games.
        actions: One action for each game. That of a finished game is ignored.
        counts_points: Whether the reward pays for the score, besides the win.
        rewards: Receives each move's reward in a solo game, and 0 for a finished game.

    Returns:
        -1 if the moves were played. Otherwise the index of the first game with an illegal one.
    """
    games = memory.view(GAME)
    for index in range(len(games)):
        game = games[index]
        action = wide(actions[index])
        is_live = game["legal"] != 0
        is_playable = 0 <= action < ACTIONS and is_legal(game, action)
        if is_live and not is_playable:
            return index

    for index in range(len(games)):
        game = games[index]
        reward = 0.0
        if game["legal"]:
            score_before = wide(game["score"])
            play(game, wide(actions[index]))
            reward = solo_reward(game, score_before, counts_points)
        rewards[index] = reward
    return -1


@entry
def observe_all(memory: np.ndarray, out: np.ndarray) -> None:
    """Write what the seat to move observes of each game into `out`, of shape (n, 780)."""
    games = memory.view(GAME)
    for index in range(len(games)):
        game = games[index]
        write_observation(game, wide(game["seat"]), out[index])


@entry
def mask_all(memory: np.ndarray, out: np.ndarray) -> None:
    """Write each game's action mask into `out`, of shape (n, 58)."""
    games = memory.view(GAME)
    for index in range(len(games)):
        write_mask(wide(games[index]["legal"]), out[index])


@entry
def write_keys(memory: np.ndarray, out: np.ndarray) -> None:
    """Write each game's key: all that the rest of the game depends on, which leaves out suits.

    Args:
        memory: The games.
        out: A flat array of `n * KEY_SIZE` bytes, which must all be 0.
    """
    games = memory.view(GAME)
    for index in range(len(games)):
        game = games[index]
        key = out[index * KEY_SIZE :]
        is_over = game["legal"] == 0
        key[0] = game["goal"]
        key[1] = game["players"]
        key[2] = game["cooperative"]
        key[3] = game["seat"]
        key[4] = game["winners"]
        key[5] = is_over
        _write_ranks(game, key[_KEY_HEADER_SIZE:])


@kernel
def _write_ranks(game: Game, out: np.ndarray) -> None:
    """Write the ranks in the pyramid's slots, the pile, each hand and the stock, in that order."""
    for lane in range(LANES):
        for height in range(1, wide(game["heights"][lane]) + 1):
            slot = LOWEST_SLOT[lane, height]
            out[slot] = rank_of(game["cards"][slot])

    end = PYRAMID_SIZE
    for place in range(game["pile_size"]):
        out[end] = rank_of(game["pile"][place])
        end += 1
    end += 1  # leaves a 0 after the pile

    for seat in range(MAX_SEATS):
        hand = wide(game["hands"][seat])
        while hand:
            out[end] = rank_of(lowest_bit(hand))
            hand = without_lowest_bit(hand)
            end += 1
        end += 1  # leaves a 0 after the hand

    for place in range(game["next_card"], DECK_SIZE):
        out[end] = rank_of(game["cards"][place])
        end += 1
