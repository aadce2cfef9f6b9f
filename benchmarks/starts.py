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
from typing import NamedTuple

import numpy as np

import p13agents
from p13agents.heuristics import greedy
from p13agents.heuristics.lookahead import safe_masks
from p13env import TEST_DEALS, VALIDATION_DEALS, Rules, State, States, decode, fair_values
from p13env.game import starts
from p13env.plain.cards import RANK_NAMES
from p13env.plain.position import Position
from p13env.solver.fair import FairPlay
from p13env.tabular import Model


class Plan(NamedTuple):
    ranks: range  # all four cards of each are in play
    rows: int
    states: range


PLANS = {
    "tiny": Plan(range(5, 9), 4, range(800, 1300)),
    "small": Plan(range(4, 10), 5, range(80_000, 130_000)),
}
SETS = {
    "test": (TEST_DEALS, starts.HELD_OUT_POSITIONS),
    "validation": (VALIDATION_DEALS, starts.HELD_OUT_POSITIONS),
    "train": (range(3_000_000_000, 4_000_000_000), 8000),
}
HAND2 = Rules(hand_size=2)
GAMES_AT_ONCE = 250


def teaching_position(plan: Plan) -> str:
    """The first deal of these ranks whose first move matters, and on which greedy play is poor."""
    rng, size = np.random.default_rng(0), plan.rows * (plan.rows + 1) // 2
    while True:
        cards = [RANK_NAMES[rank] for rank in rng.permutation([*plan.ranks] * 4)]
        slots = iter(cards[:size] + ["."] * 28)
        rows = [" " * (7 - n) + " ".join(itertools.islice(slots, n)) for n in range(1, 8)]
        removed = [RANK_NAMES[rank] for rank in range(1, 14) if rank not in plan.ranks]
        text = "\n".join(["pyramid:", *rows, f"pile: {cards[size]}", f"hand: {cards[size + 1]}"])
        text += "\nremoved:" + f"\n  {' '.join(removed)}" * 4
        state = State.parse(text, hand_size=1)
        values = fair_values(state.observation(), hand_size=1)
        best = np.nanmax(values)
        if not (0.5 <= best <= 0.85 and 0 < np.nanmin(values) < 0.8 * best):
            continue
        mdp = Model(state)
        if len(mdp.masks) in plan.states:
            seen = zip(mdp.observations, mdp.masks, strict=True)
            policy = [greedy(observation, mask) if mask.any() else 0 for observation, mask in seen]
            if 0 < mdp.value_of(policy) <= best * 2 / 3:
                return text


def late_positions(deals: Sequence[int], task: str, stock: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each deal's number, and the first observation with this stock in `ppo`'s game of it."""
    agent = p13agents.load("ppo", task=task)
    for first in range(0, len(deals), GAMES_AT_ONCE):
        numbers = deals[first : first + GAMES_AT_ONCE]
        games = States(State(number, task=task) for number in numbers)
        while True:
            observations = games.observations(np.int8)
            unseen = observations.reshape(-1, 13, 60)[:, :, 56:].sum((1, 2))
            if not (are_early := unseen > stock).any():
                break
            early = games[are_early]
            early.step(agent.act(observations[are_early], early.masks()))
            games[are_early] = early
        yield from zip(numbers, observations, strict=True)


def endgames(deals: range, count: int) -> dict[str, list]:
    found: dict[str, list] = {"deals": [], "decks": [], "wins": []}
    for number, seen in late_positions(deals, "hand2", starts.ENDGAME_STOCK):
        if not safe_masks(seen[None], HAND2).any():
            continue
        view = decode(seen)
        position = Position.of_ranks(sum(view.pyramid, ()), view.pile, [view.hand], view.unseen)
        if 0 < (chance := FairPlay().best_chance(State._live(position, HAND2))) < 1:
            found["deals"].append(number)
            found["decks"].append(starts.as_late_deck(position).tobytes().hex())
            found["wins"].append(round(chance * math.factorial(starts.ENDGAME_STOCK)))
        if len(found["deals"]) == count:
            return found
    raise SystemExit(f"these deals give fewer than {count} positions")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=[*PLANS, "endgame"])
    task = parser.parse_args().task
    if task in PLANS:
        print(teaching_position(PLANS[task]))
    else:
        sets = {name: endgames(*SETS[name]) for name in SETS}
        text = json.dumps({"format": starts.FORMAT, "sets": sets})
        starts.ENDGAMES.write_bytes(lzma.compress(text.encode(), preset=9))
