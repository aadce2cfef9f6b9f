"""The rules, the table and the legal moves as plain ASCII, for language models.

All is made from an observation and its mask, so a prompt can show nothing that the sight hides.
A sight is the rule for what the player is shown: "standard", "open" (the stock's order too) or
"top" (no cards under the top of the pile, and none in the stock).
"""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from p13env.engine.layout import KING, LANES
from p13env.plain.cards import RANK_NAMES
from p13env.plain.moves import Move, moves_in
from p13env.plain.tasks import FULL_DECK, DeckShape, deck_shape
from p13env.plain.variant import Rules
from p13env.plain.view import PlayerView, decode, table_sizes

_RULES = """\
You are playing Pyramid13, a card game with {deck}; suits do not matter.
- A pyramid card is free once the two cards that lie on it, in the next row, are gone.
- The cards in play are the free pyramid cards, your hand, and the top of the pile.
- A move removes two cards in play that add up to 13 (never both from the hand), {kings}or \
discards a hand card onto the pile. No removal is forced.
- Your hand refills to {hand_size} from the stock after each move. The pile never becomes a new \
stock.
- {goal}
- The game is lost when the stock is empty, nothing can be removed, and no two hand cards add up \
to 13.
- {sight}
Each turn you get the table and a numbered list of the legal moves. You may reason first. \
{answer}"""
_JACK = 11
_FULL_DECK = "one deck. A counts 1, J 11, Q 12 and K 13"
_KINGS = "or removes a K alone, "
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
_PLAYERS = "There are {players} players, with private hands, and a discard ends your turn."
_COOPERATIVE = "You win or lose as a team: what is said of your hand below holds for every hand."
_COMPETITIVE = "You play against the others: the game ends as soon as one of you wins."

# The two ways in which a model may be told to give its move.
ANSWER_BY_REPLY = """\
End your reply with one line, "Move: " and then one move exactly as it is listed. Give one answer, \
and nothing after it: no move is taken from your reasoning."""
ANSWER_BY_TOOL = (
    "Call the tool `play` with one move exactly as it is listed, and go on until the game ends."
)


def rules_text(rules: Rules, answer: str = ANSWER_BY_REPLY) -> str:
    """Write the rules of a game, and then `answer`, which tells the model how to give its move."""
    goal = _GOALS[rules.goal]
    if rules.players > 1:
        players = _PLAYERS.format(players=rules.players)
        who_wins = _COOPERATIVE if rules.cooperative else _COMPETITIVE
        goal = f"{players} {who_wins}\n- {goal}"
    sight = _SIGHTS[rules.sight]
    deck = deck_shape(rules.start)
    return _RULES.format(
        deck=_deck_text(deck),
        kings=_KINGS if KING in deck.ranks else "",
        hand_size=rules.hand_size,
        goal=goal,
        sight=sight,
        answer=answer,
    )


def _deck_text(deck: DeckShape) -> str:
    """Say which cards the deck has, and what they count."""
    if deck == FULL_DECK:
        return _FULL_DECK
    values = "J counts 11" if _JACK in deck.ranks else "A card counts its number"
    return (
        f"a deck of {deck.size} cards, four each of {ranks_text(deck.ranks)}, and a pyramid of "
        f"{deck.rows} rows. {values}"
    )


def position_text(observation: np.ndarray, mask: np.ndarray, rules: Rules) -> str:
    """Write the table, and then the numbered list of legal moves."""
    table = table_text(observation, rules)
    moves = moves_text(moves_in_words(observation, mask))
    return f"{table}\n\n{moves}"


def moves_text(moves: Mapping[int, str]) -> str:
    """Write the words of some moves as a list that is numbered from 1, in their given order."""
    if not moves:
        return "The game is over."
    lines = [f"{number}. {words}" for number, words in enumerate(moves.values(), start=1)]
    return "\n".join(["Legal moves:", *lines])


def ranks_text(ranks: Iterable[int]) -> str:
    """Write ranks as in "A 7 K", with a dot for rank 0, or write "none"."""
    return " ".join(RANK_NAMES[rank] for rank in ranks) or "none"


def table_text(observation: np.ndarray, rules: Rules) -> str:
    """Write the pyramid, the pile, the hand and what the sight shows of the stock."""
    view = decode(observation)
    lines = _pyramid_lines(view, n_rows=deck_shape(rules.start).rows)

    pile_from_top = view.pile[::-1]
    lines.append(f"Top of the pile: {ranks_text(pile_from_top[:1])}")
    if rules.sight != "top":
        lines.append(f"Under it, nearest first: {ranks_text(pile_from_top[1:])}")
    lines.append(f"Your hand: {ranks_text(view.hand)}")

    if rules.players > 1:
        stock_size, hand_sizes = table_sizes(observation)
        other_hand_sizes = ", ".join(str(size) for size in hand_sizes[1:])
        lines.append(f"Cards in the other hands, in turn order: {other_hand_sizes}")
        lines.append(f"Cards in the stock: {stock_size}")
        lines.append(f"Unseen, in those hands and the stock: {ranks_text(view.unseen)}")
    elif rules.sight == "open" and view.stock:
        lines.append(f"Stock, next draw first: {ranks_text(view.stock)}")
    elif rules.sight != "top":
        label = "Stock, in an unknown order" if view.unseen else "Stock"
        lines.append(f"{label}: {ranks_text(view.unseen)}")
    return "\n".join(lines)


def _pyramid_lines(view: PlayerView, n_rows: int) -> list[str]:
    """Write a heading, and then a line for each row of the pyramid."""
    free_places = {(_lowest_row(view, lane), lane) for lane in range(LANES) if view.free[lane]}
    lines = ["Pyramid (free cards are in brackets, and . is a card that is gone):"]
    for row, ranks in enumerate(view.pyramid[:n_rows]):
        cards = []
        for lane, rank in enumerate(ranks):
            is_free = (row, lane) in free_places
            cards.append(f"[{RANK_NAMES[rank]}]" if is_free else RANK_NAMES[rank])
        lines.append(f"row {row + 1}: {' '.join(cards)}")
    return lines


def moves_in_words(observation: np.ndarray, mask: np.ndarray) -> dict[int, str]:
    """Describe each legal action, in order. Moves that read alike say where their cards lie."""
    view = decode(observation)
    moves = moves_in(view, mask)
    n_alike = Counter(_kind_and_ranks(move) for move in moves)
    words_by_action = {}
    for move in moves:
        words = str(move)
        if n_alike[_kind_and_ranks(move)] > 1:
            words += f" ({_places_text(view, move)})"
        words_by_action[move.action] = words
    return words_by_action


def _kind_and_ranks(move: Move) -> tuple[str, tuple[int, ...]]:
    """Make a key that is equal for moves that a reader could not tell apart by their cards."""
    if move.kind == "pyramid-pyramid":
        return move.kind, tuple(sorted(move.ranks))
    return move.kind, move.ranks


def _places_text(view: PlayerView, move: Move) -> str:
    """Say where a move's pyramid cards lie, as in "row 7 card 2, row 6 card 5"."""
    places = [f"row {_lowest_row(view, lane) + 1} card {lane + 1}" for lane in move.lanes]
    return ", ".join(places)


def _lowest_row(view: PlayerView, lane: int) -> int:
    """Find the row of a lane's lowest card. A lane is the cards at one index in their rows."""
    return max(row for row in range(lane, LANES) if view.pyramid[row][lane])
