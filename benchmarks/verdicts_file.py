"""Writing the file of verdicts that ships with the package.

A verdict says whether a deal can be won, and is kept as one letter.
`p13agents.evaluation.analysis.ceiling` reads the file, and `ceiling.py verdicts` makes it again.
"""

from collections.abc import Callable
from pathlib import Path

from p13agents.evaluation.analysis.ceiling import FORMAT
from p13agents.evaluation.records import VERDICT_LETTERS
from p13agents.support.storage import write_json
from p13env import TEST_DEALS, VALIDATION_DEALS, Rules
from p13env.toolkit.game import LADDER

# The file has a set of verdicts for each of these deals under each of these rules.
SHIPPED_DEALS = (TEST_DEALS, VALIDATION_DEALS)
SHIPPED_HAND_SIZES = (2, 3, 5)
SHIPPED_RULES = [
    *(Rules(hand_size=hand_size) for hand_size in SHIPPED_HAND_SIZES),
    *(Rules(**rung.options) for rung in LADDER),
]

_LETTERS_PER_LINE = 100


def write_verdicts(path: Path, letters_of: Callable[[range, Rules], str]) -> None:
    """Write all the shipped sets of verdicts.

    Args:
        path: The file to write.
        letters_of: Given deal numbers and rules, it returns a letter for each deal.
    """
    sets = []
    for deals in sorted(SHIPPED_DEALS, key=lambda deals: deals.start):
        for rules in SHIPPED_RULES:
            options = {"goal": rules.goal, "hand_size": rules.hand_size}
            if rules.start:
                options["start"] = rules.start
            verdict_set = {
                "first_number": deals.start,
                "rules": options,
                "verdicts": _split_into_lines(letters_of(deals, rules)),
            }
            sets.append(verdict_set)
    write_json(path, {"format": FORMAT, "key": VERDICT_LETTERS, "sets": sets})


def _split_into_lines(letters: str) -> list[str]:
    """Cut the letters into short lines, so that a diff of the file can be read."""
    starts = range(0, len(letters), _LETTERS_PER_LINE)
    return [letters[start : start + _LETTERS_PER_LINE] for start in starts]
