"""The font of the charts' files, cut down to Latin letters once for all of them.

A PDF holds only the letters that it uses. Cutting them out of the full font would take each PDF
0.1 s for each weight, and is quick from a small one.
"""

from pathlib import Path

from fontTools import subset
from matplotlib.font_manager import FontProperties, findfont

_PRINTABLE_ASCII = range(0x20, 0x7F)
_LATIN_1_SUPPLEMENT = range(0xA0, 0x100)
_LATIN = {chr(code) for code in (*_PRINTABLE_ASCII, *_LATIN_1_SUPPLEMENT)} | {"–", "…"}
_UNUSED_FONT_TABLES = ["GSUB", "GPOS", "MATH", "FFTM"]


class Fonts:
    """A source of fonts, which gives a small one for text that has only Latin letters.

    Args:
        folder: Where to keep the small fonts. Without one, every text gets the full font.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    def font_for(self, text: str, size: float, is_bold: bool) -> FontProperties:
        """Return a font that has this text's letters. The size is in points."""
        font = FontProperties(weight="bold" if is_bold else "normal", size=size)
        if self._folder and _LATIN.issuperset(text):
            path = self._folder / f"{font.get_weight()}.ttf"
            if not path.exists():
                _write_latin_subset(findfont(font), path)
            font.set_file(path)
        return font


def _write_latin_subset(full_font_path: str, path: Path) -> None:
    """Write a copy of a font that has only the Latin letters."""
    options = subset.Options(
        drop_tables=list(_UNUSED_FONT_TABLES),
        glyph_names=True,
        legacy_kern=True,
        notdef_outline=True,
    )
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(_LATIN))
    with subset.load_font(full_font_path, options) as font:
        subsetter.subset(font)
        subset.save_font(font, path, options)
