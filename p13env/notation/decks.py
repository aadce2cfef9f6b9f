"""Reading deals from text, where each is on one line or is laid out over several.

A deal is 52 cards in dealing order, or the fewer cards of a rung of the ladder. The text may also
hold titles and headers before the first deal, dividers between deals, and labels. A label is what
comes before a colon, such as "deal 1:" or "hand:". Labels and headers never reorder the cards, so
any that show another order are refused.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from p13env.engine.layout import DECK_SIZE
from p13env.notation.cards import (
    Card,
    as_card,
    clean,
    is_title,
    may_be_a_deal,
    read_cards,
    split_words,
)
from p13env.plain.cards import deck_of, nearest_deck
from p13env.plain.tasks import DECK_BY_SIZE, FULL_DECK
from p13env.support.errors import InputError, prefix_errors, short_repr
from p13env.support.files import numbered_lines

# The # in "deal #3" starts no comment.
_NUMBER_SIGN = re.compile(r"^(deal|game|deck) ?#(?=\d)", re.IGNORECASE)
# A line such as "deal 2" or "-----".
_DIVIDER = re.compile(r"(deal|game|deck) ?\d+\.?|[-=*_ ]{3,}", re.IGNORECASE)
# The name of a part of a deal. Its groups are in dealing order.
_PART_NAME = re.compile(
    r"(?<![a-z])(?:(pyramid|金字塔)|(discard|pile|弃牌)|(hand|手牌)|(stock|draws|牌堆))",
    re.IGNORECASE,
)
# A name such as "card12" or "row 3".
_NUMBERED_NAME = re.compile(r"(?P<stem>[^\d\s]{0,20} ?)(?P<number>\d{1,9})")


class _CardLine(NamedTuple):
    """A line that holds cards."""

    number: int
    labels: list[str]  # the last two since the previous line of cards, including its own
    cards: list[Card]


@dataclass
class _TypedDeal:
    """The lines that have been gathered into one deal."""

    first_line: int
    last_line: int
    labels: list[str] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)


def parse_decks(text: str) -> list[bytes]:
    """Read every deal in a text.

    Returns:
        Each deal's cards in dealing order. A card is the byte rank * 4 + suit.

    Raises:
        InputError: If there is no deal, or one is wrong. The message names the line.
    """
    decks = [_make_deck(deal) for deal in _group_into_deals(text)]
    if not decks:
        raise InputError(
            "there is no deal here: write the 52 cards in dealing order, one deal a line"
        )
    return decks


def _group_into_deals(text: str) -> Iterator[_TypedDeal]:
    """Gather lines into deals. A deal ends at the line that brings it nearest to a deck."""
    deal = None
    for line in _read_card_lines(text):
        if deal is not None and not _comes_nearer_to_a_deck(deal, line):
            yield deal
            deal = None
        if deal is None:
            deal = _TypedDeal(first_line=line.number, last_line=line.number)

        deal.last_line = line.number
        deal.cards += line.cards
        deal.labels += line.labels
        if len(deal.labels) > 1:
            part_names = [label for label in deal.labels if _PART_NAME.fullmatch(label)]
            _check_order_of_parts(line.number, part_names)
            _check_order_of_numbers(line.number, deal.labels)
    if deal is not None:
        yield deal


def _comes_nearer_to_a_deck(deal: _TypedDeal, line: _CardLine) -> bool:
    """Tell whether a deal would be nearer to a deck with this line than without it."""
    ranks = [card.rank for card in deal.cards]
    deck = nearest_deck(ranks)
    # What looks like a rung's deck may be the beginning of a larger one.
    if not any(card.rank in deck.ranks for card in line.cards):
        deck = FULL_DECK
    n_missing = deck.size - len(ranks)
    return abs(n_missing - len(line.cards)) < abs(n_missing)


def _read_card_lines(text: str) -> Iterator[_CardLine]:
    """Read the lines that hold cards, and skip titles, dividers and comments."""
    is_before_first_card = True
    labels: list[str] = []
    for number, line in numbered_lines(text):
        if is_before_first_card:
            uncommented = line.lstrip("#")  # a header may be written as a comment
            _check_header(number, split_words(clean(uncommented)))

        label, words = _split_label(clean(_NUMBER_SIGN.sub(r"\1 ", line)))
        if label:
            labels = [*labels[-1:], label.strip()]
        if not words or _DIVIDER.fullmatch(" ".join(words)):
            continue
        if is_before_first_card and is_title(words):
            continue

        try:
            cards = read_cards(words)
        except InputError as error:
            hint = " (a line that is no deal can start with #)" if is_title(words) else ""
            raise InputError(f"line {number}: {error}{hint}") from None
        yield _CardLine(number, labels, cards)
        is_before_first_card = False
        labels = []


def _split_label(line: str) -> tuple[str, list[str]]:
    """Split a clean line into its label, which is empty if it has none, and its other words."""
    before_colon, colon, after_colon = line.partition(":")
    if colon and not may_be_a_deal(before_colon):
        words = split_words(after_colon)
        # The 7 of "7:" could be a card, so it is a label only before a whole deal.
        is_whole_deal = len(words) in DECK_BY_SIZE
        if is_whole_deal or not all(as_card(word) for word in split_words(before_colon)):
            return before_colon, words
    return "", split_words(f"{before_colon} {after_colon}")


def _check_header(line_number: int, words: list[str]) -> None:
    """Refuse columns that are out of dealing order, as sorting them by name leaves them."""
    names_columns = len(words) >= DECK_SIZE or all(_PART_NAME.match(word) for word in words)
    if names_columns and is_title(words):
        _check_order_of_parts(line_number, words)
        _check_order_of_numbers(line_number, words)


def _check_order_of_numbers(line_number: int, names: list[str]) -> None:
    """Refuse numbered names that count down, as in "card10 card2"."""
    text = " " + " ".join(names)  # so that a bare first number has the same stem as later ones
    for earlier, later in pairwise(_NUMBERED_NAME.finditer(text)):
        is_same_series = earlier["stem"] == later["stem"]
        if is_same_series and int(later["number"]) < int(earlier["number"]):
            raise InputError(
                f"line {line_number}: {short_repr(later.group().strip())} comes after "
                f"{short_repr(earlier.group().strip())}: put them in dealing order"
            )


def _check_order_of_parts(line_number: int, names: list[str]) -> None:
    """Refuse names of parts that are out of dealing order, as in "hand pyramid"."""
    for earlier, later in pairwise(_PART_NAME.finditer(" ".join(names))):
        if _place_in_dealing_order(later) < _place_in_dealing_order(earlier):
            raise InputError(
                f'line {line_number}: "{later.group()}" comes after "{earlier.group()}", but '
                "a deal is read in dealing order, which is pyramid, pile, hand, stock"
            )


def _place_in_dealing_order(part_name: re.Match[str]) -> int:
    """Get the number of the group of `_PART_NAME` that matched."""
    assert part_name.lastindex is not None
    return part_name.lastindex


def _make_deck(deal: _TypedDeal) -> bytes:
    """Check that a deal has four cards of each rank, and give them suits."""
    if deal.first_line == deal.last_line:
        place = f"line {deal.first_line}"
    else:
        place = f"lines {deal.first_line} to {deal.last_line}"
    with prefix_errors(place):
        deck = deck_of([card.rank for card in deal.cards])

    # Suits change no rule, so typed ones are kept only if they make a whole deck.
    codes = (card.code for card in deal.cards)
    typed_deck = bytes(code for code in codes if code is not None)
    is_whole_deck = sorted(typed_deck) == sorted(deck)
    return typed_deck if is_whole_deck else deck
