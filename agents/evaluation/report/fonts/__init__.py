"""The font of the charts' files: the Latin, Greek and Cyrillic letters of DejaVu Sans.

It ships with the package, since publishers want a PDF to hold its fonts, and so that a chart is the
same on every machine. `benchmarks/chart_fonts.py` makes the files, and `LICENSE.txt` is theirs.
"""

import functools
from pathlib import Path

from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont

FAMILY = "DejaVu Sans"
# By whether it is bold.
FONT_FILES = {
    False: Path(__file__).parent / "DejaVuSans.ttf",
    True: Path(__file__).parent / "DejaVuSans-Bold.ttf",
}

_EM = 1000  # in the units of a letter's width


@functools.cache
def font(is_bold: bool) -> TTFont:
    """Return a font, which a PDF can then use by its `fontName`."""
    path = FONT_FILES[is_bold]
    # By default, every PDF would hold all of ASCII.
    loaded = TTFont(f"p13-{path.stem}", path, asciiReadable=False)
    registerFont(loaded)
    return loaded


def text_width(text: str, size: float, is_bold: bool) -> float:
    """Return how wide a text is, in the unit of `size`.

    An SVG's viewer takes a letter that the font lacks from another font. It may be a whole em wide.
    """
    widths = font(is_bold).face.charWidths
    return float(sum(widths.get(ord(letter), _EM) for letter in text) * size / _EM)
