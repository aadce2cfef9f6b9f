"""The relaxed check: could the goal be met if the hands and the stock were always in reach?

In this easier game the pyramid and the pile, which together are the *table*, keep their order.
Every other card is *loose*, and can be played at any time. A winning line of the real game is one
of the easier game too, once its discards are left out, so a "no" is a proof. The check uses no
hidden knowledge, so fair agents may ask it.

Of the loose cards only the counts matter. For each pair of partner ranks, the *need* is how many
pairs must be made within the table, because there are too few loose partners to go round. A
position of the easier game is thus the pyramid's cards, the pile's size and the six needs.

The check is a depth-first search over such positions, with a *frame* for each on its stack. A
*memo*, which is a hash table, keeps the positions that any check so far has decided.

The same search finds a *forced pair*: two cards on the table that every winning line pairs with
each other. It runs with that one pairing *banned*, and fails.

This is the solver's innermost loop. So in places it shifts or multiplies by a named condition,
which counts as 0 or 1, where a branch would be hard to predict.
"""

from typing import Any, TypeAlias

import numpy as np

from p13env.engine.bits import count_bits, lowest_bit, wide, without_lowest_bit
from p13env.engine.card_sets import count_rank, rank_of
from p13env.engine.game import GAME, RANK_TABLE_SIZE, Game, cards_in_hands, lowest_slot
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import (
    DECK_SIZE,
    FIRST_LANE,
    GOAL_ALL,
    HIGHEST_LOW_RANK,
    KING,
    LANE_KING,
    LANE_LANE,
    LANES,
    LAST_LANE,
    MAX_PILE,
    SLOT_PLACES,
    TOP_LANE,
)
from p13env.engine.rules import play
from p13env.engine.shuffling import random_word

Relaxed: TypeAlias = Any  # one record of dtype RELAXED
Frame: TypeAlias = Any  # one record of dtype _FRAME

# Here a card on the table is named by its *cell*. A pyramid card's cell is `row * 7 + lane`, so the
# two cards that cover it are always 7 and 8 cells later. A set of cells is an integer's bits.
_CELL_OF_SLOT = np.array([row * LANES + lane for row, lane in SLOT_PLACES], np.uint8)
_TOP_CELL = 56  # stands for the top of the pile

# The needs are packed into one integer, by the pair's low rank. The place of rank 0 is the kings',
# and stays 0.
_NEED_BITS = 3
_NEED_MASK = (1 << _NEED_BITS) - 1
_ALL_NEEDS_BITS = _NEED_BITS * (HIGHEST_LOW_RANK + 1)

_TABLE_PAIRS = (1 << LANE_KING) - (1 << TOP_LANE)  # the set of actions that pair two table cards
_NO_BAN = np.int64(0)  # in place of a set of cells

_NOT_LISTED = -1  # in place of a frame's set of partners

# What the memo knows of a position.
_LOST = 0
_WON = 1
_NOT_KNOWN = 2
# Above the pyramid's cells, a row of the memo notes a banned action, and a win.
_BAN_SHIFT = 50
_WON_BIT = 60

# The memo's size and columns.
_MEMO_ROWS = 2**14
_PYRAMID_AND_RESULT = 0
_STAMP_AND_NEEDS = 1

# The size and columns of the hash table of piles: see `_stamp_piles`.
_PILE_ROWS = 2**12
_PILE_KEY = 0
_PILE_STAMP = 1

_FRAME = np.dtype(
    [
        ("pyramid", np.int64),  # the set of cells that still hold a card
        ("pile_size", np.int64),
        ("needs", np.int64),
        ("banned", np.int64),  # the set of two cells that may not be paired, while both are there
        ("untried", np.int64),  # the set of free cells whose removals are still to try
        ("partners", np.int64),  # the set of cells that the first of those is still to pair with
    ]
)
RELAXED = np.dtype(
    [
        # What is kept from one check to the next.
        ("memo", np.int64, (_MEMO_ROWS, 2)),
        ("piles", np.int64, (_PILE_ROWS, 2)),
        ("stamps", np.int64, MAX_PILE + 1),  # by size, the stamp of that lower part of the pile
        ("last_stamp", np.int64),  # the highest that has been given out
        # The game that is being checked.
        ("goal", np.int64),
        ("banned_action", np.int64),  # the one that pairs the frames' banned cells
        ("in_pyramid", np.int64, RANK_TABLE_SIZE),  # by rank, the set of its cells
        ("in_pile", np.int64, RANK_TABLE_SIZE),  # by rank, its set of places; bit 0 is the bottom
        ("ranks", np.uint8, _TOP_CELL + 1),  # by cell
        ("pile", np.uint8, MAX_PILE + 1),  # by the pile's size, its top rank; pile[0] is no card
        ("frames", _FRAME, DECK_SIZE + 2),  # the search's stack
        ("trial", GAME),  # scratch space, in which callers try a move
    ],
    align=True,
)


