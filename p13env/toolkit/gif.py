"""A game as a GIF. It stands apart because it loads Pillow."""

from p13env.render.animation import as_gif

__all__ = ["as_gif"]
