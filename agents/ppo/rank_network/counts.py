"""Counting the facts that the rank network is told about each card. Nothing here searches.

The *counts* of a node of the graph are an array of small whole numbers, indexed by the constants
below. `inputs.py` turns them into the network's inputs. One array serves all the nodes of a game:
`count_game` fills it for the game's own node, and the other functions overwrite it for each card.

`places.py` defines places, draws, rows and partners. In the names here, SAME means the cards of the
card's own rank, and BESIDE means in the pyramid but neither over nor under the card. Every set is
an integer with a bit for each member.

Stored weights depend on the meaning of these counts. To change one, add an architecture.
"""

import numpy as np

from p13agents.ppo.rank_network.pairs import max_pairs
from p13agents.ppo.rank_network.places import (
    NO_DRAW,
    NO_PLACE,
    PILE,
    PILE_TOP,
    PLACES_OVER,
    PLACES_UNDER,
    PYRAMID,
    PYRAMID_ROW,
    TABLE,
    bits_below,
    count_in_hand,
    count_unseen,
    only,
    without_lowest_bit,
)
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
)

# Counts that are read straight off the observation.
IS_GAME = 0  # 1 for a game's own node, and 0 for a card
IN_PYRAMID = 1
IN_PILE = 2
IN_HAND = 3
IS_KING = 4
DEPTH = 5  # its row in the pyramid, counted from the base, or the cards over it in the pile
SAME_IN_HAND = 6
SAME_UNSEEN = 7
STOCK_SIZE = 8
HAS_OTHER_PLAYERS = 9
NEXT_HAND_SIZE = 10  # of the player who moves next
SMALLEST_OTHER_HAND = 11

# Counts that are derived from where the cards lie.
CARDS_OVER = 12
CARDS_UNDER = 13
PARTNERS_BESIDE = 14
PARTNERS_OVER = 15
PARTNERS_UNDER = 16
PARTNERS_FREE = 17  # partners beside it that nothing covers
PARTNERS_IN_HAND = 18
PARTNERS_IN_PILE = 19
PARTNERS_UNSEEN = 20
PARTNERS_OUTSIDE = 21  # partners that are not in the pyramid
PARTNER_ON_TOP = 22  # 1 if the top of the pile is a partner
SAME_BESIDE = 23
SAME_OVER = 24
SAME_UNDER = 25
SAME_IN_PILE = 26
SHORTAGE = 27  # its rank's cards in the pyramid, less their partners outside it, plus an offset
PYRAMID_PARTNER_COVER = 28  # the fewest cards over any partner beside it
PILE_PARTNER_DEPTH = 29  # the depth of the highest partner in the pile
PYRAMID_SIZE = 30
PILE_SIZE = 31
HAND_SIZE = 32
SCORE = 33  # the sum of the ranks in the pyramid

# Counts of the pairs that can still be made on the table. Each FEW_ count says how far a number
# falls short of _PLENTY.
PAIRS = 34  # the card's own pairs
FEW_WAYS = 35  # of the ways to remove it: its pairs, and its partners off the table
FEW_PAIRS = 36  # of the pairs that its rank has to spare
FEW_PAIRS_WITHOUT_IT = 37  # of those, if this card makes none of them

# Counts that need an open stock. They start from the card's own draw, or from now if it has none.
IN_STOCK = 38
DRAW = 39
DRAWS_TO_SAME = 40
DRAWS_TO_PARTNER = 41
DRAWS_TO_LAST_PARTNER = 42
PARTNERS_TO_COME = 43
DRAWS_SINCE_PARTNER = 44

N_COUNTS = 45

FAR = 12  # stands for the cover or depth of a partner that is not there
NEVER = 24  # stands for the draws until a card that is not in the stock
_SHORTAGE_OFFSET = 3  # lets the count show a surplus of partners too
_PLENTY = 2
_EMPTY_SEAT = -1  # the size of its hand


