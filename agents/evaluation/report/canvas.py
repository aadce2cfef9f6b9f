"""A matplotlib figure to draw on directly, in points from its top left corner.

matplotlib's axes and layouts take five times as long as placing everything by hand, and a suite has
some thirty charts. A point is 1/72 of an inch.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from p13agents.evaluation.report.fonts import Fonts

_POINTS_PER_INCH = 72
_TEXT_SIZE = 8
_MIDDLE_TO_BASELINE = 2.8  # in points, for text of about that size


class Canvas:
    """A figure of a known width, whose height is set when all is drawn.

    Any further keywords of the drawing methods are passed on to matplotlib.

    Args:
        width: The figure's width in points.
        fonts: Where its text gets its fonts.
    """

    def __init__(self, width: float, fonts: Fonts) -> None:
        self.width = width
        self._fonts = fonts
        self._figure = Figure()
        # matplotlib's y axis points up, so ours is flipped here and shifted in `finish`.
        self._to_inches = Affine2D().scale(1 / _POINTS_PER_INCH, -1 / _POINTS_PER_INCH)
        self._to_pixels = self._to_inches + self._figure.dpi_scale_trans

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float = _TEXT_SIZE,
        bold: bool = False,
        **style: Any,
    ) -> None:
        """Write a line of text that begins at `x`, and has its middle at the height `y`."""
        font = self._fonts.font_for(text, size, bold)
        baseline = y + _MIDDLE_TO_BASELINE
        self._figure.text(x, baseline, text, font=font, transform=self._to_pixels, **style)

    def text_width(self, text: str, bold: bool) -> float:
        """Return how wide a text of the usual size is."""
        font = self._fonts.font_for(text, _TEXT_SIZE, bold)
        width, _, _ = text_to_path.get_text_width_height_descent(text, font, ismath=False)
        return float(width)

    def line(self, points: Any, colour: str = "black", width: float = 0.6, **style: Any) -> None:
        """Draw a line through points (x, y). A point with a NaN leaves a gap."""
        xs, ys = np.array(points, float).reshape(-1, 2).T
        line = Line2D(xs, ys, linewidth=width, color=colour, transform=self._to_pixels, **style)
        self._figure.add_artist(line)

    def fill(self, outlines: Sequence[Any], colour: str, **style: Any) -> None:
        """Fill polygons, each of which is a sequence of points (x, y)."""
        # A `hatch` in `style` is drawn in the edge's colour, even if the edge has no width.
        defaults: Any = {"facecolor": colour, "edgecolor": "white", "linewidth": 0, "zorder": 1}
        polygons = PolyCollection(outlines, transform=self._to_pixels, **(defaults | style))
        self._figure.add_artist(polygons)

    def finish(self, height: float) -> Figure:
        """Give the figure its height in points, and return it. Call this once, last."""
        self._figure.set_size_inches(self.width / _POINTS_PER_INCH, height / _POINTS_PER_INCH)
        self._to_inches.translate(0, height / _POINTS_PER_INCH)
        return self._figure
