"""Numbered deals, and laying cards out on the table.

The generator is SplitMix64 under a Fisher-Yates shuffle. It is part of the environment's id:
changing any constant here changes every numbered deal.
"""

import numpy as np

from .bits import wide
from .game import (
    RANK_ROOM,
    Game,
    draw,
    note_free_card,
    put_in_hand,
    put_on_pile,
    rank_of,
)
from .jit import entry, kernel, subroutine
from .layout import DECK, DECK_SIZE, LANES, LOWEST_SLOT, MAX_SEATS, NO_ACTION, PYRAMID_SIZE
from .rules import note_pyramid_moves, settle

FIRST_HASHED_DEAL = 2**52

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))


@kernel
def mix(word: np.uint64) -> np.uint64:
    # The ufuncs wrap around silently, where NumPy's scalar operators would warn.
    word = np.multiply(word ^ (word >> np.uint64(30)), _MULTIPLIERS[0])
    word = np.multiply(word ^ (word >> np.uint64(27)), _MULTIPLIERS[1])
    return word ^ (word >> np.uint64(31))


@kernel
def random_word(seed: np.uint64 | int, index: int) -> np.uint64:
    """Word number `index` of the stream that belongs to `seed`."""
    return mix(np.add(mix(np.uint64(seed)), np.multiply(np.uint64(index + 1), _GOLDEN)))


@kernel
def random_below(seed: np.uint64 | int, index: int, bound: int) -> int:
    """Scales 39 random bits to a bound of less than 2**24."""
    return (wide(random_word(seed, index) >> np.uint64(25)) * bound) >> 39


@kernel
def hashed_deal_number(seed: np.uint64, index: int) -> np.uint64:
    word = mix(random_word(seed, 0) ^ random_word(index, 1))
    return (word >> np.uint64(12)) | np.uint64(FIRST_HASHED_DEAL)


@kernel
def shuffle(cards: np.ndarray, first: int, seed: np.uint64 | int) -> None:
    """Shuffle `cards[first:]`."""
    for place in range(first, DECK_SIZE - 1):
        other = place + random_below(seed, place, DECK_SIZE - place)
        cards[place], cards[other] = cards[other], cards[place]


@subroutine
def shuffle_deck(cards: np.ndarray, number: np.uint64) -> None:
    for place in range(DECK_SIZE):
        cards[place] = DECK[place]
    shuffle(cards, 0, number)


@entry
def write_numbered_deals(numbers: np.ndarray, decks: np.ndarray) -> None:
    for row in range(len(numbers)):
        shuffle_deck(decks[row], numbers[row])


@entry
def write_hashed_numbers(seed: np.uint64, numbers: np.ndarray) -> None:
    for index in range(len(numbers)):
        numbers[index] = hashed_deal_number(seed, index)


@kernel
def clear_table(game: Game) -> None:
    """Index the pyramid and the stock, and empty the pile and the hands."""
    for rank in range(RANK_ROOM):
        game["pyramid_slots"][rank] = game["pile_places"][rank] = game["free_lanes"][rank] = 0
    for seat in range(MAX_SEATS):
        game["hands"][seat] = game["hand_ranks"][seat] = 0
    score = cards_left = in_stock = 0
    for lane in range(LANES):
        for height in range(1, wide(game["heights"][lane]) + 1):
            slot = wide(LOWEST_SLOT[lane, height])
            rank = rank_of(game["cards"][slot])
            game["pyramid_slots"][rank] |= 1 << slot
            score += rank
            cards_left += 1
        note_free_card(game, lane)
    note_pyramid_moves(game)
    for place in range(wide(game["next_card"]), DECK_SIZE):
        in_stock |= 1 << wide(game["cards"][place])
    game["score"], game["cards_left"], game["in_stock"] = score, cards_left, in_stock
    game["pile_size"] = game["winners"] = 0


@subroutine
def deal(game: Game) -> None:
    """Start a game from `game["cards"]`."""
    for lane in range(LANES):
        game["heights"][lane] = LANES - lane
    game["next_card"] = PYRAMID_SIZE + 1
    clear_table(game)
    put_on_pile(game, game["cards"][PYRAMID_SIZE])
    for seat in range(game["players"]):
        for _ in range(game["hand_size"]):
            draw(game, seat)
    game["seat"] = game["last_seat"] = game["last_rank"] = 0
    game["last_action"] = NO_ACTION
    game["dealt"] = 1
    settle(game)


@subroutine
def resume(game: Game) -> None:
    """Rebuild every index of a game of which only the position has been filled in."""
    pile_size = wide(game["pile_size"])
    hands = (game["hands"][0], game["hands"][1], game["hands"][2], game["hands"][3])
    clear_table(game)
    for depth in range(pile_size):
        put_on_pile(game, game["pile"][depth])
    for seat in range(MAX_SEATS):
        for card in DECK:
            if (wide(hands[seat]) >> wide(card)) & 1:
                put_in_hand(game, seat, wide(card))
    settle(game)
