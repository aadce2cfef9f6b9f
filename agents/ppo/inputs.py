"""What the rank network is told of each card: counts, and nothing that searches.

Stored weights depend on the order and meaning of these inputs. To change them, add an architecture.
"""

import numpy as np

from p13agents.ppo.pairs import most_pairs
from p13agents.ppo.places import PILE, PLACES_OVER, PLACES_UNDER, PYRAMID, ROW, TABLE
from p13env.toolkit.compiled import count_bits, kernel, lowest_bit, wide
from p13env.toolkit.layout import (
    HAND_COLUMN,
    HAND_SIZES,
    KING,
    LANES,
    MAX_SEATS,
    OBSERVATION_SIZE,
    PILE_COLUMN,
    STOCK_SIZES,
    UNSEEN_COLUMN,
)

# The counts of a node. Those before COVERED_BY are read straight off the observation, and those
# from IN_STOCK on need an open stock.
(
    IS_GAME, IN_PYRAMID, IN_PILE, IN_HAND, IS_KING, DEPTH, SAME_IN_HAND, SAME_UNSEEN,
    STOCK, AT_TABLE, NEXT_HAND, FEWEST_IN_OTHER_HANDS,
    COVERED_BY, BLOCKS, PARTNERS_BESIDE, PARTNERS_OVER, PARTNERS_UNDER, PARTNERS_FREE,
    PARTNERS_IN_HAND, PARTNERS_IN_PILE, PARTNERS_UNSEEN, PARTNERS_OUTSIDE, PARTNER_ON_TOP,
    SAME_BESIDE, SAME_OVER, SAME_UNDER, SAME_IN_PILE, SHORTAGE,
    PYRAMID_PARTNER_COVER, PILE_PARTNER_DEPTH, CARDS_LEFT, PILE_SIZE, HAND_SIZE, SCORE,
    PAIRS, FEW_WAYS, FEW_PAIRS, FEW_PAIRS_WITHOUT_IT,
    IN_STOCK, DRAW, DRAWS_TO_SAME, DRAWS_TO_PARTNER, DRAWS_TO_LAST_PARTNER, PARTNERS_TO_COME,
    DRAWS_SINCE_PARTNER,
    COUNTS,
) = range(46)  # fmt: skip
_FAR = 12  # the cover or depth of a partner that is not there
_NEVER = 24  # the draws to a card that is not in the stock
_SHORTAGE_ZERO = 3


def _steps(count: int, levels: int, first: int = 0) -> list[tuple[int, int, float]]:
    """Inputs that say "at least 1", "at least 2", ..."""
    return [(count, level, 1.0) for level in range(first, first + levels)]


def _ramp(count: int, most: int) -> list[tuple[int, int, float]]:
    return [(count, 0, 1 / most)]


