"""The records that hold one game's summaries, and the test of which positions those are true of.

A *control* is a position without its pile, and a *shape* is the set of cards left in the pyramid.
Both get numbers, from 1, as they are first met. A control's *summaries* are lists of the controls
that it can lead to: the package's docstring defines them. The *root* is the position for which the
tables were made.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from p13env.engine.bits import count_bits, wide
from p13env.engine.card_sets import count_rank, rank_of
from p13env.engine.game import GAME, RANK_TABLE_SIZE, Game
from p13env.engine.jit import entry, kernel
from p13env.engine.layout import ACTIONS, DECK_SIZE, KING, LANES

System: TypeAlias = Any  # one record of dtype SYSTEM
Control: TypeAlias = Any  # one record of dtype CONTROL
Frame: TypeAlias = Any  # one record of dtype FRAME

NO_CONTROL = 0  # in place of a control's number
_SHAPES = 1430  # the number of shapes that a pyramid can have: the eighth Catalan number
_OUTLINES = 2 ** (2 * LANES)  # an outline is a shape in 14 bits
_MAX_FRAMES = 128  # two for each move of a game

CONTROL = np.dtype(
    [
        ("hand", np.int64),  # a set of cards; the suits are those that it was first met with
        ("mark", np.int64),  # the system's `mark` when it was last put in a list
        ("hand_ranks", np.uint16),  # the set of ranks in the hand
        ("shape", np.uint16),  # the number of the pyramid's shape
        ("next_card", np.uint8),  # where the stock begins
        ("keeps_kings", np.uint8),  # 1 if the hand's kings may be held back, rather than removed
        ("prospects", np.uint8),  # the flags that `summaries` defines
        # By top rank, where that summary's list begins. It is 0 until the summary is made.
        ("summaries", np.int32, RANK_TABLE_SIZE),
    ],
    align=True,
)

# A summary that is being made, and waits for others.
FRAME = np.dtype(
    [
        ("control", np.int64),  # the number of the control that is being summarised
        ("top", np.int64),  # the top's rank for its exits, or 0 for its steps
        ("move_count", np.int64),  # the entries of `successors` and `discarded` that are in use
        ("move", np.int64),  # the index of the move that the work has reached
        ("item", np.int64),  # the index that the work has reached within a list
        ("successors", np.int32, ACTIONS),  # by move, the number of the control that it leads to
        ("discarded", np.uint8, ACTIONS),  # by move, the rank that it puts on the pile, or 0
    ],
    align=True,
)

# All of the pushdown system that has a fixed size.
SYSTEM = np.dtype(
    [
        ("root", GAME),  # every question is about this position, or one that it `covers`
        # Scratch games.
        ("game", GAME),  # the control that was laid out last
        ("trial", GAME),  # the position whose control is being looked up
        ("best_case", GAME),  # a shape, with every card in reach that it might still have
        # Counters.
        ("last_control", np.int64),  # the highest control number in use
        ("last_shape", np.int64),  # the highest shape number in use
        ("lists_end", np.int64),  # the first word of the lists that is not in use
        ("mark", np.int64),  # raised for each new list, to tell which controls are in it
        ("budget", np.int64),  # the number of summaries that may still be made
        # Lookup tables.
        ("stocks", np.int64, DECK_SIZE + 1),  # by next card, the set of cards in the stock
        ("shape_numbers", np.int16, _OUTLINES),  # by outline
        ("free_slots", np.int64, _SHAPES + 1),  # by shape, the set of slots that are free
        ("pyramids", GAME, _SHAPES + 1),  # by shape, a game that has it
        # The stack of summaries that are being made.
        ("frames", FRAME, _MAX_FRAMES),
    ],
    align=True,
)


class SummaryTables(NamedTuple):
    """All of one game's memory, as compiled code passes it around.

    Attributes:
        system: The `SYSTEM` record.
        controls: The `CONTROL` records, by number.
        hash_table: The controls' numbers, placed by their hash. An empty row holds NO_CONTROL.
        lists: The summaries' lists, one after another.
    """

    system: System
    controls: np.ndarray
    hash_table: np.ndarray
    lists: np.ndarray


@entry
def set_root(system_memory: np.ndarray, root_memory: np.ndarray) -> None:
    """Give an empty system its root, and note which cards its stock has after each draw."""
    system = system_memory.view(SYSTEM)[0]
    root = root_memory.view(GAME)[0]
    system["root"] = root
    for place in range(DECK_SIZE - 1, wide(root["next_card"]) - 1, -1):
        card = wide(root["cards"][place])
        system["stocks"][place] = system["stocks"][place + 1] | (1 << card)


@entry
def covers(root_memory: np.ndarray, memory: np.ndarray) -> bool:
    """Return whether what is proved for a root holds in another game. Their suits may differ.

    That needs the same goal, a part of the same pyramid, no more cards of any rank than the
    summaries allow for, and the same stock from there on.
    """
    root = root_memory.view(GAME)[0]
    game = memory.view(GAME)[0]
    if game["goal"] != root["goal"] or game["next_card"] < root["next_card"]:
        return False
    for rank in range(1, KING + 1):
        extra_slots = wide(game["pyramid_slots"][rank]) & ~wide(root["pyramid_slots"][rank])
        if extra_slots:
            return False
        if _count_in_play(game, rank) > max_in_play(root, game, rank):
            return False
    for place in range(wide(game["next_card"]), DECK_SIZE):
        if rank_of(game["cards"][place]) != rank_of(root["cards"][place]):
            return False
    return True


@kernel
def _count_in_play(game: Game, rank: int) -> int:
    """Return the number of cards of a rank that have not been removed from a solo game."""
    in_hand_or_stock = count_rank(wide(game["hands"][0] | game["in_stock"]), rank)
    in_pyramid = count_bits(game["pyramid_slots"][rank])
    in_pile = count_bits(game["pile_places"][rank])
    return in_hand_or_stock + in_pyramid + in_pile


@kernel
def max_in_play(root: Game, game: Game, rank: int) -> int:
    """Return the most cards of a rank that a game can still have, judging by its pyramid alone.

    Each card that has left the pyramid since the root went with a partner. So a rank has lost at
    least as many cards as it has lost from the pyramid, and as its partner has.
    """
    slots_before = root["pyramid_slots"]
    slots_now = game["pyramid_slots"]
    removed = count_bits(slots_before[rank] ^ slots_now[rank])
    partners_removed = count_bits(slots_before[KING - rank] ^ slots_now[KING - rank])
    return _count_in_play(root, rank) - max(removed, partners_removed)
