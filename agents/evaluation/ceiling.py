"""Which deals can be won with the stock's order known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from p13env import TEST_DEALS, Deal, State, solve
from p13env.game.deal import as_decks
from p13env.plain.variant import Rules
from p13env.support.errors import errors_at

from ..runner import Runner
from ..runner.executors import call_again_if_killed
from ..runner.journal import key_of
from ..runner.worker import Caller
from ..support.console import progress_bar
from ..support.storage import read_json, write_json
from .deals import Deals

FORMAT = 1
SHIPPED_VERDICTS = Path(__file__).parent / "test_verdicts.json"
WINNABLE, UNWINNABLE, UNKNOWN = "W", "-", "?"
LETTERS = {"winnable": WINNABLE, "unwinnable": UNWINNABLE, "unknown": UNKNOWN}
CHUNK = 50
_LETTERS_A_LINE = 100


@dataclass
class _Chunk:
    decks: np.ndarray
    rules: Rules
    budget: int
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
    budget: int,
    runner: Runner,
    after: Sequence[int] = (),
) -> Iterator[dict[str, Any]]:
    """Each deal's verdict and winning line, in order."""
    starts = range(0, len(items), CHUNK)
    chunks = (_Chunk(as_decks(items[i : i + CHUNK]), rules, budget, after) for i in starts)
    for solutions in runner.map(chunks):
        yield from solutions


def find_verdicts(
    deals: Deals, rules: Rules, won: np.ndarray, budget: int, runner: Runner, progress: bool
) -> np.ndarray:
    """A letter for each deal. A deal that an agent has `won` needs no other proof."""
    verdicts = np.full(len(deals), UNKNOWN)
    if isinstance(deals.items, range) and rules == Rules() and _within_test_deals(deals.items):
        offset = deals.items.start - TEST_DEALS.start
        verdicts[:] = read_verdicts(SHIPPED_VERDICTS)[offset : offset + len(deals)]
    else:
        open_deals = np.flatnonzero(~won).tolist()
        items = [deals.items[index] for index in open_deals]
        with progress_bar("solving", len(items), progress) as bar:
            for index, found in zip(
                open_deals, solve_all(items, rules, budget, runner), strict=True
            ):
                verdicts[index] = LETTERS[found["verdict"]]
                bar.advance(1)
    assert not (won & (verdicts == UNWINNABLE)).any(), "an agent won a deal that was proved lost"
    verdicts[won] = WINNABLE
    return verdicts


def _within_test_deals(numbers: range) -> bool:
    return numbers[0] in TEST_DEALS and numbers[-1] in TEST_DEALS


def read_verdicts(path: Path) -> list[str]:
    return list("".join(read_json(path, FORMAT)["verdicts"]))


def write_verdicts(path: Path, first: int, budget: int, letters: str) -> None:
    lines = [letters[i : i + _LETTERS_A_LINE] for i in range(0, len(letters), _LETTERS_A_LINE)]
    about = {"first_number": first, "rules": Rules().as_dict(), "budget": budget, "key": LETTERS}
    write_json(path, {"format": FORMAT, **about, "verdicts": lines})
