"""The engine and the solver as compiled code, for agents that are compiled themselves.

These functions check no bounds, so their callers validate first.
"""

from p13env.engine.bare_batches import observe_all, play_all, shuffle_unseen
from p13env.engine.bits import count_bits, has_bit, lowest_bit, wide
from p13env.engine.card_sets import count_rank, rank_of
from p13env.engine.first_use import has_compiled
from p13env.engine.game import GAME, Game, lowest_slot, top_rank
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.observation import read_row
from p13env.engine.reading import read_games
from p13env.engine.rules import forfeit, is_legal
from p13env.engine.shuffling import random_word, shuffle, write_hashed_numbers
from p13env.engine.stepping import EPISODE, restart
from p13env.solver.depth_first import (
    SEARCH,
    UNKNOWN,
    UNWINNABLE,
    WINNABLE,
    descend,
    descend_from,
    new_search,
    new_table,
)
from p13env.solver.ordering import move_priority, moves_to_try, occupied_slots
from p13env.solver.relaxed import RELAXED, Relaxed, advance, find_safe_moves, may_win, new_relaxed

__all__ = [
    "EPISODE",
    "GAME",
    "RELAXED",
    "SEARCH",
    "UNKNOWN",
    "UNWINNABLE",
    "WINNABLE",
    "Game",
    "Relaxed",
    "advance",
    "count_bits",
    "count_rank",
    "descend",
    "descend_from",
    "entry",
    "find_safe_moves",
    "forfeit",
    "has_bit",
    "has_compiled",
    "is_legal",
    "kernel",
    "lowest_bit",
    "lowest_slot",
    "may_win",
    "move_priority",
    "moves_to_try",
    "new_relaxed",
    "new_search",
    "new_table",
    "observe_all",
    "occupied_slots",
    "play_all",
    "random_word",
    "rank_of",
    "read_games",
    "read_row",
    "restart",
    "shuffle",
    "shuffle_unseen",
    "subroutine",
    "top_rank",
    "wide",
    "write_hashed_numbers",
]
