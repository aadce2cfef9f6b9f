"""A frame of a replay: one position of a game, with the move that is played from it."""

from typing import NamedTuple, NotRequired, TypedDict

from p13env import Move, State
from p13env.toolkit.game import deck_shape, scene_of


class MoveChance(NamedTuple):
    """A legal move's exact chance to win, and the move, both in words. In JSON it is a list."""

    chance: str
    move: str
    was_played: bool


class ShownCall(TypedDict):
    """A call to a language model. Each text is a list of indices into the page's lines."""

    prompt: list[int]
    reply: list[int]
    accepted: bool


class Frame(TypedDict):
    """What `templates/table.js` and `replays.js` show of a position. A card is rank * 4 + suit.

    Attributes:
        rows: The number of rows that the task's pyramid is dealt with.
        slots: The pyramid's cards, row by row, with 0 for one that is gone.
        free: The slots whose cards are in play.
        pile: The pile's visible cards, with the top one last.
        hands: Each seat's cards.
        stockSize: The number of cards in the stock, or None if the player is not told.
        stock: The cards of an open stock.
        seat: The seat that moves.
        move: The move in words or, in the last frame, how the game ended.
        cards: The cards that the move takes.
        calls: The calls to a language model that led to the move.
        grade: Whether the move kept the win, with the stock's order known.
        note: What the move did to the exact chance, or that it is the losing move.
        isWrong: Whether to show the move as a mistake.
        chances: Each legal move's exact chance, the best first.
        better: At the losing move, the moves that would have kept the win.
        why: The words that introduce `better`.
    """

    rows: int
    slots: list[int]
    free: list[int]
    pile: list[int]
    hands: list[list[int]]
    stockSize: int | None
    stock: list[int]
    seat: int
    move: str
    cards: list[int]
    calls: list[ShownCall]
    grade: NotRequired[str]
    note: NotRequired[str]
    isWrong: NotRequired[bool]
    chances: NotRequired[list[MoveChance]]
    better: NotRequired[list[str]]
    why: NotRequired[str]


def frame_of(state: State, action: int | None) -> Frame:
    """Return the frame of a position and its action, which is None at the game's end."""
    scene = scene_of(state)
    if action is None:
        description = f"{scene.outcome}, with a score of {scene.score}"
        cards = []
    else:
        move = Move.from_action(action, state.observation())
        description = scene.describe(move)
        cards = scene.cards_of(move)
    return Frame(
        rows=deck_shape(state.rules.start).rows,
        slots=scene.slots,
        free=list(scene.free_slots.values()),
        pile=scene.pile,
        hands=scene.hands,
        stockSize=scene.stock_size,
        stock=scene.stock,
        seat=scene.seat,
        move=description,
        cards=cards,
        calls=[],
    )
