"""A move as a player types it: its cards, and where they are if that is in doubt."""

from itertools import permutations

from p13env.engine.layout import KING
from p13env.notation.cards import Card, clean, read_cards, split_words
from p13env.plain.cards import RANK_NAMES, card_name
from p13env.plain.moves import Move, sources
from p13env.render.scene import Scene
from p13env.support.errors import InputError

_DISCARD = {"d", "x", "discard"}
_PLACES = {"hand": "hand", "top": "top", "pile": "top", "pyramid": "pyramid"}
_FILLERS = {"pair", "with", "and", "remove"}


def parse_move(text: str, scene: Scene, legal: list[Move]) -> list[Move]:
    """The legal moves that the text can mean: at least one."""
    words = clean(text).lower().replace("+", " ").replace(",", " ").split()
    discards = bool(words) and words[0] in _DISCARD
    places: dict[int, str] = {}
    cards: list[Card] = []
    for word in split_words(" ".join(words[discards:])):
        if word in _PLACES:
            places[len(cards)] = _PLACES[word]
        elif word not in _FILLERS:
            cards += read_cards([word])
    if not 1 <= len(cards) <= (1 if discards else 2):
        raise InputError('type two cards to pair ("5 8"), a king ("K"), or "d" and a card ("d 9")')
    # A lone card that is no king can only be a discard.
    discards |= len(cards) == 1 and cards[0].rank != KING
    meant = [
        move
        for move in legal
        if (move.kind == "discard") == discards and _fits(move, cards, places, scene)
    ]
    if not meant:
        raise InputError(_why_not(cards, discards, scene))
    return meant


def _fits(move: Move, cards: list[Card], places: dict[int, str], scene: Scene) -> bool:
    taken = list(zip(scene.cards_of(move), sources(move), strict=True))
    return len(taken) == len(cards) and any(
        all(
            places.get(index, source) == source
            and _names(typed, scene.hands[scene.seat] if source == "hand" else [card], card >> 2)
            for index, (typed, (card, source)) in enumerate(zip(cards, order, strict=True))
        )
        for order in permutations(taken)
    )


def _names(typed: Card, candidates: list[int], rank: int) -> bool:
    """Whether a typed card has this rank and, if it has a suit, is among the candidates."""
    return typed.rank == rank and (typed.suit is None or rank * 4 + typed.suit in candidates)


def _why_not(cards: list[Card], discards: bool, scene: Scene) -> str:
    names = [
        RANK_NAMES[card.rank] if card.suit is None else card_name(card.rank * 4 + card.suit)
        for card in cards
    ]
    if discards:
        return f"you hold no {names[0]} to discard"
    if sum(card.rank for card in cards) != KING:
        return f"{' and '.join(names)} add up to {sum(card.rank for card in cards)}, not 13"
    table = [scene.slots[slot] for slot in scene.free_slots.values()] + scene.pile[-1:]
    hand = scene.hands[scene.seat]

    def is_among(card: Card, candidates: list[int]) -> bool:
        return any(_names(card, [other], other >> 2) for other in candidates)

    for card, name in zip(cards, names, strict=True):
        if not is_among(card, table + hand):
            return f"no {name} is free, in your hand or on top of the pile"
    if not any(is_among(card, table) for card in cards) and len(cards) == 2:
        return "two hand cards cannot pair: discard one, then pair the other with it"
    return "those cards are not in those places"
