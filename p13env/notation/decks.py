"""Deals as text: each on one line, or laid out over several."""

import re
from collections.abc import Iterator

from ..engine.layout import DECK, DECK_SIZE
from ..plain.cards import deck_of
from ..support.errors import InputError, errors_at
from ..support.files import numbered_lines
from .cards import Card, as_card, clean, is_title, may_be_a_deal, read_cards, split_words

_NO_DEAL = "there is no deal here: write the 52 cards in dealing order, one deal a line"
_NUMBER_SIGN = re.compile(r"^(deal|game|deck) ?#(?=\d)", re.IGNORECASE)  # which starts no comment
_DIVIDER = re.compile(r"(deal|game|deck) ?\d+\.?|[-=*_ ]{3,}", re.IGNORECASE)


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
    for number, more in _lines_of_cards(text):
        if cards and abs(len(cards) + len(more) - DECK_SIZE) >= abs(len(cards) - DECK_SIZE):
            yield first, last, cards
            cards = []
        first, last = first if cards else number, number
        cards += more
    if cards:
        yield first, last, cards


def _lines_of_cards(text: str) -> Iterator[tuple[int, list[Card]]]:
    begun = False
    for number, line in numbered_lines(text):
        words = _words_after_label(clean(_NUMBER_SIGN.sub(r"\1 ", line)))
        if not words or _DIVIDER.fullmatch(" ".join(words)) or (not begun and is_title(words)):
            continue
        begun = True
        try:
            yield number, read_cards(words)
        except InputError as error:
            hint = " (a line that is no deal can start with #)" if is_title(words) else ""
            raise InputError(f"line {number}: {error}{hint}") from None


def _words_after_label(line: str) -> list[str]:
    """A label is such as "deal 1:" or "hand:", or "7:" before a whole deal."""
    label, colon, rest = line.partition(":")
    if colon and not may_be_a_deal(label):
        words = split_words(rest)
        if len(words) == DECK_SIZE or not all(map(as_card, split_words(label))):
            return words
    return split_words(f"{label} {rest}")


def _deck_at(first: int, last: int, cards: list[Card]) -> bytes:
    with errors_at(f"line {first}" if first == last else f"lines {first} to {last}"):
        deck = deck_of([card.rank for card in cards])
    # Suits change no rule, so typed ones are kept only if they make a whole deck.
    typed = bytes(card.rank * 4 + card.suit for card in cards if card.suit is not None)
    return typed if bytes(sorted(typed)) == DECK.tobytes() else deck
