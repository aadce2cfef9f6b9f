"""A game as plain data, and the checks that it passes before compiled code sees it.

The engine keeps a game as a `GAME` record in an array of bytes, its *memory*. A `Position` holds
the same game as lists and numbers. It is what typed positions and samples are built as, and what a
pickled `State` stores, so its fields keep their names.

A *card* is `rank * SUITS + suit`, and a *place* is an index into the deck. The first 28 places are
the pyramid's *slots*, row by row from the apex. *Lane* c holds the slots at position c of their
rows. A lane is emptied from the bottom, so its *height* says which of its cards are left.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import Any, Self

import numpy as np

from p13env.engine.bare_games import resume_game
from p13env.engine.game import GAME
from p13env.engine.layout import (
    ACTIONS,
    DECK,
    DECK_SIZE,
    KING,
    LANES,
    LOWEST_SLOT,
    MAX_PILE,
    NO_ACTION,
    PYRAMID_SIZE,
    SLOT_PLACES,
)
from p13env.plain.cards import (
    NO_CARD,
    RANKS,
    SUITS,
    count_in_words,
    give_suits,
    ranks_in_words,
    unpaired_ranks,
)
from p13env.plain.tasks import deck_shape
from p13env.plain.variant import Rules, new_games
from p13env.support.errors import InputError, check_choice, check_integer

_FULL_DECK = DECK.tolist()
_SLOTS_BY_LANE = [LOWEST_SLOT[lane, 1 : LANES - lane + 1].tolist() for lane in range(LANES)]


@dataclass
class Position:
    """All that a game consists of, without its rules and the indexes that the engine derives.

    Attributes:
        cards: the deck, by place: the pyramid's slots, then the cards that were drawn, then the
            stock. A card keeps its place here when it is played.
        heights: the number of cards left in each of the seven lanes.
        pile: the pile's cards, with the top last.
        hands: each seat's cards.
        stock_size: the number of cards still to be drawn. They are the last ones of `cards`.
        seat: the seat to move.
        dealt: whether the game began with a deal, so that `cards` is that deal.
        forfeited: whether the game is over with no winner. The cards alone cannot show this if a
            masked action ended it.
        last_action: the action of the last move, or `NO_ACTION`.
        last_seat: the seat that made the last move.
        last_rank: the rank of that move's first card.
    """

    cards: list[int]
    heights: list[int]
    pile: list[int]
    hands: list[list[int]]
    stock_size: int
    seat: int = 0
    dealt: bool = False
    forfeited: bool = False
    last_action: int = NO_ACTION
    last_seat: int = 0
    last_rank: int = 0

    @classmethod
    def of_game(cls, memory: np.ndarray) -> Self:
        """Read the position of the first game in the engine's memory."""
        game = memory.view(GAME)[0]
        hand_bits = game["hands"][: game["players"]].tolist()
        return cls(
            cards=game["cards"].tolist(),
            heights=game["heights"][:LANES].tolist(),
            pile=game["pile"][: game["pile_size"]].tolist(),
            hands=[_bits_to_cards(bits) for bits in hand_bits],
            stock_size=DECK_SIZE - int(game["next_card"]),
            seat=int(game["seat"]),
            dealt=bool(game["dealt"]),
            forfeited=bool(game["legal"] == 0 and game["winners"] == 0),
            last_action=int(game["last_action"]),
            last_seat=int(game["last_seat"]),
            last_rank=int(game["last_rank"]),
        )

    @classmethod
    def of_ranks(
        cls,
        slots: Sequence[int],
        pile: Sequence[int],
        hands: Sequence[Sequence[int]],
        stock: Sequence[int],
    ) -> Self:
        """Build a position from ranks alone, making up the suits and the removed cards' places.

        Args:
            slots: the pyramid's 28 ranks, with 0 for a card that is gone.
            pile: the pile's ranks, with the top last.
            hands: each seat's ranks.
            stock: the stock's ranks, with the next draw first.

        Returns:
            A position whose deck has the pyramid, the other removed cards, the pile, the hands and
            the stock, in that order.

        Raises:
            InputError: if the cards do not fit one deck, or a pyramid card lies on an empty slot.
        """
        outside_pyramid = [*pile, *chain.from_iterable(hands), *stock]
        removed = _removed_ranks(slots, outside_pyramid)
        heights = _lane_heights(slots)

        # The removed cards fill the empty slots, and the rest of them follow the pyramid.
        pyramid = []
        for rank in slots:
            pyramid.append(removed.pop() if rank == NO_CARD else rank)
        ranks = pyramid + removed + outside_pyramid

        # Every sight shows the pyramid, the top of the pile and the hand.
        pile_start = DECK_SIZE - len(outside_pyramid)
        top_place = pile_start + max(len(pile) - 1, 0)
        stock_start = DECK_SIZE - len(stock)
        visible_places = [slot for slot, rank in enumerate(slots) if rank != NO_CARD]
        visible_places.extend(range(top_place, stock_start))
        cards = _give_suits_to_visible_first(ranks, visible_places)

        remaining = iter(cards[pile_start:])
        pile_cards = list(islice(remaining, len(pile)))
        hand_cards = [list(islice(remaining, len(hand))) for hand in hands]
        return cls(
            cards=cards, heights=heights, pile=pile_cards, hands=hand_cards, stock_size=len(stock)
        )

    @property
    def slots(self) -> list[int]:
        """The pyramid's 28 cards, with 0 for one that is gone."""
        slots = []
        for slot, (row, lane) in enumerate(SLOT_PLACES):
            is_left = row - lane < self.heights[lane]  # lane c begins in row c
            slots.append(self.cards[slot] if is_left else NO_CARD)
        return slots

    @property
    def stock(self) -> list[int]:
        """The stock's cards, with the next draw first."""
        return self.cards[DECK_SIZE - self.stock_size :]

    @property
    def held_cards(self) -> list[int]:
        """The cards in the pile and in the hands."""
        return [*self.pile, *chain.from_iterable(self.hands)]

    def complete_deck(self) -> None:
        """Put the cards that the deck lacks into its blank places, which changes nothing in play.

        A game that the engine has read from an observation has only its pyramid and its stock in
        `cards`. The places of the cards that had been drawn or removed by then are blank.
        """
        if NO_CARD not in self.cards:
            return
        # The held cards must lie among the drawn ones, so those places are filled first.
        drawn_places = range(PYRAMID_SIZE, DECK_SIZE - self.stock_size)
        empty_slots = [slot for slot, card in enumerate(self.slots) if card == NO_CARD]
        blanks = [place for place in [*drawn_places, *empty_slots] if self.cards[place] == NO_CARD]

        lacking = set(_FULL_DECK) - set(self.cards)
        held = lacking & set(self.held_cards)
        removed = lacking - held
        # The lengths differ only in a damaged position, which `check` then refuses.
        for place, card in zip(blanks, sorted(held) + sorted(removed), strict=False):
            self.cards[place] = card

    def check(self, rules: Rules) -> None:
        """Raise an `InputError` if no game under these rules can come to this position."""
        if sorted(self.cards) != _FULL_DECK:
            raise InputError("the cards are not one full deck")
        if any(left < right for left, right in pairwise(self.heights)):
            raise InputError("a card in the pyramid lies on nothing")

        held = self.held_cards
        drawn = self.cards[PYRAMID_SIZE : DECK_SIZE - self.stock_size]
        is_held_twice = len(set(held)) < len(held)
        were_all_drawn = set(held) <= set(drawn)
        if is_held_twice or not were_all_drawn:
            raise InputError("a card is in two places")

        slots = self.slots
        counts = Counter(card // SUITS for card in slots + held + self.stock if card != NO_CARD)
        filled_slots = [slot for slot, card in enumerate(slots) if card != NO_CARD]
        check_fits_deck(counts, max(filled_slots, default=0), rules)
        for hand in self.hands:
            check_hand_and_stock(len(hand), self.stock_size, rules)
        if unpaired_ranks(counts):
            raise InputError("the cards that are left do not pair up")

    def check_fields(self, rules: Rules) -> None:
        """Raise an `InputError` if a field has the wrong type or range.

        `check` takes these on trust, so a position that was read from a file needs both.
        """
        are_lists_of_ints = (
            _is_list_of_ints(self.cards)
            and _is_list_of_ints(self.heights)
            and _is_list_of_ints(self.pile)
            and type(self.hands) is list
            and all(_is_list_of_ints(hand) for hand in self.hands)
        )
        if not are_lists_of_ints:
            raise InputError("the cards are not lists of numbers")
        if len(self.heights) != LANES or len(self.hands) != rules.players:
            raise InputError("it has the wrong number of lanes or hands")

        for lane, height in enumerate(self.heights):
            check_integer("a lane's height", height, 0, LANES - lane)
        check_integer("the stock's size", self.stock_size, 0, MAX_PILE)
        check_integer("the seat", self.seat, 0, rules.players - 1)
        check_integer("the last seat", self.last_seat, 0, rules.players - 1)
        check_integer("the last rank", self.last_rank, 0, KING)
        check_choice("dealt", self.dealt, (False, True))
        check_choice("forfeited", self.forfeited, (False, True))
        has_no_last_move = type(self.last_action) is int and self.last_action == NO_ACTION
        if not has_no_last_move:
            check_integer("the last action", self.last_action, 0, ACTIONS - 1)

    def to_game(self, rules: Rules) -> np.ndarray:
        """Return the engine's memory for one game in this position."""
        memory = new_games(rules)
        game = memory.view(GAME)[0]
        game["cards"] = self.cards
        game["heights"][:LANES] = self.heights
        game["pile"][: len(self.pile)] = self.pile
        game["pile_size"] = len(self.pile)
        game["hands"][: rules.players] = [_cards_to_bits(hand) for hand in self.hands]
        game["next_card"] = DECK_SIZE - self.stock_size
        game["seat"] = self.seat
        game["dealt"] = self.dealt
        game["last_action"] = self.last_action
        game["last_seat"] = self.last_seat
        game["last_rank"] = self.last_rank
        resume_game(memory)  # derives the indexes, the legal actions and the winners
        if self.forfeited:
            game["legal"] = 0
            game["winners"] = 0
        return memory


def _bits_to_cards(bits: int) -> list[int]:
    """List the cards of a hand, which the engine keeps as an integer with one bit for each card."""
    return [card for card in _FULL_DECK if (bits >> card) & 1]


def _cards_to_bits(cards: list[int]) -> int:
    """Return a hand as the engine keeps it."""
    return sum(1 << card for card in cards)


def _is_list_of_ints(value: Any) -> bool:
    """Return whether a value is a list of plain ints. Bools and subclasses do not count."""
    return type(value) is list and all(type(item) is int for item in value)


def _removed_ranks(slots: Sequence[int], outside_pyramid: list[int]) -> list[int]:
    """List the ranks that complete these cards to one deck, and refuse cards that fit no deck."""
    counts = Counter([*slots, *outside_pyramid])
    removed = []
    for rank in RANKS:
        if counts[rank] > SUITS:
            raise InputError(f"there are {count_in_words(counts[rank], rank)}; a deck has four")
        removed += [rank] * (SUITS - counts[rank])
    if len(outside_pyramid) > MAX_PILE:
        raise InputError(
            f"{len(outside_pyramid)} cards are in the pile, hands and stock, and only {MAX_PILE} "
            "are dealt there: list the cards that were removed"
        )
    return removed


def _lane_heights(slots: Sequence[int]) -> list[int]:
    """Count the cards in each lane, and refuse a lane with a gap above one of its cards."""
    heights = []
    for lane_slots in _SLOTS_BY_LANE:
        ranks = [slots[slot] for slot in lane_slots]  # from the apex's side downwards
        height = len(ranks) - ranks.count(NO_CARD)
        if NO_CARD in ranks[:height]:
            raise InputError("a card in the pyramid lies on nothing")
        heights.append(height)
    return heights


def _give_suits_to_visible_first(ranks: list[int], visible_places: list[int]) -> list[int]:
    """Turn a deck's ranks into cards, so that the visible suits reveal nothing of hidden cards."""
    hidden_places = sorted(set(range(DECK_SIZE)).difference(visible_places))
    places = visible_places + hidden_places
    suited = give_suits(ranks[place] for place in places)
    card_by_place = dict(zip(places, suited, strict=True))
    return [card_by_place[place] for place in range(DECK_SIZE)]


def check_fits_deck(ranks: Iterable[int], last_slot: int, rules: Rules) -> None:
    """Raise an `InputError` if a position has a rank or a row that the rules' deck lacks.

    Args:
        ranks: the ranks that are still in the game.
        last_slot: the pyramid's last slot that holds a card, or 0 if it is empty.
        rules: the rules of the game.
    """
    deck = deck_shape(rules.start)
    if not set(ranks) <= set(deck.ranks) or last_slot >= deck.pyramid_size:
        raise InputError(
            f"{rules.start} has the ranks {ranks_in_words(deck)} and {deck.rows} rows, and this "
            "position has others: check the cards and the task"
        )


def check_hand_and_stock(cards_in_hand: int, stock_size: int, rules: Rules) -> None:
    """Raise an `InputError` if no game under these rules has a hand and a stock of these sizes."""
    is_too_large = cards_in_hand > rules.hand_size
    is_not_refilled = stock_size > 0 and cards_in_hand < rules.hand_size
    if is_too_large or is_not_refilled:
        raise InputError(
            f"the hand holds {cards_in_hand} cards and the stock {stock_size}, but a hand "
            f"holds {rules.hand_size} while the stock lasts: check the cards and hand_size"
        )

    # A deal puts one card on the pile, and fills the hands.
    deck = deck_shape(rules.start)
    initial_stock_size = deck.size - deck.pyramid_size - 1 - rules.hand_size * rules.players
    if stock_size > initial_stock_size:
        raise InputError(
            f"the stock has {stock_size} cards, more than it is dealt: "
            "check the pile and the removed cards"
        )
