"""Moves: actions with names, so that nobody needs the table of action numbers.

An *action* is a number from 0 to 57. A *move* is what an action does in one position: its kind and
its cards. Cards come from the hand, from the *top* of the pile, or from the pyramid. *Lane* c of
the pyramid holds the cards at position c of their rows. Only its lowest card can be uncovered, or
*free*, so a lane names a free card.
"""

import functools
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from p13env.engine import layout
from p13env.engine.layout import ACTION_LANES, ACTIONS, DISCARD, KING
from p13env.plain.actions import as_action
from p13env.plain.cards import NO_CARD, RANK_NAMES
from p13env.plain.view import PlayerView, decode
from p13env.support.errors import InputError

Kind = Literal[
    "hand-pyramid",
    "top-pyramid",
    "pyramid-pyramid",
    "pyramid-king",
    "hand-top",
    "hand-king",
    "top-king",
    "discard",
]


class _KindLayout(NamedTuple):
    """Where a kind of move begins among the actions, and where each of its cards comes from."""

    first_action: int
    sources: tuple[str, ...]


# In the order of their actions.
_KINDS: dict[Kind, _KindLayout] = {
    "hand-pyramid": _KindLayout(layout.HAND_LANE, sources=("hand", "pyramid")),
    "top-pyramid": _KindLayout(layout.TOP_LANE, sources=("top", "pyramid")),
    "pyramid-pyramid": _KindLayout(layout.LANE_LANE, sources=("pyramid", "pyramid")),
    "pyramid-king": _KindLayout(layout.LANE_KING, sources=("pyramid",)),
    "hand-top": _KindLayout(layout.HAND_TOP, sources=("hand", "top")),
    "hand-king": _KindLayout(layout.HAND_KING, sources=("hand",)),
    "top-king": _KindLayout(layout.TOP_KING, sources=("top",)),
    "discard": _KindLayout(DISCARD, sources=("hand",)),
}


def _kind_of(action: int) -> Kind:
    """Return the last kind that begins at or before an action."""
    return next(kind for kind in reversed(_KINDS) if _KINDS[kind].first_action <= action)


ACTION_KINDS: list[Kind] = [_kind_of(action) for action in range(ACTIONS)]


@dataclass(frozen=True)
class Move:
    """One move: what an action does in a position.

    It prints in words, such as "pair hand 5 with pyramid 8". `p13env.legal_moves` lists the moves
    of a position, and `Move.from_action` gives one.

    Attributes:
        kind: where its cards come from. A pair is "hand-pyramid", "top-pyramid", "pyramid-pyramid"
            or "hand-top", and a king alone is "pyramid-king", "hand-king" or "top-king". A
            "discard" puts a hand card on the pile.
        lanes: the lanes, from 0 to 6, of the pyramid cards that it takes.
        ranks: the ranks of its one or two cards, in the order in which `kind` names them.
        action: the action that plays it, from 0 to 57.
    """

    __module__ = "p13env"

    kind: Kind
    lanes: tuple[int, ...]
    ranks: tuple[int, ...]
    action: int

    @staticmethod
    def from_action(action: int, observation: np.ndarray) -> "Move":
        """Return the move that a legal action makes.

        Args:
            action: an action, from 0 to 57.
            observation: the position before the move, of shape (780,), or (848,) at a table.

        Returns:
            The move.

        Raises:
            InputError: if the observation is not valid, or lacks the cards that the action needs.
        """
        view = decode(observation)
        move = move_in(view, as_action(action))
        if not _is_possible(move, view):
            raise InputError(f"action {action} is not legal in this observation: check the mask")
        return move

    def __str__(self) -> str:
        return describe_move(self, [RANK_NAMES[rank] for rank in self.ranks])


def legal_moves(observation: np.ndarray, mask: np.ndarray) -> list[Move]:
    """List the moves that a mask allows.

    Args:
        observation: one observation, of shape (780,), or (848,) at a table.
        mask: its action mask, of shape (58,), such as `info["action_mask"]`.

    Returns:
        The legal moves, in the order of their actions.

    Raises:
        InputError: if the observation is not valid, or the mask has the wrong shape.
    """
    return moves_in(decode(observation), mask)


def moves_in(view: PlayerView, mask: np.ndarray) -> list[Move]:
    """List the moves that a mask allows, as `legal_moves` does, for a decoded observation."""
    mask = np.asarray(mask)
    if mask.shape != (ACTIONS,):
        raise InputError(f"expected a mask of shape ({ACTIONS},), not {mask.shape}")
    (actions,) = mask.nonzero()
    return [move_in(view, action) for action in actions.tolist()]


def move_in(view: PlayerView, action: int) -> Move:
    """Return the move that an action would make in a position, with no check that it is legal."""
    top_rank = view.pile[-1] if view.pile else NO_CARD
    free_ranks = [view.free[lane] for lane in ACTION_LANES[action]]
    return _make_move(action, top_rank, *free_ranks)


@functools.cache
def _make_move(action: int, top_rank: int, *free_ranks: int) -> Move:
    """Make an action's move from the ranks on top of the pile and in the action's lanes."""
    kind = ACTION_KINDS[action]
    ranks: tuple[int, ...]
    match kind:
        case "hand-pyramid":
            (free_rank,) = free_ranks
            ranks = (KING - free_rank, free_rank)
        case "top-pyramid":
            ranks = (top_rank, *free_ranks)
        case "pyramid-pyramid" | "pyramid-king":
            ranks = free_ranks
        case "hand-top":
            ranks = (KING - top_rank, top_rank)
        case "hand-king":
            ranks = (KING,)
        case "top-king":
            ranks = (top_rank,)
        case "discard":
            ranks = (action - DISCARD + 1,)  # the first discard is the ace's
    return Move(kind=kind, lanes=ACTION_LANES[action], ranks=ranks, action=action)


def _is_possible(move: Move, view: PlayerView) -> bool:
    """Return whether a move's cards are in play and, for a removal, add up to 13."""
    if NO_CARD in move.ranks:
        return False
    for source, rank in zip(sources(move), move.ranks, strict=True):
        if source == "hand" and rank not in view.hand:
            return False
    return move.kind == "discard" or sum(move.ranks) == KING


def move_with_rank(action: int, first_rank: int) -> Move:
    """Rebuild a move that has been played, from its action and the rank of its first card."""
    kind = ACTION_KINDS[action]
    is_pair = len(_KINDS[kind].sources) == 2
    ranks = (first_rank, KING - first_rank) if is_pair else (first_rank,)
    return Move(kind=kind, lanes=ACTION_LANES[action], ranks=ranks, action=action)


def sources(move: Move) -> tuple[str, ...]:
    """Return where each of a move's cards comes from: "hand", "top" or "pyramid"."""
    return _KINDS[move.kind].sources


def describe_move(move: Move, card_names: list[str]) -> str:
    """Put a move into words, with these names for its cards."""
    if move.kind == "discard":
        return f"discard {card_names[0]}"
    cards = [f"{source} {name}" for source, name in zip(sources(move), card_names, strict=True)]
    if len(cards) == 1:
        return f"remove {cards[0]}"
    first, second = cards
    return f"pair {first} with {second}"
