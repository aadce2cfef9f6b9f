"""What a replay says of each move: whether it kept the win, and its exact chance."""

from typing import Any

import numpy as np

from p13agents.evaluation.analysis.regrets import new_grader
from p13agents.evaluation.statistics.regret import graded_stock
from p13agents.support.wording import chance_in_words, move_in_words
from p13env import State
from p13env.toolkit.compiled import UNKNOWN, UNWINNABLE, WINNABLE
from p13env.toolkit.solver import LosingMove, analysis_of

_BUDGET = 200_000  # positions, for one legal move

Frame = dict[str, Any]


def grade_every_move(frames: list[Frame], states: list[State], actions: list[int]) -> None:
    """By the solver, which knows the stock. It stops at the first move that leaves no win."""
    analysis = analysis_of(states[0], fresh=True)
    is_lost, why = analysis.verdict(states[0], _BUDGET) == UNWINNABLE, "this deal has no win"
    for frame, state, played in zip(frames, states, actions, strict=False):
        if is_lost:
            frame["grade"] = why
            continue
        verdicts = {}
        for action in np.flatnonzero(state.mask()).tolist():
            (after := state.copy()).step(action)
            verdicts[action] = analysis.verdict(after, _BUDGET)
        found = list(verdicts.values())
        count = f"{'at least ' * (UNKNOWN in found)}{found.count(WINNABLE)} of {len(found)}"
        is_lost, why = verdicts[played] == UNWINNABLE, "no win was left"
        if verdicts[played] == WINNABLE:
            frame["grade"] = f"kept the win ({count} moves did)" if found[1:] else "the only move"
        elif is_lost and WINNABLE in found:
            frame["grade"] = f"left no win ({count} moves kept it)"
            frame["isWrong"] = state.rules.sight == "open"  # or else it may have been a fair bet
        else:
            frame["grade"] = "too hard to grade"


def mark_the_loss(frame: Frame, state: State, found: LosingMove, regret: float | None) -> None:
    """The move after which no win was left. `regret` is None where it was not graded."""
    is_hidden = state.rules.sight != "open"
    if regret == 0:
        frame["note"], why = "bad luck: a best move", "Bad luck: no move had a better chance."
    else:
        frame |= {"note": frame.get("note", "the losing move"), "isWrong": True}
        why = f"The losing move ({found.kind})."
        why += " It may have been a fair bet." * (is_hidden and regret is None)
    better = dict.fromkeys(move_in_words(state, action) for action in found.winning_actions)
    kept = "With this order of the stock, the" if is_hidden else "The"
    frame |= {"better": list(better), "why": f"{why} {kept} win was kept by:"}


def add_chances(frames: list[Frame], states: list[State], actions: list[int]) -> dict[int, float]:
    """Each late move's frame gets every legal move's exact chance. Returns their regrets."""
    rules, regrets = states[0].rules, {}
    grader, stock = new_grader(rules), graded_stock(rules) or 0
    for at, (state, played) in enumerate(zip(states, actions, strict=False)):
        chances = grader.values_in_reach(state) if len(state.stock) <= stock else None
        if chances is None or not (best := np.nanmax(chances)):
            continue
        regrets[at] = float(best - chances[played])
        legal = np.argsort(-chances, kind="stable")[: state.mask().sum()].tolist()
        frames[at]["chances"] = [
            [chance_in_words(chances[action]), move_in_words(state, action), action == played]
            for action in legal
        ]
        if regrets[at]:
            note = f"a blunder: it gave away {chance_in_words(regrets[at])}"
            frames[at] |= {"note": note, "isWrong": True}
    return regrets