_RAW = [
    *(_steps(flag, 1)[0] for flag in (IS_GAME, IN_PYRAMID, IN_PILE, IN_HAND, IS_KING, AT_TABLE)),
    *_ramp(DEPTH, 8), *_steps(SAME_IN_HAND, 2), *_steps(SAME_UNSEEN, 2),
    *_ramp(STOCK, 18), *_ramp(STOCK, 4), *_ramp(NEXT_HAND, 5), *_ramp(FEWEST_IN_OTHER_HANDS, 3),
]  # fmt: skip
_DERIVED = [
    *_steps(COVERED_BY, 2), *_ramp(COVERED_BY, 14), *_ramp(BLOCKS, 14), *_steps(BLOCKS, 1),
    *_steps(PARTNERS_BESIDE, 3), *_steps(PARTNERS_OVER, 2), *_steps(PARTNERS_UNDER, 2),
    *_steps(PARTNERS_FREE, 1), *_steps(PARTNERS_IN_HAND, 2), *_steps(PARTNERS_IN_PILE, 2),
    *_steps(PARTNERS_UNSEEN, 3), *_steps(PARTNERS_OUTSIDE, 4), *_steps(PARTNER_ON_TOP, 1),
    *_steps(SAME_BESIDE, 3), *_steps(SAME_OVER, 2), *_steps(SAME_UNDER, 2),
    *_steps(SAME_IN_PILE, 2), *_steps(SHORTAGE, 6, first=1),
    *_ramp(PYRAMID_PARTNER_COVER, _FAR), *_ramp(PYRAMID_PARTNER_COVER, 3),
    *_ramp(PILE_PARTNER_DEPTH, _FAR), *_ramp(PILE_PARTNER_DEPTH, 3),
    *_ramp(CARDS_LEFT, 28), *_ramp(PILE_SIZE, 16), *_ramp(HAND_SIZE, 10), *_ramp(SCORE, 280),
]  # fmt: skip
_PAIRS = [
    *_steps(PAIRS, 2), *_steps(FEW_WAYS, 2), *_steps(FEW_PAIRS, 3),
    *_steps(FEW_PAIRS_WITHOUT_IT, 3),
]  # fmt: skip
_RAW_STOCK = [*_steps(IN_STOCK, 1), *_ramp(DRAW, _NEVER), *_ramp(DRAW, 6), *_steps(DRAW, 2)]
_DERIVED_STOCK = [
    *_ramp(DRAWS_TO_PARTNER, _NEVER), *_ramp(DRAWS_TO_PARTNER, 8), *_steps(DRAWS_TO_PARTNER, 3),
    *_ramp(DRAWS_TO_SAME, _NEVER), *_ramp(DRAWS_TO_SAME, 4), *_ramp(DRAWS_TO_LAST_PARTNER, _NEVER),
    *_steps(PARTNERS_TO_COME, 2), *_ramp(DRAWS_SINCE_PARTNER, _FAR), *_ramp(DRAWS_SINCE_PARTNER, 3),
]  # fmt: skip
RAW_INPUTS, INPUTS, PAIR_INPUTS = len(_RAW), len(_RAW + _DERIVED), len(_PAIRS)
RAW_STOCK_INPUTS, STOCK_INPUTS = len(_RAW_STOCK), len(_RAW_STOCK + _DERIVED_STOCK)
_SOURCE, _OFFSET, _SCALE = (
    np.array(column, dtype)
    for column, dtype in zip(
        zip(*_RAW, *_DERIVED, *_PAIRS, *_RAW_STOCK, *_DERIVED_STOCK, strict=True),
        (np.uint8, np.float32, np.float32),
        strict=True,
    )
)


@kernel
def _size_at(observation: np.ndarray, start: int, choices: int) -> int:
    for size in range(choices):
        if observation[start + size]:
            return size
    return -1


@kernel
def count_game(observation: np.ndarray, rows: np.ndarray, present: int, counts: np.ndarray) -> None:
    """The counts of a game's own node. Its cards' nodes share its sizes."""
    for index in range(COUNTS):
        counts[index] = 0
    counts[IS_GAME] = 1
    for rank in range(1, KING + 1):
        counts[STOCK] += count_bits(rows[rank] >> UNSEEN_COLUMN)
        counts[HAND_SIZE] += count_bits((rows[rank] >> HAND_COLUMN) & 15)
        counts[SCORE] += rank * count_bits(rows[rank] & PYRAMID)
    counts[CARDS_LEFT] = count_bits(present & PYRAMID)
    counts[PILE_SIZE] = count_bits(present & PILE)
    if len(observation) > OBSERVATION_SIZE:
        counts[AT_TABLE] = 1
        counts[STOCK] = _size_at(observation, OBSERVATION_SIZE, STOCK_SIZES)
        hands = OBSERVATION_SIZE + STOCK_SIZES
        fewest = _size_at(observation, hands + HAND_SIZES, HAND_SIZES)
        counts[NEXT_HAND] = fewest
        for turn in range(2, MAX_SEATS):
            size = _size_at(observation, hands + turn * HAND_SIZES, HAND_SIZES)
            fewest = min(fewest, size) if size >= 0 else fewest
        counts[FEWEST_IN_OTHER_HANDS] = fewest


@kernel
def count_card(place: int, own: int, partners: int, present: int, counts: np.ndarray) -> None:
    """`own` and `partners` are the rows of two ranks. A stock card has the place -1."""
    over = under = itself = 0
    if place >= 0:
        over, under = present & wide(PLACES_OVER[place]), present & wide(PLACES_UNDER[place])
        itself = 1 << place
    beside, in_pyramid = PYRAMID & ~(over | under | itself), 0 <= place < PILE_COLUMN
    counts[IS_GAME] = 0
    counts[IN_PYRAMID] = in_pyramid
    counts[IN_PILE] = PILE_COLUMN <= place < HAND_COLUMN
    counts[IN_HAND] = place >= HAND_COLUMN
    counts[DEPTH] = LANES - 1 - wide(ROW[place]) if in_pyramid else count_bits(over)
    counts[COVERED_BY], counts[BLOCKS] = count_bits(over), count_bits(under)
    counts[SAME_BESIDE], counts[PARTNERS_BESIDE] = (
        count_bits(own & beside),
        count_bits(partners & beside),
    )
    counts[SAME_OVER], counts[PARTNERS_OVER] = count_bits(own & over), count_bits(partners & over)
    counts[SAME_UNDER] = count_bits(own & under)
    counts[PARTNERS_UNDER] = count_bits(partners & under)
    cover, free, others = _FAR, 0, partners & beside
    while others:
        on_partner = count_bits(present & PLACES_OVER[lowest_bit(others)])
        cover, free = min(cover, on_partner), free + (on_partner == 0)
        others &= others - 1
    counts[PYRAMID_PARTNER_COVER], counts[PARTNERS_FREE] = cover, free