def new_relaxed() -> np.ndarray:
    """Return a workspace for the check: the bytes of one `RELAXED` record, for one thread."""
    return np.zeros(RELAXED.itemsize, np.uint8)


@entry
def find_safe_moves(workspace: np.ndarray, memory: np.ndarray, safe: np.ndarray) -> None:
    """Find each game's safe moves: the legal actions after which the check still passes.

    Args:
        workspace: The result of `new_relaxed`. What it keeps saves time, and changes no answer.
        memory: The bytes of n games.
        safe: An int64 array of shape (n,). It receives each game's set of safe actions.
    """
    relaxed = workspace.view(RELAXED)[0]
    games = memory.view(GAME)
    for index in range(len(safe)):
        game = games[index]
        safe[index] = _safe_moves(relaxed, game) if may_win(relaxed, game) else 0


@subroutine
def _safe_moves(relaxed: Relaxed, game: Game) -> int:
    """Return the set of legal actions after which the check passes."""
    safe = 0
    untried = wide(game["legal"])
    while untried:
        action = lowest_bit(untried)
        untried = without_lowest_bit(untried)
        relaxed["trial"] = game
        advance(relaxed["trial"], action)
        if may_win(relaxed, relaxed["trial"]):
            safe |= 1 << action
    return safe


@subroutine
def advance(game: Game, action: int) -> None:
    """Make a legal move. This is the engine's `play`, compiled once for all searches."""
    play(game, action)


@subroutine
def may_win(relaxed: Relaxed, game: Game) -> bool:
    """Run the relaxed check.

    Args:
        relaxed: The workspace, as a record: `new_relaxed().view(RELAXED)[0]`.
        game: The game to check. It is not changed.

    Returns:
        False if the game provably cannot be won. True promises nothing, unless the game is over.
    """
    if game["legal"] == 0:
        return bool(game["winners"] != 0)
    pyramid, needs = _load_game(relaxed, game)
    return _search(relaxed, pyramid, wide(game["pile_size"]), needs, wide(_NO_BAN))


@subroutine
def forced_pair(relaxed: Relaxed, game: Game) -> int:
    """Find a legal pair within the table that every winning line makes, sooner or later.

    Making it at once does no harm: it draws nothing and only uncovers cards, so any winning line
    can be followed from there. The apex is never forced, since as the last removal it may be what
    keeps the game live while the hand is discarded.

    Args:
        relaxed: The workspace, as for `may_win`.
        game: The game to check. It is not changed.

    Returns:
        The set of that one action, or the empty set if none is proved to be forced.
    """
    untried = wide(game["legal"]) & _TABLE_PAIRS
    if not untried or game["cards_left"] == 1:
        return 0
    pyramid, needs = _load_game(relaxed, game)
    while untried:
        action = lowest_bit(untried)
        untried = without_lowest_bit(untried)
        first_cell = wide(_CELL_OF_SLOT[lowest_slot(game, wide(FIRST_LANE[action]))])
        second_cell = _TOP_CELL
        if action >= LANE_LANE:
            second_cell = wide(_CELL_OF_SLOT[lowest_slot(game, wide(LAST_LANE[action]))])
        relaxed["banned_action"] = action
        banned = (1 << first_cell) | (1 << second_cell)
        if not _search(relaxed, pyramid, wide(game["pile_size"]), needs, banned):
            return 1 << action
    return 0


@subroutine
def _search(relaxed: Relaxed, pyramid: int, pile_size: int, needs: int, banned: int) -> bool:
    """Return whether the easier game can be won from a position of the game that is loaded."""
    frames = relaxed["frames"]
    _fill_frame(relaxed, frames[0], pyramid, pile_size, needs, banned)
    pile_may_stay = relaxed["goal"] != GOAL_ALL

    depth = 0
    while True:
        frame = frames[depth]
        result = _recall(relaxed, frame)
        is_cleared = frame["pyramid"] == 0 and (frame["pile_size"] == 0 or pile_may_stay)
        if is_cleared or result == _WON:
            for earlier in range(depth):
                _remember(relaxed, frames[earlier], _WON)
            return True
        if result == _LOST:
            depth -= 1

        # Back up to the deepest position that has a removal left to try, and go on from there.
        while depth >= 0 and not _try_next_removal(relaxed, frames[depth], frames[depth + 1]):
            _remember(relaxed, frames[depth], _LOST)
            depth -= 1
        if depth < 0:
            return False
        depth += 1


