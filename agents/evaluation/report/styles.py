"""The colour, dashes and marker that tell one agent's learning curve from another's."""

from typing import NamedTuple

# They show on white and on black. The first six stay apart under colour blindness.
COLOURS = (
    "#1f7fc4",  # blue
    "#e69f00",  # orange
    "#009e73",  # green
    "#cc79a7",  # pink
    "#d55e00",  # vermilion
    "#56b4e9",  # sky blue
    "#8a63d2",  # violet
    "#808080",  # grey
    "#93a800",  # olive
    "#a9714b",  # brown
    "#e3305c",  # crimson
    "#19b5ad",  # teal
)
# The lengths of a line's dashes and of the gaps between them, in turn. The first line is solid.
_DASHES = ((), (5, 2), (1.5, 1.5), (6, 2, 1.5, 2), (10, 3))

# The corners of a marker, around its centre. The y axis points down.
Outline = list[tuple[float, float]]
_MARKERS: tuple[Outline, ...] = (
    # a circle
    [(1, 0), (0.7, 0.7), (0, 1), (-0.7, 0.7), (-1, 0), (-0.7, -0.7), (0, -1), (0.7, -0.7)],
    [(0, -1.2), (1.2, 0.9), (-1.2, 0.9)],  # a triangle that points up
    [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],  # a square
    [(0, 1.2), (1.2, -0.9), (-1.2, -0.9)],  # a triangle that points down
    [(0, -1.4), (0.9, 0), (0, 1.4), (-0.9, 0)],  # a diamond
    [(1.3, 0), (-0.9, 1.1), (-0.9, -1.1)],  # a triangle that points right
    [(-1.1, -1), (1.1, -1), (-1.1, 1), (1.1, 1)],  # an hourglass
)


class LineStyle(NamedTuple):
    """How one agent's curve is drawn. A hollow marker has only its outline in colour."""

    colour: str
    dashes: tuple[float, ...]
    marker: Outline
    is_hollow: bool


def line_style(index: int) -> LineStyle:
    """Return the style of a chart's agent with this index, counted from 0.

    The three lists have lengths with no common factor. So two agents with one colour have other
    markers and dashes, and no two agents are alike in grey.
    """
    times_round, marker_index = divmod(index, len(_MARKERS))
    return LineStyle(
        colour=COLOURS[index % len(COLOURS)],
        dashes=_DASHES[index % len(_DASHES)],
        marker=_MARKERS[marker_index],
        is_hollow=times_round % 2 == 1,
    )
