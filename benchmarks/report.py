"""The report's picture, and the time that joining the scoreboard takes.

    python benchmarks/report.py [picture] [join]

The picture needs Chromium on PATH.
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

from pages import ROOT, publish
from PIL import Image
from playwright.sync_api import sync_playwright

import p13agents

RUNS, HEIGHT = 3, 900


def picture() -> None:
    with tempfile.TemporaryDirectory() as out, sync_playwright() as playwright:
        p13agents.evaluate(["p13:scoreboard"], out=out)
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        whole, left = Image.new("RGB", (1290, HEIGHT), "white"), 0
        for width, theme, place in ((910, "light", ""), (360, "dark", "#curves")):
            page = browser.new_page(viewport={"width": width, "height": HEIGHT}, color_scheme=theme)
            page.goto(Path(out, "report.html").as_uri() + place)
            whole.paste(Image.open(io.BytesIO(page.screenshot())), (left, 0))
            left += width + 20
    whole.quantize(256, Image.Quantize.FASTOCTREE).save(ROOT / "docs/images/report.png")


def join() -> None:
    seconds, cpu = [], []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "p13agents", "evaluate", "p13:scoreboard"]
            began, used = time.perf_counter(), sum(os.times()[2:4])
            subprocess.run([*command, "--out", out], check=True, capture_output=True)
            seconds.append(time.perf_counter() - began)
            cpu.append(sum(os.times()[2:4]) - used)
            with Path(out, "games.csv").open("rb") as rows:
                games = sum(1 for _ in rows) - 1
    words = (
        f"`p13 evaluate scoreboard` reads its {games:,} games and writes the whole result in "
        f"**{statistics.median(seconds):.1f} s** on {os.cpu_count()} cores "
        f"({statistics.median(cpu):.1f} s of CPU time; medians of {RUNS} runs)."
    )
    publish("docs/evaluation.md", "join", words)


PARTS = {part.__name__: part for part in (picture, join)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
