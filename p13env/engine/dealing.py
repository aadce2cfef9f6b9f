"""Numbered deals, and laying cards out on the table.

The generator is SplitMix64 under a Fisher-Yates shuffle. It is part of the environment's id:
changing any constant here changes every numbered deal.
"""

import numpy as np

from p13env.engine.bits import wide
from p13env.engine.game import (
    RANK_ROOM,
    Game,
    draw,
    note_free_card,
    put_in_hand,
    put_on_pile,
    rank_of,
)
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import (
    DECK,
    DECK_SIZE,
    GONE,
    LANE_OF_SLOT,
    LANES,
    LOWEST_SLOT,
    MAX_SEATS,
    NO_ACTION,
    ON_THE_PILE,
    PYRAMID_SIZE,
)
from p13env.engine.rules import note_pyramid_moves, settle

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


@kernel
def starts_late(cards: np.ndarray) -> bool:
    return bool(cards[PYRAMID_SIZE] >= GONE)


@subroutine
def shuffle_late_deck(
    cards: np.ndarray, pool: np.ndarray, hand_size: int, number: np.uint64
) -> None:
    """The number picks a position, and shuffles its stock."""
    row, stock = wide(number % np.uint64(len(pool))), PYRAMID_SIZE + hand_size
    for place in range(DECK_SIZE):
        cards[place] = pool[row, place]
        stock += place >= PYRAMID_SIZE and cards[place] >= GONE
    shuffle(cards, stock, number)


@entry
def write_late_deals(
    numbers: np.ndarray, pool: np.ndarray, hand_size: int, decks: np.ndarray
) -> None:
    for row in range(len(numbers)):
        shuffle_late_deck(decks[row], pool, hand_size, numbers[row])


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
    game["next_card"], game["dealt"] = PYRAMID_SIZE + 1, 1
    pile_size, game["pile"][0] = 1, game["cards"][PYRAMID_SIZE]
    if starts_late(game["cards"]):
        pile_size, game["dealt"] = _take_off_marks(game), 0
    clear_table(game)
    for depth in range(pile_size):
        put_on_pile(game, game["pile"][depth])
    for seat in range(game["players"]):
        for _ in range(game["hand_size"]):
            draw(game, seat)
    game["seat"] = game["last_seat"] = game["last_rank"] = 0
    game["last_action"] = NO_ACTION
    settle(game)


@kernel
def _take_off_marks(game: Game) -> int:
    """Set the lanes' heights, the pile's cards and the next card. Returns the pile's size."""
    cards, pile_size = game["cards"], 0
    for place in range(DECK_SIZE):
        card = wide(cards[place])
        cards[place] = card % GONE
        if card >= GONE and place < PYRAMID_SIZE:
            game["heights"][LANE_OF_SLOT[place]] -= 1
        elif card >= GONE:
            game["next_card"], game["pile"][pile_size] = place + 1, cards[place]
            pile_size += card >= ON_THE_PILE
    return pile_size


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
