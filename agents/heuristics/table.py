"""The questions that the advice in `tips.py` asks about the cards on the table.

A card is its rank, from 1 (ace) to 13 (king). Two cards pair if they add up to 13, so the *partner*
of a rank is `KING - rank`. The pyramid's *rows* are counted from the apex, from 0, and its *slots*
are numbered row by row. *Lane* i is the diagonal made of card i of every row that has one, so it
starts in row i. A lane's lowest card is *free* if nothing covers it.

The game is one that was rebuilt from an observation, so its stock is simply the unseen cards.
"""

from typing import NamedTuple

from p13env.toolkit.compiled import (
    Game,
    count_bits,
    count_rank,
    has_bit,
    kernel,
    lowest_slot,
    rank_of,
    top_rank,
    wide,
)
from p13env.toolkit.layout import (
    COVERING_SLOTS,
    DISCARD,
    FIRST_LANE,
    HAND_KING,
    HAND_LANE,
    HAND_TOP,
    KIND_OF,
    KING,
    LANE_KING,
    LANE_LANE,
    LAST_LANE,
    LOWEST_SLOT,
    PYRAMID_SIZE,
    ROW_OF_SLOT,
    TOP_KING,
    TOP_LANE,
)

NO_CARD = 0


class Move(NamedTuple):
    """What an action does in one position.

    Attributes:
        kind: Where its cards come from, such as `HAND_LANE`.
        rank: The card that its kind names first.
        first_lane: The lane that it takes a card from, if it takes any from the pyramid.
        last_lane: The other lane of a `LANE_LANE` pair. For other kinds it is the same lane.
    """

    kind: int
    rank: int
    first_lane: int
    last_lane: int


@kernel
def move_of(game: Game, action: int) -> Move:
    """Return the move that a legal action makes."""
    kind = wide(KIND_OF[action])
    first_lane = wide(FIRST_LANE[action])
    if kind == DISCARD:
        rank = action - DISCARD + 1
    elif kind == HAND_LANE:
        rank = KING - wide(game["free"][first_lane])
    elif kind == HAND_TOP:
        rank = KING - top_rank(game)
    elif kind == HAND_KING:
        rank = KING
    elif takes_from_pile(kind):
        rank = top_rank(game)
    else:
        rank = wide(game["free"][first_lane])
    return Move(kind, rank, first_lane, wide(LAST_LANE[action]))


@kernel
def takes_from_pyramid(kind: int) -> bool:
    """Return whether moves of this kind remove a card of the pyramid."""
    return kind in (HAND_LANE, TOP_LANE, LANE_LANE, LANE_KING)


@kernel
def takes_from_pile(kind: int) -> bool:
    """Return whether moves of this kind remove the top of the pile."""
    return kind in (TOP_LANE, HAND_TOP, TOP_KING)


@kernel
def count_in_hand(game: Game, rank: int) -> int:
    """Return how many cards of this rank are in the hand."""
    return count_rank(wide(game["hands"][0]), rank)


@kernel
def count_unseen(game: Game, rank: int) -> int:
    """Return how many cards of this rank are in the stock or in other hands."""
    return count_rank(wide(game["in_stock"]), rank)


@kernel
def count_in_pyramid(game: Game, rank: int) -> int:
    """Return how many cards of this rank are in the pyramid."""
    return count_bits(game["pyramid_slots"][rank])


@kernel
def count_outside(game: Game, rank: int) -> int:
    """Return how many cards of this rank remain outside the pyramid."""
    in_pile = count_bits(game["pile_places"][rank])
    return in_pile + count_in_hand(game, rank) + count_unseen(game, rank)


@kernel
def free_row(game: Game, lane: int) -> int:
    """Return the row of a lane's lowest card."""
    return lane + wide(game["heights"][lane]) - 1


@kernel
def lies_in(game: Game, rank: int, slot: int) -> bool:
    """Return whether a slot of the pyramid holds a card of this rank."""
    return has_bit(wide(game["pyramid_slots"][rank]), slot)


@kernel
def lowest_row(game: Game, rank: int) -> int:
    """Return the lowest row that holds this rank, or -1 if none does."""
    row = -1
    for slot in range(PYRAMID_SIZE):
        if lies_in(game, rank, slot):
            row = wide(ROW_OF_SLOT[slot])
    return row


@kernel
def is_free(game: Game, rank: int) -> bool:
    """Return whether a card of this rank is free in the pyramid."""
    return bool(game["free_lanes"][rank] != 0)


@kernel
def can_be_removed(game: Game, rank: int) -> bool:
    """Return whether a card is a king, or has a partner in the hand, free or on the pile's top."""
    if rank == NO_CARD:
        return False
    if rank == KING:
        return True
    partner = KING - rank
    return count_in_hand(game, partner) > 0 or is_free(game, partner) or top_rank(game) == partner


@kernel
def is_short_of_partners(game: Game, rank: int) -> bool:
    """Return whether the pyramid has more of this rank than there are partners outside it."""
    return count_in_pyramid(game, rank) > count_outside(game, KING - rank)


@kernel
def is_key(game: Game, rank: int) -> bool:
    """Return whether the pyramid needs every card of this rank that is outside it."""
    return count_in_pyramid(game, KING - rank) >= count_outside(game, rank)


@kernel
def can_pair_in_pyramid(game: Game, slot: int, partner: int) -> bool:
    """Return whether some partner of a slot's card neither covers it nor is covered by it."""
    for other in range(PYRAMID_SIZE):
        if lies_in(game, partner, other):
            covers_it = has_bit(COVERING_SLOTS[slot], other)
            is_covered_by_it = has_bit(COVERING_SLOTS[other], slot)
            if not (covers_it or is_covered_by_it):
                return True
    return False


@kernel
def is_saved_for_another(game: Game, rank: int, lane: int) -> bool:
    """Return whether other pyramid cards need this rank more than a lane's free card does.

    They do if they can pair with no card in the pyramid, and are enough to use up all the cards of
    this rank that are outside it.
    """
    hard_to_pair = 0
    for slot in range(PYRAMID_SIZE):
        is_another = lies_in(game, KING - rank, slot) and slot != lowest_slot(game, lane)
        if is_another and not can_pair_in_pyramid(game, slot, rank):
            hard_to_pair += 1
    return hard_to_pair >= count_outside(game, rank)


@kernel
def height_after(game: Game, move: Move, lane: int) -> int:
    """Return the number of cards that a move leaves in a lane."""
    height = wide(game["heights"][lane])
    loses_a_card = takes_from_pyramid(move.kind) and lane in (move.first_lane, move.last_lane)
    return height - 1 if loses_a_card else height


@kernel
def uncovered_in_lane(game: Game, move: Move, lane: int) -> int:
    """Return the rank that a move sets free in a lane, or `NO_CARD`."""
    height = height_after(game, move, lane)
    has_free_card = height > max(height_after(game, move, lane + 1), 0)
    was_free_before = height == game["heights"][lane] and game["free"][lane] != NO_CARD
    if has_free_card and not was_free_before:
        return rank_of(game["cards"][LOWEST_SLOT[lane, height]])
    return NO_CARD


@kernel
def uncovered_on_pile(game: Game, move: Move) -> int:
    """Return the rank that a move uncovers on the pile, or `NO_CARD`."""
    pile_size = wide(game["pile_size"])
    if takes_from_pile(move.kind) and pile_size > 1:
        return rank_of(game["pile"][pile_size - 2])
    return NO_CARD
