"""What a person is told about their play: hints, and afterwards where a game was decided.

An *exact chance* is a move's chance to win under the best play that does not know the stock's
order. It can be worked out on the ladder, and near the end of other games. Elsewhere a hint comes
from the agent `search`. The solver, which knows the stock, finds the move that lost a game.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from p13agents.heuristics.lookahead import safe_mask
from p13agents.playing.advice import SAMPLES, exact_budget, rank_moves
from p13agents.search import Search
from p13agents.support.wording import chance_in_words, move_in_words
from p13env import State
from p13env.toolkit.game import replay_states
from p13env.toolkit.solver import FairPlay, LosingMove, find_losing_move

_HINT_EFFORT = 100  # the most samples of the stock that the search draws for a hint
# An estimated chance that is this far below the best is taken for a blunder. That is several
# standard errors, and leaves room for the estimates' being those of a simple player.
_CLEAR_GAP = 0.05
_LEAST_REGRET = 0.01  # a move that gives away less of the exact chance is not worth a lesson

Cause = Literal["blunder", "bad luck", "probably a blunder", "probably bad luck"]


class Hint(NamedTuple):
    """A good action, and one or two sentences on it."""

    action: int
    text: str


class Lesson(NamedTuple):
    """A move of a finished game that is worth another look.

    Attributes:
        move: Its number in the game, counted from 1.
        position: The position in which it was played.
        action: The action that was played.
        better_action: An action to play in its place.
        cause: Whether the player was to blame. That is only probable if it rests on estimates.
        text: What it cost, in one or two sentences.
    """

    move: int
    position: State
    action: int
    better_action: int
    cause: Cause
    text: str


class Loss(NamedTuple):
    """Why a game was lost.

    Attributes:
        summary: Whether its deal could have been won, and where it was lost.
        lesson: The move that lost it, or None if the deal could not be won.
    """

    summary: str
    lesson: Lesson | None

    def __str__(self) -> str:
        return f"{self.summary} {self.lesson.text}" if self.lesson else self.summary


def hint_for(state: State) -> Hint:
    """Return a hint on the next move. It never depends on the order of a hidden stock."""
    rules = state.rules
    exact_chances = _exact_chances(state, FairPlay(exact_budget(rules)))
    if exact_chances is not None:
        best_action = int(np.nanargmax(exact_chances))
        best_chance = exact_chances[best_action]
        if best_chance > 0:
            move = move_in_words(state, best_action)
            text = f"Hint: {move}. Its exact chance to win is {chance_in_words(best_chance)}."
            return Hint(best_action, text)

    # Under the sight "top", a hint comes from one who remembers every card that was shown.
    sight = "standard" if rules.sight == "top" else None
    observation = state.observation(sight=sight)
    search = Search(rules, effort=_HINT_EFFORT)
    action = int(search(observation, state.mask()))
    text = f"Hint: {move_in_words(state, action)}."

    every_chance_is_zero = exact_chances is not None
    has_no_safe_move = rules.players == 1 and not safe_mask(observation, rules).any()
    if every_chance_is_zero or has_no_safe_move:
        text += " The game can no longer be won, so this is for the score."
    return Hint(action, text)


def explain_loss(start: State, actions: Sequence[int]) -> Loss:
    """Find at which of its actions a solo game was lost, and whether the player was to blame."""
    losing_move = find_losing_move(start, actions)
    if losing_move is None:
        return Loss("This deal could not be won, however it was played.", lesson=None)

    earlier_actions = actions[: losing_move.move - 1]  # moves are counted from 1
    position = replay_states(start, earlier_actions)[-1]
    move = move_in_words(position, losing_move.action)
    summary = (
        "This deal could have been won. "
        f"It was lost at move {losing_move.move} of {len(actions)}, {move}."
    )
    return Loss(summary, _assess_losing_move(position, losing_move))


def exact_blunders(start: State, actions: Sequence[int]) -> list[Lesson]:
    """Return the moves of a solo game that gave away much exact chance, the costliest first.

    The game is gone through from its end, as far back as exact chances are in reach.
    """
    positions = replay_states(start, actions)
    fair_play = FairPlay(exact_budget(start.rules))
    regret_by_lesson = {}
    for index in reversed(range(len(actions))):
        position = positions[index]
        chances = _exact_chances(position, fair_play)
        if chances is None:
            break
        action = actions[index]
        best_action = int(np.nanargmax(chances))
        regret = chances[best_action] - chances[action]
        if regret >= _LEAST_REGRET:
            text = _describe_blunder(position, best_action, chances[action], chances[best_action])
            lesson = Lesson(index + 1, position, action, best_action, "blunder", text)
            regret_by_lesson[lesson] = regret
    return sorted(regret_by_lesson, key=regret_by_lesson.__getitem__, reverse=True)


def _assess_losing_move(position: State, losing_move: LosingMove) -> Lesson:
    """Judge the move that lost the game in this position by what the player could know."""

    def lesson(cause: Cause, better_action: int, text: str) -> Lesson:
        return Lesson(losing_move.move, position, losing_move.action, better_action, cause, text)

    winning_action = losing_move.better_action
    winning_move = move_in_words(position, winning_action)
    what_would_have_won = f"This would have kept the win: {winning_move}."
    advice = rank_moves(position, SAMPLES)
    best = advice.moves[0]
    played = next(move for move in advice.moves if move["action"] == losing_move.action)
    gap = best["win_chance"] - played["win_chance"]

    if advice.chance_of == "fair":
        if gap > 0:
            text = _describe_blunder(
                position, best["action"], played["win_chance"], best["win_chance"]
            )
            return lesson("blunder", best["action"], text)
        chance = chance_in_words(played["win_chance"])
        text = f"That was bad luck: no move had a better chance than its {chance}."
        return lesson("bad luck", winning_action, text)

    if played["provably_lost"]:
        text = f"That was a blunder: the cards shown prove that it loses. {what_would_have_won}"
        return lesson("blunder", winning_action, text)

    chance = chance_in_words(played["win_chance"], decimals=0)
    if gap < _CLEAR_GAP:
        text = f"That was probably bad luck: no move clearly beat its estimated chance of {chance}."
        return lesson("probably bad luck", winning_action, f"{text} {what_would_have_won}")
    best_chance = chance_in_words(best["win_chance"], decimals=0)
    text = (
        f"That was probably a blunder: it left an estimated chance of {chance}. "
        f"The best move had {best_chance}: {move_in_words(position, best['action'])}."
    )
    return lesson("probably a blunder", best["action"], text)


def _describe_blunder(position: State, best_action: int, chance: float, best_chance: float) -> str:
    """Compare the exact chance of a move that was played with that of the best action."""
    best_move = move_in_words(position, best_action)
    return (
        f"That was a blunder: it left an exact chance of {chance_in_words(chance)}. "
        f"The best move had {chance_in_words(best_chance)}: {best_move}."
    )


def _exact_chances(state: State, fair_play: FairPlay) -> np.ndarray | None:
    """Return each action's exact chance, with NaN for a masked one.

    There are none at a table, with an open stock, or where they would take too long to work out.
    """
    if state.rules.players > 1 or state.rules.sight == "open":
        return None
    return fair_play.values_in_reach(state)
