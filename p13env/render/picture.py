"""The table as a picture. It needs no system font: Pillow ships one, and the suits are drawn."""

import functools
import io
import math

from PIL import Image, ImageDraw, ImageFont

from p13env.engine.layout import SLOT_PLACES
from p13env.plain.cards import RANK_NAMES
from p13env.render.scene import Scene

WIDTH, HEIGHT = 640, 528  # multiples of 16, which video codecs want
_CARD_WIDTH, _CARD_HEIGHT, _PITCH, _ROW_STEP = 56, 78, 64, 38
_MARGIN, _LOWER_ROW = 20, 376
_OPEN_ROW_STEP, _DRAWS_ROW, _CHIP = 36, 323, 24  # the pyramid makes room for an open stock
_SMOOTHING = 4  # cards are drawn this many times too large, and scaled down
_FELT, _DARK_FELT, _OUTLINE = "#1f6b4a", "#174f38", "#5c9a7f"
_TEXT, _GOLD, _BACK = "#e9f3ee", "#ffc83d", "#2c4f93"
_INKS = ("#1c1c22", "#c8202f", "#c8202f", "#1c1c22")
_FACE_DOWN = 0


def draw_picture(scene: Scene) -> Image.Image:
    picture = Image.new("RGB", (WIDTH, HEIGHT), _FELT)
    draw = ImageDraw.Draw(picture)

    def put(card: int, x: float, y: int, free: bool = False, dim: bool = False) -> None:
        sprite = _card(card, free, dim)
        picture.paste(sprite, (round(x), y), sprite)

    def place(title: str, x: int) -> None:
        draw.text((x, _LOWER_ROW - 8), title, _TEXT, _font(15), "ls")
        box = (x + 1, _LOWER_ROW + 1, x + _CARD_WIDTH - 2, _LOWER_ROW + _CARD_HEIGHT - 2)
        draw.rounded_rectangle(box, 6, outline=_OUTLINE, width=2)

    row_step = _OPEN_ROW_STEP if scene.sight == "open" else _ROW_STEP
    for slot, (row, lane) in enumerate(SLOT_PLACES):
        if scene.slots[slot]:
            x = (WIDTH - _CARD_WIDTH) / 2 + (lane - row / 2) * _PITCH
            free = slot in scene.free_slots.values()
            put(scene.slots[slot], x, _MARGIN + row * row_step, free, not free)

    place(f"Stock {'?' if scene.stock_size is None else scene.stock_size}", _MARGIN)
    if scene.stock:
        put(scene.stock[0], _MARGIN, _LOWER_ROW, dim=True)
        _draw_open_stock(draw, scene.stock)
    elif scene.stock_size:
        put(_FACE_DOWN, _MARGIN, _LOWER_ROW)
    place("Top" if scene.sight == "top" else f"Pile {len(scene.pile)}", 100)
    for x, card in zip(_fan(100, 200, len(scene.pile), 22), scene.pile, strict=True):
        put(card, x, _LOWER_ROW, card == scene.pile[-1], card != scene.pile[-1])
    hand, at_table = scene.hands[scene.seat], len(scene.hands) > 1
    place(f"Hand of player {scene.seat}" if at_table else "Hand", 324)
    for x, card in zip(_fan(324, 296, len(hand), 60), hand, strict=True):
        put(card, x, _LOWER_ROW)

    draw.text((_MARGIN, _MARGIN), f"Score {scene.score}", _TEXT, _font(18))
    for seat, cards in enumerate(scene.hands if at_table else []):
        colour = _GOLD if seat == scene.seat and not scene.outcome else _TEXT
        corner = (WIDTH - _MARGIN, _MARGIN + 22 * seat)
        draw.text(corner, f"Player {seat} holds {len(cards)}", colour, _font(15), "ra")
    draw.rectangle((0, HEIGHT - 52, WIDTH, HEIGHT), _DARK_FELT)
    caption = scene.last_move[:1].upper() + scene.last_move[1:]
    draw.text((_MARGIN, HEIGHT - 26), caption, _TEXT, _font(18), "lm")
    draw.text((WIDTH - _MARGIN, HEIGHT - 26), scene.outcome, _GOLD, _font(20), "rm")
    return picture


