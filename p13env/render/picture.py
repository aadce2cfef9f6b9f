"""The table as a picture.

From the top down, it has the pyramid between the score and the players, a strip with an open
stock's ranks, a row with the stock, the pile and the hand, and a bar with the last move and the
outcome. Lengths are in pixels, from the top left corner.
"""

import io

from PIL import Image, ImageDraw

from p13env.engine.layout import LANES, SLOT_PLACES
from p13env.plain.cards import NO_CARD, RANK_NAMES, SUITS
from p13env.render.card_images import (
    CARD_HEIGHT,
    CARD_WIDTH,
    CORNER_RADIUS,
    FACE_DOWN,
    GOLD,
    WHITE,
    card_image,
    font,
    ink_colour,
)
from p13env.render.scene import Scene

# Both are multiples of 16, which video codecs want.
WIDTH = 640
HEIGHT = 528
_MARGIN = 20

_PYRAMID_COLUMN_STEP = 64
_PYRAMID_ROW_STEP = 38
_PYRAMID_ROW_STEP_ABOVE_OPEN_STOCK = 36

_OPEN_STOCK_LEFT = _MARGIN + 50
_OPEN_STOCK_TOP = 323
_CHIP_SIZE = 24  # a chip is the small square that shows one card of an open stock

_LOWER_ROW_TOP = 376
_STOCK_LEFT = _MARGIN
_PILE_LEFT = 100
_PILE_WIDTH = 200
_PILE_MAX_STEP = 22
_HAND_LEFT = 324
_HAND_WIDTH = 296
_HAND_MAX_STEP = 60

_PLAYER_LINE_HEIGHT = 22
_CAPTION_BAR_HEIGHT = 52

_LABEL_FONT_SIZE = 15
_CHIP_FONT_SIZE = 16
_CAPTION_FONT_SIZE = 18
_OUTCOME_FONT_SIZE = 20

_FELT = "#1f6b4a"
_DARK_FELT = "#174f38"
_OUTLINE_COLOUR = "#5c9a7f"
_TEXT_COLOUR = "#e9f3ee"

# Pillow's anchors, which say what part of a text lies at the given point.
_LEFT_TOP = "la"
_LEFT_MIDDLE = "lm"
_LEFT_BASELINE = "ls"
_CENTRE = "mm"
_RIGHT_TOP = "ra"
_RIGHT_MIDDLE = "rm"


def draw_picture(scene: Scene) -> Image.Image:
    """Draw a scene as an RGB picture of 640 by 528 pixels."""
    canvas = _Canvas()
    _draw_pyramid(canvas, scene)
    _draw_stock(canvas, scene)
    _draw_pile(canvas, scene)
    _draw_hand(canvas, scene)
    _draw_score(canvas, scene)
    if scene.is_multiplayer:
        _draw_players(canvas, scene)
    _draw_caption_bar(canvas, scene)
    return canvas.picture


def as_png(scene: Scene) -> bytes:
    """Draw a scene, and return the contents of its PNG file."""
    buffer = io.BytesIO()
    draw_picture(scene).save(buffer, "PNG")
    return buffer.getvalue()


class _Canvas:
    """A picture of the felt, on which cards and text are drawn."""

    def __init__(self) -> None:
        self.picture = Image.new("RGB", (WIDTH, HEIGHT), _FELT)
        self.draw = ImageDraw.Draw(self.picture)

    def put_card(
        self, card: int, x: float, y: int, *, highlighted: bool = False, dimmed: bool = False
    ) -> None:
        """Lay a card with its top left corner at (x, y)."""
        image = card_image(card, highlighted, dimmed)
        self.picture.paste(image, (round(x), y), mask=image)

    def write(
        self,
        text: str,
        x: float,
        y: float,
        *,
        anchor: str,
        size: int = _LABEL_FONT_SIZE,
        colour: str = _TEXT_COLOUR,
    ) -> None:
        """Write one line of text with its anchor at (x, y)."""
        self.draw.text((x, y), text, fill=colour, font=font(size), anchor=anchor)


def _draw_pyramid(canvas: _Canvas, scene: Scene) -> None:
    """Draw the pyramid from the apex down, so that each row overlaps the one above it."""
    row_step = _PYRAMID_ROW_STEP_ABOVE_OPEN_STOCK if scene.sight == "open" else _PYRAMID_ROW_STEP
    apex_left = (WIDTH - CARD_WIDTH) / 2
    apex_top = _MARGIN + (LANES - scene.rows) * row_step // 2  # a smaller pyramid is centred
    for slot, (row, lane) in enumerate(SLOT_PLACES):
        card = scene.slots[slot]
        if card == NO_CARD:
            continue
        x = apex_left + (lane - row / 2) * _PYRAMID_COLUMN_STEP
        y = apex_top + row * row_step
        is_free = slot in scene.free_slots.values()
        canvas.put_card(card, x, y, highlighted=is_free, dimmed=not is_free)


