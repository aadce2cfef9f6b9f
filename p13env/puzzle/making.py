"""Finding puzzles: positions on winning lines, taken so that no cheap trick beats chance."""

import random
from collections import Counter
from collections.abc import Iterator

import numpy as np

from p13env.engine.layout import DISCARD, KING
from p13env.game.first_sight import best_at_first_sight
from p13env.game.state import State
from p13env.notation.positions import typed_position
from p13env.plain.view import decode
from p13env.puzzle.puzzle import LEVELS, Puzzle, posed
from p13env.solver import can_win, solve, winning_actions
from p13env.solver.relaxed import find_safe_moves, new_relaxed

# By level, so many of those in `_scores_of_tricks`. On the first, common sense may score.
_TRICKS_DEFEATED = {1: 0, 2: 2, 3: 2, 4: 2, 5: 3}
_WALKS_A_DEAL = 4
_SLACK = 2  # puzzles that a trick may be behind chance. Far behind, its opposite would score


def find_puzzles(
    task: str, level: int, deals: Iterator[int], rng: random.Random, taken: set[str]
) -> Iterator[Puzzle]:
    """At most one from each deal. However many are asked for, no trick is ahead of chance.

    Two deals can end alike, so no position in `taken` is used, and each new one is added to it.
    """
    leads, first_moves_lead = np.zeros(_TRICKS_DEFEATED[level]), 0.0  # over chance
    workspace = new_relaxed()
    for deal in deals:
        for state, winning in _candidates(State(deal, task=task), LEVELS[level], rng):
            order = np.flatnonzero(state.mask()).tolist()
            chance = len(winning) / len(order)
            gains = _scores_of_tricks(state, winning, workspace)[: len(leads)] - chance
            if not _is_level(leads + gains) or len(solve(state).actions) not in LEVELS[level]:
                continue
            if (position := typed_position(decode(state.observation()))) in taken:
                continue
            rng.shuffle(order)
            while not _is_level(first_moves_lead + (order[0] in winning) - chance):
                rng.shuffle(order)
            leads += gains
            first_moves_lead += (order[0] in winning) - chance
            taken.add(position)
            yield posed(task, deal, level, position, order, winning)
            break


def _is_level(leads: np.ndarray | float) -> bool:
    return bool(np.all((leads <= 0) & (leads >= -_SLACK)))


def _candidates(
    start: State, lengths: range, rng: random.Random
) -> Iterator[tuple[State, list[int]]]:
    """With their winning actions. Random moves that keep the win soon leave little to spare."""
    for _ in range(_WALKS_A_DEAL * can_win(start)):
        state, within = start, []
        while (fewest := fewest_moves(state)) >= lengths.start:
            within += [state] * (fewest in lengths)
            state = next(filter(can_win, _children(state, rng)))
        rng.shuffle(within)
        for state in within:
            if 2 * len(winning := winning_actions(state)) <= state.mask().sum():
                yield state, winning


def _children(state: State, rng: random.Random) -> Iterator[State]:
    actions = np.flatnonzero(state.mask()).tolist()
    rng.shuffle(actions)
    for action in actions:
        after = state.copy()
        after.step(action)
        yield after


def fewest_moves(state: State) -> int:
    """No win is shorter: a move for each card in the hand or stock, and for what those leave."""
    view = decode(state.observation())
    loose, pyramid = Counter(view.hand + view.stock), Counter(sum(view.pyramid, ()))
    unmatched = [max(pyramid[rank] - loose[KING - rank], 0) for rank in range(KING + 1)]
    pairs = sum(max(unmatched[low], unmatched[KING - low]) for low in range(1, 7))
    return loose.total() + pyramid[KING] + pairs


def _scores_of_tricks(state: State, winning: list[int], workspace: np.ndarray) -> np.ndarray:
    """What these can expect: any removal, `greedy`, and `careful`, which first counts the cards."""
    seen, mask, safe = state.observation(), state.mask(), np.zeros(1, np.int64)
    find_safe_moves(workspace, state._memory, safe)
    removals = np.flatnonzero(mask[:DISCARD] if mask[:DISCARD].any() else mask)
    counted = safe >> np.arange(len(mask)) & 1
    greedy, careful = (best_at_first_sight(seen, allowed) in winning for allowed in (mask, counted))
    return np.array([np.isin(removals, winning).mean(), greedy, careful])
