"""The window of the "human" render mode."""

import os

import numpy as np

from p13env.render.scene import RENDER_FPS

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame


class Window:
    def __init__(self) -> None:
        self._clock = pygame.time.Clock()

    def show(self, frame: np.ndarray) -> None:
        if not pygame.display.get_init():  # not yet, or another environment has closed it
            _open_display()
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        screen = pygame.display.get_surface() or pygame.display.set_mode(picture.get_size())
        screen.blit(picture, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        if pygame.display.get_driver() not in ("dummy", "offscreen"):  # nobody watches those
            self._clock.tick(RENDER_FPS)

    def close(self) -> None:
        pygame.display.quit()


def _open_display() -> None:
    try:
        pygame.display.init()
    except pygame.error:  # there is no screen
        os.environ["SDL_VIDEODRIVER"] = "dummy"
        pygame.display.init()
    pygame.display.set_caption("Pyramid13")
