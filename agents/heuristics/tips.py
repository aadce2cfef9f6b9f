"""The agent `tips`: it follows the six pieces of advice that come with the game.

Each piece of advice gives every legal move some points, and the move with the most is played.

A move's `kind` names where its cards come from: the hand, the pyramid, or the top of the pile, as
in "hand-pyramid". Its `ranks` are those cards in the same order, and its `lanes` are the pyramid's
lanes that it takes from. `table.py` defines lanes and partners.
"""

from collections.abc import Callable, Iterable

import numpy as np

from p13agents.heuristics.table import CardTable
from p13env import Move, decode
from p13env.toolkit.game import moves_in
from p13env.toolkit.layout import KING
from p13env.toolkit.support import check_choice


def bottom_first(move: Move, table: CardTable) -> float:
    """Clear the bottom rows first, and keep the ranks that they need."""
    if move.kind == "discard":
        partner = KING - move.ranks[0]
        return -table.lowest_row(partner)
    return max(map(table.free_row, move.lanes), default=0)


def keep_keys(move: Move, table: CardTable) -> float:
    """Hold a hand card that a covered, hard-to-pair card will need."""
    rank = move.ranks[0]  # the card from the hand, or else from the top of the pile
    if move.kind == "discard":
        return -2 if table.is_key(rank) else 0
    if move.kind == "hand-top":
        return -30 if table.is_key(rank) else 0
    if move.kind in ("hand-pyramid", "top-pyramid"):
        (lane,) = move.lanes
        return -30 if table.is_saved_for_another(rank, lane) else 0
    return 0


def control_discard(move: Move, table: CardTable) -> float:
    """Discard what you can pair next, don't bury what you need, and don't feed an opponent."""
    if move.kind != "discard":
        digs_into_pile = "top" in move.kind
        return 3 if digs_into_pile else 0

    partner = KING - move.ranks[0]
    unseen_partners = table.view.unseen.count(partner)
    if table.has_opponents:  # they move next, and would get the pair
        is_king = move.ranks[0] == KING
        is_a_gift = is_king or partner in table.view.free
        if is_a_gift:
            return -8 - unseen_partners
        return -unseen_partners

    points = unseen_partners / 2
    if partner in table.view.hand:
        points += 6
    return points


def king_timing(move: Move, table: CardTable) -> float:
    """Remove at once a king that blocks others; keep a harmless one until nothing else can go."""
    if move.kind == "pyramid-king":
        blocks_others = table.cards_left > 1
    elif move.kind == "top-king":
        blocks_others = len(table.view.pile) > 1
    elif move.kind == "hand-king":
        blocks_others = len(table.view.unseen) > 0  # it takes the place of a draw
    else:
        return 0
    return 50 if blocks_others else -15


def look_ahead(move: Move, table: CardTable) -> float:
    """Ask what a move uncovers, and whether you can pair that."""
    points = 0
    for rank in table.uncovered_by(move):
        can_be_removed = rank == KING or table.is_in_play(KING - rank)
        if can_be_removed:
            points += 2
    return points


def hand_first(move: Move, table: CardTable) -> float:
    """Prefer pairs that use the hand, since they draw a card, unless a table pair is vital."""
    if move.kind == "pyramid-pyramid":
        is_vital = table.is_short_of_partners(move.ranks[0])
        return 10 if is_vital else 0
    uses_hand = move.kind in ("hand-pyramid", "hand-top")
    return 1 if uses_hand else 0


REMOVAL_POINTS = 20  # with no advice at all, any removal comes before any discard
ADVICE: dict[str, Callable[[Move, CardTable], float]] = {
    "bottom-first": bottom_first,
    "keep-keys": keep_keys,
    "control-discard": control_discard,
    "king-timing": king_timing,
    "look-ahead": look_ahead,
    "hand-first": hand_first,
}


class Tips:
    """Plays by the advice that comes with the game.

    Args:
        without: The pieces of advice to ignore, among "bottom-first", "keep-keys",
            "control-discard", "king-timing", "look-ahead" and "hand-first".
        has_opponents: Whether it plays against others, and so must not discard what they can use.

    Attributes:
        without: The names of the ignored pieces, as a list.
        has_opponents: Whether it plays against others.

    Raises:
        InputError: If a name in `without` is not a piece of advice.
    """

    __module__ = "p13agents.heuristics"

    def __init__(self, without: Iterable[str] = (), has_opponents: bool = False) -> None:
        self.without = [without] if isinstance(without, str) else list(without)
        for name in self.without:
            check_choice("a piece of advice", name, ADVICE)
        self.has_opponents = has_opponents

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Choose an action.

        Args:
            observation: One game's observation, of shape (780,).
            mask: Its action mask, of shape (58,).

        Returns:
            The legal action with the most points. A tie goes to the lowest action.

        Raises:
            InputError: If the observation hides cards, as it does under the sight "top".
        """
        table = CardTable(decode(observation), self.has_opponents)
        followed_advice = [piece for name, piece in ADVICE.items() if name not in self.without]

        def total_points(move: Move) -> float:
            points: float = 0 if move.kind == "discard" else REMOVAL_POINTS
            for piece in followed_advice:
                points += piece(move, table)
            return points

        best_move = max(moves_in(table.view, mask), key=total_points)
        return best_move.action
