"""Proofs of what can be won, with the stock's order known."""

from dataclasses import dataclass
from typing import Any, Literal

from p13env.game.deal import DealLike
from p13env.game.state import State
from p13env.plain.variant import rules_from, with_sight
from p13env.solver.analysis import analysis_of
from p13env.solver.depth_first import WINNABLE
from p13env.support.errors import InputError, check_integer, short_repr

Verdict = Literal["winnable", "unwinnable", "unknown"]

_VERDICTS: tuple[Verdict, ...] = ("unwinnable", "winnable", "unknown")  # by the kernels' codes


@dataclass(frozen=True)
class Solution:
    """`actions` is the winning line, and is empty unless the verdict is "winnable"."""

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
    """Find a winning line, or prove that there is none, from a deal or a solo `State`.

    The rules default to the state's, or to the standard ones; `sight` changes nothing. The verdict
    is "unknown" only if a `budget` is given, and that many nodes were not enough.
    """
    budget = check_budget(budget)
    state = _start(deal, {"goal": goal, "hand_size": hand_size, "task": task, "sight": sight})
    analysis = analysis_of(state, fresh=True)  # so that the line does not depend on earlier work
    verdict, line = analysis.solve(state, budget)
    return Solution(_VERDICTS[verdict], tuple(line), analysis.nodes)


def winning_actions(state: State) -> list[int]:
    """Every legal action after which a solo game can still be won, in order.

    Questions about one game share their work, most of all if earlier positions are asked first.
    """
    return analysis_of(_solo(state, "winning_actions")).winning_actions(state)


def can_win(state: State) -> bool:
    """Whether a solo game is won, or can still be. It shares its work as `winning_actions` does."""
    return analysis_of(_solo(state, "can_win")).verdict(state) == WINNABLE


def check_budget(budget: Any, name: str = "budget") -> int | None:
    return None if budget is None else check_integer(name, budget, 0)


def _solo(state: State, function: str) -> State:
    if not isinstance(state, State):
        raise InputError(f"{function}() takes a State, not {short_repr(state)}: pass State(deal)")
    if state.rules.players > 1:
        raise InputError(f"{function}() is for solo games, and this state is a table's")
    return state


def _start(deal: DealLike | State, options: dict[str, Any]) -> State:
    if not isinstance(deal, State):
        return State(deal, **options)
    own = _solo(deal, "solve").rules
    given = {name: value for name, value in options.items() if value is not None}
    asked = rules_from(given if "task" in given else own.as_dict() | given)
    if with_sight(asked, own.sight) != own:
        raise InputError(f"the state has its own rules ({own}): leave the options out")
    return deal
