"""Make the docs' picture of the report, and time an evaluation that joins the scoreboard.

    python benchmarks/report.py [picture] [join]

With no argument, it does both. The picture needs Chromium on PATH.
"""

import io
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Literal, NamedTuple

from pages import ROOT, publish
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
TIMED_RUNS = 3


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


def time_joining() -> None:
    """Time `p13 evaluate scoreboard`, and write the result into docs/evaluation.md."""
    command = [sys.executable, "-m", "p13agents", "evaluate", "p13:scoreboard"]
    wall_seconds = []
    cpu_seconds = []
    for _ in range(TIMED_RUNS):
        with tempfile.TemporaryDirectory() as out:
            wall_start = time.perf_counter()
            cpu_start = cpu_seconds_of_children()
            subprocess.run([*command, "--out", out], check=True, capture_output=True)
            wall_seconds.append(time.perf_counter() - wall_start)
            cpu_seconds.append(cpu_seconds_of_children() - cpu_start)
            n_games = len(p13agents.open_result(out).games)
            megabytes = sum(path.stat().st_size for path in Path(out).rglob("*.*")) / 1e6
    sentence = (
        f"`p13 evaluate scoreboard` reads its {n_games:,} games and writes {megabytes:.1f} MB in "
        f"**{statistics.median(wall_seconds):.1f} s** on {os.cpu_count()} cores "
        f"({statistics.median(cpu_seconds):.1f} s of CPU time; medians of {TIMED_RUNS} runs)."
    )
    publish("docs/evaluation.md", "join", sentence)


def cpu_seconds_of_children() -> float:
    """Return the CPU time that this process's finished children have used."""
    times = os.times()
    return times.children_user + times.children_system


PARTS = {"picture": make_picture, "join": time_joining}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
