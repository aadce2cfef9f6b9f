"""Actions as moves with names, so that nobody needs the table of action numbers."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from p13env.engine import layout
from p13env.engine.layout import ACTION_LANES, ACTIONS, DISCARD, KING
from p13env.plain.actions import as_action
from p13env.plain.cards import RANK_NAMES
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

# Each kind's first action, and where its cards come from.
_KINDS: dict[Kind, tuple[int, tuple[str, ...]]] = {
    "hand-pyramid": (layout.HAND_LANE, ("hand", "pyramid")),
    "top-pyramid": (layout.TOP_LANE, ("top", "pyramid")),
    "pyramid-pyramid": (layout.LANE_LANE, ("pyramid", "pyramid")),
    "pyramid-king": (layout.LANE_KING, ("pyramid",)),
    "hand-top": (layout.HAND_TOP, ("hand", "top")),
    "hand-king": (layout.HAND_KING, ("hand",)),
    "top-king": (layout.TOP_KING, ("top",)),
    "discard": (DISCARD, ("hand",)),
}
ACTION_KINDS: list[Kind] = [
    [kind for kind, (first, _) in _KINDS.items() if first <= action][-1]
    for action in range(ACTIONS)
]


@dataclass(frozen=True)
class Move:
    """One move. `ranks` are its cards, in the order of its `kind`; `lanes` its pyramid lanes."""

    __module__ = "p13env"

    kind: Kind
    lanes: tuple[int, ...]
    ranks: tuple[int, ...]
    action: int

    @staticmethod
    def from_action(action: int, observation: np.ndarray) -> "Move":
        """The move that a legal action makes in this observation."""
        view = decode(observation)
        move = move_in(view, as_action(action))
        from_hand = sources(move)[0] == "hand"
        adds_up = move.kind == "discard" or sum(move.ranks) == KING
        if not (all(move.ranks) and adds_up) or (from_hand and move.ranks[0] not in view.hand):
            raise InputError(f"action {action} is not legal in this observation: check the mask")
        return move

    def __str__(self) -> str:
        return words(self, [RANK_NAMES[rank] for rank in self.ranks])


def legal_moves(observation: np.ndarray, mask: np.ndarray) -> list[Move]:
    """The moves that the mask allows, in the order of their actions."""
    return moves_in(decode(observation), mask)


def moves_in(view: PlayerView, mask: np.ndarray) -> list[Move]:
    mask = np.asarray(mask)
    if mask.shape != (ACTIONS,):
        raise InputError(f"expected a mask of shape ({ACTIONS},), not {mask.shape}")
    return [move_in(view, action) for action in mask.nonzero()[0].tolist()]


def move_in(view: PlayerView, action: int) -> Move:
    lanes = ACTION_LANES[action]
    top = view.pile[-1] if view.pile else 0
    return _move(action, top, *[view.free[lane] for lane in lanes])


@functools.cache
def _move(action: int, top: int, *free: int) -> Move:
    kind = ACTION_KINDS[action]
    ranks: tuple[int, ...]
    match kind:
        case "hand-pyramid":
            ranks = (KING - free[0], free[0])
        case "top-pyramid" | "top-king":
            ranks = (top, *free)
        case "hand-top":
            ranks = (KING - top, top)
        case "hand-king":
            ranks = (KING,)
        case "discard":
            ranks = (action - DISCARD + 1,)
        case _:
            ranks = free
    return Move(kind, ACTION_LANES[action], ranks, action)


def move_with_rank(action: int, first_rank: int) -> Move:
    """A move that has been made, from the rank of the first card that it named."""
    kind = ACTION_KINDS[action]
    ranks = (first_rank, KING - first_rank)[: len(_KINDS[kind][1])]
    return Move(kind, ACTION_LANES[action], ranks, action)


def sources(move: Move) -> tuple[str, ...]:
    """Where each of a move's cards comes from: "hand", "top" or "pyramid"."""
    return _KINDS[move.kind][1]


def words(move: Move, names: list[str]) -> str:
    """A move in words, with these names for its cards."""
    if move.kind == "discard":
        return f"discard {names[0]}"
    cards = [f"{source} {name}" for source, name in zip(sources(move), names, strict=True)]
    return f"pair {cards[0]} with {cards[1]}" if len(cards) == 2 else f"remove {cards[0]}"
