"""The reader of typed cards, which deals, positions and moves all use.

A line is read in three steps: `clean` drops its comment, `split_words` cuts it into words, and
`read_cards` turns each word into a card. People type cards in many ways, such as "Q", "12", "qs"
and "♠Q", and paste them from spreadsheets, so each step is lenient.
"""

import re
import unicodedata
from typing import NamedTuple

from p13env.engine.layout import DECK_SIZE, KING
from p13env.plain.cards import RANK_NAMES, RANKS
from p13env.support.errors import InputError, short_repr

N_SUITS = 4


class Card(NamedTuple):
    """A typed card.

    Attributes:
        rank: From 1 for an ace to 13 for a king, or 0 for a card that is gone.
        suit: From 0 to 3 for spades, hearts, diamonds and clubs, or None if none was typed.
    """

    rank: int
    suit: int | None

    @property
    def code(self) -> int | None:
        """The engine's number for this card, or None if it has no suit."""
        if self.suit is None:
            return None
        return self.rank * N_SUITS + self.suit


def _spell_ranks() -> dict[str, int]:
    """Map each lower-case spelling of a rank to that rank."""
    spellings = {"t": 10, "ace": 1, "jack": 11, "queen": 12, "king": 13}
    for rank in RANKS:
        # A spreadsheet may write 7 as "07" or "7.0".
        for spelling in (RANK_NAMES[rank].lower(), f"{rank}", f"{rank:02}", f"{rank}.0"):
            spellings[spelling] = rank
    return spellings


_SUIT_BY_SPELLING = {
    **dict.fromkeys(("s", "♠", "♤", "黑桃"), 0),
    **dict.fromkeys(("h", "♥", "♡", "红桃", "红心"), 1),
    **dict.fromkeys(("d", "♦", "♢", "方块", "方片"), 2),
    **dict.fromkeys(("c", "♣", "♧", "梅花"), 3),
}


def _spell_cards() -> dict[str, Card]:
    """Map each lower-case spelling of a card to that card. A suit may come first, last or not."""
    spellings = {}
    for rank_text, rank in _spell_ranks().items():
        spellings[rank_text] = Card(rank, suit=None)
        for suit_text, suit in _SUIT_BY_SPELLING.items():
            spellings[rank_text + suit_text] = Card(rank, suit)
            spellings[suit_text + rank_text] = Card(rank, suit)
    return spellings


_CARD_BY_SPELLING = _spell_cards()
_GONE_MARKS = {".", "-", "_", "·", "–", "—", "−", "--"}

_SEPARATORS = re.compile(r"""[\s,;/|、。"'`“”‘’()\[\]{}【】]+""")
# A table for `str.translate` that deletes byte-order marks, zero-width characters, emoji selectors
# and DOS's end-of-file mark.
_DELETE_INVISIBLE = dict.fromkeys([0xFEFF, *range(0x200B, 0x2010), 0x2060, 0xFE0E, 0xFE0F, 0x1A])
# A spreadsheet's error value, such as #N/A, is a cell that went wrong and not a comment.
_COMMENT = re.compile(r"#(?!N/A|NAME\?|(?:DIV/0|REF|VALUE|NUM|NULL|SPILL)!).*", re.DOTALL)
_PLAYING_CARD_GLYPH = re.compile("[\U0001f0a1-\U0001f0de]")


class _UnspacedForm(NamedTuple):
    """A way to write several cards with nothing between them, as in "AsKd"."""

    word: re.Pattern[str]  # matches all of them
    card: re.Pattern[str]  # matches one


def _unspaced_form(card_pattern: str, min_cards: int) -> _UnspacedForm:
    """Compile the patterns for a word of at least so many cards."""
    return _UnspacedForm(
        word=re.compile(f"(?:{card_pattern}){{{min_cards},}}", re.IGNORECASE),
        card=re.compile(card_pattern, re.IGNORECASE),
    )


_RANK_PATTERN = r"(?:1[0-3]|[1-9atjqk])"
_SUIT_PATTERN = f"(?:{'|'.join(_SUIT_BY_SPELLING)})"
_UNSPACED_FORMS = [
    _unspaced_form(_RANK_PATTERN + _SUIT_PATTERN, min_cards=2),
    _unspaced_form(_SUIT_PATTERN + _RANK_PATTERN, min_cards=2),
    # Ranks with no suits must be too many to be an ordinary word or number.
    _unspaced_form("10|[2-9atjqk]", min_cards=20),
]

