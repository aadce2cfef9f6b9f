"""An observation as tuples of ranks, for code that people read."""

from collections import Counter
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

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
from p13env.plain.cards import RANKS, unpaired_ranks
from p13env.support.errors import InputError, short_repr

HIDDEN_COUNTS = (
    "this needs the whole observation, and the cards in this one do not pair up: "
    'under sight="top" or TopOnly, rebuild it with a p13env.Tracker; '
    "otherwise remove whatever changes the observation"
)
_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)
_ROWS = [slice(row * (row + 1) // 2, (row + 1) * (row + 2) // 2) for row in range(LANES)]
_split_into_rows = itemgetter(*_ROWS)


@dataclass(frozen=True)
class PlayerView:
    """What one player can see. Every card is its rank; 0 means none."""

    pyramid: tuple[tuple[int, ...], ...]  # seven rows, apex first
    free: tuple[int, ...]  # seven lanes
    pile: tuple[int, ...]  # top last
    hand: tuple[int, ...]  # sorted
    unseen: tuple[int, ...]  # sorted; the cards of an open stock too
    stock: tuple[int, ...] = ()  # an open stock, the next draw first


class WholeObservation(np.ndarray):
    """An observation of a "top" game that is known to hide nothing but the stock's order.

    Its entries cannot say so: with no stock and nothing buried, both sights show the same.
    """

    def __array_wrap__(
        self, array: np.ndarray, context: Any = None, return_scalar: bool = False
    ) -> Any:
        return array[()] if return_scalar else np.asarray(array)  # what is computed is plain


def as_dtype(dtype: DTypeLike) -> np.dtype:
    for allowed in (_FLOAT32, _INT8):
        try:
            if allowed == dtype:
                return allowed
        except TypeError:
            break
    raise InputError(f"dtype must be np.float32 or np.int8, not {short_repr(dtype)}")


def as_observations(observations: Any, dimensions: int) -> np.ndarray:
    """One observation, or a batch, as an array that compiled code can read."""
    try:
        array = np.asarray(observations)
    except (ValueError, TypeError) as error:
        raise InputError(f"an observation is an array of numbers: {error}") from None
    sizes = (OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE)
    if array.ndim != dimensions or array.shape[-1] not in sizes or array.dtype.kind not in "biuf":
        wanted = f"({OBSERVATION_SIZE},)" if dimensions == 1 else f"(n, {OBSERVATION_SIZE})"
        hint = '; from a Dict, pass its "observation"' if isinstance(observations, dict) else ""
        raise InputError(f"expected observations of shape {wanted}, not {array.shape}{hint}")
    if array.dtype != np.int8 and array.dtype != np.float32:
        array = array.astype(np.float32)
    return array if array.flags.carray else array.copy()


def decode(observation: np.ndarray) -> PlayerView:
    """The pyramid, free cards, pile, hand, unseen cards and open stock of an observation."""
    found = np.zeros(HAND_COLUMN + 2 * KING, np.uint8)
    stock_size = read_ranks(as_observations(observation, 1), found)
    if stock_size < 0:
        raise InputError("this is no Pyramid13 observation: it must be as the environment gave it")
    ranks = tuple(found.tolist())
    pyramid = _split_into_rows(ranks)
    stock_and_pile = ranks[NEXT_DRAW_COLUMN : PILE_COLUMN - 1 : -1]
    return PlayerView(
        pyramid,
        _free_cards(pyramid),
        tuple(filter(None, stock_and_pile[stock_size:])),
        _repeat_ranks(ranks[HAND_COLUMN : HAND_COLUMN + KING]),
        _repeat_ranks(ranks[HAND_COLUMN + KING :]),
        stock_and_pile[:stock_size],
    )


def _repeat_ranks(counts: tuple[int, ...]) -> tuple[int, ...]:
    cards: tuple[int, ...] = ()
    for rank, count in zip(RANKS, counts, strict=True):
        if count:
            cards += (rank,) * count
    return cards


def _free_cards(pyramid: tuple[tuple[int, ...], ...]) -> tuple[int, ...]:
    free = list(pyramid[-1])
    for lane in range(LANES - 1):
        row = LANES - 1
        while row > lane and not pyramid[row][lane]:
            row -= 1
        if row < LANES - 1 and not pyramid[row + 1][lane + 1]:
            free[lane] = pyramid[row][lane]
    return tuple(free)


def may_hide_cards(observation: np.ndarray, view: PlayerView) -> bool:
    """Whether the sight "top" could show this of a game with a stock or buried cards."""
    return not (view.unseen or len(view.pile) > 1 or isinstance(observation, WholeObservation))


def check_whole(view: PlayerView) -> None:
    """Refuse a view whose cards no game can have. Only the rules can say that none is hidden."""
    counts = Counter(view.pile + view.hand + view.unseen + sum(view.pyramid, ()))
    if unpaired_ranks(counts) or (view.stock and tuple(sorted(view.stock)) != view.unseen):
        raise InputError(HIDDEN_COUNTS)


def table_sizes(observation: np.ndarray) -> tuple[int, list[int]]:
    """The stock's size, and each hand's in turn order, from a table's observation."""
    sizes = np.asarray(observation)[OBSERVATION_SIZE:]
    hands = sizes[STOCK_SIZES:].reshape(-1, HAND_SIZES)
    return int(sizes[:STOCK_SIZES].argmax()), [int(hand.argmax()) for hand in hands if hand.any()]
