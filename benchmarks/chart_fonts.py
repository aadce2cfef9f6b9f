"""Cut the fonts of the report's charts out of DejaVu Sans, as matplotlib distributes it.

    python benchmarks/chart_fonts.py

The whole fonts would add 0.7 MB to the wheel, and their hints would go into every PDF.
"""

from pathlib import Path

import matplotlib
from fontTools import subset

from p13agents.evaluation.report.fonts import FONT_FILES

UNICODE_RANGES = [
    "0020-052F",  # Latin, Greek and Cyrillic
    "1E00-1EFF",  # more accented Latin letters
    "2000-22FF",  # punctuation, arrows and mathematics
    "2660-2667",  # the suits
]


def main() -> None:
    """Write each font that the package ships."""
    whole_fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    for path in FONT_FILES.values():
        options = [
            f"--unicodes={','.join(UNICODE_RANGES)}",
            "--drop-tables+=GSUB,GPOS,GDEF,MATH,FFTM",
            "--no-hinting",
            "--notdef-outline",
            f"--output-file={path}",
        ]
        subset.main([str(whole_fonts / path.name), *options])


if __name__ == "__main__":
    main()
