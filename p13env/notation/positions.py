"""Reading and writing a position in mid-game, as a person types it from the table.

The text has sections, each of which starts with a heading:

    pyramid:
    K
    5 9
    ...                 (seven rows, with a dot for a card that is gone)
    discard: 4 Q        (the top card last)
    hand: 2 7 J
    removed: 6 7

The stock is all the other cards. Only where it is open may a section "stock:" give its order. On
a rung of the ladder, the rows and the ranks that its deck lacks may be left out.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from p13env.engine.layout import DECK_SIZE, KING, LANES, PYRAMID_SIZE, SLOT_PLACES
from p13env.notation.cards import N_SUITS, Card, as_card, clean, is_title, read_cards, split_words
from p13env.notation.prompts import ranks_text
from p13env.plain.cards import RANKS, count_in_words, unpaired_ranks
from p13env.plain.position import Position
from p13env.plain.tasks import DeckShape, deck_shape
from p13env.plain.variant import Rules
from p13env.plain.view import PlayerView
from p13env.support.errors import InputError, prefix_errors, short_repr
from p13env.support.files import numbered_lines

_SECTION_BY_HEADING = {
    **dict.fromkeys(("pyramid", "金字塔"), "pyramid"),
    **dict.fromkeys(("discard", "discards", "pile", "discard pile", "弃牌", "弃牌堆"), "discard"),
    **dict.fromkeys(("hand", "手牌"), "hand"),
    **dict.fromkeys(("removed", "已移除"), "removed"),
    **dict.fromkeys(("stock", "draws", "牌堆"), "stock"),
}
# In reverse order, so that "discard pile" is tried before "discard".
_ANY_HEADING = "|".join(sorted(_SECTION_BY_HEADING, reverse=True))
# A heading may be quoted, as a spreadsheet's cell is, and its colon may be left out.
_HEADING = re.compile(
    rf"""[\s"',;]*(?P<heading>{_ANY_HEADING})(?:\s*:|(?=[\s"',;]|$))""", re.IGNORECASE
)
_DEALING_ORDER = ("pyramid", "discard", "hand", "stock")
_WORDS_FOR_NO_CARDS = {"none", "empty", "-", ".", "—", "–"}


class _SectionRow(NamedTuple):
    """The cards on one line of a section."""

    line: int
    cards: list[Card]


@dataclass
class _Section:
    """A heading's line number, and the rows of cards that follow the heading."""

    line: int
    rows: list[_SectionRow] = field(default_factory=list)

    @property
    def cards(self) -> list[Card]:
        """The cards of all its rows."""
        return list(chain.from_iterable(row.cards for row in self.rows))

    @property
    def ranks(self) -> list[int]:
        """The ranks of those cards."""
        return [card.rank for card in self.cards]


def parse_position(text: str, rules: Rules) -> tuple[Position, bool]:
    """Read a typed position.

    Args:
        text: The position, in the form that this module's docstring shows.
        rules: The rules of a solo game.

    Returns:
        The position, and whether the order of its stock is known. If not, the stock is sorted.

    Raises:
        InputError: If the text is no position that these rules allow. The message names the line.
    """
    if rules.players > 1:
        raise InputError("a typed position is a solo game's: at a table, give a deal")
    sections = _read_sections(text, takes_stock=rules.sight == "open")
    for name in ("pyramid", "discard", "hand"):
        if name not in sections:
            raise InputError(
                f'there is no "{name}:" line. A position has "pyramid:", "discard:", "hand:" and, '
                'once cards have gone, "removed:"'
            )

    deck = deck_shape(rules.start)
    _add_missing_rows(sections["pyramid"], deck)
    _check_pyramid_shape(sections["pyramid"], deck)
    _check_no_card_lies_on_nothing(sections["pyramid"])
    slots = sections["pyramid"].ranks
    counts = _count_ranks(sections)
    removed = sections.get("removed", _Section(line=sections["pyramid"].line))
    with prefix_errors(f"line {removed.line}"):
        _check_removed(removed.ranks, n_empty_slots=slots[: deck.pyramid_size].count(0))
    for rank in RANKS:
        if rank not in deck.ranks:
            counts[rank] = N_SUITS  # so that none is taken to be in the stock
    stock = _read_stock(sections.get("stock"), counts)

    with prefix_errors(f"line {sections['hand'].line}"):
        pile = sections["discard"].ranks
        hands = [sections["hand"].ranks]
        position = Position.of_ranks(slots, pile, hands, stock)
        _keep_typed_suits(position, sections)
        position.check(rules)
    has_only_one_order = len(set(stock)) < 2
    return position, "stock" in sections or has_only_one_order


