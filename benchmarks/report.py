"""Make the docs' picture of the report. It needs Chromium on PATH.

python benchmarks/report.py
"""

import io
import shutil
import tempfile
from pathlib import Path
from typing import Literal, NamedTuple

from pages import ROOT
from PIL import Image
from playwright.sync_api import sync_playwright

import p13agents


class Screenshot(NamedTuple):
    """One view of the page: the window's width in pixels, its theme, and where it scrolls to."""

    width: int
    theme: Literal["light", "dark"]
    anchor: str


SCREENSHOTS = [
    Screenshot(width=910, theme="light", anchor=""),
    Screenshot(width=360, theme="dark", anchor="#curves"),
]
HEIGHT = 900  # in pixels
GAP = 20  # in pixels, between two screenshots
PALETTE_SIZE = 256  # A palette keeps the file small.
NO_NETWORK_FLAGS = ["--disable-background-networking", "--disable-component-update"]


def make_picture() -> None:
    """Write docs/images/report.png: the scoreboard's page on a desktop and on a phone."""
    width = sum(shot.width for shot in SCREENSHOTS) + GAP * (len(SCREENSHOTS) - 1)
    picture = Image.new("RGB", (width, HEIGHT), "white")
    with tempfile.TemporaryDirectory() as out, sync_playwright() as playwright:
        p13agents.evaluate(["p13:scoreboard"], out=out)
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=NO_NETWORK_FLAGS)
        left = 0
        for shot in SCREENSHOTS:
            page = browser.new_page(
                viewport={"width": shot.width, "height": HEIGHT}, color_scheme=shot.theme
            )
            page.goto(Path(out, "report.html").as_uri() + shot.anchor)
            picture.paste(Image.open(io.BytesIO(page.screenshot())), (left, 0))
            left += shot.width + GAP
    picture.quantize(PALETTE_SIZE, Image.Quantize.FASTOCTREE).save(ROOT / "docs/images/report.png")


if __name__ == "__main__":
    make_picture()
