"""The compiled core of the agent `search`: trying each candidate move in the same samples.

A *sample* is the game with its stock shuffled. Each sample votes on each move, with a value from 0
to 1 that says how easily a short depth-first search wins after that move. Backtracking makes use of
the sampled stock, which a real player will not see. So a win has the value 1 only if it came
straight, and less for every wrong turn on the way.

This is compiled by numba. `wide` reads a small field of a record as a 64-bit integer.
"""

import numpy as np

from p13env.toolkit.compiled import (
    GAME,
    SEARCH,
    WINNABLE,
    advance,
    descend,
    entry,
    is_legal,
    move_priority,
    occupied_slots,
    random_word,
    shuffle,
    wide,
)

_NODE_BUDGET = 100  # a sample that is not won within this many positions counts as lost
_VALUE_AFTER_BACKTRACKING = 0.6
_WRONG_TURNS_TO_HALVE_VALUE = 20
_ERA_MASK = 2**35 - 1  # an era wraps round, so that it fits its bits of a position's key
# The search can add seeded noise to the order in which it tries moves. Here it adds none.
_NO_NOISE = 0
_NOISE_SEED = 0


@entry
def add_votes(
    workspace: np.ndarray,
    refuted_table: np.ndarray,
    memory: np.ndarray,
    actions: np.ndarray,
    seed: int,
    first_sample: int,
    stop_sample: int,
    value_sums: np.ndarray,
    appeals: np.ndarray,
) -> None:
    """Try each action in a range of samples, and add up its values.

    Args:
        workspace: The search's working memory, from `new_search`.
        refuted_table: Its table of the positions that are known to be lost, from `new_table`.
        memory: The engine's memory for the game. Its stock is shuffled in place.
        actions: The candidate actions. Any that is not legal is skipped.
        seed: The seed of the shuffles.
        first_sample: The number of the first sample.
        stop_sample: One more than the number of the last sample.
        value_sums: Each action's total so far, of shape (58,), which is added to.
        appeals: An array of shape (58,) that receives the solver's guess at each action.
    """
    search = workspace.view(SEARCH)[0]
    game = memory.view(GAME)[0]
    for sample in range(first_sample, stop_sample):
        shuffle(game["cards"], wide(game["next_card"]), random_word(seed, sample))
        for action in actions:
            if not is_legal(game, action):
                continue
            appeals[action] = move_priority(game, action, occupied_slots(game))

            # A new era voids all that the table holds, so that no move learns from another.
            search["era"] = (wide(search["era"]) + 1) & _ERA_MASK
            search["games"][0] = game  # the search starts from the first of its games
            advance(search["games"][0], action)
            verdict = descend(search, refuted_table, _NODE_BUDGET, _NO_NOISE, _NOISE_SEED)
            if verdict != WINNABLE:
                continue

            # A wrong turn is a position that looked winnable, and is not on the winning line.
            wrong_turns = wide(search["hopeful"]) - wide(search["line_length"])
            if wrong_turns == 0:
                value_sums[action] += 1.0
            else:
                discount = 1 + wrong_turns / _WRONG_TURNS_TO_HALVE_VALUE
                value_sums[action] += _VALUE_AFTER_BACKTRACKING / discount
