"""Finding the move that lost a winnable game.

The *losing move* is the first after which no win was left, with the stock's order known. A position
is *plainly lost* if the solver can tell so with a budget of 0. That is mostly by the relaxed check,
which only counts cards.
"""

from collections.abc import Sequence
from typing import NamedTuple

from p13env.engine.layout import DISCARD
from p13env.game.state import State, replay_states
from p13env.plain.moves import ACTION_KINDS
from p13env.solver.analysis import analysis_of
from p13env.solver.depth_first import UNWINNABLE, WINNABLE

# Each kind of losing move, with the words in which reports explain it.
LOSING_MOVE_KINDS = {
    "wrong pair": "a pair that left the pyramid without the partners it needed",
    "early pair": "a pair that counting allows, but that drew or used a card at the wrong time",
    "buried card": "a discard that put a needed card provably out of reach",
    "early draw": "a discard where a removal would have kept the win",
    "wrong discard": "a discard where another discard would have kept the win",
    "spent king": "a king removed that could have kept the game live for the last discards",
}


class LosingMove(NamedTuple):
    """The move that lost a game.

    Attributes:
        move: Its number in the game, counted from 1.
        action: The action that was played.
        better_action: The first of `winning_actions`, which is a removal if any of them is.
        kind: One of the keys of `LOSING_MOVE_KINDS`.
        proved: False if a budget ran out just after this move, so that a later move may be the
            real losing one.
        winning_actions: All the actions that would have kept the win. With a budget, those that
            were proved to.
    """

    move: int
    action: int
    better_action: int
    kind: str
    proved: bool
    winning_actions: Sequence[int] = ()


def find_losing_move(
    start: State, actions: Sequence[int], budget: int | None = None
) -> LosingMove | None:
    """Find the first move of a solo game after which no win was left.

    Args:
        start: The position from which the game was played. It is not changed.
        actions: The moves that were played.
        budget: The most nodes to use for each position, or None for no limit.

    Returns:
        The losing move. It is None if the game was never winnable or is not lost, or if the budget
        was too small to tell.
    """
    states = replay_states(start, actions)  # states[n] is the position after n moves
    # What a budget is enough for must not depend on earlier work.
    analysis = analysis_of(start, fresh=budget is not None)

    # Find a lost position. Most games have one that is plainly lost.
    plainly_lost = [analysis.verdict(state, budget=0) == UNWINNABLE for state in states]
    if any(plainly_lost):
        first_lost = plainly_lost.index(True)
    elif analysis.verdict(states[-1], budget) == UNWINNABLE:
        first_lost = len(states) - 1
    else:
        return None

    # A win that is left after a move was there before it, so bisect for the last winnable
    # position. The one just before the lost one is tried first.
    last_winnable = -1
    proved = True
    probe = first_lost - 1
    while first_lost - last_winnable > 1:
        verdict = analysis.verdict(states[probe], budget)
        if verdict == WINNABLE:
            last_winnable = probe
        else:
            first_lost = probe
            proved = verdict == UNWINNABLE
        probe = (last_winnable + first_lost + 1) // 2
    if last_winnable < 0:
        return None

    action = actions[last_winnable]
    winning_actions = analysis.winning_actions(states[last_winnable], budget)
    budget_was_too_small = not winning_actions or action in winning_actions
    if budget_was_too_small:
        return None
    better_action = winning_actions[0]
    return LosingMove(
        move=first_lost,
        action=action,
        better_action=better_action,
        kind=_classify(action, better_action, plainly_lost[first_lost]),
        proved=proved,
        winning_actions=winning_actions,
    )


def _classify(action: int, better_action: int, left_plainly_lost: bool) -> str:
    """Return a losing move's kind, as a key of `LOSING_MOVE_KINDS`."""
    is_discard = action >= DISCARD
    if is_discard:
        if left_plainly_lost:
            return "buried card"
        better_is_discard = better_action >= DISCARD
        return "wrong discard" if better_is_discard else "early draw"
    if ACTION_KINDS[action].endswith("king"):
        return "spent king"
    return "wrong pair" if left_plainly_lost else "early pair"
