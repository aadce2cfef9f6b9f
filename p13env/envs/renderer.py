"""An environment's `render`, in each of its modes."""

import warnings
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from p13env.game.state import State, scene_of
from p13env.render.scene import Scene
from p13env.render.text import draw_text

if TYPE_CHECKING:
    from p13env.render.window import Window


class Renderer:
    """Draws an environment's games, and owns its window.

    Pillow and pygame are loaded only when a mode needs them.
    """

    def __init__(self) -> None:
        self._window: Window | None = None

    def render(self, state: State, mode: str | None) -> Any:
        """Draw a game under its own sight.

        Args:
            state: the game to draw.
            mode: "ansi", "rgb_array" or "human". None gives a warning.

        Returns:
            Text for "ansi", a uint8 array of shape (528, 640, 3) for "rgb_array", and otherwise
            None. "human" shows the game in a window, or prints it if pygame is not installed.
        """
        if mode is None:
            warnings.warn('render() needs a mode: pass render_mode="ansi", say', stacklevel=3)
            return None
        scene = scene_of(state)
        if mode == "ansi":
            return draw_text(scene)
        if mode == "rgb_array":
            return _draw_frame(scene)

        has_pygame = find_spec("pygame") is not None
        if has_pygame:
            self._show_in_window(_draw_frame(scene))
        else:
            print(f"{draw_text(scene)}\n(For a window: pip install pygame-ce)\n")
        return None

    def close(self) -> None:
        """Close the window, if one is open."""
        if self._window is not None:
            self._window.close()
            self._window = None

    def _show_in_window(self, frame: np.ndarray) -> None:
        """Show a frame, and open the window for the first one."""
        if self._window is None:
            from p13env.render.window import Window  # loads pygame

            self._window = Window()
        self._window.show(frame)


def _draw_frame(scene: Scene) -> np.ndarray:
    """Draw a scene as an array of RGB pixels."""
    from p13env.render.picture import draw_picture  # loads Pillow

    return np.array(draw_picture(scene))
