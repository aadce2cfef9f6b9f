"""Solving many deals, through the runner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from p13env import Deal, State, solve
from p13env.game.deal import as_decks
from p13env.plain.variant import Rules, with_sight
from p13env.support.errors import errors_at

from ..runner import Runner
from ..runner.executors import call_again_if_killed
from ..runner.journal import key_of
from ..runner.worker import Caller

CHUNK = 50  # deals, at most
_FEWEST_CHUNKS = 50  # so that a short job of hard deals shows progress, and keeps it


@dataclass
class _Chunk:
    decks: np.ndarray
    rules: Rules
    budget: int | None
    after: Sequence[int]

    @property
    def key(self) -> str:
        return key_of("solve", self.decks.tobytes(), self.rules, self.budget, self.after)

    def run(self, worker: Caller) -> Any:
        return call_again_if_killed(worker, self.solve)

    def solve(self) -> list[dict[str, Any]]:
        solutions = []
        for deck in self.decks:
            state = State(Deal._from_cards(deck.tobytes()), **self.rules.as_dict())
            for number, action in enumerate(self.after, 1):
                with errors_at(f"move {number} of those given"):
                    state.step(action)
            found = solve(state, budget=self.budget)
            solutions.append({"verdict": found.verdict, "actions": list(found.actions)})
        return solutions


def solve_all(
    items: Sequence[int | Deal],
    rules: Rules,
    budget: int | None,
    runner: Runner,
    after: Sequence[int] = (),
) -> Iterator[dict[str, Any]]:
    """Each deal's verdict and winning line, in order."""
    rules, size = with_sight(rules, "standard"), min(max(len(items) // _FEWEST_CHUNKS, 1), CHUNK)
    starts = range(0, len(items), size)
    chunks = (_Chunk(as_decks(items[i : i + size]), rules, budget, after) for i in starts)
    for solutions in runner.map(chunks):
        yield from solutions