def format_position(view: PlayerView) -> str:
    """Write a solo view that shows the whole pile as text that `parse_position` reads back."""
    in_game = Counter(chain(*view.pyramid, view.pile, view.hand, view.unseen))
    lines = ["pyramid:"]
    lines += [ranks_text(row) for row in view.pyramid]
    lines.append(f"discard: {ranks_text(view.pile)}")
    lines.append(f"hand: {ranks_text(view.hand)}")
    lines.append(f"removed: {ranks_text(_rest_of_deck(in_game))}")
    if view.stock:
        lines.append(f"stock: {ranks_text(view.stock)}")
    return "\n".join(lines)


def _rest_of_deck(counts: Counter[int]) -> list[int]:
    """List, in order, the ranks that a deck has besides those that were counted."""
    rest = []
    for rank in RANKS:
        rest += [rank] * (N_SUITS - counts[rank])
    return rest


def _read_sections(text: str, takes_stock: bool) -> dict[str, _Section]:
    """Read each section's cards, by its name. Titles may come before the first section."""
    sections: dict[str, _Section] = {}
    name = ""  # of the section that is being read
    for number, raw_line in numbered_lines(text):
        with prefix_errors(f"line {number}"):
            heading, line = _split_heading(clean(raw_line), takes_stock, may_be_title=not sections)
            if heading is not None:
                if heading in sections:
                    raise InputError(f'"{heading}:" comes twice: a file holds one position')
                name = heading
                sections[name] = _Section(number)

            words = split_words(line)
            if not words:
                continue
            if not sections:
                if is_title(words):
                    continue
                raise InputError('these cards have no heading: put "pyramid:" above them')
            if ":" in line:
                before_colon, _, _ = line.partition(":")
                raise InputError(
                    f"{short_repr(before_colon.strip())} is no heading: use pyramid, "
                    "discard, hand or removed. The stock is all the rest, and only an open one "
                    '(--task open3, say) has a "stock:" line'
                )

            # In the pyramid, a lone dot is a card that is gone.
            is_pyramid = name == "pyramid"
            says_no_cards = len(words) == 1 and words[0].lower() in _WORDS_FOR_NO_CARDS
            if is_pyramid or not says_no_cards:
                cards = read_cards(words, allow_gaps=is_pyramid)
                sections[name].rows.append(_SectionRow(number, cards))
    return sections


def _split_heading(line: str, takes_stock: bool, may_be_title: bool) -> tuple[str | None, str]:
    """Split a clean line into the name of the section that it starts, or None, and its rest."""
    match = _HEADING.match(line)
    if match is None:
        return None, line
    name = _SECTION_BY_HEADING[match["heading"].lower()]
    if name == "stock" and not takes_stock:
        return None, line

    rest = line[match.end() :]
    words = split_words(rest)
    # A title such as "Pyramid solitaire, game 3" only starts like a heading.
    goes_on_in_words = len(words) > 0 and as_card(words[0]) is None
    if may_be_title and goes_on_in_words and ":" not in line:
        return None, line
    return name, rest


def _add_missing_rows(pyramid: _Section, deck: DeckShape) -> None:
    """Fill a rung's smaller pyramid up to seven rows, with cards that are gone."""
    is_on_one_line = len(pyramid.rows) == 1 and len(pyramid.cards) == deck.pyramid_size
    if is_on_one_line:
        gaps = read_cards(["."] * (PYRAMID_SIZE - deck.pyramid_size), allow_gaps=True)
        pyramid.rows[0].cards.extend(gaps)
    elif len(pyramid.rows) == deck.rows:
        for row_number in range(deck.rows + 1, LANES + 1):
            gaps = read_cards(["."] * row_number, allow_gaps=True)
            pyramid.rows.append(_SectionRow(pyramid.line, gaps))


