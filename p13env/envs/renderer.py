"""An environment's `render`, in each of its modes."""

import warnings
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from p13env.game.state import State, scene_of
from p13env.render.text import draw_text

if TYPE_CHECKING:
    from p13env.render.window import Window


class Renderer:
    """Pillow and pygame load only when their mode is used."""

    def __init__(self) -> None:
        self._window: Window | None = None

    def render(self, state: State, mode: str | None) -> Any:
        if mode is None:
            warnings.warn('render() needs a mode: pass render_mode="ansi", say', stacklevel=3)
            return None
        scene = scene_of(state)
        if mode == "ansi":
            return draw_text(scene)
        if mode == "human" and find_spec("pygame") is None:
            print(f"{draw_text(scene)}\n(For a window: pip install pygame-ce)\n")
            return None
        from p13env.render.picture import draw_picture

        frame = np.array(draw_picture(scene))
        if mode == "rgb_array":
            return frame
        if self._window is None:
            from p13env.render.window import Window

            self._window = Window()
        self._window.show(frame)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
