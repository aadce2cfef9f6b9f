"""The window of the render mode "human". Importing this module loads pygame."""

import os

import numpy as np

from p13env.render.scene import RENDER_FPS

# Without this, pygame prints a greeting when it is imported.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

_DRIVERS_WITHOUT_A_SCREEN = ("dummy", "offscreen")


class Window:
    """Shows frames in pygame's display, which all the environments of a process share."""

    def __init__(self) -> None:
        self._clock = pygame.time.Clock()

    def show(self, frame: np.ndarray) -> None:
        """Show an RGB frame of shape (height, width, 3), and wait to keep to the frame rate."""
        # The display is not open at first, or after another environment has closed it.
        if not pygame.display.get_init():
            _open_display()

        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))  # pygame has x first
        screen = pygame.display.get_surface()
        if screen is None:
            screen = pygame.display.set_mode(picture.get_size())
        screen.blit(picture, (0, 0))
        pygame.event.pump()  # or the system takes the window for frozen
        pygame.display.flip()

        is_watched = pygame.display.get_driver() not in _DRIVERS_WITHOUT_A_SCREEN
        if is_watched:
            self._clock.tick(RENDER_FPS)

    def close(self) -> None:
        """Close the display."""
        pygame.display.quit()


def _open_display() -> None:
    """Open the display, or an invisible one on a machine that has no screen."""
    try:
        pygame.display.init()
    except pygame.error:
        os.environ["SDL_VIDEODRIVER"] = "dummy"
        pygame.display.init()
    pygame.display.set_caption("Pyramid13")
