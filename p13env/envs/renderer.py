"""An environment's `render`, in each of its modes."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from ..game.state import State, scene_of
from ..render.text import draw_text

if TYPE_CHECKING:
    from ..render.window import Window


class Renderer:
    """Pillow and pygame load only when their mode is used."""

    def __init__(self, mode: str | None) -> None:
        self._mode = mode
        self._window: Window | None = None

    def render(self, state: State) -> Any:
        if self._mode is None:
            warnings.warn('render() needs a mode: pass render_mode="ansi", say', stacklevel=3)
            return None
        scene = scene_of(state)
        if self._mode == "ansi":
            return draw_text(scene)
        from ..render.picture import draw_picture

        frame = np.array(draw_picture(scene))
        if self._mode == "rgb_array":
            return frame
        if self._window is None:
            from ..render.window import Window

            self._window = Window()
        self._window.show(frame)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