@subroutine
def _load_game(relaxed: Relaxed, game: Game) -> tuple[int, int]:
    """Index a game's table. Return the set of its pyramid's cells, and its needs."""
    is_new_table = relaxed["goal"] != game["goal"] or relaxed["last_stamp"] == 0
    relaxed["goal"] = game["goal"]

    # The pyramid.
    pyramid = 0
    for rank in range(1, KING + 1):
        slots = wide(game["pyramid_slots"][rank])
        cells = 0
        while slots:
            cell = wide(_CELL_OF_SLOT[lowest_bit(slots)])
            slots = without_lowest_bit(slots)
            is_new_table |= relaxed["ranks"][cell] != rank
            relaxed["ranks"][cell] = rank
            cells |= 1 << cell
        relaxed["in_pyramid"][rank] = cells
        relaxed["in_pile"][rank] = 0
        pyramid |= cells

    # The pile.
    pile_size = wide(game["pile_size"])
    for place in range(pile_size):
        rank = rank_of(game["pile"][place])
        relaxed["pile"][place + 1] = rank
        relaxed["in_pile"][rank] |= 1 << place
    _stamp_piles(relaxed, pile_size, is_new_table)

    # The needs. Partners are equally many, so counting from the high rank would give the same.
    loose = wide(game["in_stock"]) | cards_in_hands(game)
    needs = 0
    for low_rank in range(1, HIGHEST_LOW_RANK + 1):
        on_table = count_bits(relaxed["in_pyramid"][low_rank])
        on_table += count_bits(relaxed["in_pile"][low_rank])
        need = max(on_table - count_rank(loose, KING - low_rank), 0)
        needs |= need << (_NEED_BITS * low_rank)
    return pyramid, needs


@kernel
def _stamp_piles(relaxed: Relaxed, pile_size: int, is_new_table: bool) -> None:
    """Give each lower part of the pile a *stamp*, a number that stands for it in the memo's keys.

    A stamp stands for one goal, pyramid and pile, and is never used again for another. So checks
    share what they find, and the memo never needs wiping. The empty pile gets a new stamp whenever
    the goal or the pyramid is another. A higher pile's stamp is looked up in `piles`, under the
    stamp of the pile beneath its top and the top's rank.
    """
    stamps = relaxed["stamps"]
    piles = relaxed["piles"]
    if is_new_table:
        relaxed["last_stamp"] += 1
        stamps[0] = relaxed["last_stamp"]
    for size in range(1, pile_size + 1):
        key = wide(stamps[size - 1]) * KING + wide(relaxed["pile"][size])
        row = key & (_PILE_ROWS - 1)
        if piles[row, _PILE_KEY] != key:
            relaxed["last_stamp"] += 1
            piles[row, _PILE_KEY] = key
            piles[row, _PILE_STAMP] = relaxed["last_stamp"]
        stamps[size] = piles[row, _PILE_STAMP]


@kernel
def _need_shift(rank: int) -> int:
    """Return where the need of a rank and its partner lies in the packed needs."""
    return _NEED_BITS * min(rank, KING - rank)


@kernel
def _need_of(needs: int, rank: int) -> int:
    """Return the need of a rank and its partner."""
    return (needs >> _need_shift(rank)) & _NEED_MASK


@kernel
def _free_cells(pyramid: int) -> int:
    """Return the cells of a pyramid that no card covers."""
    covered = (pyramid >> LANES) | (pyramid >> (LANES + 1))
    return pyramid & ~covered


@kernel
def _fill_frame(
    relaxed: Relaxed, frame: Frame, pyramid: int, pile_size: int, needs: int, banned: int
) -> None:
    """Put a position in a frame, after removing every card in reach whose rank has no need.

    Such a card is a king or has a loose partner of its own, so removing it never hurts.
    """
    in_pyramid = relaxed["in_pyramid"]
    easy_cells = wide(in_pyramid[KING])
    for low_rank in range(1, HIGHEST_LOW_RANK + 1):
        cells = wide(in_pyramid[low_rank] | in_pyramid[KING - low_rank])
        has_no_need = _need_of(needs, low_rank) == 0
        easy_cells |= cells * has_no_need

    while _free_cells(pyramid) & easy_cells:
        pyramid ^= _free_cells(pyramid) & easy_cells
    banned &= pyramid | (1 << _TOP_CELL)
    while pile_size and _need_of(needs, wide(relaxed["pile"][pile_size])) == 0:
        pile_size -= 1
        banned &= ~(1 << _TOP_CELL)

    has_top = pile_size > 0
    frame["pyramid"] = pyramid
    frame["pile_size"] = pile_size
    frame["needs"] = needs
    frame["banned"] = banned if count_bits(banned) == 2 else _NO_BAN
    frame["untried"] = _free_cells(pyramid) | (has_top << _TOP_CELL)
    frame["partners"] = _NOT_LISTED


