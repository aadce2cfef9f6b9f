"""The table as text, at most 80 columns wide.

The pyramid comes first. Below it are labelled lines for the pile, the hands, the stock and the last
move. A card is the integer `rank * SUITS + suit`.
"""

from dataclasses import dataclass

from p13env.engine.layout import LANES, SLOT_PLACES
from p13env.plain.cards import NO_CARD, RANK_NAMES, RED_SUITS, SUITS, card_name
from p13env.render.scene import Scene

_PYRAMID_INDENT = 2
_SLOT_WIDTH = 6
_LABEL_WIDTH = 8
_MAX_CARDS_ON_ONE_LINE = 16
_CARDS_ON_A_WRAPPED_LINE = 14
_EMPTY_SLOT = "·"
_HIDDEN_CARD = "##"

_ANSI_RED = "\x1b[31m"
_ANSI_BOLD = "\x1b[1m"
_ANSI_RESET = "\x1b[0m"


def draw_text(
    scene: Scene, colour: bool = False, viewer: int | None = None, suits: bool = True
) -> str:
    """Draw a scene as text. The pyramid's free cards and the top of the pile are in brackets.

    Args:
        scene: the table to draw.
        colour: whether to use a terminal's escape codes, for red suits and bold cards in play.
        viewer: the only seat whose hand is shown face up, or None to show every hand.
        suits: whether cards have their suits, or only their ranks.

    Returns:
        Lines of text, each of which ends in a newline.
    """
    style = _CardStyle(colour=colour, suits=suits)
    lines = _pyramid_lines(scene, style)
    lines.append("")
    lines += _pile_lines(scene, style)
    lines += _hand_lines(scene, style, viewer)
    lines += _stock_lines(scene, style)
    if scene.last_move:
        lines.append(_labelled("last", scene.last_move))
    if scene.outcome:
        lines.append(scene.outcome)
    return "\n".join(lines) + "\n"


@dataclass
class _CardStyle:
    """How cards are written: with or without a terminal's colours, and with or without suits."""

    colour: bool
    suits: bool

    def format(self, card: int, in_play: bool = False, width: int = 0) -> str:
        """Write a card, centred in `width` columns."""
        if card == NO_CARD:
            text = _EMPTY_SLOT
        elif self.suits:
            text = card_name(card)
        else:
            text = RANK_NAMES[card // SUITS]
        if in_play:
            text = f"[{text}]"
        text = text.center(width)  # before the escape codes, which take no room on the screen
        if not self.colour:
            return text

        escape_codes = ""
        if self.suits and card % SUITS in RED_SUITS:
            escape_codes += _ANSI_RED
        if in_play:
            escape_codes += _ANSI_BOLD
        return f"{escape_codes}{text}{_ANSI_RESET}" if escape_codes else text


def _pyramid_lines(scene: Scene, style: _CardStyle) -> list[str]:
    """Write the pyramid, each row indented by half a slot more than the row below it."""
    lines = []
    for row in range(LANES):
        rows_below = LANES - 1 - row
        lines.append(" " * (_PYRAMID_INDENT + rows_below * _SLOT_WIDTH // 2))
    for slot, (row, _lane) in enumerate(SLOT_PLACES):
        is_free = slot in scene.free_slots.values()
        lines[row] += style.format(scene.slots[slot], in_play=is_free, width=_SLOT_WIDTH)
    return [line.rstrip() for line in lines[: scene.rows]]


def _pile_lines(scene: Scene, style: _CardStyle) -> list[str]:
    """Write the pile, with its top last. If it wraps, the line with the top is the full one."""
    cards = []
    for card in scene.pile:
        is_top = card == scene.pile[-1]
        cards.append(style.format(card, in_play=is_top))
    label = "top" if scene.sight == "top" else "pile"
    return _wrap_cards(label, cards, break_at=len(cards) - _CARDS_ON_A_WRAPPED_LINE)


def _hand_lines(scene: Scene, style: _CardStyle, viewer: int | None) -> list[str]:
    """Write one line for each seat's hand."""
    lines = []
    for seat, hand in enumerate(scene.hands):
        is_face_up = viewer is None or seat == viewer
        cards = [style.format(card) if is_face_up else _HIDDEN_CARD for card in hand]
        is_own_hand = not scene.is_multiplayer or seat == viewer
        label = "hand" if is_own_hand else f"seat {seat}"
        line = _labelled(label, _join_cards(cards))
        if scene.is_multiplayer and scene.is_to_move(seat):
            line += "  < to move"
        lines.append(line)
    return lines


def _stock_lines(scene: Scene, style: _CardStyle) -> list[str]:
    """Write the stock's size beside the score, and then the cards of an open stock."""
    size = "?" if scene.stock_size is None else scene.stock_size
    lines = [_labelled("stock", f"{size:<6}score {scene.score}")]
    if scene.stock:
        cards = [style.format(card) for card in scene.stock]
        lines += _wrap_cards("draws", cards, break_at=_CARDS_ON_A_WRAPPED_LINE)
    return lines


def _wrap_cards(label: str, cards: list[str], break_at: int) -> list[str]:
    """Write a labelled line of cards. If they are too many, a second begins at `break_at`."""
    if len(cards) <= _MAX_CARDS_ON_ONE_LINE:
        return [_labelled(label, _join_cards(cards))]
    return [
        _labelled(label, _join_cards(cards[:break_at])),
        _labelled("", _join_cards(cards[break_at:])),
    ]


def _join_cards(cards: list[str]) -> str:
    """Put spaces between cards, or say that there are none."""
    return " ".join(cards) if cards else "empty"


def _labelled(label: str, text: str) -> str:
    """Begin a line with a label, padded so that all lines' texts align."""
    return label.ljust(_LABEL_WIDTH) + text
