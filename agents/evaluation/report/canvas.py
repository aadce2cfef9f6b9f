"""A figure as a list of texts and shapes, which `svg` and `pdf` each write as a file.

Positions are in points from the figure's top left corner, and a point is 1/72 of an inch. A
plotting library takes longer to import than a suite's forty charts take to draw this way.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from p13agents.evaluation.report.fonts import text_width

BLACK = "#000000"
WHITE = "#ffffff"

_TEXT_SIZE = 8
_MIDDLE_TO_BASELINE = 2.8  # for text of about that size
_DECIMALS = 2  # of a position

Anchor = Literal["start", "middle", "end"]


class Text(NamedTuple):
    """A line of text.

    Attributes:
        x: Where its anchor is, across the figure.
        y: Where its anchor is, down the figure. The anchor lies on the baseline.
        text: What it says.
        size: Its size of type.
        is_bold: Whether it is bold.
        colour: Its colour, as "#rrggbb".
        anchor: Which part of it lies at (x, y).
        reads_upwards: Whether it is turned to the left around its anchor.
    """

    x: float
    y: float
    text: str
    size: float
    is_bold: bool
    colour: str
    anchor: Anchor
    reads_upwards: bool


class Shape(NamedTuple):
    """Some lines or polygons in one style.

    Attributes:
        paths: The points [x, y] of each. They are closed to polygons if there is a `fill`.
        fill: The colour inside, if any.
        opacity: That of the fill, from 0 to 1.
        stroke: The colour of the line or the edge, if any.
        width: That of the stroke.
        dashes: The lengths of the stroke's dashes and gaps, in turn. It is solid without any.
    """

    paths: list[list[list[float]]]
    fill: str | None = None
    opacity: float = 1
    stroke: str | None = None
    width: float = 0
    dashes: Sequence[float] = ()


class Canvas:
    """A figure of a known width, whose height is set when all is drawn.

    Attributes:
        width: The figure's width.
        height: Its height.
        shapes: Its shapes. Each lies on top of those before it.
        texts: Its texts, which lie on top of the shapes.
    """

    def __init__(self, width: float) -> None:
        self.width = width
        self.height = 0.0
        self.shapes: list[Shape] = []
        self.texts: list[Text] = []

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float = _TEXT_SIZE,
        bold: bool = False,
        colour: str = BLACK,
        anchor: Anchor = "start",
        reads_upwards: bool = False,
    ) -> None:
        """Write a line of text that has its `anchor` at `x`, and its middle at the height `y`."""
        if text:
            baseline = y + _MIDDLE_TO_BASELINE
            self.texts.append(Text(x, baseline, text, size, bold, colour, anchor, reads_upwards))

    def text_width(self, text: str, bold: bool = False) -> float:
        """Return how wide a text of the usual size is."""
        return text_width(text, _TEXT_SIZE, bold)

    def lines(
        self,
        lines: Sequence[ArrayLike],
        colour: str = BLACK,
        width: float = 0.6,
        dashes: Sequence[float] = (),
    ) -> None:
        """Draw lines, each of which is a sequence of points (x, y)."""
        self._add(Shape(_as_paths(lines), stroke=colour, width=width, dashes=dashes))

    def fill(
        self,
        outlines: Sequence[ArrayLike],
        colour: str,
        opacity: float = 1,
        edge_colour: str | None = None,
        edge_width: float = 0,
    ) -> None:
        """Fill polygons, each of which is a sequence of points (x, y)."""
        self._add(Shape(_as_paths(outlines), colour, opacity, edge_colour, edge_width))

    def _add(self, shape: Shape) -> None:
        """Add a shape, unless it is empty."""
        if shape.paths:
            self.shapes.append(shape)


def _as_paths(paths: Sequence[ArrayLike]) -> list[list[list[float]]]:
    """Return paths as lists of rounded points, without those that are too short to be seen."""
    rounded = [np.asarray(path, float).round(_DECIMALS).tolist() for path in paths]
    return [path for path in rounded if len(path) > 1]
