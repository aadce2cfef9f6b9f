"""What a replay says of each move: whether it kept the win, and its exact chance.

There are two ways to grade a move. The solver knows the stock's order, and tells whether a win is
still left. Fair play does not know it, and gives a late move's exact chance to win. A move's regret
is the best move's chance less its own, and a move with any regret is a blunder.

The functions here add their grades to a game's frames in place. A game has one frame and one state
for each action, and one more for its end.
"""

import numpy as np

from p13agents.evaluation.analysis.regrets import new_grader
from p13agents.evaluation.report.frames import Frame, MoveChance
from p13agents.evaluation.statistics.regret import graded_stock
from p13agents.support.wording import chance_in_words, move_in_words
from p13env import Move, State
from p13env.toolkit.compiled import UNKNOWN, UNWINNABLE, WINNABLE
from p13env.toolkit.game import scene_of
from p13env.toolkit.solver import LosingMove, analysis_of

_SOLVER_BUDGET = 200_000  # positions, for one legal move


def grade_every_move(frames: list[Frame], states: list[State], actions: list[int]) -> int | None:
    """Say of each move whether it kept the win. The solver stops at the first that leaves none.

    Returns:
        The number of the move that is proved to have given up the win, counted from 1, or None.
    """
    analysis = analysis_of(states[0], fresh=True)
    grade_once_lost = None
    if analysis.verdict(states[0], _SOLVER_BUDGET) == UNWINNABLE:
        grade_once_lost = "this deal has no win"

    losing_move = None
    for index, played in enumerate(actions):
        frame = frames[index]
        state = states[index]
        if grade_once_lost:
            frame["grade"] = grade_once_lost
            continue
        verdicts = {}
        for action in np.flatnonzero(state.mask()).tolist():
            next_state = state.copy()
            next_state.step(action)
            verdicts[action] = analysis.verdict(next_state, _SOLVER_BUDGET)
        _grade_move(frame, state, verdicts[played], list(verdicts.values()))
        if verdicts[played] == UNWINNABLE:
            grade_once_lost = "no win was left"
            if WINNABLE in verdicts.values():
                losing_move = index + 1
    return losing_move


def _grade_move(frame: Frame, state: State, verdict: int, legal_verdicts: list[int]) -> None:
    """Grade a move by the solver's verdict after it, and those after all the legal moves."""
    how_many_win = f"{legal_verdicts.count(WINNABLE)} of {len(legal_verdicts)}"
    if UNKNOWN in legal_verdicts:
        how_many_win = f"at least {how_many_win}"

    if verdict == WINNABLE and len(legal_verdicts) == 1:
        frame["grade"] = "the only move"
    elif verdict == WINNABLE:
        frame["grade"] = f"kept the win ({how_many_win} moves did)"
    elif verdict == UNWINNABLE and WINNABLE in legal_verdicts:
        frame["grade"] = f"left no win ({how_many_win} moves kept it)"
        # With a hidden stock, it may have been a fair bet.
        frame["isWrong"] = state.rules.sight == "open"
    else:
        frame["grade"] = "too hard to grade"


def say_who_knows_the_stock(frames: list[Frame]) -> None:
    """Tell the solver's grades from those of fair play, which can differ on a hidden stock."""
    for frame in frames:
        if "grade" not in frame:
            continue
        frame["grade"] = f"knowing the stock: {frame['grade']}"
        if "chances" in frame:
            frame["note"] = f"not knowing it: {frame.get('note', 'a best move')}"


def add_chances(frames: list[Frame], states: list[State], actions: list[int]) -> dict[int, float]:
    """Give each late move's frame the exact chance of every legal move.

    Returns:
        The regret of each move that was graded, by its index in `actions`.
    """
    rules = states[0].rules
    grader = new_grader(rules)
    largest_stock = graded_stock(rules) or 0

    regrets = {}
    for index, played in enumerate(actions):
        state = states[index]
        if len(state.stock) > largest_stock:
            continue
        chances = grader.values_in_reach(state)  # by action, with NaN for an illegal one
        if chances is None:  # The position is too large to grade.
            continue
        best_chance = np.nanmax(chances)
        if best_chance == 0:
            continue

        frame = frames[index]
        frame["chances"] = _chances_in_words(state, chances, played)
        regret = float(best_chance - chances[played])
        if regret:
            frame["note"] = f"a blunder, which gave away {chance_in_words(regret)}"
            frame["isWrong"] = True
        regrets[index] = regret
    return regrets


def _chances_in_words(state: State, chances: np.ndarray, played: int) -> list[MoveChance]:
    """Return each legal move with its chance, the best first."""
    n_legal = state.mask().sum()
    best_first = np.argsort(-chances, kind="stable")  # NaN sorts last.
    # These are the steps of `move_in_words`, whose first two serve every move.
    scene = scene_of(state)
    observation = state.observation()
    listed = []
    for action in best_first[:n_legal].tolist():
        move = scene.describe(Move.from_action(action, observation))
        listed.append(MoveChance(chance_in_words(chances[action]), move, action == played))
    return listed


def mark_losing_move(
    frame: Frame, state: State, losing_move: LosingMove, regret: float | None
) -> None:
    """Mark the move after which no win was left, and list those that would have kept it.

    Args:
        frame: The frame of that move.
        state: The position before it.
        losing_move: What the solver found.
        regret: The move's regret, or None if it was not graded by fair play.
    """
    stock_is_hidden = state.rules.sight != "open"
    if regret == 0:
        frame["note"] = "a best move, with bad luck"
        explanation = "Bad luck: no move had a better chance."
    else:
        frame.setdefault("note", "the losing move")
        frame["isWrong"] = True
        explanation = f"The losing move ({losing_move.kind})."
        if stock_is_hidden and regret is None:
            explanation += " It may have been a fair bet."

    better_moves = [move_in_words(state, action) for action in losing_move.winning_actions]
    frame["better"] = list(dict.fromkeys(better_moves))  # Two actions may read the same.
    if stock_is_hidden:
        frame["why"] = f"{explanation} With this order of the stock, the win was kept by:"
    else:
        frame["why"] = f"{explanation} The win was kept by:"
