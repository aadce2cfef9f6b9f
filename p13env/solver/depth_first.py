"""Depth-first search for a win, with the stock's order known.

It prunes in three ways, each with its reason where it is defined: the relaxed check
(`may_win`), forced kings (`moves_to_try`), and a table of positions that are already refuted.
"""

from typing import Any, TypeAlias

import numpy as np

from p13env.engine.bits import lowest_bit, wide
from p13env.engine.dealing import random_below, random_word
from p13env.engine.game import GAME, Game, rank_of
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import ACTIONS, LANES
from p13env.solver.ordering import appeal, moves_to_try, pyramid_left
from p13env.solver.relaxed import RELAXED, advance, may_win

Search: TypeAlias = Any  # one record of dtype SEARCH

UNWINNABLE, WINNABLE, UNKNOWN = range(3)
LONGEST_GAME = 64  # 23 discards and 28 removals, with room to spare
_SHAPE = 2 ** (6 + 3 * LANES) - 1  # the bits of a key's first word that lie below the era

SEARCH = np.dtype(
    [
        ("relaxed", RELAXED),
        ("games", GAME, LONGEST_GAME),  # the line being tried
        ("untried", np.int64, LONGEST_GAME),
        ("line", np.uint8, LONGEST_GAME),
        ("line_length", np.int64),
        ("nodes", np.int64),  # positions visited by the last descent
        ("hopeful", np.int64),  # those of them that passed the relaxed check
        ("era", np.int64),  # part of each key: raise it whenever the cards' order changes
    ],
    align=True,
)


def new_search() -> np.ndarray:
    return np.zeros(SEARCH.itemsize, np.uint8)


def new_table(bits: int) -> np.ndarray:
    return np.zeros((2**bits, 4), np.int64)


@kernel
def rank_counts(cards: int) -> int:
    """A set of cards without its suits: each rank's four bits, added up."""
    cards -= (cards >> 1) & 0x55555555555555
    return (cards & 0x33333333333333) + ((cards >> 2) & 0x33333333333333)


@kernel
def position_key(game: Game, era: int, lowest: int = 0) -> tuple[int, int, int, int]:
    """All that the rest of a game depends on, in full: equal keys are never a coincidence.

    The pile counts from the height `lowest`.
    """
    shape = era << 6 | wide(game["next_card"])
    for lane in range(LANES):
        shape = shape << 3 | wide(game["heights"][lane])
    lower = upper = 0
    for height in range(lowest, wide(game["pile_size"])):
        upper = upper << 4 | lower >> 44
        lower = (lower & 2**44 - 1) << 4 | rank_of(game["pile"][height])
    return shape, rank_counts(wide(game["hands"][0])), lower, upper


@kernel
def row_of(table: np.ndarray, key: tuple[int, int, int, int]) -> int:
    """The era is left out, so that which keys share a row does not depend on earlier searches."""
    mixed = random_word(key[0] & _SHAPE, key[1]) ^ random_word(key[2], key[3] + 1)
    return wide(mixed >> np.uint64(24)) & len(table) - 1


@kernel
def is_stored(table: np.ndarray, key: tuple[int, int, int, int]) -> bool:
    row = table[row_of(table, key)]
    return bool(row[0] == key[0] and row[1] == key[1] and row[2] == key[2] and row[3] == key[3])


@kernel
def store(table: np.ndarray, key: tuple[int, int, int, int]) -> None:
    """Overwrites what shared its row, which bounds the memory and can only cost time."""
    row = table[row_of(table, key)]
    row[0], row[1], row[2], row[3] = key


@kernel
def most_appealing(game: Game, actions: int, noise: int, seed: int, node: int) -> int:
    left = pyramid_left(game)
    best, best_appeal = 0, -1000
    while actions:
        action = lowest_bit(actions)
        actions &= actions - 1
        value = appeal(game, action, left) + random_below(seed, node * ACTIONS + action, noise + 1)
        if value > best_appeal:
            best, best_appeal = action, value
    return best


@subroutine
def descend(search: Search, refuted: np.ndarray, budget: int, noise: int, seed: int) -> int:
    """Search from `search["games"][0]` for at most `budget` positions. Returns the verdict.

    Refuted positions stay in the table, so a later descent in the same era goes on from them.
    """
    games, untried, era = search["games"], search["untried"], wide(search["era"])
    search["nodes"] = search["hopeful"] = search["line_length"] = 0
    if not may_win(search["relaxed"], games[0]):
        return UNWINNABLE
    untried[0] = moves_to_try(games[0])
    depth = 0
    while not games[depth]["winners"]:
        if untried[depth] == 0:
            store(refuted, position_key(games[depth], era))
            if depth == 0:
                return UNWINNABLE
            depth -= 1
            continue
        if search["nodes"] >= budget:
            return UNKNOWN
        search["nodes"] += 1
        action = most_appealing(
            games[depth], wide(untried[depth]), noise, seed, wide(search["nodes"])
        )
        untried[depth] ^= 1 << action
        search["line"][depth] = action
        games[depth + 1] = games[depth]
        child = games[depth + 1]
        advance(child, action)
        if not is_stored(refuted, position_key(child, era)):
            depth += 1
            hopeful = may_win(search["relaxed"], child)
            untried[depth] = moves_to_try(child) if hopeful else 0
            search["hopeful"] += hopeful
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
    """Returns the verdict, and the positions visited."""
    search = workspace.view(SEARCH)[0]
    search["games"][0] = memory.view(GAME)[0]
    verdict = descend(search, refuted, budget, noise, seed)
    return verdict, wide(search["nodes"])
