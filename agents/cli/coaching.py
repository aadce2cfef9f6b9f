"""What the game in the terminal tells a person about their play: hints, and why a game was lost.

An *exact chance* is a move's chance to win under the best play that does not know the stock's
order. It can be worked out only near the end of a game. Elsewhere a hint comes from the agent
`search`, and a loss is explained by the solver, which knows the stock.
"""

import numpy as np

from p13agents.cli.advice import EXACT_BUDGET
from p13agents.heuristics.lookahead import safe_mask
from p13agents.search import Search
from p13agents.support.wording import chance_in_words, move_in_words
from p13env import State
from p13env.toolkit.game import replay_states
from p13env.toolkit.solver import FairPlay, LosingMove, find_losing_move

_HINT_EFFORT = 100  # the most samples of the stock that the search draws for a hint


def hint_for(state: State) -> str:
    """Return a hint on the next move, in one or two sentences."""
    rules = state.rules
    exact_chances = _exact_chances(state)
    if exact_chances is not None:
        best_action = int(np.nanargmax(exact_chances))
        best_chance = exact_chances[best_action]
        if best_chance > 0:
            move = move_in_words(state, best_action)
            return f"Hint: {move}. Its exact chance to win is {chance_in_words(best_chance)}."

    # Under the sight "top", a hint comes from one who remembers every card that was shown.
    sight = "standard" if rules.sight == "top" else None
    observation = state.observation(sight=sight)
    search = Search(rules, effort=_HINT_EFFORT)
    move = move_in_words(state, search(observation, state.mask()))

    every_chance_is_zero = exact_chances is not None
    has_no_safe_move = rules.players == 1 and not safe_mask(observation, rules).any()
    if every_chance_is_zero or has_no_safe_move:
        return f"Hint: {move}. The game can no longer be won, so this is for the score."
    return f"Hint: {move}."


def explain_loss(start: State, actions: list[int]) -> str:
    """Say at which of its actions a solo game was lost, and whether the player was to blame."""
    losing_move = find_losing_move(start, actions)
    if losing_move is None:
        return "This deal could not be won, however it was played."

    earlier_actions = actions[: losing_move.move - 1]  # moves are counted from 1
    position = replay_states(start, earlier_actions)[-1]
    move = move_in_words(position, losing_move.action)
    return (
        "This deal could have been won. "
        f"It was lost at move {losing_move.move} of {len(actions)}, {move}. "
        f"{_assess_losing_move(position, losing_move)}"
    )


def _assess_losing_move(position: State, losing_move: LosingMove) -> str:
    """Say whether the move that lost the game in this position was a blunder or bad luck."""
    exact_chances = _exact_chances(position)
    if exact_chances is None:
        better_move = move_in_words(position, losing_move.better_action)
        assessment = f"This would have kept the win: {better_move}."
        if position.rules.sight != "open":
            assessment += " Yours may have been a fair bet."
        return assessment

    best_action = int(np.nanargmax(exact_chances))
    best_chance = exact_chances[best_action]
    played_chance = exact_chances[losing_move.action]
    played_in_words = chance_in_words(played_chance)
    if played_chance == best_chance:
        return f"That was bad luck: no move had a better chance than its {played_in_words}."
    return (
        f"That was a blunder, with an exact chance of {played_in_words}. "
        f"This had {chance_in_words(best_chance)}: {move_in_words(position, best_action)}."
    )


def _exact_chances(state: State) -> np.ndarray | None:
    """Return each action's exact chance, with NaN for a masked one.

    There are none at a table, with an open stock, or where they would take too long to work out.
    """
    if state.rules.players > 1 or state.rules.sight == "open":
        return None
    return FairPlay(EXACT_BUDGET).values_in_reach(state)
