"""Finding the move that lost a winnable game."""

from collections.abc import Sequence
from typing import NamedTuple

from p13env.engine.layout import DISCARD
from p13env.game.state import State, positions_of
from p13env.plain.moves import ACTION_KINDS
from p13env.solver.analysis import analysis_of
from p13env.solver.depth_first import UNWINNABLE, WINNABLE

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
    better_action: int  # the first of `winning_actions`, so a removal if there is one
    kind: str
    proved: bool  # if not, a budget ran out just after it, and a later move may be it
    winning_actions: Sequence[int] = ()  # all that keep the win; with a budget, those proved to


def find_losing_move(
    start: State, actions: Sequence[int], budget: int | None = None
) -> LosingMove | None:
    """The first move after which no win was left.

    None if the game was never winnable or is not lost, or if a `budget`, which is for each
    position, was too small to tell.
    """
    states, analysis = positions_of(start, actions), analysis_of(start, fresh=budget is not None)
    # A budget of 0 gives the relaxed check's answer. Most games die by that.
    counted_out = [analysis.verdict(state, 0) == UNWINNABLE for state in states]
    if not any(counted_out) and analysis.verdict(states[-1], budget) != UNWINNABLE:
        return None
    won_at, lost_at, proved = -1, [*counted_out[:-1], True].index(True), True
    probe = lost_at - 1
    while lost_at - won_at > 1:  # a win that is left after a move was there before it
        verdict = analysis.verdict(states[probe], budget)
        if verdict == WINNABLE:
            won_at = probe
        else:
            lost_at, proved = probe, verdict == UNWINNABLE
        probe = (won_at + lost_at + 1) // 2
    if won_at < 0:
        return None
    action, winning = actions[won_at], analysis.winning_actions(states[won_at], budget)
    if not winning or action in winning:  # the budget was too small
        return None
    kind = _kind(action, winning[0], counted_out[lost_at])
    return LosingMove(lost_at, action, winning[0], kind, proved, winning)


def _kind(action: int, better: int, counted_out: bool) -> str:
    if action >= DISCARD:
        if counted_out:
            return "buried card"
        return "wrong discard" if better >= DISCARD else "early draw"
    if ACTION_KINDS[action].endswith("king"):
        return "spent king"
    return "wrong pair" if counted_out else "early pair"
