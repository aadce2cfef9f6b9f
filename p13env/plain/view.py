"""Checking observations, and decoding one into tuples of ranks for code that people read.

An observation has 13 rows of 60 flags, one row for each rank. Its columns are the pyramid's 28
slots, 24 depths of the pile (the top first), the count in the hand and the count of unseen cards.
An open stock lies in the pile's columns too, and runs backwards from the last of them. A table of
several players appends the sizes of the stock and the hands.

An observation is *whole* if it accounts for every card that is left. One under the sight "top" is
not: it leaves out the buried cards of the pile and the unseen counts.
"""

from collections import Counter
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from p13env.engine.layout import (
    HAND_COLUMN,
    HAND_SIZES,
    KING,
    LANES,
    NEXT_DRAW_COLUMN,
    OBSERVATION_SIZE,
    PILE_COLUMN,
    STOCK_SIZES,
    TABLE_OBSERVATION_SIZE,
)
from p13env.engine.observation import read_ranks
from p13env.plain.cards import NO_CARD, RANKS, unpaired_ranks
from p13env.support.errors import InputError, short_repr

NOT_WHOLE_MESSAGE = (
    "this needs the whole observation, and the cards in this one do not pair up: "
    'under sight="top" or TopOnly, rebuild it with a p13env.Tracker; '
    "otherwise remove whatever changes the observation"
)
NOT_AN_OBSERVATION_MESSAGE = (
    "this is no Pyramid13 observation: it must be as the environment gave it"
)

_OBSERVATION_DTYPES = (np.dtype(np.float32), np.dtype(np.int8), np.dtype(np.uint8))
_OBSERVATION_SIZES = (OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE)
_NUMBER_KINDS = "biuf"  # NumPy's codes for bools, integers and floats
_BOTTOM_ROW = LANES - 1

# `read_ranks` writes the rank in each column of the pyramid and the pile, then each rank's count
# in the hand, and then each rank's count among the unseen cards.
_STOCK_AND_PILE = slice(NEXT_DRAW_COLUMN, PILE_COLUMN - 1, -1)  # from the next draw to the top
_HAND_COUNTS = slice(HAND_COLUMN, HAND_COLUMN + KING)
_UNSEEN_COUNTS = slice(_HAND_COUNTS.stop, _HAND_COUNTS.stop + KING)
DECODED_SIZE = _UNSEEN_COUNTS.stop


def _slots_of_row(row: int) -> slice:
    """Return the slots of a row of the pyramid. Row 0 is the apex."""
    first_slot = row * (row + 1) // 2
    return slice(first_slot, first_slot + row + 1)


_split_into_rows = itemgetter(*[_slots_of_row(row) for row in range(LANES)])


@dataclass(frozen=True)
class PlayerView:
    """What one player can see, as `p13env.decode` returns it.

    Every card is given as its rank, from 1 (the ace) to 13 (the king).

    Attributes:
        pyramid: seven rows from the apex down, each from left to right, with 0 for a card that is
            gone.
        free: the uncovered card of each of the seven lanes, or 0 if the lane has none. Lane c holds
            the cards at position c of their rows.
        pile: the pile, with the top last. Under the sight "top" it has the top alone.
        hand: the player's hand, sorted.
        unseen: the cards in the stock (even an open one) and in the other hands, sorted. Under the
            sight "top" it is empty.
        stock: an open stock, with the next draw first. Under the other sights it is empty.
    """

    __module__ = "p13env"

    pyramid: tuple[tuple[int, ...], ...]
    free: tuple[int, ...]
    pile: tuple[int, ...]
    hand: tuple[int, ...]
    unseen: tuple[int, ...]
    stock: tuple[int, ...] = ()


class WholeObservation(np.ndarray):
    """An observation of a game with the sight "top", marked as hiding only the stock's order.

    Its entries cannot say so: with no stock and nothing buried, a whole observation has the same
    entries as a "top" one. `copy()` and `astype()` keep the mark, and arithmetic drops it.
    """

    def __array_wrap__(
        self, array: np.ndarray, context: Any = None, return_scalar: bool = False
    ) -> Any:
        """Return what NumPy computes from this array as a plain scalar or array."""
        if return_scalar:
            return array[()]
        return np.asarray(array)


class TableSizes(NamedTuple):
    """The numbers of cards that a table's observation shows.

    Attributes:
        stock: the size of the stock.
        hands: the size of each hand, in turn order from the observer.
    """

    stock: int
    hands: list[int]


def as_dtype(dtype: DTypeLike) -> np.dtype:
    """Return an observation's dtype, and raise an `InputError` unless it is one that we give."""
    for allowed in _OBSERVATION_DTYPES:
        try:
            if allowed == dtype:
                return allowed
        except TypeError:  # NumPy does not know it as a dtype
            break
    raise InputError(f"dtype must be np.float32, np.int8 or np.uint8, not {short_repr(dtype)}")


