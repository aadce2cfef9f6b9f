"""Following a game of which only the top of the pile is shown."""

import numpy as np

from p13env.engine.bits import count_bits, wide
from p13env.engine.game import GAME, Game, draw_next
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import EVERY_COLUMN, HAND_COLUMNS, KING, TOP_SIGHT_COLUMNS
from p13env.engine.observation import read_row, write_rows
from p13env.engine.reading import read_game
from p13env.engine.rules import is_legal, play


@entry
def follow(
    before: np.ndarray, action: int, shown: np.ndarray, memory: np.ndarray, after: np.ndarray
) -> bool:
    """Write the standard observation `after` an action, from the one `before` and what is `shown`.

    `memory` has room for two games. False if the action cannot have led to what is shown.
    """
    games = memory.view(GAME)
    if not read_game(before, games[0]):
        return False
    if action >= 0 and is_legal(games[0], action):
        games[1] = games[0]
        _play(games[1], action)  # a trial, which draws any card
        draw_next(games[0], _rank_lacking(games[1], shown))
        _play(games[0], action)
    write_rows(games[0], 0, EVERY_COLUMN, after)
    differences = 0
    for rank in range(1, KING + 1):
        differences |= read_row(after, rank) ^ read_row(shown, rank)
    return (differences & TOP_SIGHT_COLUMNS) == 0


@subroutine
def _play(game: Game, action: int) -> None:
    play(game, action)


@kernel
def _rank_lacking(game: Game, shown: np.ndarray) -> int:
    """A rank of which the shown hand has more than the game's, or 0."""
    for rank in range(1, KING + 1):
        held = (wide(game["hands"][0]) >> (4 * rank)) & 15
        if count_bits(read_row(shown, rank) & HAND_COLUMNS) > count_bits(held):
            return rank
    return 0
