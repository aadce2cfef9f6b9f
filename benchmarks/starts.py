"""Choose the positions of the tasks in mid-game.

    python benchmarks/starts.py tiny      # prints the position, for p13env/game/starts.py
    python benchmarks/starts.py small
    python benchmarks/starts.py endgame   # writes p13env/game/endgames.json.xz, in ten minutes

The shipped positions are part of their ids. Other positions need new ids.
"""

import argparse
import itertools
import json
import lzma
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import p13agents
from p13agents.heuristics import greedy
from p13agents.heuristics.lookahead import safe_masks
from p13env import TEST_DEALS, VALIDATION_DEALS, Rules, State, States, decode, fair_values
from p13env.engine.layout import KING, ROW_SIZE, UNSEEN_COLUMN
from p13env.game import starts
from p13env.plain.cards import RANK_NAMES
from p13env.plain.position import Position
from p13env.solver.fair import FairPlay
from p13env.tabular import Model

PYRAMID_ROWS = 7
SUITS = 4
HAND2 = Rules(hand_size=2)
GAMES_AT_ONCE = 250


class TeachingTask(NamedTuple):
    """What is asked of the one position of a tabular task."""

    ranks: range  # all four cards of each are in play
    rows: int  # of the pyramid
    n_states: range  # in its whole model


TEACHING_TASKS = {
    "tiny": TeachingTask(ranks=range(5, 9), rows=4, n_states=range(800, 1300)),
    "small": TeachingTask(ranks=range(4, 10), rows=5, n_states=range(80_000, 130_000)),
}
# For each set of `endgame`, the deals to search and the number of positions to take from them.
ENDGAME_SETS = {
    "test": (TEST_DEALS, starts.HELD_OUT_POSITIONS),
    "validation": (VALIDATION_DEALS, starts.HELD_OUT_POSITIONS),
    "train": (range(3_000_000_000, 4_000_000_000), 8000),
}


def teaching_position(task: TeachingTask) -> str:
    """Find the first deal whose first move matters, and on which greedy play is poor."""
    rng = np.random.default_rng(0)
    while True:
        text = random_position(task, rng)
        state = State.parse(text, hand_size=1)
        chances = fair_values(state.observation(), hand_size=1)
        best = np.nanmax(chances)
        worst = np.nanmin(chances)
        is_in_doubt = 0.5 <= best <= 0.85
        first_move_matters = 0 < worst < 0.8 * best
        if not (is_in_doubt and first_move_matters):
            continue
        mdp = Model(state)
        if len(mdp.masks) in task.n_states and 0 < greedy_chance(mdp) <= best * 2 / 3:
            return text


def random_position(task: TeachingTask, rng: np.random.Generator) -> str:
    """Deal the task's cards, and write the position as a person would type it."""
    ranks = rng.permutation(list(task.ranks) * SUITS)
    cards = (RANK_NAMES[rank] for rank in ranks)
    lines = ["pyramid:"]
    for row in range(1, PYRAMID_ROWS + 1):
        slots = itertools.islice(cards, row) if row <= task.rows else ["."] * row
        lines.append(" " * (PYRAMID_ROWS - row) + " ".join(slots))
    lines.append(f"pile: {next(cards)}")
    lines.append(f"hand: {next(cards)}")

    removed = [RANK_NAMES[rank] for rank in range(1, KING + 1) if rank not in task.ranks]
    lines.append("removed:")
    lines += ["  " + " ".join(removed)] * SUITS
    return "\n".join(lines)


def greedy_chance(mdp: Model) -> float:
    """Return the exact chance that `greedy` wins."""
    policy = np.zeros(len(mdp.masks), int)
    for state in np.flatnonzero(mdp.masks.any(axis=1)):
        policy[state] = greedy(mdp.observations[state], mdp.masks[state])
    return mdp.value_of(policy)


def late_positions(deals: Sequence[int], task: str, stock: int) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each deal's number, and the first observation with this stock in `ppo`'s game of it."""
    agent = p13agents.load("ppo", task=task)
    for first in range(0, len(deals), GAMES_AT_ONCE):
        numbers = deals[first : first + GAMES_AT_ONCE]
        games = States(State(number, task=task) for number in numbers)
        while True:
            observations = games.observations(np.int8)
            unseen_cards = observations.reshape(-1, KING, ROW_SIZE)[:, :, UNSEEN_COLUMN:]
            are_early = unseen_cards.sum(axis=(1, 2)) > stock
            if not are_early.any():
                break
            early_games = games[are_early]
            early_games.step(agent.act(observations[are_early], early_games.masks()))
            games[are_early] = early_games
        yield from zip(numbers, observations, strict=True)


def find_endgames(deals: range, count: int) -> dict[str, list[Any]]:
    """Find late positions that are neither won nor lost for sure, as the shipped file has them."""
    n_orders = math.factorial(starts.ENDGAME_STOCK)  # of the stock
    endgames: dict[str, list[Any]] = {"deals": [], "decks": [], "wins": []}
    for number, observation in late_positions(deals, "hand2", starts.ENDGAME_STOCK):
        is_provably_lost = not safe_masks(observation[None], HAND2).any()
        if is_provably_lost:
            continue
        view = decode(observation)
        pyramid = list(itertools.chain.from_iterable(view.pyramid))
        position = Position.of_ranks(pyramid, view.pile, [view.hand], view.unseen)
        chance = FairPlay().best_chance(State._live(position, HAND2))
        if 0 < chance < 1:
            endgames["deals"].append(number)
            endgames["decks"].append(starts.as_start_deck(position).tobytes().hex())
            endgames["wins"].append(round(chance * n_orders))
        if len(endgames["deals"]) == count:
            return endgames
    raise SystemExit(f"these deals give fewer than {count} positions")


def write_endgames() -> None:
    """Write the positions of `endgame` into the package."""
    sets = {name: find_endgames(deals, count) for name, (deals, count) in ENDGAME_SETS.items()}
    text = json.dumps({"format": starts.FORMAT, "sets": sets})
    starts.ENDGAMES.write_bytes(lzma.compress(text.encode(), preset=9))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=[*TEACHING_TASKS, "endgame"])
    chosen = parser.parse_args().task
    if chosen == "endgame":
        write_endgames()
    else:
        print(teaching_position(TEACHING_TASKS[chosen]))
