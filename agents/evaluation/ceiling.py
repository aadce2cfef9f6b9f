"""Which deals can be won with the stock's order known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from p13env import TEST_DEALS, VALIDATION_DEALS, Deal, State, solve
from p13env.game.deal import as_decks
from p13env.plain.variant import Rules, with_sight
from p13env.support.errors import errors_at

from ..runner import Runner
from ..runner.executors import call_again_if_killed
from ..runner.journal import key_of
from ..runner.worker import Caller
from ..support.console import progress_bar
from ..support.storage import read_json, write_json
from .deals import Deals

FORMAT = 1
SHIPPED_VERDICTS = Path(__file__).parent / "verdicts.json"
SHIPPED_DEALS = {"test": TEST_DEALS, "validation": VALIDATION_DEALS}
SHIPPED_HAND_SIZES = (2, 3, 5)
WINNABLE, UNWINNABLE, UNKNOWN = "W", "-", "?"
LETTERS = {"winnable": WINNABLE, "unwinnable": UNWINNABLE, "unknown": UNKNOWN}
CHUNK = 50  # deals, at most
_FEWEST_CHUNKS = 50  # so that a short job of hard deals shows progress, and keeps it
_LETTERS_A_LINE = 100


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


def find_verdicts(
    deals: Deals, rules: Rules, won: np.ndarray, budget: int | None, runner: Runner, progress: bool
) -> np.ndarray:
    """A letter for each deal. A deal that an agent has `won` needs no other proof."""
    verdicts = shipped_verdicts(deals.items, rules)
    open_deals = np.flatnonzero(~won & (verdicts == UNKNOWN)).tolist()
    items = [deals.items[index] for index in open_deals]
    with progress_bar("solving", len(items), progress and bool(items)) as bar:
        for index, found in zip(open_deals, solve_all(items, rules, budget, runner), strict=True):
            verdicts[index] = LETTERS[found["verdict"]]
            bar.advance(1)
    assert not (won & (verdicts == UNWINNABLE)).any(), "an agent won a deal that was proved lost"
    verdicts[won] = WINNABLE
    return verdicts


def shipped_verdicts(items: Sequence[int | Deal], rules: Rules) -> np.ndarray:
    """A letter for each deal: UNKNOWN unless the package holds its number under these rules."""
    letters: dict[int, str] = {}
    for known in read_json(SHIPPED_VERDICTS, FORMAT)["sets"]:
        if Rules(**known["rules"]) == with_sight(rules, "standard"):
            letters.update(enumerate("".join(known["verdicts"]), known["first_number"]))
    found = (letters.get(item, UNKNOWN) if isinstance(item, int) else UNKNOWN for item in items)
    return np.fromiter(found, "U1", len(items))


def write_verdicts(letters: dict[tuple[int, int], str]) -> None:
    """Replace the shipped file. The keys are a set's first deal number and its hand size."""
    sets = [
        {
            "first_number": first,
            "rules": {"goal": "standard", "hand_size": hand_size},
            "verdicts": [
                text[i : i + _LETTERS_A_LINE] for i in range(0, len(text), _LETTERS_A_LINE)
            ],
        }
        for (first, hand_size), text in sorted(letters.items())
    ]
    write_json(SHIPPED_VERDICTS, {"format": FORMAT, "key": LETTERS, "sets": sets})
