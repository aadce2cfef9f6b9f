"""Finding the move that lost a winnable game."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.layout import DISCARD
from ..game.state import State, positions_of
from ..plain.moves import ACTION_KINDS
from . import solve

KINDS = {
    "wrong pair": "a pair that left the pyramid without the partners it needed",
    "early pair": "a pair that counting allows, but that drew or used a card at the wrong time",
    "buried card": "a discard that put a needed card provably out of reach",
    "early draw": "a discard where a removal would have kept the win",
    "wrong discard": "a discard where another discard would have kept the win",
    "spent king": "a king removed that could have kept the game live for the last discards",
}


class LosingMove(NamedTuple):
    move: int  # counted from 1
    action: int
    better_action: int
    kind: str
    proved: bool  # if not, the solver ran out of budget just after it, and a later move may be it


def find_losing_move(start: State, actions: Sequence[int], budget: int) -> LosingMove | None:
    """The first move after which no win was left. None if no win is found before any move."""
    states = positions_of(start, actions)
    # With no budget the solver gives the relaxed check's answer. Most games die by that.
    lost = [solve(state, budget=0).verdict == "unwinnable" for state in states]
    if not any(lost):
        return None
    first_counted_out = int(np.argmax(lost))
    won_at, lost_at, better, proved = -1, first_counted_out, 0, True
    probe = lost_at - 1
    while lost_at - won_at > 1:  # a win that is left after a move was there before it
        found = solve(states[probe], budget=budget)
        if found.verdict == "winnable":
            won_at, better = probe, found.actions[0]
        else:
            lost_at, proved = probe, found.verdict == "unwinnable"
        probe = (won_at + lost_at + 1) // 2
    if won_at < 0:
        return None
    action = actions[won_at]
    return LosingMove(lost_at, action, better, _kind(action, better, lost[lost_at]), proved)


def _kind(action: int, better: int, counted_out: bool) -> str:
    if action >= DISCARD:
        if counted_out:
            return "buried card"
        return "wrong discard" if better >= DISCARD else "early draw"
    if ACTION_KINDS[action].endswith("king"):
        return "spent king"
    return "wrong pair" if counted_out else "early pair"
