"""The game in the browser: its picture, and the time from a click to the move on the screen.

    python benchmarks/play.py [picture] [time]

With no argument, it does both. It needs Chromium on PATH.
"""

import contextlib
import io
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import numpy as np
from pages import ROOT, publish, table
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright
from timing import machine

from p13agents.heuristics import greedy
from p13agents.web.views import move_view
from p13env import TEST_DEALS, State

NO_NETWORK_FLAGS = ["--disable-background-networking", "--disable-component-update"]
PATIENCE = 300_000  # milliseconds, which leave time to compile
TIMED_TASK = "hand3"
TIMED_GAMES = 4

HEIGHT = 700  # of the picture, in pixels
DESKTOP_WIDTH = 1120
PHONE_WIDTH = 360
GAP = 20
PALETTE_SIZE = 256  # A palette keeps the file small.

# Runs in the page. A move's time runs from its last click until the frame that shows it is drawn:
# a message that is posted from a frame's callback arrives once that frame's work is done.
STOPWATCH = """() => {
  window.times = [];
  let clickedAt = null;
  addEventListener("click", (event) => (clickedAt = event.timeStamp), true);
  const channel = new MessageChannel();
  channel.port1.onmessage = ({ data }) => times.push(performance.now() - data);
  const afterMove = () => {
    const start = clickedAt;
    const isMove = document.body.dataset.movesMade > 0;
    if (isMove) requestAnimationFrame(() => channel.port2.postMessage(start));
  };
  new MutationObserver(afterMove).observe(document.body, { attributeFilter: ["data-moves-made"] });
}"""
MS_BETWEEN_MOVES = 100


@contextlib.contextmanager
def serving(*flags: str) -> Iterator[str]:
    """Run `p13 play --web` with these flags, and yield its address."""
    command = [sys.executable, "-m", "p13agents", "play", "--web", "--no-browser", "--port", "0"]
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        try:
            addresses = (re.search(r"http\S+", line) for line in server.stdout)
            yield next(match[0] for match in addresses if match)
        finally:
            server.terminate()


def new_page(browser: Browser, width: int, is_dark: bool = False) -> Page:
    """Open a tab."""
    page = browser.new_page(
        viewport={"width": width, "height": HEIGHT}, color_scheme="dark" if is_dark else "light"
    )
    page.set_default_timeout(PATIENCE)
    return page


def play_greedily(page: Page, state: State, most_moves: int = 99) -> None:
    """Click the moves of the agent `greedy`, from a game's start. `state` is played along."""
    page.wait_for_selector('body[data-moves-made="0"]')
    for moves_made in range(1, most_moves + 1):
        if state.over:
            return
        action = greedy(state.observation(), state.mask())
        move = move_view(state, action)
        for card in move["cards"]:
            page.click(f'#felt [data-card="{card}"]')
        if move["isDiscard"]:
            page.click("#discard")
        elif move["text"].startswith("remove hand"):
            page.click("#remove")
        state.step(action)
        page.wait_for_timeout(MS_BETWEEN_MOVES)  # Looking at the page sooner would slow it down.
        page.wait_for_selector(f'body[data-moves-made="{moves_made}"]')


def make_picture(browser: Browser) -> None:
    """Write docs/images/play.png: a game with the coach on a desktop, and a hint on a phone."""
    with serving() as address:
        desktop = new_page(browser, DESKTOP_WIDTH)
        desktop.goto(f"{address}?task=classic&deal=9")
        play_greedily(desktop, State(9), most_moves=1)
        desktop.check("#show-chances")
        desktop.wait_for_selector(".chance")
        desktop.get_by_label("Hand J♠").click()

        phone = new_page(browser, PHONE_WIDTH, is_dark=True)
        phone.goto(f"{address}?task=open3&deal=4")
        play_greedily(phone, State(4, task="open3"), most_moves=3)
        phone.click("#hint")
        phone.wait_for_selector(".moving")

        picture = Image.new("RGB", (DESKTOP_WIDTH + GAP + PHONE_WIDTH, HEIGHT), "white")
        for page, left in [(desktop, 0), (phone, DESKTOP_WIDTH + GAP)]:
            picture.paste(Image.open(io.BytesIO(page.screenshot(animations="disabled"))), (left, 0))
            page.close()
    palette = picture.quantize(PALETTE_SIZE, Image.Quantize.MEDIANCUT, kmeans=1)
    palette.save(ROOT / "docs/images/play.png", optimize=True)


def time_free_play(browser: Browser, shows_chances: bool) -> list[float]:
    """Return each move's milliseconds. The coach, if it is on, is at work during most moves."""
    times = []
    with serving() as address, new_page(browser, DESKTOP_WIDTH) as page:
        for deal in range(TIMED_GAMES):
            page.goto(f"{address}?task={TIMED_TASK}&deal={deal}")
            if shows_chances:
                page.check("#show-chances")
                page.wait_for_selector(".chance")
            page.evaluate(STOPWATCH)
            play_greedily(page, State(deal, task=TIMED_TASK))
            times += page.evaluate("times")
            page.wait_for_selector("#agents tr:last-child :text-matches('won|lost')")
    return times


def time_recorded_test(browser: Browser) -> list[float]:
    """Return each move's milliseconds, which include storing it."""
    with (
        tempfile.TemporaryDirectory() as folder,
        serving("--task", TIMED_TASK, "--record", folder) as address,
        new_page(browser, DESKTOP_WIDTH) as page,
    ):
        page.goto(address)
        page.click("#rules button")
        page.evaluate(STOPWATCH)
        for deal in TEST_DEALS[:TIMED_GAMES]:
            play_greedily(page, State(deal, task=TIMED_TASK))
            page.click("#next-deal")
        return list(page.evaluate("times"))


def time_moves(browser: Browser) -> None:
    """Time moves in each way of playing, and write the table into docs/playing.md."""
    times_by_way = {
        "free play": time_free_play(browser, shows_chances=False),
        "while the coach works out chances": time_free_play(browser, shows_chances=True),
        "a recorded test": time_recorded_test(browser),
    }
    rows = []
    for way, times in times_by_way.items():
        figures = [f"{value:.0f} ms" for value in np.percentile(times, [50, 95, 100])]
        rows.append([way, len(times), *figures])
    text = table(["", "moves", "median", "95th percentile", "slowest"], rows)
    publish("docs/playing.md", "clicks", f"{text}\n\n{machine()}")


def main() -> None:
    """Do the parts that the command line names."""
    parts = {"picture": make_picture, "time": time_moves}
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=NO_NETWORK_FLAGS)
        for name in sys.argv[1:] or parts:
            parts[name](browser)


if __name__ == "__main__":
    main()
