"""Proofs of what can be won, with the stock's order known.

This module has the functions that users call. docs/solver.md explains the methods, which are in:

- `analysis`: runs the two methods in turn, and shares their work between questions.
- `depth_first`: the method that finds most wins. It uses `ordering`, `keys` and `relaxed`.
- `pushdown`: the method that decides the rest.
- `post_mortem`: finds the move that lost a game.
- `fair` and `expectimax`: exact chances where the stock's order is not known.
"""

from dataclasses import dataclass
from typing import Any, Literal

from p13env.game.deal import DealLike
from p13env.game.state import State
from p13env.plain.variant import rules_from, with_sight
from p13env.solver.analysis import analysis_of
from p13env.solver.depth_first import UNKNOWN, UNWINNABLE, WINNABLE
from p13env.support.errors import InputError, check_integer, short_repr

Verdict = Literal["winnable", "unwinnable", "unknown"]

_VERDICT_OF_CODE: dict[int, Verdict] = {
    UNWINNABLE: "unwinnable",
    WINNABLE: "winnable",
    UNKNOWN: "unknown",
}


@dataclass(frozen=True)
class Solution:
    """What `solve` found.

    Attributes:
        verdict: "winnable", "unwinnable", or "unknown" if the budget ran out.
        actions: The winning line. It is empty unless the verdict is "winnable".
        nodes: The work that it took: the number of positions visited and summaries made.
    """

    __module__ = "p13env"

    verdict: Verdict
    actions: tuple[int, ...]
    nodes: int


def solve(
    deal: DealLike | State,
    goal: str | None = None,
    hand_size: int | None = None,
    budget: int | None = None,
    *,
    task: str | None = None,
    sight: str | None = None,
) -> Solution:
    """Find a winning line, or prove that there is none, with the stock's order known.

    The rules default to the state's, or to the standard ones. The result does not depend on what
    was solved before.

    Args:
        deal: A `Deal`, or its number, text or ranks. Or a solo `State`, to solve from mid-game.
        goal: "standard", "pyramid" or "all".
        hand_size: The number of cards in the hand.
        budget: The most nodes to use. With None, the solver always decides.
        task: The name of a task, such as "hand2", in place of `goal` and `hand_size`.
        sight: It is accepted with the other rule options, and changes no verdict.

    Returns:
        The verdict and the winning line. The verdict is "unknown" only if the budget ran out.

    Raises:
        InputError: If the deal, an option or the budget is invalid, if the state is not a solo
            game's, or if the options contradict the state's own rules.
    """
    budget = check_budget(budget)
    options: dict[str, Any] = {"goal": goal, "hand_size": hand_size, "task": task, "sight": sight}
    if isinstance(deal, State):
        state = deal
        _check_solo(state, "solve")
        _check_same_rules(state, options)
    else:
        state = State(deal, **options)

    analysis = analysis_of(state, fresh=True)  # so that the line does not depend on earlier work
    verdict, line = analysis.solve(state, budget)
    return Solution(verdict=_VERDICT_OF_CODE[verdict], actions=tuple(line), nodes=analysis.nodes)


def winning_actions(state: State) -> list[int]:
    """Find every legal action after which a solo game can still be won.

    Questions about one game share their work, most of all if earlier positions are asked first.

    Args:
        state: The position. The solver knows its stock's order, whatever the sight.

    Returns:
        The actions, in increasing order. There are none if the game is over or cannot be won.

    Raises:
        InputError: If `state` is not the `State` of a solo game.
    """
    _check_solo(state, "winning_actions")
    return analysis_of(state).winning_actions(state)


def can_win(state: State) -> bool:
    """Return whether a solo game is won, or can still be. It shares work with `winning_actions`.

    Raises:
        InputError: If `state` is not the `State` of a solo game.
    """
    _check_solo(state, "can_win")
    return analysis_of(state).verdict(state) == WINNABLE


def check_budget(budget: Any, name: str = "budget") -> int | None:
    """Return a budget of nodes as an int, or None for no limit.

    Raises:
        InputError: If it is neither None nor a whole number from 0 up. The message calls it `name`.
    """
    if budget is None:
        return None
    return check_integer(name, budget, 0)


def _check_solo(state: State, function_name: str) -> None:
    """Refuse anything but a solo game's state."""
    if not isinstance(state, State):
        raise InputError(
            f"{function_name}() takes a State, not {short_repr(state)}: pass State(deal)"
        )
    if state.rules.players > 1:
        raise InputError(f"{function_name}() is for solo games, and this state is a table's")


def _check_same_rules(state: State, options: dict[str, Any]) -> None:
    """Refuse rule options that differ from a state's own in more than the sight."""
    given = {name: value for name, value in options.items() if value is not None}
    if "task" not in given:
        given = state.rules.as_dict() | given
    requested = with_sight(rules_from(given), state.rules.sight)
    if requested != state.rules:
        raise InputError(f"the state has its own rules ({state.rules}): leave the options out")
