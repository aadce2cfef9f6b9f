"""A game as a GIF."""

import io
from collections.abc import Sequence

from PIL import Image

from p13env.render.picture import draw_picture
from p13env.render.scene import Scene

_COLOURS = 96
_LAST_FRAME_MILLISECONDS = 2500


def as_gif(scenes: Sequence[Scene], seconds_a_move: float) -> bytes:
    pictures = [draw_picture(scene) for scene in scenes]
    # One palette for all frames, so that only what moved is stored, and nothing flickers.
    palette = pictures[min(1, len(pictures) - 1)].quantize(_COLOURS)
    first, *rest = (p.quantize(palette=palette, dither=Image.Dither.NONE) for p in pictures)
    durations = [round(seconds_a_move * 1000)] * len(rest) + [_LAST_FRAME_MILLISECONDS]
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return buffer.getvalue()
