"""Deals as text: each on one line, or laid out over several."""

import re
from collections.abc import Iterator
from itertools import pairwise

from p13env.engine.layout import DECK, DECK_SIZE
from p13env.notation.cards import (
    Card,
    as_card,
    clean,
    is_title,
    may_be_a_deal,
    read_cards,
    split_words,
)
from p13env.plain.cards import deck_of
from p13env.support.errors import InputError, prefix_errors, short_repr
from p13env.support.files import numbered_lines

_NO_DEAL = "there is no deal here: write the 52 cards in dealing order, one deal a line"
_NUMBER_SIGN = re.compile(r"^(deal|game|deck) ?#(?=\d)", re.IGNORECASE)  # which starts no comment
_DIVIDER = re.compile(r"(deal|game|deck) ?\d+\.?|[-=*_ ]{3,}", re.IGNORECASE)
_PART = re.compile(
    r"(?<![a-z])(?:(pyramid|金字塔)|(discard|pile|弃牌)|(hand|手牌)|(stock|draws|牌堆))",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"([^\d\s]{0,20} ?)(\d{1,9})")
_ORDER = "a deal is read in dealing order, which is pyramid, pile, hand, stock"


def parse_decks(text: str) -> list[bytes]:
    """The 52 cards of each deal."""
    decks = [_deck_at(first, last, cards) for first, last, cards in _deals(text)]
    if not decks:
        raise InputError(_NO_DEAL)
    return decks


def _deals(text: str) -> Iterator[tuple[int, int, list[Card]]]:
    """Each deal's first line, last line and cards. It ends where it is nearest to 52 cards."""
    first = last = 0
    cards: list[Card] = []
    labels: list[str] = []
    for number, new_labels, more in _lines_of_cards(text):
        if cards and abs(len(cards) + len(more) - DECK_SIZE) >= abs(len(cards) - DECK_SIZE):
            yield first, last, cards
            cards, labels = [], []
        labels += new_labels
        if len(labels) > 1:
            _check_parts(number, " ".join(filter(_PART.fullmatch, labels)))
            _check_numbers(number, " ".join(labels))
        first, last = first if cards else number, number
        cards += more
    if cards:
        yield first, last, cards


def _lines_of_cards(text: str) -> Iterator[tuple[int, list[str], list[Card]]]:
    """Each line's number, the labels that have come since the last, and its cards."""
    begun, labels = False, list[str]()
    for number, line in numbered_lines(text):
        if not begun:
            _check_header(number, split_words(clean(line.lstrip("#"))))
        label, words = _split_label(clean(_NUMBER_SIGN.sub(r"\1 ", line)))
        if label:
            labels = [*labels[-1:], label.strip()]
        if not words or _DIVIDER.fullmatch(" ".join(words)) or (not begun and is_title(words)):
            continue
        try:
            yield number, labels, read_cards(words)
        except InputError as error:
            hint = " (a line that is no deal can start with #)" if is_title(words) else ""
            raise InputError(f"line {number}: {error}{hint}") from None
        begun, labels = True, []


def _split_label(line: str) -> tuple[str, list[str]]:
    """A label is such as "deal 1:" or "hand:", or "7:" before a whole deal."""
    label, colon, rest = line.partition(":")
    if colon and not may_be_a_deal(label):
        words = split_words(rest)
        if len(words) == DECK_SIZE or not all(map(as_card, split_words(label))):
            return label, words
    return "", split_words(f"{label} {rest}")


def _check_header(number: int, words: list[str]) -> None:
    """Refuse columns that are out of dealing order, as sorting them by name leaves them."""
    if (len(words) >= DECK_SIZE or all(map(_PART.match, words))) and is_title(words):
        _check_parts(number, " ".join(words))
        _check_numbers(number, " ".join(words))


def _check_numbers(number: int, names: str) -> None:
    for before, after in pairwise(_NUMBERED.finditer(f" {names}")):
        if before[1] == after[1] and int(after[2]) < int(before[2]):
            one, other = (short_repr(name[0].strip()) for name in (after, before))
            raise InputError(f"line {number}: {one} comes after {other}: put them in dealing order")


def _check_parts(number: int, names: str) -> None:
    for before, after in pairwise(_PART.finditer(names)):
        if (after.lastindex or 0) < (before.lastindex or 0):
            raise InputError(f'line {number}: "{after[0]}" comes after "{before[0]}", but {_ORDER}')


def _deck_at(first: int, last: int, cards: list[Card]) -> bytes:
    with prefix_errors(f"line {first}" if first == last else f"lines {first} to {last}"):
        deck = deck_of([card.rank for card in cards])
    # Suits change no rule, so typed ones are kept only if they make a whole deck.
    typed = bytes(card.rank * 4 + card.suit for card in cards if card.suit is not None)
    return typed if bytes(sorted(typed)) == DECK.tobytes() else deck