def as_observations(observations: Any, dimensions: int) -> np.ndarray:
    """Convert one observation, or a batch, to an array that compiled code can read.

    Args:
        observations: numbers whose last axis has 780 entries, or a table's 848.
        dimensions: 1 for one observation, or 2 for a batch.

    Returns:
        A contiguous, writeable array of int8 or float32. It is copied only if it must be.

    Raises:
        InputError: if the shape is wrong, or the entries are not numbers.
    """
    try:
        array = np.asarray(observations)
    except (ValueError, TypeError) as error:
        raise InputError(f"an observation is an array of numbers: {error}") from None

    has_right_shape = array.ndim == dimensions and array.shape[-1] in _OBSERVATION_SIZES
    if not has_right_shape or array.dtype.kind not in _NUMBER_KINDS:
        expected = f"({OBSERVATION_SIZE},)" if dimensions == 1 else f"(n, {OBSERVATION_SIZE})"
        message = f"expected observations of shape {expected}, not {array.shape}"
        if isinstance(observations, dict):
            message += '; from a Dict, pass its "observation"'
        raise InputError(message)

    if array.dtype != np.int8 and array.dtype != np.float32:
        array = array.astype(np.float32)
    return array if array.flags.carray else array.copy()


def decode(observation: np.ndarray) -> PlayerView:
    """Read the cards of an observation.

    Args:
        observation: one observation as the environment gave it, of shape (780,), or (848,) at a
            table.

    Returns:
        The pyramid, its free cards, the pile, the hand, the unseen cards and an open stock, each as
        a tuple of ranks.

    Raises:
        InputError: if the shape is wrong, an entry is neither 0 nor 1, or two ranks share a place.
    """
    buffer = np.zeros(DECODED_SIZE, np.uint8)
    open_stock_size = read_ranks(as_observations(observation, 1), buffer)
    if open_stock_size < 0:
        raise InputError(NOT_AN_OBSERVATION_MESSAGE)
    decoded = tuple(buffer.tolist())

    pyramid = _split_into_rows(decoded)
    free = _free_cards(pyramid)
    stock_and_pile = decoded[_STOCK_AND_PILE]
    stock = stock_and_pile[:open_stock_size]
    pile = tuple(filter(None, stock_and_pile[open_stock_size:]))  # without the empty places
    hand = _ranks_from_counts(decoded[_HAND_COUNTS])
    unseen = _ranks_from_counts(decoded[_UNSEEN_COUNTS])
    return PlayerView(pyramid, free, pile, hand, unseen, stock)


def _ranks_from_counts(counts: tuple[int, ...]) -> tuple[int, ...]:
    """Repeat each rank, from the ace to the king, as often as its count says."""
    ranks: tuple[int, ...] = ()
    for rank, count in zip(RANKS, counts, strict=True):
        if count:
            ranks += (rank,) * count
    return ranks


def _free_cards(pyramid: tuple[tuple[int, ...], ...]) -> tuple[int, ...]:
    """Return each lane's lowest card if nothing lies on it, and otherwise 0."""
    free = list(pyramid[_BOTTOM_ROW])
    for lane in range(LANES - 1):  # the last lane has only its card in the bottom row
        if free[lane] != NO_CARD:
            continue
        row = _BOTTOM_ROW - 1
        while row > lane and pyramid[row][lane] == NO_CARD:
            row -= 1
        # Of the two cards that lay on this one, the left one was in its own lane, and is gone.
        is_uncovered = pyramid[row + 1][lane + 1] == NO_CARD
        if is_uncovered:
            free[lane] = pyramid[row][lane]
    return tuple(free)


def may_hide_cards(observation: np.ndarray, view: PlayerView) -> bool:
    """Return whether the sight "top" could show this of a game with a stock or buried cards."""
    shows_more_than_top = len(view.unseen) > 0 or len(view.pile) > 1
    return not (shows_more_than_top or isinstance(observation, WholeObservation))


def check_whole(view: PlayerView) -> None:
    """Raise an `InputError` if a view's cards cannot be all the cards that a game has left.

    A view that passes may still hide whole pairs. Only the rules can say that it hides nothing.
    """
    pyramid_ranks = sum(view.pyramid, ())
    counts = Counter(view.pile + view.hand + view.unseen + pyramid_ranks)
    open_stock_differs = len(view.stock) > 0 and tuple(sorted(view.stock)) != view.unseen
    if unpaired_ranks(counts) or open_stock_differs:
        raise InputError(NOT_WHOLE_MESSAGE)


def table_sizes(observation: np.ndarray) -> TableSizes:
    """Read the sizes of the stock and the hands from a table's observation, of shape (848,)."""
    one_hot_sizes = np.asarray(observation)[OBSERVATION_SIZE:]
    stock = one_hot_sizes[:STOCK_SIZES]
    seats = one_hot_sizes[STOCK_SIZES:].reshape(-1, HAND_SIZES)
    hand_sizes = [int(seat.argmax()) for seat in seats if seat.any()]  # an empty seat is all zero
    return TableSizes(stock=int(stock.argmax()), hands=hand_sizes)
