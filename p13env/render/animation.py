"""A game as an animated GIF."""

import io
from collections.abc import Sequence

from PIL import Image

from p13env.render.picture import draw_picture
from p13env.render.scene import Scene

_PALETTE_COLOURS = 96
_LAST_FRAME_MILLISECONDS = 2500
_LOOP_FOR_EVER = 0


def as_gif(scenes: Sequence[Scene], seconds_a_move: float) -> bytes:
    """Draw a game as a GIF that repeats, with a pause at its end.

    Args:
        scenes: the table before each move and after the last. There must be at least one.
        seconds_a_move: how long each frame but the last is shown.

    Returns:
        The contents of the GIF file.
    """
    pictures = [draw_picture(scene) for scene in scenes]

    # All frames share one palette, so that only what moved is stored, and nothing flickers.
    # It is taken from the second picture, which is the first with a caption.
    palette_source = pictures[1] if len(pictures) > 1 else pictures[0]
    palette = palette_source.quantize(_PALETTE_COLOURS)
    frames = [picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures]

    milliseconds = [round(seconds_a_move * 1000)] * len(frames)
    milliseconds[-1] = _LAST_FRAME_MILLISECONDS

    first_frame, *later_frames = frames
    buffer = io.BytesIO()
    first_frame.save(
        buffer,
        "GIF",
        save_all=True,
        append_images=later_frames,
        duration=milliseconds,
        loop=_LOOP_FOR_EVER,
    )
    return buffer.getvalue()
