"""The relaxed check: could the goal be met if the hands and the stock were always in reach?

The pyramid and the pile keep their order; every other card is *loose*. A winning line of the real
game is one of this easier game too, once its discards are left out, so a "no" is a proof. The
check uses no hidden knowledge, so fair agents may ask it.

Of the loose cards only the counts matter. For each pair of partner ranks, the *need* is how many
pairs must be made on the table, because there are too few loose partners to go round.
"""

from typing import Any, TypeAlias

import numpy as np

from p13env.engine.bits import count_bits, lowest_bit, wide
from p13env.engine.dealing import random_word
from p13env.engine.game import GAME, Game, cards_in_hands, rank_of
from p13env.engine.jit import entry, kernel, subroutine
from p13env.engine.layout import DECK_SIZE, GOAL_ALL, KING, MAX_PILE, SLOT_PLACES
from p13env.engine.rules import play

Relaxed: TypeAlias = Any  # one record of dtype RELAXED
Frame: TypeAlias = Any

# Here a pyramid card's bit is row * 7 + position, which puts its covers 7 and 8 bits above it.
_BIT_OF_SLOT = np.array([row * 7 + lane for row, lane in SLOT_PLACES], np.uint8)
_TOP = 56  # the bit that stands for the top of the pile
_MEMO_SIZE, _PILES_SIZE = 2**14, 2**12
_WON = 1 << 60  # marks a win in the memo, above the pyramid's bits

_FRAME = np.dtype(
    [(name, np.int64) for name in ("left", "pile_size", "needs", "untried", "partners")]
)
RELAXED = np.dtype(
    [
        ("memo", np.int64, (_MEMO_SIZE, 2)),  # positions that any check so far has decided
        ("piles", np.int64, (_PILES_SIZE, 2)),  # a pile's stamp and a rank -> the higher pile's
        ("stamps", np.int64, MAX_PILE + 1),  # by pile size: see `_stamp_piles`
        ("last_stamp", np.int64),
        ("goal", np.int64),
        ("in_pyramid", np.int64, KING + 1),  # by rank
        ("in_pile", np.int64, KING + 1),  # by rank; bit 0 is the bottom
        ("ranks", np.uint8, _TOP + 1),
        ("pile", np.uint8, MAX_PILE + 1),  # pile[size] is the top; pile[0] is no card
        ("frames", _FRAME, DECK_SIZE + 2),
        ("trial", GAME),
    ],
    align=True,
)


def new_relaxed() -> np.ndarray:
    return np.zeros(RELAXED.itemsize, np.uint8)


@kernel
def _need_shift(rank: int) -> int:
    """Needs are packed three bits each. Kings get the lowest place, which stays 0."""
    return 3 * min(rank, KING - rank)


@kernel
def _need(needs: int, rank: int) -> int:
    return needs >> _need_shift(rank) & 7


@kernel
def _free(left: int) -> int:
    return left & ~(left >> 7 | left >> 8)


@kernel
def _enter(relaxed: Relaxed, frame: Frame, left: int, pile_size: int, needs: int) -> None:
    """Fill a frame, less the cards with no need: each has its own loose partner, so none hurts."""
    in_pyramid = relaxed["in_pyramid"]
    easy = wide(in_pyramid[KING])
    for low in range(1, 7):
        easy |= wide(in_pyramid[low] | in_pyramid[KING - low]) * (_need(needs, low) == 0)
    while _free(left) & easy:
        left ^= _free(left) & easy
    while pile_size and _need(needs, wide(relaxed["pile"][pile_size])) == 0:
        pile_size -= 1
    frame["left"], frame["pile_size"], frame["needs"] = left, pile_size, needs
    frame["untried"], frame["partners"] = _free(left) | (pile_size > 0) << _TOP, -1


@kernel
def _try_next(relaxed: Relaxed, frame: Frame, child: Frame) -> bool:
    """Put the position after the frame's next removal in `child`, if there is one left to try."""
    left, pile_size, needs = wide(frame["left"]), wide(frame["pile_size"]), wide(frame["needs"])
    top = relaxed["ranks"][_TOP] = relaxed["pile"][pile_size]
    while frame["untried"]:
        card = lowest_bit(frame["untried"])
        rank, taken = wide(relaxed["ranks"][card]), 1 << card
        if frame["partners"] < 0:
            partners = wide(relaxed["in_pyramid"][KING - rank]) | wide(top == KING - rank) << _TOP
            frame["partners"] = partners & wide(frame["untried"])
        if frame["partners"]:
            partner = 1 << lowest_bit(frame["partners"])
            frame["partners"] ^= partner
            taken |= partner
            needs -= 1 << _need_shift(rank)
        else:
            frame["untried"] ^= taken
            frame["partners"] = -1
            on_table = count_bits(left & relaxed["in_pyramid"][rank])
            on_table += count_bits((1 << pile_size) - 1 & relaxed["in_pile"][rank])
            if on_table <= _need(needs, rank):  # no loose partner is left
                continue
        _enter(relaxed, child, left & ~taken, pile_size - (taken >> _TOP), needs)
        return True
    return False


