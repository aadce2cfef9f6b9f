"""Deals as text: one a line."""

from collections.abc import Iterator

from ..engine.layout import DECK, DECK_SIZE
from ..plain.cards import deck_of
from ..support.errors import InputError, errors_at
from ..support.files import numbered_lines
from .cards import Card, as_card, clean, is_title, read_cards, split_words

_NO_DEAL = "there is no deal here: write the 52 cards in dealing order, one deal a line"


def parse_decks(text: str) -> list[bytes]:
    """The 52 cards of each deal."""
    lines = list(_lines_of_cards(text))
    if not lines:
        raise InputError(_NO_DEAL)
    cards_in_all = sum(len(cards) for _, cards in lines)
    if len(lines) > 1 and cards_in_all < DECK_SIZE + 13:  # one deal, laid out over several lines
        all_cards = [card for _, cards in lines for card in cards]
        return [_deck_at(f"lines {lines[0][0]} to {lines[-1][0]}", all_cards)]
    return [_deck_at(f"line {number}", cards) for number, cards in lines]


def _lines_of_cards(text: str) -> Iterator[tuple[int, list[Card]]]:
    begun = False
    for number, line in numbered_lines(text):
        label, colon, rest = clean(line).partition(":")
        labelled = colon and not all(map(as_card, split_words(label)))  # "deal 1:" or "hand:"
        words = split_words(rest if labelled else label + " " + rest)
        if not words or (not begun and is_title(words)):
            continue
        begun = True
        try:
            yield number, read_cards(words)
        except InputError as error:
            hint = " (a line that is no deal can start with #)" if is_title(words) else ""
            raise InputError(f"line {number}: {error}{hint}") from None


def _deck_at(place: str, cards: list[Card]) -> bytes:
    with errors_at(place):
        deck = deck_of([card.rank for card in cards])
    # Suits change no rule, so typed ones are kept only if they make a whole deck.
    typed = bytes(card.rank * 4 + card.suit for card in cards if card.suit is not None)
    return typed if bytes(sorted(typed)) == DECK.tobytes() else deck
