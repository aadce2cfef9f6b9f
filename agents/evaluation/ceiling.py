"""Which deals can be won with the stock's order known."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from p13env import TEST_DEALS, VALIDATION_DEALS, Deal
from p13env.plain.variant import Rules, with_sight

from ..runner import Runner
from ..support.console import progress_bar
from ..support.storage import read_json, write_json
from .deals import Deals
from .solving import solve_all

FORMAT = 1
SHIPPED_VERDICTS = Path(__file__).parent / "verdicts.json"
SHIPPED_DEALS = (TEST_DEALS, VALIDATION_DEALS)
SHIPPED_HAND_SIZES = (2, 3, 5)
WINNABLE, UNWINNABLE, UNKNOWN = "W", "-", "?"
LETTERS = {"winnable": WINNABLE, "unwinnable": UNWINNABLE, "unknown": UNKNOWN}
_LETTERS_A_LINE = 100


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
