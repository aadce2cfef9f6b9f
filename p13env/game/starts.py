"""The positions from which the tasks in mid-game start.

`tiny` and `small` have one position each, which is typed below. `endgame` has many, in a data file,
with different ones for each *split*: "train", "validation" and "test". `benchmarks/starts.py` finds
them all. They are part of what those tasks' ids mean, so a change to them needs a new id.

The engine takes a position as a *start deck*: the 52 cards, of which the removed ones are marked by
adding `GONE`, and the pile's by adding `ON_THE_PILE`. After the pyramid come the removed cards, the
pile, the hand and the stock, in that order.
"""

import functools
import json
import lzma
from pathlib import Path
from typing import NamedTuple

import numpy as np

from p13env.engine.layout import DECK_SIZE, GONE, ON_THE_PILE, PYRAMID_SIZE
from p13env.notation.positions import parse_position
from p13env.plain.cards import NO_CARD
from p13env.plain.position import Position
from p13env.plain.variant import rules_from
from p13env.support.errors import check_format

ENDGAMES = Path(__file__).parent / "endgames.json.xz"
FORMAT = 1  # the version of that file's format
ENDGAME_STOCK = 8  # the number of cards in the stock of every endgame
HELD_OUT_POSITIONS = 2000  # the number of endgames for testing, and again for validation

# The cards that a position does not list are its stock.
TYPED_STARTS = {
    "tiny": """\
pyramid:
      8
     6 6
    8 7 8
   7 5 6 5
  . . . . .
 . . . . . .
. . . . . . .
pile: 7
hand: 5
removed:
  A 2 3 4 9 10 J Q K
  A 2 3 4 9 10 J Q K
  A 2 3 4 9 10 J Q K
  A 2 3 4 9 10 J Q K
""",
    "small": """\
pyramid:
      7
     9 6
    6 6 7
   4 5 8 7
  8 9 9 5 5
 . . . . . .
. . . . . . .
pile: 8
hand: 9
removed:
  A 2 3 10 J Q K
  A 2 3 10 J Q K
  A 2 3 10 J Q K
  A 2 3 10 J Q K
""",
}


class Endgames(NamedTuple):
    """The positions of one split of `endgame`.

    Attributes:
        decks: their start decks, of shape (positions, 52). Each stock is sorted by rank.
        deals: for each, the number of the deal of `hand2` in which it came up.
        wins: for each, the number of its stock's orders in which the best play wins.
    """

    decks: np.ndarray
    deals: list[int]
    wins: list[int]


@functools.cache
def endgames(name: str) -> Endgames:
    """Read the endgames of the split with this name: "train", "validation" or "test"."""
    stored = json.loads(lzma.decompress(ENDGAMES.read_bytes()))
    check_format(str(ENDGAMES), stored.get("format"), FORMAT)
    split = stored["sets"][name]
    cards = bytearray.fromhex("".join(split["decks"]))
    decks = np.frombuffer(cards, np.uint8).reshape(-1, DECK_SIZE)
    return Endgames(decks=decks, deals=split["deals"], wins=split["wins"])


@functools.cache
def start_decks(start: str, name: str) -> np.ndarray:
    """Return the start decks of a task in mid-game.

    Args:
        start: "tiny", "small" or "endgame".
        name: the split's name. `tiny` and `small` have the same one position in every split.

    Returns:
        A uint8 array of shape (positions, 52). It is shared between calls, so do not change it.
    """
    if start not in TYPED_STARTS:
        return endgames(name).decks
    position, _is_stock_ordered = parse_position(TYPED_STARTS[start], rules_from({"task": start}))
    return as_start_deck(position)[np.newaxis]


def as_start_deck(position: Position) -> np.ndarray:
    """Mark the cards of a solo position from `Position.of_ranks`, which lie in the right order."""
    (hand,) = position.hands
    hand_start = DECK_SIZE - position.stock_size - len(hand)
    pile_start = hand_start - len(position.pile)
    empty_slots = [slot for slot, card in enumerate(position.slots) if card == NO_CARD]

    deck = np.array(position.cards, np.uint8)
    deck[empty_slots] += GONE
    deck[PYRAMID_SIZE:pile_start] += GONE
    deck[pile_start:hand_start] += ON_THE_PILE
    return deck