@kernel
def _try_next_removal(relaxed: Relaxed, frame: Frame, child: Frame) -> bool:
    """Put the position after a frame's next removal in `child`. Return False if none is left.

    Each free card is tried with each of its free partners on the table, and then with a loose one.
    """
    pyramid = wide(frame["pyramid"])
    pile_size = wide(frame["pile_size"])
    needs = wide(frame["needs"])
    top_rank = relaxed["pile"][pile_size]
    relaxed["ranks"][_TOP_CELL] = top_rank

    while frame["untried"]:
        cell = lowest_bit(frame["untried"])
        rank = wide(relaxed["ranks"][cell])
        removed = 1 << cell

        if frame["partners"] == _NOT_LISTED:
            top_is_partner = wide(top_rank == KING - rank)
            partners = wide(relaxed["in_pyramid"][KING - rank]) | (top_is_partner << _TOP_CELL)
            frame["partners"] = partners & wide(frame["untried"])

        if frame["partners"]:
            # Pair it within the table, which meets one of the rank's needs.
            partner = 1 << lowest_bit(frame["partners"])
            frame["partners"] ^= partner
            removed |= partner
            if removed == frame["banned"]:
                continue
            needs -= 1 << _need_shift(rank)
        else:
            # Pair it with a loose card. That is the last thing to try with this cell.
            frame["untried"] ^= removed
            frame["partners"] = _NOT_LISTED
            pile_places = (1 << pile_size) - 1
            on_table = count_bits(pyramid & relaxed["in_pyramid"][rank])
            on_table += count_bits(pile_places & relaxed["in_pile"][rank])
            has_loose_partner = on_table > _need_of(needs, rank)
            if not has_loose_partner:
                continue

        removed_from_pile = removed >> _TOP_CELL  # 0 or 1
        banned = wide(frame["banned"]) & ~removed
        _fill_frame(
            relaxed, child, pyramid & ~removed, pile_size - removed_from_pile, needs, banned
        )
        return True
    return False


@kernel
def _memo_key(relaxed: Relaxed, frame: Frame) -> tuple[int, int, int]:
    """Return the memo's row for a frame, and the two words of its key."""
    # Banned cards are free, so in a given pyramid the action says which they are.
    banned_action = wide(relaxed["banned_action"]) if frame["banned"] else 0
    pyramid_and_ban = wide(frame["pyramid"]) | (banned_action << _BAN_SHIFT)
    stamp = wide(relaxed["stamps"][frame["pile_size"]])
    stamp_and_needs = (stamp << _ALL_NEEDS_BITS) | wide(frame["needs"])
    hashed = random_word(pyramid_and_ban, stamp_and_needs)
    row = wide(hashed >> np.uint64(32)) & (_MEMO_ROWS - 1)
    return row, pyramid_and_ban, stamp_and_needs


@kernel
def _remember(relaxed: Relaxed, frame: Frame, result: int) -> None:
    """Note in the memo that a frame's position is _WON or _LOST."""
    row, pyramid_and_ban, stamp_and_needs = _memo_key(relaxed, frame)
    relaxed["memo"][row, _PYRAMID_AND_RESULT] = pyramid_and_ban | (result << _WON_BIT)
    relaxed["memo"][row, _STAMP_AND_NEEDS] = stamp_and_needs


@kernel
def _recall(relaxed: Relaxed, frame: Frame) -> int:
    """Look a frame's position up in the memo, and return _WON, _LOST or _NOT_KNOWN."""
    row, pyramid_and_ban, stamp_and_needs = _memo_key(relaxed, frame)
    if relaxed["memo"][row, _STAMP_AND_NEEDS] != stamp_and_needs:
        return _NOT_KNOWN
    stored = wide(relaxed["memo"][row, _PYRAMID_AND_RESULT])
    if stored & ~(1 << _WON_BIT) != pyramid_and_ban:
        return _NOT_KNOWN
    return stored >> _WON_BIT
