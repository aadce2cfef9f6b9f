"""Depth-first search for a win, with the stock's order known.

A *descent* is one run of the search, which stops after a budget of *nodes*, or positions visited.
A position is *refuted* once all its moves are known to lose. The search prunes in three ways, each
with its reason where it is defined: the relaxed check (`may_win`), forced kings (`moves_to_try`),
and a hash table of the positions that are already refuted (see `keys`).
"""

from typing import Any, TypeAlias

import numpy as np

from p13env.engine.bits import wide
from p13env.engine.game import GAME
from p13env.engine.jit import entry, subroutine
from p13env.solver.keys import KEY_WORDS, holds_key, position_key, row_for_key, write_key
from p13env.solver.ordering import moves_to_try, pick_move
from p13env.solver.relaxed import RELAXED, advance, may_win

Search: TypeAlias = Any  # one record of dtype SEARCH

# The verdicts, as compiled code gives them.
UNWINNABLE = 0
WINNABLE = 1
UNKNOWN = 2  # the budget ran out

LONGEST_GAME = 64  # 23 discards and 28 removals, with room to spare

SEARCH = np.dtype(
    [
        ("relaxed", RELAXED),  # the workspace of the relaxed check
        # The search's stack, by depth.
        ("games", GAME, LONGEST_GAME),  # the positions along the line that is being tried
        ("untried", np.int64, LONGEST_GAME),  # each one's set of actions that are still to try
        ("line", np.uint8, LONGEST_GAME),  # the action that was taken in each
        # The results of the last descent.
        ("line_length", np.int64),  # the number of moves in the winning line, or 0
        ("nodes", np.int64),  # the number of positions visited
        ("hopeful", np.int64),  # the number of those that passed the relaxed check
        # Part of each key. The caller must change it whenever the cards' order changes.
        ("era", np.int64),
    ],
    align=True,
)


def new_search() -> np.ndarray:
    """Return a workspace for `descend_from`: the bytes of one `SEARCH` record."""
    return np.zeros(SEARCH.itemsize, np.uint8)


def new_table(bits: int) -> np.ndarray:
    """Return an empty table of refuted positions, with `2**bits` rows of 32 bytes."""
    return np.zeros((2**bits, KEY_WORDS), np.int64)


@subroutine
def descend(search: Search, refuted: np.ndarray, budget: int, noise: int, seed: int) -> int:
    """Search for a win from the position in `search["games"][0]`.

    Args:
        search: The workspace. It receives the winning line and the counts of positions.
        refuted: A table from `new_table`. Refuted positions stay in it, so a later descent in the
            same era goes on from them.
        budget: The most positions to visit.
        noise: The most that is added at random to a move's priority.
        seed: The seed of that noise.

    Returns:
        WINNABLE, UNWINNABLE, or UNKNOWN if the budget ran out.
    """
    games = search["games"]
    untried = search["untried"]
    era = wide(search["era"])
    search["nodes"] = 0
    search["hopeful"] = 0
    search["line_length"] = 0
    if not may_win(search["relaxed"], games[0]):
        return UNWINNABLE

    depth = 0
    untried[0] = moves_to_try(games[0])
    while not games[depth]["winners"]:
        game = games[depth]

        # With no move left to try, the position is refuted: remember that, and back up.
        if untried[depth] == 0:
            key = position_key(game, era)
            write_key(refuted[row_for_key(refuted, key, 0)], key)
            if depth == 0:
                return UNWINNABLE
            depth -= 1
            continue

        if search["nodes"] >= budget:
            return UNKNOWN
        search["nodes"] += 1

        # Play the most promising move that is left, on a copy.
        action = pick_move(game, wide(untried[depth]), noise, seed, wide(search["nodes"]))
        untried[depth] ^= 1 << action
        search["line"][depth] = action
        games[depth + 1] = game
        child = games[depth + 1]
        advance(child, action)

        key = position_key(child, era)
        is_refuted = holds_key(refuted[row_for_key(refuted, key, 0)], key)
        if is_refuted:
            continue
        depth += 1
        if may_win(search["relaxed"], child):
            untried[depth] = moves_to_try(child)
            search["hopeful"] += 1
        else:
            untried[depth] = 0

    search["line_length"] = depth
    return WINNABLE


@entry
def descend_from(
    workspace: np.ndarray,
    refuted: np.ndarray,
    memory: np.ndarray,
    budget: int,
    noise: int,
    seed: int,
) -> tuple[int, int]:
    """Run one descent from Python.

    Args:
        workspace: The result of `new_search`, with its era set. It receives the winning line.
        refuted: A table from `new_table`.
        memory: The bytes of the solo game to search from. It is not changed.
        budget: The most positions to visit.
        noise: The most that is added at random to a move's priority.
        seed: The seed of that noise.

    Returns:
        The verdict, and the number of positions visited.
    """
    search = workspace.view(SEARCH)[0]
    search["games"][0] = memory.view(GAME)[0]
    verdict = descend(search, refuted, budget, noise, seed)
    return verdict, wide(search["nodes"])
