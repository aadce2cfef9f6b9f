"""`tips`: the six pieces of advice that come with the game.

Each piece gives a move points, and the move with the most is played.
"""

from collections.abc import Callable, Iterable

import numpy as np

from p13agents.heuristics.table import Table
from p13env import Move, decode
from p13env.toolkit.game import moves_in
from p13env.toolkit.support import check_choice


def bottom_first(move: Move, table: Table) -> float:
    """Clear the bottom rows first, and keep the ranks that they need."""
    if move.kind == "discard":
        return -table.lowest_row(13 - move.ranks[0])
    return max((table.free_row(lane) for lane in move.lanes), default=0)


def keep_keys(move: Move, table: Table) -> float:
    """Hold a hand card that a covered, hard-to-pair card will need."""
    if move.kind == "discard":
        return -2 * table.is_key(move.ranks[0])
    if move.kind == "hand-top":
        return -30 * table.is_key(move.ranks[0])
    if move.kind in ("hand-pyramid", "top-pyramid"):
        return -30 * table.is_saved_for_another(move.ranks[0], move.lanes[0])
    return 0


def control_discard(move: Move, table: Table) -> float:
    """Discard what you can pair next, don't bury what you need, and don't feed an opponent."""
    if move.kind != "discard":
        return 3 * ("top" in move.kind)  # using the top digs out what is buried
    partner = 13 - move.ranks[0]
    if table.has_opponents:  # they move next, and would get the pair
        return -table.view.unseen.count(partner) - 8 * (partner in (0, *table.view.free))
    return 6 * (partner in table.view.hand) + table.view.unseen.count(partner) / 2


def king_timing(move: Move, table: Table) -> float:
    """Remove at once a king that blocks others; keep a harmless one until nothing else can go."""
    if not move.kind.endswith("king"):
        return 0
    blocks = {
        "pyramid-king": table.cards_left > 1,
        "top-king": len(table.view.pile) > 1,
        "hand-king": bool(table.view.unseen),  # it takes the place of a draw
    }
    return 50 if blocks[move.kind] else -15


def look_ahead(move: Move, table: Table) -> float:
    """Ask what a move uncovers, and whether you can pair that."""
    return 2 * sum(rank == 13 or table.in_reach(13 - rank) for rank in table.uncovered_by(move))


def hand_first(move: Move, table: Table) -> float:
    """Prefer pairs that use the hand, since they draw a card, unless a table pair is vital."""
    if move.kind == "pyramid-pyramid":
        return 10 * table.is_short_of_partners(move.ranks[0])
    return move.kind in ("hand-pyramid", "hand-top")


REMOVAL = 20  # with no advice at all, any removal comes before any discard
ADVICE: dict[str, Callable[[Move, Table], float]] = {
    "bottom-first": bottom_first,
    "keep-keys": keep_keys,
    "control-discard": control_discard,
    "king-timing": king_timing,
    "look-ahead": look_ahead,
    "hand-first": hand_first,
}


class Tips:
    """Follows all the advice, except the pieces named in `without`."""

    __module__ = "p13agents.heuristics"

    def __init__(self, without: Iterable[str] = (), has_opponents: bool = False) -> None:
        self.without = [without] if isinstance(without, str) else list(without)
        for name in self.without:
            check_choice("a piece of advice", name, ADVICE)
        self.has_opponents = has_opponents

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        table = Table(decode(observation), self.has_opponents)
        advice = [piece for name, piece in ADVICE.items() if name not in self.without]

        def points(move: Move) -> float:
            return REMOVAL * (move.kind != "discard") + sum(piece(move, table) for piece in advice)

        return max(moves_in(table.view, mask), key=points).action