# The headers that a spreadsheet or a data frame gives to 52 columns, counted from 0 or from 1.
_COLUMN_NUMBERS = (
    [str(column) for column in range(DECK_SIZE)],
    [str(column) for column in range(1, DECK_SIZE + 1)],
)


def clean(line: str) -> str:
    """Drop a line's comment and invisible characters, and make full-width characters plain."""
    if not line.isascii():
        line = unicodedata.normalize("NFKC", line)
    line = line.translate(_DELETE_INVISIBLE)
    return _COMMENT.sub("", line)


def split_words(line: str) -> list[str]:
    """Split a clean line into words, so that each card is one word."""
    words = [word for word in _SEPARATORS.split(line) if word]
    if all(word.lower() in _CARD_BY_SPELLING for word in words):
        return words
    pieces = []
    for word in words:
        pieces += _split_unspaced_cards(word)
    return _join_lone_suits(pieces)


def _split_unspaced_cards(word: str) -> list[str]:
    """Split a word such as "AsKd" into its cards. Any other word stays as it is."""
    for form in _UNSPACED_FORMS:
        if form.word.fullmatch(word):
            return form.card.findall(word)
    return [word]


def _join_lone_suits(words: list[str]) -> list[str]:
    """Join each suit that stands alone to its rank, as in "Q ♠" or "♠ Q"."""
    is_suit = [word.lower() in _SUIT_BY_SPELLING for word in words]
    if not any(is_suit):
        return words
    suits_come_first = is_suit[0]
    joined = [words[0]]
    for index in range(1, len(words)):
        ends_a_card = is_suit[index - 1] if suits_come_first else is_suit[index]
        if ends_a_card:
            joined[-1] += words[index]
        else:
            joined.append(words[index])
    return joined


def as_card(word: str) -> Card | None:
    """Read one word as a card, or return None if it is no card."""
    return _CARD_BY_SPELLING.get(word.lower())


def read_cards(words: list[str], allow_gaps: bool = False) -> list[Card]:
    """Read each word as a card.

    Args:
        words: What `split_words` returned.
        allow_gaps: Whether a dot or a dash is a card that is gone, which has rank 0.

    Raises:
        InputError: If a word is no card.
    """
    cards = []
    for word in words:
        is_gap = allow_gaps and word in _GONE_MARKS
        card = Card(rank=0, suit=None) if is_gap else as_card(word)
        if card is None:
            raise InputError(
                f"{short_repr(word)} is not a card: write A, 2 to 10, J, Q or K "
                "(a suit is optional)"
            )
        cards.append(card)
    return cards


def is_title(words: list[str]) -> bool:
    """Tell whether a line is a title or a header, as against cards with a slip among them."""
    if words[-DECK_SIZE:] in _COLUMN_NUMBERS:
        return True
    n_other_words = sum(as_card(word) is None for word in words)
    is_mostly_other_words = 2 * n_other_words > len(words)
    is_short_with_other_words = n_other_words > 0 and len(words) < KING
    looks_like_prose = is_mostly_other_words or is_short_with_other_words
    return looks_like_prose and not may_be_a_deal(" ".join(words))


def may_be_a_deal(text: str) -> bool:
    """Tell whether a text looks like a deck, even in a notation that cannot be read.

    Such a line must be refused, and never skipped as a title.
    """
    numbers = re.findall(r"\d+", text)
    n_digits = sum(len(number) for number in numbers)
    n_letters = sum(character.isalpha() for character in text)

    repeats_faces = all(text.lower().count(face) > 2 for face in "jqk")
    repeats_numbers = all(numbers.count(rank) + numbers.count(f"0{rank}") > 2 for rank in "89")
    is_mostly_digits = n_digits > 50 and n_letters < 20
    has_many_glyphs = len(_PLAYING_CARD_GLYPH.findall(text)) > 12
    return repeats_faces or repeats_numbers or is_mostly_digits or has_many_glyphs
