"""The charts' font, cut down to Latin letters once. Each PDF would take 0.1 s a weight to do it."""

from pathlib import Path

from fontTools import subset
from matplotlib.font_manager import FontProperties, findfont

_LATIN = {*map(chr, range(0x20, 0x7F)), *map(chr, range(0xA0, 0x100)), *"–…"}


class Fonts:
    """With no `folder` to keep the small ones in, it gives the whole font."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    def of(self, text: str, size: float, is_bold: bool) -> FontProperties:
        font = FontProperties(weight="bold" if is_bold else "normal", size=size)
        if self._folder and _LATIN.issuperset(text):
            path = self._folder / f"{font.get_weight()}.ttf"
            if not path.exists():
                _cut_down(findfont(font), path)
            font.set_file(path)
        return font


def _cut_down(whole: str, path: Path) -> None:
    options = subset.Options(drop_tables=["GSUB", "GPOS", "MATH", "FFTM"], glyph_names=True)
    options.legacy_kern = options.notdef_outline = True
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(_LATIN))
    with subset.load_font(whole, options) as font:
        subsetter.subset(font)
        subset.save_font(font, path, options)
