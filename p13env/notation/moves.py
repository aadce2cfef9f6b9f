"""Reading a move as a person types it, such as "5 8", "K", "d 9" or "hand 5 top 8".

A move is typed as its cards. Where that leaves a doubt, a card may have a suit, or come after its
source: the hand, the top of the pile or the pyramid. A code is the engine's number for a card,
which is rank * 4 + suit.
"""

from itertools import permutations
from typing import NamedTuple

from p13env.engine.layout import KING
from p13env.notation.cards import N_SUITS, Card, clean, read_cards, split_words
from p13env.plain.cards import RANK_NAMES, card_name
from p13env.plain.moves import Move, sources
from p13env.render.scene import Scene
from p13env.support.errors import InputError

_DISCARD_WORDS = {"d", "x", "discard"}
_SOURCE_BY_WORD = {"hand": "hand", "top": "top", "pile": "top", "pyramid": "pyramid"}
_FILLER_WORDS = {"pair", "with", "and", "remove"}


class _TypedMove(NamedTuple):
    """What a text says about a move."""

    is_discard: bool
    cards: list[Card]
    sources: list[str | None]  # for each card, the source that was typed before it, if any


def parse_move(text: str, scene: Scene, legal: list[Move]) -> list[Move]:
    """Find the legal moves that a typed text can mean.

    Args:
        text: What the player typed.
        scene: The table, which gives the cards their suits.
        legal: The legal moves.

    Returns:
        At least one move. There are several if the text does not say which of like cards to take.

    Raises:
        InputError: If the text is no move, or no legal one. The message says why.
    """
    typed = _read_typed_move(text)
    matching_moves = [move for move in legal if _matches_move(typed, move, scene)]
    if not matching_moves:
        raise InputError(_explain_illegal_move(typed, scene))
    return matching_moves


def _read_typed_move(text: str) -> _TypedMove:
    """Read a move's cards and their sources, whether or not it is legal."""
    words = clean(text).lower().replace("+", " ").replace(",", " ").split()
    # This comes before `split_words`, which would take "d" for the suit of diamonds.
    says_discard = len(words) > 0 and words[0] in _DISCARD_WORDS
    if says_discard:
        words = words[1:]

    cards: list[Card] = []
    typed_sources: list[str | None] = []
    next_source = None
    for word in split_words(" ".join(words)):
        if word in _SOURCE_BY_WORD:
            next_source = _SOURCE_BY_WORD[word]
        elif word not in _FILLER_WORDS:
            cards += read_cards([word])
            typed_sources.append(next_source)
            next_source = None

    max_cards = 1 if says_discard else 2
    if not 1 <= len(cards) <= max_cards:
        raise InputError('type two cards to pair ("5 8"), a king ("K"), or "d" and a card ("d 9")')
    can_only_be_discard = len(cards) == 1 and cards[0].rank != KING
    return _TypedMove(says_discard or can_only_be_discard, cards, typed_sources)


def _matches_move(typed: _TypedMove, move: Move, scene: Scene) -> bool:
    """Tell whether the typed cards are those that a move takes, in either order."""
    is_discard = move.kind == "discard"
    if is_discard != typed.is_discard:
        return False
    taken = list(zip(scene.cards_of(move), sources(move), strict=True))
    if len(taken) != len(typed.cards):
        return False

    def matches_taken_card(index: int, code: int, source: str) -> bool:
        card = typed.cards[index]
        if typed.sources[index] not in (None, source) or card.rank != code // N_SUITS:
            return False
        # A move takes a rank from the hand, so any hand card of that rank may be named.
        candidates = scene.hands[scene.seat] if source == "hand" else [code]
        return _is_among(card, candidates)

    for order in permutations(taken):
        matches = [matches_taken_card(index, *card) for index, card in enumerate(order)]
        if all(matches):
            return True
    return False


def _is_among(card: Card, codes: list[int]) -> bool:
    """Tell whether any of the engine's cards has a typed card's rank, and its suit if any."""
    if card.code is not None:
        return card.code in codes
    return any(code // N_SUITS == card.rank for code in codes)


def _name_as_typed(card: Card) -> str:
    """Name a card, with its suit only if one was typed."""
    return RANK_NAMES[card.rank] if card.code is None else card_name(card.code)


def _explain_illegal_move(typed: _TypedMove, scene: Scene) -> str:
    """Say why no legal move matches what was typed."""
    names = [_name_as_typed(card) for card in typed.cards]
    if typed.is_discard:
        return f"you hold no {names[0]} to discard"
    total = sum(card.rank for card in typed.cards)
    if total != KING:
        return f"{' and '.join(names)} add up to {total}, not 13"

    free_cards = [scene.slots[slot] for slot in scene.free_slots.values()]
    on_table = free_cards + scene.pile[-1:]
    in_play = on_table + scene.hands[scene.seat]
    for card, name in zip(typed.cards, names, strict=True):
        if not _is_among(card, in_play):
            return f"no {name} is free, in your hand or on top of the pile"
    uses_table = any(_is_among(card, on_table) for card in typed.cards)
    if len(typed.cards) == 2 and not uses_table:
        return "two hand cards cannot pair: discard one, then pair the other with it"
    return "those cards are not in those places"