@kernel
def count_game(
    observation: np.ndarray, rows: np.ndarray, occupied: int, counts: np.ndarray
) -> None:
    """Write the counts of a game's own node. The sizes among them stay for its cards' nodes.

    Args:
        observation: the game's observation.
        rows: each rank's row.
        occupied: the places that hold a card.
        counts: the array to write to.
    """
    for index in range(N_COUNTS):
        counts[index] = 0
    counts[IS_GAME] = 1
    for rank in range(1, KING + 1):
        counts[STOCK_SIZE] += count_unseen(rows[rank])
        counts[HAND_SIZE] += count_in_hand(rows[rank])
        counts[SCORE] += rank * count_bits(rows[rank] & PYRAMID)
    counts[PYRAMID_SIZE] = count_bits(occupied & PYRAMID)
    counts[PILE_SIZE] = count_bits(occupied & PILE)
    has_other_players = len(observation) > OBSERVATION_SIZE
    if has_other_players:
        _count_other_players(observation, counts)


@kernel
def _count_other_players(observation: np.ndarray, counts: np.ndarray) -> None:
    """Read the one-hot sizes that follow the rows: the stock's, then each hand's in turn order."""
    counts[HAS_OTHER_PLAYERS] = 1
    counts[STOCK_SIZE] = _read_one_hot(observation, OBSERVATION_SIZE, STOCK_SIZES)
    first_hand = OBSERVATION_SIZE + STOCK_SIZES  # the player's own
    next_hand_size = _read_one_hot(observation, first_hand + HAND_SIZES, HAND_SIZES)
    smallest = next_hand_size
    for seat in range(2, MAX_SEATS):
        hand_size = _read_one_hot(observation, first_hand + seat * HAND_SIZES, HAND_SIZES)
        if hand_size != _EMPTY_SEAT:
            smallest = min(smallest, hand_size)
    counts[NEXT_HAND_SIZE] = next_hand_size
    counts[SMALLEST_OTHER_HAND] = smallest


@kernel
def _read_one_hot(observation: np.ndarray, start: int, length: int) -> int:
    """Return which of `length` flags is set, or _EMPTY_SEAT if none is."""
    for size in range(length):
        if observation[start + size]:
            return size
    return _EMPTY_SEAT


@kernel
def count_card(place: int, same: int, partners: int, occupied: int, counts: np.ndarray) -> None:
    """Write the counts that depend on where a card lies.

    Args:
        place: the card's place, or NO_PLACE if it is in the stock.
        same: the row of the card's rank.
        partners: the row of its partners' rank.
        occupied: the places that hold a card.
        counts: the array to write to.
    """
    over = 0
    under = 0
    if place != NO_PLACE:
        over = occupied & wide(PLACES_OVER[place])
        under = occupied & wide(PLACES_UNDER[place])
    beside = PYRAMID & ~(over | under | only(place))
    is_in_pyramid = 0 <= place < PILE_COLUMN

    counts[IS_GAME] = 0
    counts[IN_PYRAMID] = is_in_pyramid
    counts[IN_PILE] = PILE_COLUMN <= place < HAND_COLUMN
    counts[IN_HAND] = place >= HAND_COLUMN
    if is_in_pyramid:
        counts[DEPTH] = LANES - 1 - wide(PYRAMID_ROW[place])
    else:
        counts[DEPTH] = count_bits(over)
    counts[CARDS_OVER] = count_bits(over)
    counts[CARDS_UNDER] = count_bits(under)
    counts[SAME_BESIDE] = count_bits(same & beside)
    counts[SAME_OVER] = count_bits(same & over)
    counts[SAME_UNDER] = count_bits(same & under)
    counts[PARTNERS_BESIDE] = count_bits(partners & beside)
    counts[PARTNERS_OVER] = count_bits(partners & over)
    counts[PARTNERS_UNDER] = count_bits(partners & under)
    _count_cover_of_partners(partners & beside, occupied, counts)


@kernel
def _count_cover_of_partners(partners: int, occupied: int, counts: np.ndarray) -> None:
    """Write how many of the partners at these places are free, and the least cover of any."""
    least_cover = FAR
    n_free = 0
    while partners:
        cover = count_bits(occupied & PLACES_OVER[lowest_bit(partners)])
        partners = without_lowest_bit(partners)
        least_cover = min(least_cover, cover)
        if cover == 0:
            n_free += 1
    counts[PYRAMID_PARTNER_COVER] = least_cover
    counts[PARTNERS_FREE] = n_free


