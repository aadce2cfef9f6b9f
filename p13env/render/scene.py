"""A description of the table, from which text, pictures and replays are all drawn.

A card is the integer `rank * SUITS + suit`. The pyramid's 28 *slots* are numbered row by row from
the apex, and *lane* c holds the slots at position c of their rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from p13env.engine.game import GAME
from p13env.engine.layout import LANES, LOWEST_SLOT, NO_ACTION, PYRAMID_SIZE, SLOT_PLACES
from p13env.plain.cards import NO_CARD, SUITS, card_name
from p13env.plain.moves import Move, describe_move, move_with_rank, sources
from p13env.plain.position import Position
from p13env.plain.variant import SIGHTS

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 2


@dataclass(frozen=True)
class Scene:
    """What a game's sight shows of it, and no more.

    Attributes:
        slots: the pyramid's 28 cards, with 0 for one that is gone.
        rows: the pyramid's rows when it was dealt. They are fewer than 7 with a small deck.
        free_slots: for each lane that has an uncovered card, that card's slot.
        pile: the pile's cards, with the top last. Under the sight "top" it has the top alone.
        hands: each seat's cards.
        stock_size: the number of cards in the stock, or None under the sight "top".
        stock: an open stock's cards, with the next draw first. Under other sights it is empty.
        sight: "standard", "open" or "top".
        seat: the seat to move.
        score: the sum of the ranks left in the pyramid.
        last_move: the last move in words. It is empty before the first move.
        outcome: how the game ended, such as "Won" or "Player 1 wins". It is empty until then.
    """

    slots: list[int]
    rows: int
    free_slots: dict[int, int]
    pile: list[int]
    hands: list[list[int]]
    stock_size: int | None
    stock: list[int]
    sight: str
    seat: int
    score: int
    last_move: str
    outcome: str

    @classmethod
    def of_game(cls, memory: np.ndarray) -> Self:
        """Describe the first game in the engine's memory, under that game's sight."""
        game = memory.view(GAME)[0]
        position = Position.of_game(memory)
        sight = SIGHTS[game["sight"]]

        free_slots = {}
        for lane in range(LANES):
            if game["free"][lane] != NO_CARD:
                free_slots[lane] = int(LOWEST_SLOT[lane, position.heights[lane]])

        last_row, _lane = SLOT_PLACES[PYRAMID_SIZE - 1 - game["missing_slots"]]

        outcome = ""
        is_over = game["legal"] == 0
        if is_over:
            outcome = _describe_outcome(int(game["winners"]), players=len(position.hands))

        return cls(
            slots=position.slots,
            rows=last_row + 1,
            free_slots=free_slots,
            pile=position.pile[-1:] if sight == "top" else position.pile,
            hands=position.hands,
            stock_size=None if sight == "top" else position.stock_size,
            stock=position.stock if sight == "open" else [],
            sight=sight,
            seat=position.seat,
            score=int(game["score"]),
            last_move=_describe_last_move(position),
            outcome=outcome,
        )

    @property
    def is_multiplayer(self) -> bool:
        """Whether the game has several players."""
        return len(self.hands) > 1

    def is_to_move(self, seat: int) -> bool:
        """Return whether the game goes on, and it is this seat's turn."""
        return seat == self.seat and not self.outcome

    def cards_of(self, move: Move) -> list[int]:
        """Return the cards that a legal move takes, in the order of its ranks."""
        lanes = iter(move.lanes)
        cards = []
        for source, rank in zip(sources(move), move.ranks, strict=True):
            if source == "hand":
                candidates = [card for card in self.hands[self.seat] if card // SUITS == rank]
                cards.append(min(candidates))  # the engine plays the lowest suit first
            elif source == "top":
                cards.append(self.pile[-1])
            else:
                slot = self.free_slots[next(lanes)]
                cards.append(self.slots[slot])
        return cards

    def describe(self, move: Move) -> str:
        """Put a legal move into words, with suits to tell cards of one rank apart."""
        return describe_move(move, [card_name(card) for card in self.cards_of(move)])


def _describe_last_move(position: Position) -> str:
    """Put the last move into words, with its player if there are several."""
    if position.last_action == NO_ACTION:
        return ""
    move = move_with_rank(position.last_action, position.last_rank)
    if len(position.hands) > 1:
        return f"player {position.last_seat}: {move}"
    return str(move)


def _describe_outcome(winner_bits: int, players: int) -> str:
    """Say who has won a finished game. Bit `s` of `winner_bits` is set if seat `s` has."""
    winners = [str(seat) for seat in range(players) if (winner_bits >> seat) & 1]
    if players == 1:
        return "Won" if winners else "Lost"
    if not winners:
        return "Nobody wins"
    if len(winners) == 1:
        return f"Player {winners[0]} wins"
    return f"Players {', '.join(winners)} win"
