"""The ladder's optimum: the exact chance of the best fair play on each rung's held-out deals.

`benchmarks/ladder_optimum.py` makes the data file. For each rung and split, it lists each deal's
*wins*: the number of its stock's orders in which the best play wins.
"""

import functools
import json
import lzma
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from p13env.game.deal import HELD_OUT, Deal
from p13env.plain.tasks import deck_shape, find_task
from p13env.support.errors import check_format

OPTIMUM = Path(__file__).parent / "optimum.json.xz"
FORMAT = 1  # the version of that file's format

SOLVED_DEALS = {"test": HELD_OUT["test"], "validation": HELD_OUT["validation"][:2000]}
"""By split, the deals whose chances ship. An evaluation on the ladder plays these by default."""


def stock_at_start(rung: str) -> int:
    """Return the number of cards in a rung's stock at the start of a game."""
    deck = deck_shape(rung)
    hand_size: int = find_task(rung).options["hand_size"]
    return deck.size - deck.pyramid_size - 1 - hand_size  # one card begins the pile


def stock_orders(rung: str) -> int:
    """Return the number of orders that a rung's stock can have at the start of a game."""
    return math.factorial(stock_at_start(rung))


def shipped_chances(deals: Sequence[int | Deal], rung: str) -> np.ndarray:
    """Look up the chance of the best fair play from the start of each deal.

    Args:
        deals: deals or their numbers.
        rung: "deck24", "deck32" or "deck40".

    Returns:
        The chances, of shape (len(deals),). A deal that is not in `SOLVED_DEALS` has NaN, and so
        has one that is given by its cards.
    """
    chance_by_number = _chance_by_number(rung)
    return np.array([chance_by_number.get(deal, np.nan) for deal in deals], np.float64)


@functools.cache
def _chance_by_number(rung: str) -> dict[int | Deal, float]:
    """Read one rung's chances from the data file."""
    stored = json.loads(lzma.decompress(OPTIMUM.read_bytes()))
    check_format(str(OPTIMUM), stored.get("format"), FORMAT)
    n_orders = stock_orders(rung)
    chances: dict[int | Deal, float] = {}
    for split, wins_by_deal in stored["wins"].get(rung, {}).items():
        for number, wins in zip(SOLVED_DEALS[split], wins_by_deal, strict=True):
            chances[number] = wins / n_orders
    return chances
