"""The table as text, at most 80 columns wide."""

from ..engine.layout import LANES, SLOT_PLACES
from ..plain.cards import RANK_NAMES, card_name
from .scene import Scene

_CELL = 6
_PILE_CARDS_SHOWN = 14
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
    if len(pile) > _PILE_CARDS_SHOWN + 2:  # a second line keeps every buried card in sight
        lines.append("pile    " + " ".join(pile[:-_PILE_CARDS_SHOWN]))
        lines.append("        " + " ".join(pile[-_PILE_CARDS_SHOWN:]))
    else:
        lines.append("pile    " + (" ".join(pile) or "empty"))
    for seat, hand in enumerate(scene.hands):
        label = "hand" if len(scene.hands) == 1 or seat == viewer else f"seat {seat}"
        cards = " ".join(show(card) if viewer in (None, seat) else "##" for card in hand)
        turn = "  < to move" * (len(scene.hands) > 1 and seat == scene.seat and not scene.outcome)
        lines.append(f"{label:<8}{cards or 'empty'}{turn}")
    lines.append(f"stock   {scene.stock_size:<6}score {scene.score}")
    if scene.last_move:
        lines.append(f"last    {scene.last_move}")
    if scene.outcome:
        lines.append(scene.outcome)
    return "\n".join(lines) + "\n"
