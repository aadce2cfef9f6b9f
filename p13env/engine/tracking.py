"""Following a game in which only the top of the pile is shown.

Under the sight "top", an observation hides the rest of the pile and the counts of unseen cards. A
player who remembers every move knows them anyway. This module does that remembering: it plays each
move on a game of its own, and so keeps a standard observation up to date.
"""

import numpy as np

from p13env.engine.bits import count_bits, wide
from p13env.engine.card_sets import count_rank
from p13env.engine.game import GAME, Game, arrange_next_draw
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import EVERY_COLUMN, HAND_COLUMNS, KING, TOP_SIGHT_COLUMNS
from p13env.engine.observation import read_row, write_rows
from p13env.engine.reading import read_game
from p13env.engine.rules import is_legal, play


@entry
def track_observation(
    before: np.ndarray, action: int, shown: np.ndarray, memory: np.ndarray, after: np.ndarray
) -> bool:
    """Work out the standard observation after an action.

    Args:
        before: The standard observation before the action.
        action: The action that was taken. A negative or a masked one changes nothing.
        shown: The observation that the environment gave after the action.
        memory: The bytes of two games with the right rule options, as scratch space.
        after: Receives the standard observation after the action.

    Returns:
        False if the action cannot have led to what is shown.
    """
    games = memory.view(GAME)
    game = games[0]
    if not read_game(before, game):
        return False

    if action >= 0 and is_legal(game, action):
        # The rebuilt stock is sorted, so the move may draw the wrong card. Try it on a copy: the
        # rank that the copy's hand then lacks is the one that was really drawn.
        games[1] = game
        trial = games[1]
        _play(trial, action)
        arrange_next_draw(game, _missing_rank(trial, shown))
        _play(game, action)

    write_rows(game, 0, EVERY_COLUMN, after)
    differing_columns = 0
    for rank in range(1, KING + 1):
        differing_columns |= read_row(after, rank) ^ read_row(shown, rank)
    return (differing_columns & TOP_SIGHT_COLUMNS) == 0


@entry
def track_observations(
    before: np.ndarray,
    actions: np.ndarray,
    shown: np.ndarray,
    memory: np.ndarray,
    after: np.ndarray,
) -> int:
    """Call `track_observation` for each row. Return the first row that does not fit, or -1."""
    for row in range(len(actions)):
        if not track_observation(before[row], actions[row], shown[row], memory, after[row]):
            return row
    return -1


@subroutine
def _play(game: Game, action: int) -> None:
    """Make a legal move. `play` itself is inlined, and would be compiled once for each call."""
    play(game, action)


@kernel
def _missing_rank(game: Game, shown: np.ndarray) -> int:
    """Return a rank of which the shown hand has more cards than the game's hand, or 0."""
    hand = wide(game["hands"][0])
    for rank in range(1, KING + 1):
        shown_count = count_bits(read_row(shown, rank) & HAND_COLUMNS)
        if shown_count > count_rank(hand, rank):
            return rank
    return 0
