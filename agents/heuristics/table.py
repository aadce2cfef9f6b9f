"""The questions that the advice in `tips.py` asks about the cards on the table.

A card is its rank, from 1 (ace) to 13 (king). Two cards pair if they add up to 13, so the *partner*
of a rank is `KING - rank`. The pyramid's *rows* are counted from the apex, from 0. *Lane* i is the
diagonal made of card i of every row that has one, so it starts in row i. A lane's lowest card is
*free* if nothing covers it.
"""

from p13env import Move
from p13env.toolkit.game import PlayerView, check_whole
from p13env.toolkit.layout import KING, LANES

# A place in the pyramid, as (row, lane). It is a plain tuple since every move builds dozens.
Place = tuple[int, int]


def one_covers_the_other(first: Place, second: Place) -> bool:
    """Return whether one place must be cleared before the other, so that they can never pair."""
    upper_place, lower_place = sorted((first, second))
    upper_row, upper_lane = upper_place
    lower_row, lower_lane = lower_place
    rows_apart = lower_row - upper_row
    return upper_lane <= lower_lane <= upper_lane + rows_apart


class CardTable:
    """One position, indexed for the questions below.

    Args:
        view: What the player sees.
        has_opponents: Whether other players are competing for the same cards.

    Attributes:
        outside: The ranks of all the cards that remain outside the pyramid.
        places: For each rank, its places in the pyramid, from the apex down.
        heights: The number of cards in each lane. A last, empty lane gives every real one a
            neighbour on its right.
        cards_left: The number of cards in the pyramid.

    Raises:
        InputError: If the view hides cards, so that they cannot be counted.
    """

    def __init__(self, view: PlayerView, has_opponents: bool) -> None:
        check_whole(view)
        self.view = view
        self.has_opponents = has_opponents
        self.outside = view.pile + view.hand + view.unseen
        self.places: list[list[Place]] = [[] for _ in range(KING + 1)]
        self.heights = [0] * (LANES + 1)
        for row, ranks in enumerate(view.pyramid):
            for lane, rank in enumerate(ranks):
                if rank:  # 0 is a place whose card has been removed
                    self.places[rank].append((row, lane))
                    self.heights[lane] += 1
        self.cards_left = sum(self.heights)

    def free_row(self, lane: int) -> int:
        """Return the row of a lane's lowest card."""
        return lane + self.heights[lane] - 1

    def lowest_row(self, rank: int) -> int:
        """Return the lowest row that holds this rank, or -1 if none does."""
        places = self.places[rank]
        if not places:
            return -1
        row, _ = places[-1]
        return row

    def is_in_play(self, rank: int) -> bool:
        """Return whether this rank is in the hand, free in the pyramid or on top of the pile."""
        view = self.view
        return rank in view.hand or rank in view.free or rank in view.pile[-1:]

    def is_short_of_partners(self, rank: int) -> bool:
        """Return whether the pyramid has more of this rank than there are partners outside it."""
        return len(self.places[rank]) > self.outside.count(KING - rank)

    def is_key(self, rank: int) -> bool:
        """Return whether the pyramid needs every card of this rank that is outside it."""
        return len(self.places[KING - rank]) >= self.outside.count(rank)

    def is_saved_for_another(self, rank: int, lane: int) -> bool:
        """Return whether other pyramid cards need this rank more than a lane's free card does.

        They do if they can pair with no card in the pyramid, and are enough to use up all the
        cards of this rank that are outside it.
        """
        free_place = (self.free_row(lane), lane)
        hard_to_pair = 0
        for place in self.places[KING - rank]:
            if place == free_place:
                continue
            if all(one_covers_the_other(place, partner) for partner in self.places[rank]):
                hard_to_pair += 1
        return hard_to_pair >= self.outside.count(rank)

    def uncovered_by(self, move: Move) -> list[int]:
        """Return the ranks that a move brings into play, in the pyramid and on the pile."""
        # Removing a card can free the one above it in its own lane, or in the lane on its left.
        heights_after = self.heights.copy()
        nearby_lanes = set()
        for lane in move.lanes:
            heights_after[lane] -= 1
            nearby_lanes.add(lane)
            if lane > 0:
                nearby_lanes.add(lane - 1)

        ranks = []
        for lane in nearby_lanes:
            has_free_card = heights_after[lane] > heights_after[lane + 1]
            was_free_before = lane not in move.lanes and self.view.free[lane] != 0
            if has_free_card and not was_free_before:
                row = lane + heights_after[lane] - 1
                ranks.append(self.view.pyramid[row][lane])

        pile = self.view.pile
        if "top" in move.kind and len(pile) > 1:
            ranks.append(pile[-2])
        return ranks
