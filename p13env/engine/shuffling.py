"""Numbered deals: from a deal's number to its shuffled deck.

The random numbers come from SplitMix64. It has no state: any word of a seed's stream can be
computed from the seed and the word's index. A deal's number is the seed of a Fisher-Yates shuffle.
This is part of the environment's id, since changing any constant here changes every numbered deal.

A *deck* is an array of 52 cards in dealing order. A *late deck* starts a game in mid-game: it marks
the cards that are gone or on the pile, as `layout` describes. A *pool* is an array of decks.
"""

import numpy as np

from p13env.engine.bits import wide
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import DECK, DECK_SIZE, GONE, PYRAMID_SIZE

# Deal numbers that come from hashing start here, far above those that people pick.
FIRST_HASHED_DEAL = 2**52
_BITS_BEYOND_A_DEAL_NUMBER = np.uint64(64 - 52)

# SplitMix64's constants.
_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)

_FRACTION_BITS = 39  # times a bound of 24 bits, this still fits a signed 64-bit integer
_BITS_BEYOND_A_FRACTION = np.uint64(64 - _FRACTION_BITS)


@kernel
def _mix(word: np.uint64) -> np.uint64:
    """Scramble 64 bits with SplitMix64's output function."""
    # The ufuncs wrap around silently, where NumPy's scalar operators would warn.
    word = np.multiply(word ^ (word >> np.uint64(30)), _FIRST_MULTIPLIER)
    word = np.multiply(word ^ (word >> np.uint64(27)), _SECOND_MULTIPLIER)
    return word ^ (word >> np.uint64(31))


@kernel
def random_word(seed: np.uint64 | int, index: int) -> np.uint64:
    """Return 64 random bits: word number `index` of the stream that belongs to `seed`.

    It also serves as a hash of two integers.
    """
    start = _mix(np.uint64(seed))
    offset = np.multiply(np.uint64(index + 1), _GOLDEN_GAMMA)
    return _mix(np.add(start, offset))


@kernel
def random_below(seed: np.uint64 | int, index: int, bound: int) -> int:
    """Scale a word of a seed's stream to the range 0 to `bound - 1`, for a bound below 2**24."""
    fraction = wide(random_word(seed, index) >> _BITS_BEYOND_A_FRACTION)
    return (fraction * bound) >> _FRACTION_BITS


@kernel
def hashed_deal_number(seed: np.uint64, index: int) -> np.uint64:
    """Return the deal number at `index` in the endless sequence that belongs to `seed`."""
    word = _mix(random_word(seed, 0) ^ random_word(index, 1))
    return (word >> _BITS_BEYOND_A_DEAL_NUMBER) | np.uint64(FIRST_HASHED_DEAL)


@kernel
def shuffle(cards: np.ndarray, first: int, seed: np.uint64 | int) -> None:
    """Shuffle the end of a deck in place.

    Args:
        cards: A deck of 52 cards.
        first: The index of the first card to shuffle. Those before it stay where they are.
        seed: The seed of the random stream. The same seed always moves the cards alike.
    """
    for place in range(first, DECK_SIZE - 1):
        other = place + random_below(seed, place, DECK_SIZE - place)
        cards[place], cards[other] = cards[other], cards[place]


@subroutine
def shuffle_deck(cards: np.ndarray, number: np.uint64) -> None:
    """Fill `cards` with the deck of a numbered deal."""
    for place in range(DECK_SIZE):
        cards[place] = DECK[place]
    shuffle(cards, 0, number)


@kernel
def is_late_deck(cards: np.ndarray) -> bool:
    """Return whether a deck starts in mid-game: its first card after the pyramid has a mark."""
    return bool(cards[PYRAMID_SIZE] >= GONE)


@subroutine
def shuffle_late_deck(
    cards: np.ndarray, pool: np.ndarray, hand_size: int, number: np.uint64
) -> None:
    """Fill `cards` with one of a pool's late decks, and shuffle its stock. The number does both."""
    row = wide(number % np.uint64(len(pool)))
    stock_start = PYRAMID_SIZE + hand_size  # and after the marked cards, which are counted below
    for place in range(DECK_SIZE):
        cards[place] = pool[row, place]
        is_marked = cards[place] >= GONE
        if is_marked and place >= PYRAMID_SIZE:
            stock_start += 1
    shuffle(cards, stock_start, number)


@entry
def write_numbered_deals(numbers: np.ndarray, decks: np.ndarray) -> None:
    """Write the decks of numbered deals.

    Args:
        numbers: The deals' numbers, as uint64 of shape (n,).
        decks: Receives the decks, as uint8 of shape (n, 52).
    """
    for row in range(len(numbers)):
        shuffle_deck(decks[row], numbers[row])


@entry
def write_late_deals(
    numbers: np.ndarray, pool: np.ndarray, hand_size: int, decks: np.ndarray
) -> None:
    """Write the decks of numbered deals, for a task that starts in mid-game.

    Args:
        numbers: The deals' numbers, as uint64 of shape (n,).
        pool: The task's late decks, as uint8 of shape (positions, 52).
        hand_size: The number of cards in the hand, which are not shuffled.
        decks: Receives the decks, as uint8 of shape (n, 52).
    """
    for row in range(len(numbers)):
        shuffle_late_deck(decks[row], pool, hand_size, numbers[row])


@entry
def write_hashed_numbers(seed: np.uint64, numbers: np.ndarray) -> None:
    """Fill `numbers`, a uint64 array, with the first deal numbers of a seed's sequence."""
    for index in range(len(numbers)):
        numbers[index] = hashed_deal_number(seed, index)
