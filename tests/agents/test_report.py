import csv
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import p13agents

HOSTILE = ["</script><img src=x onerror=alert(1)>", "=1+1", "$a_{$ [red]牌\x1b[2J", "_{{ 7*7 }}"]
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture
def visit():
    browser_path = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    if browser_path is None and not os.environ.get("CI"):
        pytest.skip("needs Chromium on PATH, or its path in $CHROMIUM")
    surprises = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path, args=QUIET)

        def open_page(path):
            page = browser.new_page(viewport={"width": 360, "height": 740})
            page.on("pageerror", lambda error: surprises.append(error))
            page.on("dialog", lambda dialog: surprises.append(dialog.dismiss() or dialog.message))
            page.on("request", lambda r: r.url.endswith("report.html") or surprises.append(r.url))
            page.goto(Path(path).resolve().as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= 360  # it fits a phone
            return page

        yield open_page
    assert not surprises


def test_replays_step_and_mark_the_losing_move(visit):
    summary = p13agents.evaluate(["greedy", "careful"], 30, workers=0, out="r").summary
    losing = summary["agents"]["greedy"]["losing_moves"]["moves"][0]
    page = visit("r/report.html")
    assert page.locator(".pyramid .card").count() == 28
    page.click("#next")
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    assert page.inner_text("#caption").startswith("Move 3 of")
    page.click("#to-losing")
    assert page.inner_text("#caption").startswith(f"Move {losing['move']} of")
    assert losing["kind"] in page.inner_text("#better")
    page.select_option("#game", index=2)
    page.click("#last")
    assert (
        page.inner_text("#caption").startswith("Won")
        and page.locator(".pyramid .card").count() == 0
    )
    assert Path("r/report.html").stat().st_size < 5e6


@pytest.mark.parametrize("players", [1, 2])
def test_users_text_stays_text(visit, capsys, players):
    from p13agents.evaluation.terminal import print_summary

    def raises_markup(observation, mask):
        raise ValueError("<script>alert(2)</script>\x1b[31m")

    agents = dict.fromkeys(HOSTILE, "greedy") | {"broken": raises_markup}
    print_summary(p13agents.evaluate(agents, 8, workers=0, out="r", players=players).summary)
    printed = capsys.readouterr()
    assert "\x1b" not in printed.out + printed.err and "[red]牌" in printed.out
    page = visit("r/report.html")
    assert all(label.replace("\x1b", "\\x1b") in page.text_content("#results") for label in HOSTILE)
    assert page.locator("img").count() == 0 and "<script>alert(2)" in page.text_content("body")
    cells = {
        cell
        for row in csv.reader(Path("r/games.csv").read_text("utf-8").splitlines())
        for cell in row
    }
    assert "'=1+1" in cells and not any(cell.startswith(tuple("=+-@")) for cell in cells)
