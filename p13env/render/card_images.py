"""Pictures of single cards.

They need no font from the system: Pillow ships one for the ranks, and the suits are drawn as
polygons. A card is the integer `rank * SUITS + suit`. Lengths are in pixels, and y runs downwards.
"""

import functools
import math
from typing import TypeAlias

from PIL import Image, ImageDraw, ImageFont

from p13env.plain.cards import DIAMONDS, HEARTS, RANK_NAMES, RED_SUITS, SPADES, SUITS

Point: TypeAlias = tuple[float, float]
Polygon: TypeAlias = list[Point]

CARD_WIDTH = 56
CARD_HEIGHT = 78
CORNER_RADIUS = 6
FACE_DOWN = 0  # in place of a card, for the back of one

WHITE = "#ffffff"
GOLD = "#ffc83d"
_DIM_PAPER = "#d9ded8"
_GREY_EDGE = "#4a524e"
_BLUE_BACK = "#2c4f93"
_RED_INK = "#c8202f"
_BLACK_INK = "#1c1c22"
_TRANSPARENT = (23, 79, 56, 0)

# Pillow does not smooth the edges of shapes, so cards are drawn this many times too large, and
# then scaled down.
_SCALE = 4
_WIDTH = CARD_WIDTH * _SCALE
_HEIGHT = CARD_HEIGHT * _SCALE

_POINTS_ON_A_CURVE = 48
_ANGLES = [2 * math.pi * step / _POINTS_ON_A_CURVE for step in range(_POINTS_ON_A_CURVE)]


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Return Pillow's own font in this size."""
    return ImageFont.load_default(size)


def ink_colour(card: int) -> str:
    """Return red or black, by a card's suit."""
    return _RED_INK if card % SUITS in RED_SUITS else _BLACK_INK


@functools.cache
def card_image(card: int, highlighted: bool, dimmed: bool) -> Image.Image:
    """Draw one card.

    Args:
        card: the card, or `FACE_DOWN`.
        highlighted: whether it has a golden edge, as a card that is in play has.
        dimmed: whether its paper is grey, as that of a card out of reach is.

    Returns:
        An image with transparent corners. It is shared between calls, so do not change it.
    """
    image = Image.new("RGBA", (_WIDTH, _HEIGHT), _TRANSPARENT)
    draw = ImageDraw.Draw(image)
    edge_width = 3 if highlighted else 1
    draw.rounded_rectangle(
        (0, 0, _WIDTH - 1, _HEIGHT - 1),
        radius=CORNER_RADIUS * _SCALE,
        fill=_DIM_PAPER if dimmed else WHITE,
        outline=GOLD if highlighted else _GREY_EDGE,
        width=edge_width * _SCALE,
    )
    if card == FACE_DOWN:
        _draw_back(draw)
    else:
        _draw_face(draw, card)
    return image.resize((CARD_WIDTH, CARD_HEIGHT), Image.Resampling.LANCZOS)


def _draw_back(draw: ImageDraw.ImageDraw) -> None:
    """Draw a blue panel with a white pyramid on it."""
    inset = 5 * _SCALE
    panel = (inset, inset, _WIDTH - inset, _HEIGHT - inset)
    draw.rounded_rectangle(panel, radius=3 * _SCALE, fill=_BLUE_BACK)

    centre = (_WIDTH / 2, _HEIGHT * 0.54)
    radius = 15 * _SCALE
    draw.regular_polygon((*centre, radius), n_sides=3, outline=WHITE, width=2 * _SCALE)


def _draw_face(draw: ImageDraw.ImageDraw, card: int) -> None:
    """Draw the rank and a small suit in the top left corner, and a large suit below them."""
    rank_name = RANK_NAMES[card // SUITS]
    font_size = 17 if rank_name == "10" else 19
    ink = ink_colour(card)
    draw.text(
        (13 * _SCALE, 14 * _SCALE),
        rank_name,
        fill=ink,
        font=font(font_size * _SCALE),
        anchor="mm",  # the point is the text's middle
        stroke_width=_SCALE // 2,  # the font has no bold face
        stroke_fill=ink,
    )
    _draw_suit(draw, card, x=13 * _SCALE, y=30 * _SCALE, radius=5.5 * _SCALE)
    _draw_suit(draw, card, x=35 * _SCALE, y=56 * _SCALE, radius=13 * _SCALE)


def _draw_suit(draw: ImageDraw.ImageDraw, card: int, x: float, y: float, radius: float) -> None:
    """Draw the symbol of a card's suit around the point (x, y)."""
    for polygon in _suit_polygons(card % SUITS):
        points = [(x + dx * radius, y + dy * radius) for dx, dy in polygon]
        draw.polygon(points, fill=ink_colour(card))


def _suit_polygons(suit: int) -> list[Polygon]:
    """Return the shapes that make up a suit's symbol, with x and y from about -1 to 1."""
    stem: Polygon = [(0.0, 0.1), (0.35, 1.0), (-0.35, 1.0)]
    if suit == SPADES:
        upturned_heart = [(x * 0.92, -y * 0.85 - 0.15) for x, y in _heart()]
        return [upturned_heart, stem]
    if suit == HEARTS:
        centred_heart = [(x, y - 0.08) for x, y in _heart()]
        return [centred_heart]
    if suit == DIAMONDS:
        diamond: Polygon = [(0, -1), (0.78, 0), (0, 1), (-0.78, 0)]
        return [diamond]
    top_leaf = _circle(x=0, y=-0.55, radius=0.45)
    left_leaf = _circle(x=-0.5, y=0.18, radius=0.45)
    right_leaf = _circle(x=0.5, y=0.18, radius=0.45)
    middle = _circle(x=0, y=0, radius=0.25)
    return [top_leaf, left_leaf, right_leaf, middle, stem]


def _heart() -> Polygon:
    """Return the usual parametric heart curve, with its tip downwards."""
    points = []
    for t in _ANGLES:
        x = math.sin(t) ** 3
        y = -(13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t)) / 16
        points.append((x, y))
    return points


def _circle(x: float, y: float, radius: float) -> Polygon:
    """Return a circle around the point (x, y)."""
    return [(x + radius * math.cos(t), y + radius * math.sin(t)) for t in _ANGLES]
