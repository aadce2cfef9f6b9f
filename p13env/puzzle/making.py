"""Finding puzzles: positions on winning lines, chosen so that no cheap trick beats chance.

A trick is a way to answer without solving the puzzle, such as "always remove cards" or "take the
first listed move". Its lead is how many more of the puzzles so far it gets right than a random
legal move would. A position is accepted only if every lead stays at 0 or a little below.
"""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np

from p13env.engine.layout import DISCARD, KING
from p13env.game.first_sight import greedy_actions
from p13env.game.state import State
from p13env.notation.positions import format_position
from p13env.plain.view import decode
from p13env.puzzle.puzzle import LEVELS, Puzzle, make_puzzle
from p13env.solver import can_win, solve, winning_actions
from p13env.solver.relaxed import find_safe_moves, new_relaxed

# By level, the tricks of `_score_tricks` that must not beat chance. On level 1, common sense may.
_TRICKS_BY_LEVEL = {
    1: (),
    2: ("any removal", "greedy"),
    3: ("any removal", "greedy"),
    4: ("any removal", "greedy"),
    5: ("any removal", "greedy", "careful"),
}
_WALKS_PER_DEAL = 4
# How many puzzles a trick may be behind chance. If it were far behind, its opposite would score.
_MAX_DEFICIT = 2


def find_puzzles(
    task: str, level: int, deals: Iterator[int], rng: random.Random, taken: set[str]
) -> Iterator[Puzzle]:
    """Make at most one puzzle from each deal. However many are taken, no trick is ahead of chance.

    Args:
        task: "open3" or "open2".
        level: From 1 to 5.
        deals: The numbers of the deals to search.
        rng: Chooses the positions, and shuffles their moves.
        taken: Positions, as text, that must not be used. Each new one is added to it, since two
            deals can end alike.

    Yields:
        The puzzles.
    """
    win_lengths = LEVELS[level]
    tricks = _TRICKS_BY_LEVEL[level]
    trick_leads = np.zeros(len(tricks))
    first_move_lead = 0.0
    workspace = new_relaxed()

    for deal in deals:
        for state, winning in _find_candidates(State(deal, task=task), win_lengths, rng):
            order = _legal_actions(state)
            chance = len(winning) / len(order)
            scores = _score_tricks(state, winning, workspace)
            gains = np.array([scores[trick] - chance for trick in tricks])
            if not _is_near_chance(trick_leads + gains):
                continue
            # The candidate's level rests on a lower bound, so a win of that length must be found.
            if len(solve(state).actions) not in win_lengths:
                continue
            position = format_position(decode(state.observation()))
            if position in taken:
                continue

            # Shuffle the list of moves until the trick of taking the first is near chance too.
            rng.shuffle(order)
            while not _is_near_chance(first_move_lead + _score(order[0], winning) - chance):
                rng.shuffle(order)

            trick_leads += gains
            first_move_lead += _score(order[0], winning) - chance
            taken.add(position)
            yield make_puzzle(
                task=task, deal=deal, level=level, position=position, order=order, winning=winning
            )
            break


def _score(action: int, winning: list[int]) -> float:
    """Score an answer: 1 if it keeps the win, and 0 if not."""
    return 1.0 if action in winning else 0.0


def _is_near_chance(leads: np.ndarray | float) -> bool:
    """Tell whether no lead is above 0, or far below it."""
    return bool(np.all((leads <= 0) & (leads >= -_MAX_DEFICIT)))


def _legal_actions(state: State) -> list[int]:
    """List the legal actions, in order."""
    return np.flatnonzero(state.mask()).tolist()


def _find_candidates(
    start: State, win_lengths: range, rng: random.Random
) -> Iterator[tuple[State, list[int]]]:
    """Yield positions in which at least half of the moves lose, each with its winning actions.

    They come from random walks that keep the win, since such moves soon leave little to spare.
    """
    if not can_win(start):
        return
    for _ in range(_WALKS_PER_DEAL):
        positions = _walk(start, win_lengths, rng)
        rng.shuffle(positions)
        for state in positions:
            winning = winning_actions(state)
            n_legal = state.mask().sum()
            if 2 * len(winning) <= n_legal:
                yield state, winning


def _walk(state: State, win_lengths: range, rng: random.Random) -> list[State]:
    """Play random moves that keep the win, and list the positions with `fewest_moves` in range."""
    positions: list[State] = []
    while True:
        lower_bound = fewest_moves(state)
        if lower_bound < win_lengths.start:
            return positions
        if lower_bound in win_lengths:
            positions.append(state)
        state = next(child for child in _shuffled_children(state, rng) if can_win(child))


def _shuffled_children(state: State, rng: random.Random) -> Iterator[State]:
    """Yield the position after each legal move, in a random order."""
    actions = _legal_actions(state)
    rng.shuffle(actions)
    for action in actions:
        child = state.copy()
        child.step(action)
        yield child


def fewest_moves(state: State) -> int:
    """Compute a lower bound on the number of moves in a win, for a game with an open stock.

    Each card in the hand or the stock takes a move, and can clear one pyramid card with it. The
    other pyramid cards take a move for each king, and at best a move for each pair.
    """
    view = decode(state.observation())
    to_play = Counter(view.hand + view.stock)
    in_pyramid = Counter(chain.from_iterable(view.pyramid))

    n_moves = to_play.total() + in_pyramid[KING]
    for rank in range(1, KING // 2 + 1):
        partner = KING - rank
        ranks_left = in_pyramid[rank] - to_play[partner]
        partners_left = in_pyramid[partner] - to_play[rank]
        n_moves += max(ranks_left, partners_left, 0)
    return n_moves


def _score_tricks(state: State, winning: list[int], workspace: np.ndarray) -> dict[str, float]:
    """Compute each trick's expected score on a position.

    "any removal" removes cards at random, and discards only if it must. "greedy" and "careful" are
    the built-in agents. `careful` is `greedy` among the moves that counting cards finds safe.
    """
    observation = state.observation()
    mask = state.mask()

    removals = np.flatnonzero(mask[:DISCARD])
    if len(removals) == 0:
        removals = np.flatnonzero(mask)

    safe_bits = np.zeros(1, np.int64)  # receives a bit for each safe action
    find_safe_moves(workspace, state._memory, safe_bits)
    safe_mask = (safe_bits >> np.arange(len(mask))) & 1
    greedy, careful = greedy_actions(np.stack([observation] * 2), np.stack([mask, safe_mask]))

    return {
        "any removal": np.isin(removals, winning).mean(),
        "greedy": _score(greedy, winning),
        "careful": _score(careful, winning),
    }