def _draw_stock(canvas: _Canvas, scene: Scene) -> None:
    """Draw the stock: face up if it is open, and otherwise face down if its size is shown."""
    size = "?" if scene.stock_size is None else scene.stock_size
    _draw_empty_place(canvas, f"Stock {size}", _STOCK_LEFT)
    if scene.stock:
        next_draw = scene.stock[0]
        canvas.put_card(next_draw, _STOCK_LEFT, _LOWER_ROW_TOP, dimmed=True)
        _draw_open_stock(canvas, scene.stock)
    elif scene.stock_size:
        canvas.put_card(FACE_DOWN, _STOCK_LEFT, _LOWER_ROW_TOP)


def _draw_open_stock(canvas: _Canvas, stock: list[int]) -> None:
    """Draw a strip of the stock's ranks, with the next draw first."""
    middle = _OPEN_STOCK_TOP + _CHIP_SIZE / 2
    canvas.write("Draws", _MARGIN, middle, anchor=_LEFT_MIDDLE)
    for index, card in enumerate(stock):
        left = _OPEN_STOCK_LEFT + index * (_CHIP_SIZE + 1)
        chip = (left, _OPEN_STOCK_TOP, left + _CHIP_SIZE - 2, _OPEN_STOCK_TOP + _CHIP_SIZE)
        canvas.draw.rounded_rectangle(chip, radius=3, fill=WHITE)
        canvas.write(
            RANK_NAMES[card // SUITS],
            left + _CHIP_SIZE / 2,
            middle,
            anchor=_CENTRE,
            size=_CHIP_FONT_SIZE,
            colour=ink_colour(card),
        )


def _draw_pile(canvas: _Canvas, scene: Scene) -> None:
    """Draw the pile as a fan, with its top on the right."""
    title = "Top" if scene.sight == "top" else f"Pile {len(scene.pile)}"
    _draw_empty_place(canvas, title, _PILE_LEFT)
    step = _fan_step(len(scene.pile), width=_PILE_WIDTH, max_step=_PILE_MAX_STEP)
    for index, card in enumerate(scene.pile):
        is_top = card == scene.pile[-1]
        x = _PILE_LEFT + index * step
        canvas.put_card(card, x, _LOWER_ROW_TOP, highlighted=is_top, dimmed=not is_top)


def _draw_hand(canvas: _Canvas, scene: Scene) -> None:
    """Draw the hand of the seat to move."""
    title = f"Hand of player {scene.seat}" if scene.is_multiplayer else "Hand"
    _draw_empty_place(canvas, title, _HAND_LEFT)
    hand = scene.hands[scene.seat]
    step = _fan_step(len(hand), width=_HAND_WIDTH, max_step=_HAND_MAX_STEP)
    for index, card in enumerate(hand):
        canvas.put_card(card, _HAND_LEFT + index * step, _LOWER_ROW_TOP)


def _draw_empty_place(canvas: _Canvas, title: str, left: int) -> None:
    """Draw a title and a card's outline in the lower row. A card laid there hides the outline."""
    canvas.write(title, left, _LOWER_ROW_TOP - 8, anchor=_LEFT_BASELINE)
    outline = (
        left + 1,
        _LOWER_ROW_TOP + 1,
        left + CARD_WIDTH - 2,
        _LOWER_ROW_TOP + CARD_HEIGHT - 2,
    )
    canvas.draw.rounded_rectangle(outline, radius=CORNER_RADIUS, outline=_OUTLINE_COLOUR, width=2)


def _fan_step(card_count: int, width: int, max_step: int) -> float:
    """Return the distance from one card to the next at which a fan of cards fits a width."""
    gaps = max(card_count - 1, 1)
    return min(max_step, (width - CARD_WIDTH) / gaps)


def _draw_score(canvas: _Canvas, scene: Scene) -> None:
    """Write the score in the top left corner."""
    text = f"Score {scene.score}"
    canvas.write(text, _MARGIN, _MARGIN, anchor=_LEFT_TOP, size=_CAPTION_FONT_SIZE)


def _draw_players(canvas: _Canvas, scene: Scene) -> None:
    """List the hands' sizes in the top right corner, with the seat to move in gold."""
    for seat, hand in enumerate(scene.hands):
        canvas.write(
            f"Player {seat} holds {len(hand)}",
            WIDTH - _MARGIN,
            _MARGIN + seat * _PLAYER_LINE_HEIGHT,
            anchor=_RIGHT_TOP,
            colour=GOLD if scene.is_to_move(seat) else _TEXT_COLOUR,
        )


def _draw_caption_bar(canvas: _Canvas, scene: Scene) -> None:
    """Draw the bar at the bottom, with the last move on the left and the outcome on the right."""
    canvas.draw.rectangle((0, HEIGHT - _CAPTION_BAR_HEIGHT, WIDTH, HEIGHT), fill=_DARK_FELT)
    middle = HEIGHT - _CAPTION_BAR_HEIGHT // 2
    # `str.capitalize` would also turn the ranks J, Q, K and A to lower case.
    caption = scene.last_move[:1].upper() + scene.last_move[1:]
    canvas.write(caption, _MARGIN, middle, anchor=_LEFT_MIDDLE, size=_CAPTION_FONT_SIZE)
    canvas.write(
        scene.outcome,
        WIDTH - _MARGIN,
        middle,
        anchor=_RIGHT_MIDDLE,
        size=_OUTCOME_FONT_SIZE,
        colour=GOLD,
    )
