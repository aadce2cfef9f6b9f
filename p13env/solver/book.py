"""The records that hold one game's summaries, and which positions those are true of."""

from typing import Any, TypeAlias

import numpy as np

from p13env.engine.bits import count_bits, wide
from p13env.engine.game import GAME, Game, rank_of
from p13env.engine.jit import entry, kernel
from p13env.engine.layout import ACTIONS, DECK_SIZE, KING, LANES
from p13env.solver.ordering import count_rank

Book: TypeAlias = Any  # one record of dtype BOOK
Control: TypeAlias = Any  # one record of dtype CONTROL
# The book, the controls by number, a hash table of those numbers, and the lists that they point to.
Tables: TypeAlias = tuple[Book, np.ndarray, np.ndarray, np.ndarray]

HOPELESS = 0  # in place of a control's number
_SHAPES = 1430  # the eighth Catalan number
_MOST_FRAMES = 128  # two for each move of a game

CONTROL = np.dtype(
    [
        ("hand", np.int64),  # a set of cards; the suits are those that it was first met with
        ("mark", np.int64),  # the book's `mark` when it was last put in a list
        ("hand_ranks", np.uint16),
        ("shape", np.uint16),
        ("next_card", np.uint8),
        ("keeps_kings", np.uint8),
        ("prospects", np.uint8),
        ("lists", np.int32, KING + 1),  # where its summaries begin, by top rank; 0 until made
    ],
    align=True,
)
_FRAME = np.dtype(
    [
        *[(name, np.int64) for name in ("control", "top", "moves", "move", "item")],
        ("after", np.int32, ACTIONS),  # for each move, the next control
        ("discarded", np.uint8, ACTIONS),  # and the rank that it put on the pile, or 0
    ],
    align=True,
)
BOOK = np.dtype(
    [
        ("root", GAME),  # every question is about this position, or one that it `covers`
        ("game", GAME),  # the control that was laid out last
        ("trial", GAME),
        ("best_case", GAME),
        ("controls", np.int64),  # the highest number in use
        ("shapes", np.int64),  # likewise
        ("listed", np.int64),  # the words of the lists that are in use
        ("mark", np.int64),
        ("budget", np.int64),  # summaries that may still be made
        ("stocks", np.int64, DECK_SIZE + 1),  # by next card, the set of cards in the stock
        ("shape_numbers", np.int16, 2 ** (2 * LANES)),  # by outline
        ("free_slots", np.int64, _SHAPES + 1),
        ("pyramids", GAME, _SHAPES + 1),  # a game of each shape
        ("frames", _FRAME, _MOST_FRAMES),
    ],
    align=True,
)


@kernel
def _in_play(game: Game, rank: int) -> int:
    loose = count_rank(wide(game["hands"][0] | game["in_stock"]), rank)
    return loose + count_bits(game["pyramid_slots"][rank]) + count_bits(game["pile_places"][rank])


@kernel
def most_in_play(root: Game, game: Game, rank: int) -> int:
    """Judging by the pyramid alone: each card that has left it since the root went with a pair."""
    before, now = root["pyramid_slots"], game["pyramid_slots"]
    own = count_bits(before[rank] ^ now[rank])
    partners = count_bits(before[KING - rank] ^ now[KING - rank])
    return _in_play(root, rank) - max(own, partners)


@entry
def covers(root_memory: np.ndarray, memory: np.ndarray) -> bool:
    """Whether what is proved for the root's game holds in this one. Suits may differ."""
    root, game = root_memory.view(GAME)[0], memory.view(GAME)[0]
    if game["goal"] != root["goal"] or game["next_card"] < root["next_card"]:
        return False
    for rank in range(1, KING + 1):
        if wide(game["pyramid_slots"][rank]) & ~wide(root["pyramid_slots"][rank]):
            return False
        if _in_play(game, rank) > most_in_play(root, game, rank):
            return False
    for place in range(wide(game["next_card"]), DECK_SIZE):
        if rank_of(game["cards"][place]) != rank_of(root["cards"][place]):
            return False
    return True


@entry
def open_book(book_memory: np.ndarray, root_memory: np.ndarray) -> None:
    book = book_memory.view(BOOK)[0]
    book["root"] = root_memory.view(GAME)[0]
    for place in range(DECK_SIZE - 1, wide(book["root"]["next_card"]) - 1, -1):
        card = wide(book["root"]["cards"][place])
        book["stocks"][place] = book["stocks"][place + 1] | (1 << card)
