"""The one reader of typed cards."""

import re
import unicodedata
from typing import NamedTuple

from p13env.plain.cards import RANK_NAMES, RANKS
from p13env.support.errors import InputError, short_repr

_RANKS = (
    {RANK_NAMES[rank].lower(): rank for rank in RANKS}
    | {spelling: rank for rank in RANKS for spelling in (f"{rank}", f"{rank:02}", f"{rank}.0")}
    | {"t": 10, "ace": 1, "jack": 11, "queen": 12, "king": 13}
)
_SUITS = {
    spelling: suit
    for suit, spellings in enumerate(
        [("s", "♠", "♤", "黑桃"), ("h", "♥", "♡", "红桃", "红心"),
         ("d", "♦", "♢", "方块", "方片"), ("c", "♣", "♧", "梅花")]
    )
    for spelling in spellings
}  # fmt: skip
_SEPARATORS = re.compile(r"""[\s,;/|、。"'`“”‘’()\[\]{}【】]+""")
# Byte-order marks, zero-width characters, emoji selectors, and DOS's end-of-file mark.
_INVISIBLE = dict.fromkeys([0xFEFF, *range(0x200B, 0x2010), 0x2060, 0xFE0E, 0xFE0F, 0x1A])
# A spreadsheet's error value is a cell that went wrong, not a comment.
_COMMENT = re.compile(r"#(?!N/A|NAME\?|(?:DIV/0|REF|VALUE|NUM|NULL|SPILL)!).*", re.DOTALL)
_GONE = {".", "-", "_", "·", "–", "—", "−", "--"}


class Card(NamedTuple):
    rank: int  # 0 for a card that is gone
    suit: int | None


_SPELLINGS = {text: Card(rank, None) for text, rank in _RANKS.items()} | {
    spelling: Card(rank, suit)
    for rank_text, rank in _RANKS.items()
    for suit_text, suit in _SUITS.items()
    for spelling in (rank_text + suit_text, suit_text + rank_text)
}


_RANK, _SUIT = r"(?:1[0-3]|[1-9atjqk])", f"(?:{'|'.join(_SUITS)})"
# Cards with nothing between them. Bare ranks must be too many to be a word or a number.
_RUNS = [
    (re.compile(f"(?:{card}){{{fewest},}}", re.IGNORECASE), re.compile(card, re.IGNORECASE))
    for card, fewest in [(_RANK + _SUIT, 2), (_SUIT + _RANK, 2), ("10|[2-9atjqk]", 20)]
]
_PLAYING_CARD_GLYPH = re.compile("[\U0001f0a1-\U0001f0de]")


def clean(line: str) -> str:
    """A line without its comment, with full-width forms made plain."""
    if not line.isascii():
        line = unicodedata.normalize("NFKC", line)
    return _COMMENT.sub("", line.translate(_INVISIBLE))


def split_words(line: str) -> list[str]:
    """The words of a clean line. A lone suit is joined to its rank, and a run of cards is split."""
    words = [word for word in _SEPARATORS.split(line) if word]
    if all(word.lower() in _SPELLINGS for word in words):
        return words
    words = [piece for word in words for piece in _split_run(word)]
    suits = [word.lower() in _SUITS for word in words]
    if not any(suits):
        return words
    joined: list[str] = []
    suit_first = suits[0]
    for index, word in enumerate(words):
        if index and (suits[index - 1] if suit_first else suits[index]):
            joined[-1] += word
        else:
            joined.append(word)
    return joined


def _split_run(word: str) -> list[str]:
    return next((card.findall(word) for run, card in _RUNS if run.fullmatch(word)), [word])


def as_card(word: str) -> Card | None:
    return _SPELLINGS.get(word.lower())


def read_cards(words: list[str], gaps: bool = False) -> list[Card]:
    """With `gaps`, a dot or a dash is a card that is gone."""
    cards = []
    for word in words:
        card = Card(0, None) if gaps and word in _GONE else as_card(word)
        if card is None:
            raise InputError(
                f"{short_repr(word)} is not a card: write A, 2 to 10, J, Q or K (a suit is optional)"
            )
        cards.append(card)
    return cards


def is_title(words: list[str]) -> bool:
    """Whether a line is a title or header, as against cards with a slip among them."""
    if words[-52:] in ([str(column) for column in range(n, n + 52)] for n in (0, 1)):
        return True
    others = sum(as_card(word) is None for word in words)
    mostly_words = 2 * others > len(words) or (others > 0 and len(words) < 13)
    return mostly_words and not may_be_a_deal(" ".join(words))


def may_be_a_deal(text: str) -> bool:
    """Whether ranks repeat as they do in a deck, in a notation that we read or in any other."""
    numbers = re.findall(r"\d+", text)
    return (
        all(text.lower().count(face) > 2 for face in "jqk")
        or all(numbers.count(rank) + numbers.count(f"0{rank}") > 2 for rank in "89")
        or (sum(map(len, numbers)) > 50 and sum(map(str.isalpha, text)) < 20)
        or len(_PLAYING_CARD_GLYPH.findall(text)) > 12
    )