@kernel
def _memo_key(relaxed: Relaxed, frame: Frame) -> tuple[int, int]:
    """The memo's row for a frame, and the word that is stored there beside its cards."""
    left, stamp = wide(frame["left"]), wide(relaxed["stamps"][frame["pile_size"]])
    rest = stamp << 21 | wide(frame["needs"])
    return wide(random_word(left, rest) >> np.uint64(32)) & _MEMO_SIZE - 1, rest


@kernel
def _remember(relaxed: Relaxed, frame: Frame, won: bool) -> None:
    row, rest = _memo_key(relaxed, frame)
    relaxed["memo"][row, 0], relaxed["memo"][row, 1] = wide(frame["left"]) | _WON * won, rest


@kernel
def _recall(relaxed: Relaxed, frame: Frame) -> int:
    """`_WON`, 0 for a position that is refuted, or anything else for one that is not known."""
    row, rest = _memo_key(relaxed, frame)
    return wide(relaxed["memo"][row, 0] ^ frame["left"]) if relaxed["memo"][row, 1] == rest else -1


@kernel
def _stamp_piles(relaxed: Relaxed, pile_size: int, other_table: bool) -> None:
    """Number each lower part of the pile, for the memo's keys.

    A stamp stands for one goal, pyramid and pile, and is never used again for another. So checks
    share what they find, and the memo never needs wiping.
    """
    stamps, piles = relaxed["stamps"], relaxed["piles"]
    if other_table:
        relaxed["last_stamp"] += 1
        stamps[0] = relaxed["last_stamp"]
    for size in range(1, pile_size + 1):
        pile = wide(stamps[size - 1]) * 13 + wide(relaxed["pile"][size])
        row = pile & _PILES_SIZE - 1
        if piles[row, 0] != pile:
            relaxed["last_stamp"] += 1
            piles[row, 0], piles[row, 1] = pile, relaxed["last_stamp"]
        stamps[size] = piles[row, 1]


@kernel
def _lay_out(relaxed: Relaxed, game: Game) -> None:
    """Index a game's table, and enter it in the first frame."""
    other_table = relaxed["goal"] != game["goal"] or relaxed["last_stamp"] == 0
    relaxed["goal"] = game["goal"]
    left = needs = 0
    for rank in range(1, KING + 1):
        slots, bits = wide(game["pyramid_slots"][rank]), 0
        while slots:
            bit = wide(_BIT_OF_SLOT[lowest_bit(slots)])
            other_table |= relaxed["ranks"][bit] != rank
            relaxed["ranks"][bit] = rank
            slots, bits = slots & slots - 1, bits | 1 << bit
        relaxed["in_pyramid"][rank], relaxed["in_pile"][rank] = bits, 0
        left |= bits
    pile_size = wide(game["pile_size"])
    for height in range(pile_size):
        rank = relaxed["pile"][height + 1] = rank_of(game["pile"][height])
        relaxed["in_pile"][rank] |= 1 << height
    _stamp_piles(relaxed, pile_size, other_table)
    loose = wide(game["in_stock"]) | cards_in_hands(game)
    for low in range(1, 7):
        on_table = count_bits(relaxed["in_pyramid"][low]) + count_bits(relaxed["in_pile"][low])
        needs |= max(on_table - count_bits(loose >> 4 * (KING - low) & 15), 0) << 3 * low
    _enter(relaxed, relaxed["frames"][0], left, pile_size, needs)


@subroutine
def may_win(relaxed: Relaxed, game: Game) -> bool:
    """False if the game provably cannot be won."""
    if game["legal"] == 0:
        return bool(game["winners"] != 0)
    _lay_out(relaxed, game)
    frames, depth = relaxed["frames"], 0
    while True:
        frame = frames[depth]
        known = _recall(relaxed, frame)
        cleared = frame["left"] == 0 and (frame["pile_size"] == 0 or game["goal"] != GOAL_ALL)
        if cleared or known == _WON:
            for earlier in range(depth):
                _remember(relaxed, frames[earlier], True)
            return True
        depth -= known == 0
        while depth >= 0 and not _try_next(relaxed, frames[depth], frames[depth + 1]):
            _remember(relaxed, frames[depth], False)
            depth -= 1
        if depth < 0:
            return False
        depth += 1


@subroutine
def safe_moves(relaxed: Relaxed, game: Game) -> int:
    """The set of legal actions that pass the check."""
    safe, untried = 0, wide(game["legal"])
    while untried:
        action = lowest_bit(untried)
        untried &= untried - 1
        relaxed["trial"] = game
        advance(relaxed["trial"], action)
        safe |= may_win(relaxed, relaxed["trial"]) << action
    return safe


@subroutine
def advance(game: Game, action: int) -> None:
    """The engine's `play`, compiled once for all searches."""
    play(game, action)


@entry
def find_safe_moves(workspace: np.ndarray, memory: np.ndarray, safe: np.ndarray) -> None:
    """Write each game's set of safe actions."""
    relaxed, games = workspace.view(RELAXED)[0], memory.view(GAME)
    for index in range(len(safe)):
        safe[index] = safe_moves(relaxed, games[index]) if may_win(relaxed, games[index]) else 0