def _check_pyramid_shape(pyramid: _Section, deck: DeckShape) -> None:
    """Check that the pyramid has seven rows of 1 to 7 cards, or all 28 cards on one line."""
    if len(pyramid.rows) == 1 and len(pyramid.cards) == PYRAMID_SIZE:
        return
    for row_number, row in enumerate(pyramid.rows[:LANES], start=1):
        if len(row.cards) != row_number:
            raise InputError(
                f"line {row.line}: row {row_number} of the pyramid has {len(row.cards)} cards, "
                f"not {row_number}; write . for a card that is gone"
            )
    if len(pyramid.rows) != LANES:
        raise InputError(
            f"line {pyramid.line}: the pyramid has {len(pyramid.rows)} rows, not {deck.rows}; "
            "write . for a card that is gone"
        )


def _check_no_card_lies_on_nothing(pyramid: _Section) -> None:
    """Check that no pyramid card is gone while a card that covers it is still there."""
    line_of_slot = []
    for typed_row in pyramid.rows:
        line_of_slot += [typed_row.line] * len(typed_row.cards)
    rank_at = dict(zip(SLOT_PLACES, pyramid.ranks, strict=True))

    for slot, (row, lane) in enumerate(SLOT_PLACES):
        # At the pyramid's edges, one of these places does not exist.
        covered_ranks = [rank_at.get((row - 1, lane - 1)), rank_at.get((row - 1, lane))]
        if rank_at[row, lane] != 0 and 0 in covered_ranks:
            raise InputError(
                f"line {line_of_slot[slot]}: card {lane + 1} of row {row + 1} lies on nothing: "
                "a card that it covers is marked as gone"
            )


def _count_ranks(sections: dict[str, _Section]) -> Counter[int]:
    """Count the typed cards of each rank, and refuse the line that makes more than four."""
    counts: Counter[int] = Counter()
    for row in chain.from_iterable(section.rows for section in sections.values()):
        counts.update(card.rank for card in row.cards if card.rank != 0)
        for rank, count in counts.items():
            if count > N_SUITS:
                raise InputError(
                    f"line {row.line}: this makes {count_in_words(count, rank)}; a deck has four"
                )
    return counts


def _check_removed(ranks: list[int], n_empty_slots: int) -> None:
    """Check that the removed cards are pairs and kings, and enough for the pyramid's gaps."""
    counts = Counter(ranks)
    unpaired = unpaired_ranks(counts)
    if unpaired:
        rank = unpaired[0]
        partner = KING - rank
        raise InputError(
            f"the removed cards do not pair up: {count_in_words(counts[rank], rank)} but "
            f"{count_in_words(counts[partner], partner)}; one is missing or mistyped"
        )
    if len(ranks) < n_empty_slots:
        raise InputError(
            f'{n_empty_slots} cards are gone from the pyramid, but "removed:" lists {len(ranks)}: '
            "list every card that has left the game"
        )


def _read_stock(section: _Section | None, typed_counts: Counter[int]) -> list[int]:
    """Get the stock's ranks from its section, or else take all the cards that were not typed."""
    untyped = _rest_of_deck(typed_counts)
    if section is None:
        return untyped
    if untyped:
        missing = [count_in_words(count, rank) for rank, count in Counter(untyped).items()]
        raise InputError(
            f"line {section.line}: the position lacks {' and '.join(missing)}: "
            "list every card that is still to be drawn, and every one that was removed"
        )
    return section.ranks


def _keep_typed_suits(position: Position, sections: dict[str, _Section]) -> None:
    """Swap suits within ranks, so that the cards on the table are the ones that were typed."""
    typed_cards = []
    for name in _DEALING_ORDER:
        if name in sections:
            typed_cards += sections[name].cards

    # The deck holds the pyramid's slots, then removed cards, the pile, the hand and the stock.
    deck = position.cards
    (hand,) = position.hands
    stock_start = DECK_SIZE - position.stock_size
    hand_start = stock_start - len(hand)
    pile_start = hand_start - len(position.pile)
    places = [*range(PYRAMID_SIZE), *range(pile_start, DECK_SIZE)]

    # The stock's places are left over if it was not typed.
    for place, card in zip(places, typed_cards, strict=False):
        if card.code is not None:
            other_place = deck.index(card.code)
            deck[place], deck[other_place] = deck[other_place], deck[place]
    position.pile = deck[pile_start:hand_start]
    position.hands = [deck[hand_start:stock_start]]