@kernel
def count_rank(rank: int, own: int, partners: int, counts: np.ndarray) -> None:
    outside = count_bits(partners & ~PYRAMID)
    counts[IS_KING] = rank == KING
    counts[SAME_IN_HAND] = count_bits((own >> HAND_COLUMN) & 15)
    counts[SAME_IN_PILE] = count_bits(own & PILE)
    counts[SAME_UNSEEN] = count_bits(own >> UNSEEN_COLUMN)
    counts[PARTNERS_IN_HAND] = count_bits((partners >> HAND_COLUMN) & 15)
    counts[PARTNERS_IN_PILE] = count_bits(partners & PILE)
    counts[PARTNERS_UNSEEN] = count_bits(partners >> UNSEEN_COLUMN)
    counts[PARTNERS_OUTSIDE] = outside
    counts[PARTNER_ON_TOP] = (partners >> PILE_COLUMN) & 1
    counts[SHORTAGE] = (count_bits(own & PYRAMID) - outside + _SHORTAGE_ZERO) * (rank != KING)
    in_pile = partners & PILE
    counts[PILE_PARTNER_DEPTH] = lowest_bit(in_pile) - PILE_COLUMN if in_pile else _FAR


@kernel
def count_pairs(place: int, own: int, partners: int, pairs: np.ndarray, counts: np.ndarray) -> None:
    """The `FEW_` counts say how far a number is below 2. A king's are 0."""
    itself, loose = 1 << place if place >= 0 else 0, count_bits(partners & ~TABLE)
    cards, pairs_up = own & TABLE, counts[IS_KING] == 0
    needed = count_bits(cards) - loose  # so many pairs must be made on the table
    counts[PAIRS] = count_bits(pairs[place]) if itself else 0
    counts[FEW_WAYS] = (2 - counts[PAIRS] - loose) * pairs_up
    spare = most_pairs(cards | itself, pairs) - needed - (place >= HAND_COLUMN)
    counts[FEW_PAIRS] = (2 - spare) * pairs_up
    counts[FEW_PAIRS_WITHOUT_IT] = (2 - most_pairs(cards & ~itself, pairs) + needed) * pairs_up


@kernel
def count_draws(draw: int, own: int, partners: int, counts: np.ndarray) -> None:
    """`own` and `partners` are two ranks' draws. They are counted from this card's, or from now."""
    counts[IN_STOCK], counts[DRAW] = draw >= 0, max(draw, 0)
    own, later = own >> (draw + 1), partners >> (draw + 1)
    earlier = partners & ((1 << max(draw, 0)) - 1)
    counts[DRAWS_TO_SAME] = lowest_bit(own) if own else _NEVER
    counts[DRAWS_TO_PARTNER] = lowest_bit(later) if later else _NEVER
    counts[DRAWS_TO_LAST_PARTNER] = _highest_bit(later) if later else _NEVER
    counts[PARTNERS_TO_COME] = count_bits(later)
    counts[DRAWS_SINCE_PARTNER] = draw - 1 - _highest_bit(earlier) if earlier else _NEVER


@kernel
def _highest_bit(bits: int) -> int:
    while bits & (bits - 1):
        bits &= bits - 1
    return lowest_bit(bits)


@kernel
def _input(column: int, counts: np.ndarray) -> np.float32:
    scaled = (counts[_SOURCE[column]] - _OFFSET[column]) * _SCALE[column]
    return min(max(scaled, np.float32(0)), np.float32(1))


@kernel
def write_inputs(counts: np.ndarray, reads_pairs: bool, reads_stock: bool, out: np.ndarray) -> None:
    for column in range(INPUTS):
        out[column] = _input(column, counts)
    if reads_pairs:
        for column in range(INPUTS, INPUTS + PAIR_INPUTS):
            out[column] = _input(column, counts)
    if reads_stock:
        last = out[len(out) - STOCK_INPUTS :]
        for column in range(STOCK_INPUTS):
            last[column] = _input(INPUTS + PAIR_INPUTS + column, counts)
