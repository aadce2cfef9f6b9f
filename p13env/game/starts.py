"""The positions from which the tasks in mid-game start. They are part of those tasks' ids."""

import functools
import json
import lzma
from pathlib import Path
from typing import NamedTuple

import numpy as np

from p13env.engine.layout import DECK_SIZE, GONE, ON_THE_PILE, PYRAMID_SIZE
from p13env.notation.positions import parse_position
from p13env.plain.position import Position
from p13env.plain.variant import rules_from
from p13env.support.errors import check_format

FORMAT = 1
ENDGAMES = Path(__file__).parent / "endgames.json.xz"
ENDGAME_STOCK = 8
HELD_OUT_POSITIONS = 2000  # to test, and as many to validate
TYPED = {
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
    decks: np.ndarray  # with their marks, and each stock in order of rank
    deals: list[int]  # the numbers of the deals of hand2 that they came from
    wins: list[int]  # the stock's orders that the best play wins


@functools.cache
def endgames(name: str) -> Endgames:
    """The set "train", "validation" or "test"."""
    stored = json.loads(lzma.decompress(ENDGAMES.read_bytes()))
    check_format(str(ENDGAMES), stored.get("format"), FORMAT)
    own = stored["sets"][name]
    decks = np.frombuffer(bytearray.fromhex("".join(own["decks"])), np.uint8)
    return Endgames(decks.reshape(-1, DECK_SIZE), own["deals"], own["wins"])


@functools.cache
def late_decks(start: str, name: str) -> np.ndarray:
    """A task's positions of one set, a row each. `tiny` and `small` have the same one in all."""
    if start not in TYPED:
        return endgames(name).decks
    return as_late_deck(parse_position(TYPED[start], rules_from({"task": start}))[0])[None]


def as_late_deck(position: Position) -> np.ndarray:
    """Of a position from `Position.of_ranks`, whose cards lie in the order that the marks need."""
    deck = np.array(position.cards, np.uint8)
    hand = DECK_SIZE - position.stock_size - len(position.hands[0])
    pile = hand - len(position.pile)
    deck[:PYRAMID_SIZE][np.array(position.slots) == 0] += GONE
    deck[PYRAMID_SIZE:pile] += GONE
    deck[pile:hand] += ON_THE_PILE
    return deck
