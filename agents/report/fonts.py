"""The charts' font, cut down to Latin letters once. Each PDF would take 0.1 s a weight to do it."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

from fontTools import subset
from matplotlib.font_manager import FontProperties, findfont

_LATIN = {*map(chr, range(0x20, 0x7F)), *map(chr, range(0xA0, 0x100)), *"–…"}


def font_for(text: str, size: float, is_bold: bool) -> FontProperties:
    file = _latin_font(is_bold) if _LATIN.issuperset(text) else None
    return _font(is_bold, size, file)


def _font(is_bold: bool, size: float | None = None, file: Path | None = None) -> FontProperties:
    weight = "bold" if is_bold else "normal"
    return FontProperties(["DejaVu Sans", "sans-serif"], weight=weight, size=size, fname=file)


@functools.cache
def _latin_font(is_bold: bool) -> Path:
    options = subset.Options(drop_tables=["GSUB", "GPOS", "MATH", "FFTM"], glyph_names=True)
    options.legacy_kern = options.notdef_outline = True
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(_LATIN))
    path = Path(tempfile.mkdtemp(prefix="p13-"), "font.ttf")
    atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
    with subset.load_font(findfont(_font(is_bold)), options) as font:
        subsetter.subset(font)
        subset.save_font(font, path, options)
    return path
