"""A description of the table, from which text, pictures and replays are all drawn."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from p13env.engine.game import GAME
from p13env.engine.layout import LANES, LOWEST_SLOT, NO_ACTION
from p13env.plain.cards import card_name
from p13env.plain.moves import Move, move_with_rank, sources, words
from p13env.plain.position import Position
from p13env.plain.variant import SIGHTS

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 2


@dataclass(frozen=True)
class Scene:
    """What the game's sight shows, and no more. Cards are rank * 4 + suit."""

    slots: list[int]  # the pyramid, with 0 for a card that is gone
    free_slots: dict[int, int]  # by lane
    pile: list[int]  # under the "top" sight, the top card alone
    hands: list[list[int]]
    stock_size: int | None  # None under the "top" sight
    stock: list[int]  # an open stock, the next draw first
    sight: str
    seat: int
    score: int
    last_move: str
    outcome: str  # empty while the game is live

    @classmethod
    def of_game(cls, memory: np.ndarray) -> Self:
        position, game = Position.of_game(memory), memory.view(GAME)[0]
        at_table = len(position.hands) > 1
        sight = SIGHTS[game["sight"]]
        last_move, over = "", game["legal"] == 0
        if position.last_action != NO_ACTION:
            mover = f"player {position.last_seat}: " if at_table else ""
            last_move = mover + str(move_with_rank(position.last_action, position.last_rank))
        return cls(
            slots=position.slots,
            free_slots={
                lane: int(LOWEST_SLOT[lane, position.heights[lane]])
                for lane in range(LANES)
                if game["free"][lane]
            },
            pile=position.pile[-1:] if sight == "top" else position.pile,
            hands=position.hands,
            stock_size=None if sight == "top" else position.stock_size,
            stock=position.stock if sight == "open" else [],
            sight=sight,
            seat=position.seat,
            score=int(game["score"]),
            last_move=last_move,
            outcome=_outcome(int(game["winners"]), len(position.hands)) if over else "",
        )

    def cards_of(self, move: Move) -> list[int]:
        """The cards that a legal move takes, in the order of its ranks."""
        lanes = iter(move.lanes)
        cards = []
        for source, rank in zip(sources(move), move.ranks, strict=True):
            if source == "hand":  # the engine gives up the lowest suit first
                cards.append(min(card for card in self.hands[self.seat] if card >> 2 == rank))
            elif source == "top":
                cards.append(self.pile[-1])
            else:
                cards.append(self.slots[self.free_slots[next(lanes)]])
        return cards

    def describe(self, move: Move) -> str:
        """A legal move in words, with suits to tell cards of one rank apart."""
        return words(move, [card_name(card) for card in self.cards_of(move)])


def _outcome(winners: int, players: int) -> str:
    if players == 1:
        return "Won" if winners else "Lost"
    seats = [str(seat) for seat in range(players) if winners >> seat & 1]
    if len(seats) == 1:
        return f"Player {seats[0]} wins"
    return f"Players {', '.join(seats)} win" if seats else "Nobody wins"