@kernel
def count_rank(rank: int, same: int, partners: int, counts: np.ndarray) -> None:
    """Write the counts that all the cards of a rank share, from its row and its partners' row."""
    n_partners_outside = count_bits(partners & ~PYRAMID)
    counts[IS_KING] = rank == KING
    counts[SAME_IN_HAND] = count_in_hand(same)
    counts[SAME_IN_PILE] = count_bits(same & PILE)
    counts[SAME_UNSEEN] = count_unseen(same)
    counts[PARTNERS_IN_HAND] = count_in_hand(partners)
    counts[PARTNERS_IN_PILE] = count_bits(partners & PILE)
    counts[PARTNERS_UNSEEN] = count_unseen(partners)
    counts[PARTNERS_OUTSIDE] = n_partners_outside
    counts[PARTNER_ON_TOP] = count_bits(partners & PILE_TOP)

    if rank == KING:  # a king needs no partner
        counts[SHORTAGE] = 0
    else:
        counts[SHORTAGE] = count_bits(same & PYRAMID) - n_partners_outside + _SHORTAGE_OFFSET

    partners_in_pile = partners & PILE
    if partners_in_pile:
        counts[PILE_PARTNER_DEPTH] = lowest_bit(partners_in_pile) - PILE_COLUMN
    else:
        counts[PILE_PARTNER_DEPTH] = FAR


@kernel
def count_pairs(
    place: int, same: int, partners: int, pairs: np.ndarray, counts: np.ndarray
) -> None:
    """Write the counts of the pairs that can still be made. Call `count_rank` first.

    Args:
        place: the card's place, or NO_PLACE if it is in the stock.
        same: the row of the card's rank.
        partners: the row of its partners' rank.
        pairs: what `find_pairs` wrote for this game.
        counts: the array to write to.
    """
    n_pairs = 0 if place == NO_PLACE else count_bits(pairs[place])
    counts[PAIRS] = n_pairs
    if counts[IS_KING]:  # a king needs no partner, so it is never short of one
        counts[FEW_WAYS] = 0
        counts[FEW_PAIRS] = 0
        counts[FEW_PAIRS_WITHOUT_IT] = 0
        return

    same_on_table = same & TABLE
    n_partners_off_table = count_bits(partners & ~TABLE)
    n_pairs_needed = count_bits(same_on_table) - n_partners_off_table
    spare_pairs = max_pairs(same_on_table | only(place), pairs) - n_pairs_needed
    if place >= HAND_COLUMN:  # it is counted as if it were discarded, and would need a pair too
        spare_pairs -= 1
    spare_pairs_without_it = max_pairs(same_on_table & ~only(place), pairs) - n_pairs_needed

    counts[FEW_WAYS] = _PLENTY - (n_pairs + n_partners_off_table)
    counts[FEW_PAIRS] = _PLENTY - spare_pairs
    counts[FEW_PAIRS_WITHOUT_IT] = _PLENTY - spare_pairs_without_it


@kernel
def count_draws(draw: int, same_draws: int, partner_draws: int, counts: np.ndarray) -> None:
    """Write the counts that need an open stock.

    Args:
        draw: the card's draw, or NO_DRAW if it is not in the stock.
        same_draws: the draws of the card's rank.
        partner_draws: the draws of its partners' rank.
        counts: the array to write to.
    """
    # These shifts make bit 0 the draw after this card, which for NO_DRAW is the next draw.
    later_same = same_draws >> (draw + 1)
    later_partners = partner_draws >> (draw + 1)
    earlier_partners = partner_draws & bits_below(max(draw, 0))

    counts[IN_STOCK] = draw != NO_DRAW
    counts[DRAW] = max(draw, 0)
    counts[DRAWS_TO_SAME] = lowest_bit(later_same) if later_same else NEVER
    counts[DRAWS_TO_PARTNER] = lowest_bit(later_partners) if later_partners else NEVER
    counts[DRAWS_TO_LAST_PARTNER] = _highest_bit(later_partners) if later_partners else NEVER
    counts[PARTNERS_TO_COME] = count_bits(later_partners)
    if earlier_partners:
        counts[DRAWS_SINCE_PARTNER] = draw - 1 - _highest_bit(earlier_partners)
    else:
        counts[DRAWS_SINCE_PARTNER] = NEVER


@kernel
def _highest_bit(bits: int) -> int:
    """Return the highest member of a set that is not empty."""
    while without_lowest_bit(bits):
        bits = without_lowest_bit(bits)
    return lowest_bit(bits)
