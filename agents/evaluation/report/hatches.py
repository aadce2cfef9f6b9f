"""The patterns of white lines that tell the parts of a stacked bar apart in grey."""

import numpy as np

_SPACING = 3.5  # between two lines, in points along the bar
_PATTERNS = ("", "/", "|", "\\", "/\\", "-")  # Each sign is a set of parallel lines.

_Line = list[tuple[float, float]]


def hatch_lines(pattern: int, left: float, right: float, top: float, bottom: float) -> list[_Line]:
    """Return the lines of the pattern with this number, within a rectangle."""
    height = bottom - top
    lines: list[_Line] = []
    for sign in _PATTERNS[pattern]:
        if sign == "-":
            lines += [[(left, y), (right, y)] for y in (top + height / 3, bottom - height / 3)]
        elif sign == "|":
            lines += [[(x, top), (x, bottom)] for x in _spaced(left, right)]
        else:
            rises = sign == "/"
            first_y = bottom if rises else top
            slope = -1 if rises else 1  # The y axis points down.
            for start in _spaced(left - height, right):
                # A diagonal is cut off at the rectangle's sides.
                ends = (max(start, left), min(start + height, right))
                lines.append([(x, first_y + slope * (x - start)) for x in ends])
    return lines


def _spaced(left: float, right: float) -> list[float]:
    """Return where the lines stand between two ends."""
    return list(np.arange(left + _SPACING / 2, right, _SPACING).tolist())
