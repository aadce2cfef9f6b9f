"""A game as plain data, and the checks that it passes before compiled code sees it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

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
from p13env.plain.cards import RANKS, count_in_words, give_suits, unpaired_ranks
from p13env.plain.variant import Rules, new_games
from p13env.support.errors import InputError, check_choice, check_integer

_FULL_DECK = DECK.tolist()
_LANE_SLOTS = [LOWEST_SLOT[lane, 1 : LANES - lane + 1].tolist() for lane in range(LANES)]


@dataclass
class Position:
    """All that a game is, less the indexes that the engine derives. Cards are rank * 4 + suit."""

    cards: list[int]  # the whole deck: the pyramid's slots first, the stock last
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
        game = memory.view(GAME)[0]
        hands = game["hands"][: game["players"]].tolist()
        return cls(
            cards=game["cards"].tolist(),
            heights=game["heights"][:LANES].tolist(),
            pile=game["pile"][: game["pile_size"]].tolist(),
            hands=[[card for card in _FULL_DECK if hand >> card & 1] for hand in hands],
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
        """From ranks alone. `slots` is the pyramid, with 0 for a card that is gone."""
        outside = [*pile, *(rank for hand in hands for rank in hand), *stock]
        counts = Counter([*slots, *outside])
        for rank in RANKS:
            if counts[rank] > 4:
                raise InputError(f"there are {count_in_words(counts[rank], rank)}; a deck has four")
        if len(outside) > MAX_PILE:
            raise InputError(
                f"{len(outside)} cards are in the pile, hands and stock, and only {MAX_PILE} are "
                "dealt there: list the cards that were removed"
            )
        heights = [sum(slots[slot] != 0 for slot in lane) for lane in _LANE_SLOTS]
        for slot, (row, lane) in enumerate(SLOT_PLACES):
            if bool(slots[slot]) != (row - lane < heights[lane]):
                raise InputError("a card in the pyramid lies on nothing")
        removed = [rank for rank in RANKS for _ in range(4 - counts[rank])]
        ranks = [rank or removed.pop() for rank in slots] + removed + outside
        # The cards that every sight shows get their suits first, which then tell of no others.
        top = DECK_SIZE - len(outside) + max(len(pile) - 1, 0)
        shown = [slot for slot, rank in enumerate(slots) if rank]
        shown += range(top, DECK_SIZE - len(stock))
        order = shown + sorted(set(range(DECK_SIZE)).difference(shown))
        suited = give_suits(ranks[place] for place in order)
        cards = [card for _, card in sorted(zip(order, suited, strict=True))]
        dealt_out = iter(cards[DECK_SIZE - len(outside) :])
        return cls(
            cards=cards,
            heights=heights,
            pile=[next(dealt_out) for _ in pile],
            hands=[[next(dealt_out) for _ in hand] for hand in hands],
            stock_size=len(stock),
        )

    @property
    def slots(self) -> list[int]:
        """The pyramid's 28 cards, with 0 for one that is gone."""
        return [
            card if row - lane < self.heights[lane] else 0
            for card, (row, lane) in zip(self.cards, SLOT_PLACES, strict=False)
        ]

    @property
    def stock(self) -> list[int]:
        return self.cards[DECK_SIZE - self.stock_size :]

    def check(self, rules: Rules) -> None:
        """Refuse what no game under these rules can come to."""
        if sorted(self.cards) != _FULL_DECK:
            raise InputError("the cards are not one full deck")
        if any(left < right for left, right in zip(self.heights, self.heights[1:], strict=False)):
            raise InputError("a card in the pyramid lies on nothing")
        held = self.pile + [card for hand in self.hands for card in hand]
        drawn = self.cards[PYRAMID_SIZE : DECK_SIZE - self.stock_size]
        if len(set(held)) < len(held) or not set(held) <= set(drawn):
            raise InputError("a card is in two places")
        for hand in self.hands:
            if len(hand) > rules.hand_size or (self.stock_size and len(hand) < rules.hand_size):
                raise InputError(
                    f"the hand holds {len(hand)} cards and the stock {self.stock_size}, but a hand "
                    f"holds {rules.hand_size} while the stock lasts: check the cards and hand_size"
                )
        if self.stock_size > MAX_PILE - 1 - rules.hand_size * rules.players:
            raise InputError(
                f"the stock has {self.stock_size} cards, more than it is dealt: "
                "check the pile and the removed cards"
            )
        if unpaired_ranks(Counter(card >> 2 for card in self.slots + held + self.stock)):
            raise InputError("the cards that are left do not pair up")

    def check_fields(self, rules: Rules) -> None:
        """Refuse stored fields of the wrong type or range, which `check` takes on trust."""
        lists = [self.cards, self.heights, self.pile, self.hands]
        if any(type(part) is not list for part in lists) or any(
            type(part) is not list or any(type(number) is not int for number in part)
            for part in lists[:-1] + self.hands
        ):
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
        if type(self.last_action) is not int or self.last_action != NO_ACTION:
            check_integer("the last action", self.last_action, 0, ACTIONS - 1)

    def to_game(self, rules: Rules) -> np.ndarray:
        """The engine's record of this position."""
        memory = new_games(rules)
        game = memory.view(GAME)[0]
        game["cards"] = self.cards
        game["heights"][:LANES] = self.heights
        game["pile"][: len(self.pile)] = self.pile
        game["hands"][: rules.players] = [sum(1 << card for card in hand) for hand in self.hands]
        game["pile_size"], game["next_card"] = len(self.pile), DECK_SIZE - self.stock_size
        for name in ("seat", "dealt", "last_action", "last_seat", "last_rank"):
            game[name] = getattr(self, name)
        resume_game(memory)
        if self.forfeited:
            game["legal"] = game["winners"] = 0
        return memory
