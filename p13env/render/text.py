"""The table as text, at most 80 columns wide."""

from p13env.engine.layout import LANES, SLOT_PLACES
from p13env.plain.cards import RANK_NAMES, card_name
from p13env.render.scene import Scene

_CELL = 6
_CARDS_A_LINE = 14
_RED, _BOLD, _PLAIN = "\x1b[31m", "\x1b[1m", "\x1b[0m"


def draw_text(
    scene: Scene, colour: bool = False, viewer: int | None = None, suits: bool = True
) -> str:
    """Cards in play are in brackets. With a `viewer`, the other hands are only counted."""

    def show(card: int, in_play: bool = False, width: int = 0) -> str:
        name = "·" if not card else card_name(card) if suits else RANK_NAMES[card >> 2]
        text = (f"[{name}]" if in_play else name).center(width)
        style = _RED * (name[-1] in "♥♦") + _BOLD * in_play
        return f"{style}{text}{_PLAIN}" if colour and style else text

    rows = [" " * (2 + (LANES - 1 - row) * _CELL // 2) for row in range(LANES)]
    for slot, (row, _) in enumerate(SLOT_PLACES):
        rows[row] += show(scene.slots[slot], slot in scene.free_slots.values(), _CELL)
    lines = [*(row.rstrip() for row in rows), ""]

    pile = [show(card, card == scene.pile[-1]) for card in scene.pile]
    label = "top" if scene.sight == "top" else "pile"
    lines += _wrap(label, pile, len(pile) - _CARDS_A_LINE)
    for seat, hand in enumerate(scene.hands):
        label = "hand" if len(scene.hands) == 1 or seat == viewer else f"seat {seat}"
        cards = " ".join(show(card) if viewer in (None, seat) else "##" for card in hand)
        turn = "  < to move" * (len(scene.hands) > 1 and seat == scene.seat and not scene.outcome)
        lines.append(f"{label:<8}{cards or 'empty'}{turn}")
    stock_size = "?" if scene.stock_size is None else scene.stock_size
    lines.append(f"stock   {stock_size:<6}score {scene.score}")
    if scene.stock:
        lines += _wrap("draws", [show(card) for card in scene.stock], _CARDS_A_LINE)
    if scene.last_move:
        lines.append(f"last    {scene.last_move}")
    if scene.outcome:
        lines.append(scene.outcome)
    return "\n".join(lines) + "\n"


def _wrap(label: str, cards: list[str], cut: int) -> list[str]:
    """A labelled line of cards, or two if they are too many for one."""
    if len(cards) <= _CARDS_A_LINE + 2:
        return [f"{label:<8}{' '.join(cards) or 'empty'}"]
    return [f"{label:<8}{' '.join(cards[:cut])}", f"{'':<8}{' '.join(cards[cut:])}"]
