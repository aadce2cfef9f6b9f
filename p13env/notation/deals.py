"""Deals as text: one a line."""

import os
from collections.abc import Iterator

from ..deal import Deal
from ..engine.layout import DECK, DECK_SIZE
from ..errors import InputError, errors_at
from ..limits import MAX_TEXT_BYTES
from .cards import Card, as_card, clean, is_title, read_cards, split_words
from .files import numbered_lines, read_text

_NO_DEAL = "there is no deal here: write the 52 cards in dealing order, one deal a line"


def read_deals(path: str | os.PathLike[str]) -> list[Deal]:
    text = read_text(path, MAX_TEXT_BYTES)
    with errors_at(path):
        return parse_deals(text)


def parse_one_deal(text: str) -> Deal:
    deals = parse_deals(text)
    if len(deals) > 1:
        raise InputError(f"expected one deal, and the text has {len(deals)}")
    return deals[0]


def parse_deals(text: str) -> list[Deal]:
    lines = list(_lines_of_cards(text))
    if not lines:
        raise InputError(_NO_DEAL)
    cards_in_all = sum(len(cards) for _, cards in lines)
    if len(lines) > 1 and cards_in_all < DECK_SIZE + 13:  # one deal, laid out over several lines
        all_cards = [card for _, cards in lines for card in cards]
        return [_deal_at(f"lines {lines[0][0]} to {lines[-1][0]}", all_cards)]
    return [_deal_at(f"line {number}", cards) for number, cards in lines]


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


def _deal_at(place: str, cards: list[Card]) -> Deal:
    with errors_at(place):
        deal = Deal(card.rank for card in cards)
    # Suits change no rule, so typed ones are kept only if they make a whole deck.
    typed = bytes(card.rank * 4 + card.suit for card in cards if card.suit is not None)
    return Deal._from_cards(typed) if bytes(sorted(typed)) == DECK.tobytes() else deal
