"""The rules, the table and the legal moves as plain ASCII, for language models.

All is made from an observation and its mask, so a prompt can show nothing that the sight hides.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from p13env.engine.layout import LANES
from p13env.plain.cards import RANK_NAMES
from p13env.plain.moves import Move, moves_in
from p13env.plain.variant import Rules
from p13env.plain.view import PlayerView, decode, table_sizes

_RULES = """\
You are playing Pyramid13, a card game with one deck. A counts 1, J 11, Q 12 and K 13; suits do \
not matter.
- A pyramid card is free once the two cards that lie on it, in the next row, are gone.
- The cards in play are the free pyramid cards, your hand, and the top of the pile.
- A move removes two cards in play that add up to 13 (never both from the hand), or removes a K \
alone, or discards a hand card onto the pile. No removal is forced.
- Your hand refills to {hand_size} from the stock after each move. The pile never becomes a new \
stock.
- {goal}
- The game is lost when the stock is empty, nothing can be removed, and no two hand cards add up \
to 13.
- {sight}
Each turn you get the table and a numbered list of the legal moves. You may reason first. \
{answer}"""
_BY_REPLY = """\
End your reply with one line, "Move: " and then one move exactly as it is listed. Give one answer, \
and nothing after it: no move is taken from your reasoning."""
BY_TOOL = (
    "Call the tool `play` with one move exactly as it is listed, and go on until the game ends."
)
_GOALS = {
    "standard": "You win when the pyramid, the stock and your hand are all empty.",
    "pyramid": "You win as soon as the pyramid is empty.",
    "all": "You win when all 52 cards have been removed.",
}
_SIGHTS = {
    "standard": "You are told which cards are still unseen, but not their order.",
    "open": "The stock lies face up, so you know the order of all your draws.",
    "top": "You are shown neither the cards under the top of the pile nor those in the stock.",
}
_TABLE = (
    "There are {players} players, with private hands, and a discard ends your turn. {winner}\n- "
)
_WINNERS = {
    True: "You win or lose as a team: what is said of your hand below holds for every hand.",
    False: "You play against the others: the game ends as soon as one of you wins.",
}


def rules_text(rules: Rules, answer: str = _BY_REPLY) -> str:
    """The rules of this game, and how to answer."""
    table = _TABLE.format(players=rules.players, winner=_WINNERS[rules.cooperative])
    goal = table * (rules.players > 1) + _GOALS[rules.goal]
    sight = _SIGHTS[rules.sight]
    return _RULES.format(hand_size=rules.hand_size, goal=goal, sight=sight, answer=answer)


def position_text(observation: np.ndarray, mask: np.ndarray, rules: Rules) -> str:
    """The table, and then the legal moves in a list that is numbered from 1."""
    return f"{table_text(observation, rules)}\n\n{listing(moves_in_words(observation, mask))}"


def listing(moves: Mapping[int, str]) -> str:
    listed = "".join(f"\n{number}. {words}" for number, words in enumerate(moves.values(), 1))
    return f"Legal moves:{listed}" if moves else "The game is over."


def table_text(observation: np.ndarray, rules: Rules) -> str:
    view = decode(observation)
    free = {(_row_of(view, lane), lane) for lane in range(LANES) if view.free[lane]}
    lines = ["Pyramid (free cards are in brackets, and . is a card that is gone):"]
    for row, ranks in enumerate(view.pyramid):
        names = [RANK_NAMES[rank] for rank in ranks]
        cards = [f"[{name}]" if (row, lane) in free else name for lane, name in enumerate(names)]
        lines.append(f"row {row + 1}: {' '.join(cards)}")
    lines.append(f"Top of the pile: {_names(view.pile[-1:])}")
    if rules.sight != "top":
        lines.append(f"Under it, nearest first: {_names(view.pile[-2::-1])}")
    lines.append(f"Your hand: {_names(view.hand)}")
    if rules.players > 1:
        stock_size, (_, *others) = table_sizes(observation)
        lines.append(f"Cards in the other hands, in turn order: {', '.join(map(str, others))}")
        lines.append(f"Cards in the stock: {stock_size}")
        lines.append(f"Unseen, in those hands and the stock: {_names(view.unseen)}")
    elif rules.sight == "open" and view.stock:
        lines.append(f"Stock, next draw first: {_names(view.stock)}")
    elif rules.sight != "top":
        lines.append(f"Stock{', in an unknown order' * bool(view.unseen)}: {_names(view.unseen)}")
    return "\n".join(lines)


def moves_in_words(observation: np.ndarray, mask: np.ndarray) -> dict[int, str]:
    """Each legal action's words, in order. Moves of like cards also say where those lie."""
    view = decode(observation)
    moves = moves_in(view, mask)
    alike = Counter(map(_cards_named, moves))
    return {
        move.action: str(move) + _places(view, move) * (alike[_cards_named(move)] > 1)
        for move in moves
    }


def _cards_named(move: Move) -> tuple[object, ...]:
    return move.kind, *(sorted(move.ranks) if move.kind == "pyramid-pyramid" else move.ranks)


def _places(view: PlayerView, move: Move) -> str:
    places = [f"row {_row_of(view, lane) + 1} card {lane + 1}" for lane in move.lanes]
    return f" ({', '.join(places)})"


def _row_of(view: PlayerView, lane: int) -> int:
    """The row of a lane's lowest card."""
    return max(row for row in range(lane, LANES) if view.pyramid[row][lane])


def _names(ranks: Iterable[int]) -> str:
    return " ".join(RANK_NAMES[rank] for rank in ranks) or "none"
