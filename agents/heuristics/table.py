"""The questions that the advice asks about the table."""

from p13env import Move
from p13env.toolkit.game import PlayerView, check_whole

Place = tuple[int, int]  # row, position


def one_covers_the_other(first: Place, second: Place) -> bool:
    (upper_row, upper), (lower_row, lower) = sorted((first, second))
    return upper <= lower <= upper + lower_row - upper_row


class Table:
    def __init__(self, view: PlayerView, has_opponents: bool) -> None:
        check_whole(view)
        self.view = view
        self.has_opponents = has_opponents
        self.outside = view.pile + view.hand + view.unseen
        self.places: list[list[Place]] = [[] for _ in range(14)]  # by rank, apex first
        self.heights = [0] * 8  # by lane
        for row, ranks in enumerate(view.pyramid):
            for lane, rank in enumerate(ranks):
                if rank:
                    self.places[rank].append((row, lane))
                    self.heights[lane] += 1
        self.cards_left = sum(self.heights)

    def free_row(self, lane: int) -> int:
        return lane + self.heights[lane] - 1

    def lowest_row(self, rank: int) -> int:
        """The lowest row that holds this rank; -1 for none."""
        return self.places[rank][-1][0] if self.places[rank] else -1

    def in_reach(self, rank: int) -> bool:
        return rank in self.view.hand + self.view.free + self.view.pile[-1:]

    def is_short_of_partners(self, rank: int) -> bool:
        """Whether the pyramid has more of this rank than there are partners outside it."""
        return len(self.places[rank]) > self.outside.count(13 - rank)

    def is_key(self, rank: int) -> bool:
        """Whether the pyramid needs every card of this rank that is outside it."""
        return len(self.places[13 - rank]) >= self.outside.count(rank)

    def is_saved_for_another(self, rank: int, lane: int) -> bool:
        """Whether covered cards with no partner in the pyramid need this rank more than a lane."""
        hard_to_pair = [
            place
            for place in self.places[13 - rank]
            if place != (self.free_row(lane), lane)
            and all(one_covers_the_other(place, partner) for partner in self.places[rank])
        ]
        return len(hard_to_pair) >= self.outside.count(rank)

    def uncovered_by(self, move: Move) -> list[int]:
        """The ranks that a move brings into play."""
        heights = [height - (lane in move.lanes) for lane, height in enumerate(self.heights)]
        near = {other for lane in move.lanes for other in (lane - 1, lane) if other >= 0}
        ranks = [
            self.view.pyramid[lane + heights[lane] - 1][lane]
            for lane in near
            if heights[lane] > heights[lane + 1]
            and (lane in move.lanes or not self.view.free[lane])
        ]
        return ranks + list(self.view.pile[-2:-1] if "top" in move.kind else ())
