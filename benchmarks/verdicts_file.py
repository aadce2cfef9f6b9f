"""Writing the file of verdicts that ships with the package.

A verdict says whether a deal can be won, and is kept as one letter.
`p13agents.evaluation.analysis.ceiling` reads the file, and `ceiling.py verdicts` makes it again.
"""

from collections.abc import Callable
from pathlib import Path

from p13agents.evaluation.analysis.ceiling import FORMAT
from p13agents.evaluation.records import VERDICT_LETTERS
from p13agents.support.storage import write_json
from p13env import TEST_DEALS, VALIDATION_DEALS

# The file has a set of verdicts for each of these deals at each of these hand sizes.
SHIPPED_DEALS = (TEST_DEALS, VALIDATION_DEALS)
SHIPPED_HAND_SIZES = (2, 3, 5)

_LETTERS_PER_LINE = 100


def write_verdicts(path: Path, letters_of: Callable[[range, int], str]) -> None:
    """Write all the shipped sets of verdicts.

    Args:
        path: The file to write.
        letters_of: Given deal numbers and a hand size, it returns a letter for each deal.
    """
    sets = []
    for deals in sorted(SHIPPED_DEALS, key=lambda deals: deals.start):
        for hand_size in SHIPPED_HAND_SIZES:
            verdict_set = {
                "first_number": deals.start,
                "rules": {"goal": "standard", "hand_size": hand_size},
                "verdicts": _split_into_lines(letters_of(deals, hand_size)),
            }
            sets.append(verdict_set)
    write_json(path, {"format": FORMAT, "key": VERDICT_LETTERS, "sets": sets})


def _split_into_lines(letters: str) -> list[str]:
    """Cut the letters into short lines, so that a diff of the file can be read."""
    starts = range(0, len(letters), _LETTERS_PER_LINE)
    return [letters[start : start + _LETTERS_PER_LINE] for start in starts]