def as_png(scene: Scene) -> bytes:
    buffer = io.BytesIO()
    draw_picture(scene).save(buffer, "PNG")
    return buffer.getvalue()


def _draw_open_stock(draw: ImageDraw.ImageDraw, stock: list[int]) -> None:
    """A strip of ranks, the next draw first."""
    middle = _DRAWS_ROW + _CHIP / 2
    draw.text((_MARGIN, middle), "Draws", _TEXT, _font(15), "lm")
    for turn, card in enumerate(stock):
        x = _MARGIN + 50 + turn * (_CHIP + 1)
        draw.rounded_rectangle((x, _DRAWS_ROW, x + _CHIP - 2, _DRAWS_ROW + _CHIP), 3, "#ffffff")
        draw.text((x + _CHIP / 2, middle), RANK_NAMES[card >> 2], _INKS[card & 3], _font(16), "mm")


def _fan(left: int, room: int, cards: int, widest_step: int) -> list[float]:
    step = min(widest_step, (room - _CARD_WIDTH) / max(cards - 1, 1))
    return [left + index * step for index in range(cards)]


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@functools.cache
def _card(card: int, free: bool, dim: bool) -> Image.Image:
    s = _SMOOTHING
    width, height = _CARD_WIDTH * s, _CARD_HEIGHT * s
    sprite = Image.new("RGBA", (width, height), (23, 79, 56, 0))
    draw = ImageDraw.Draw(sprite)
    edge, thickness = (_GOLD, 3 * s) if free else ("#4a524e", s)
    paper = "#d9ded8" if dim else "#ffffff"
    draw.rounded_rectangle((0, 0, width - 1, height - 1), 6 * s, paper, edge, thickness)
    if card == _FACE_DOWN:
        draw.rounded_rectangle((5 * s, 5 * s, width - 5 * s, height - 5 * s), 3 * s, _BACK)
        draw.regular_polygon((width / 2, height * 0.54, 15 * s), 3, outline="white", width=2 * s)
    else:
        suit, name = card & 3, RANK_NAMES[card >> 2]
        ink, font = _INKS[suit], _font((17 if name == "10" else 19) * s)
        draw.text((13 * s, 14 * s), name, ink, font, "mm", stroke_width=s // 2, stroke_fill=ink)
        _draw_suit(draw, suit, 13 * s, 30 * s, 5.5 * s)
        _draw_suit(draw, suit, 35 * s, 56 * s, 13 * s)
    return sprite.resize((_CARD_WIDTH, _CARD_HEIGHT), Image.Resampling.LANCZOS)


def _draw_suit(draw: ImageDraw.ImageDraw, suit: int, x: float, y: float, size: float) -> None:
    def fill(points: list[tuple[float, float]]) -> None:
        draw.polygon([(x + dx * size, y + dy * size) for dx, dy in points], _INKS[suit])

    turns = [step * math.pi / 24 for step in range(48)]
    heart = [
        (math.sin(t) ** 3, -(13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t)) / 16)
        for t in turns
    ]
    stem = [(0.0, 0.1), (0.35, 1.0), (-0.35, 1.0)]
    if suit == 0:
        fill([(dx * 0.92, -dy * 0.85 - 0.15) for dx, dy in heart])
        fill(stem)
    elif suit == 1:
        fill([(dx, dy - 0.08) for dx, dy in heart])
    elif suit == 2:
        fill([(0, -1), (0.78, 0), (0, 1), (-0.78, 0)])
    else:
        for dx, dy in ((0, -0.55), (-0.5, 0.18), (0.5, 0.18), (0, 0)):
            radius = 0.45 if dx or dy else 0.25
            fill([(dx + radius * math.cos(t), dy + radius * math.sin(t)) for t in turns])
        fill(stem)
