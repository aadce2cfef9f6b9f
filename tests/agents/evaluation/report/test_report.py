import csv
import itertools
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import HOSTILE
from playwright.sync_api import expect, sync_playwright

import p13agents
from p13env import State, winning_actions

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def tab():
    """One page of one browser, and a list of all that a report must never do in it."""
    browser_path = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    if browser_path is None and not os.environ.get("CI"):
        pytest.skip("needs Chromium on PATH, or its path in $CHROMIUM")
    surprises = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path, args=QUIET).new_page()
        page.on("pageerror", lambda error: surprises.append(error))
        page.on("dialog", lambda dialog: surprises.append(dialog.dismiss() or dialog.message))
        page.on("request", lambda r: r.url.endswith("report.html") or surprises.append(r.url))
        yield page, surprises


@pytest.fixture
def visit(tab):
    page, surprises = tab
    surprises.clear()

    def open_page(path):
        page.goto("about:blank")
        page.set_viewport_size(PHONE)
        page.emulate_media(media="screen", color_scheme="light")
        page.goto(Path(path).resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360  # it fits a phone
        prose = " ".join(page.locator("p").all_text_contents())
        assert re.findall(r"\w+[a-z][.,][A-Z][a-z]+", prose) == []  # no space is missing
        return page

    yield open_page
    assert not surprises


def test_replays_step_and_mark_the_losing_move(visit):
    summary = p13agents.evaluate(["careful"], 60, workers=0, out="r").summary
    losing = summary["agents"]["careful"]["losing_moves"]["moves"][0]
    page = visit("r/report.html")
    page.select_option(
        "#game",
        label=f"game {losing['deal'] - 10**9 + 1}, lost at move {losing['move']} in hindsight",
    )
    assert page.locator(".pyramid .card").count() == 28
    page.click("#next")
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    assert page.inner_text("#caption").startswith("Move 3 of")
    page.click("#to-losing")
    assert page.inner_text("#caption").startswith(f"Move {losing['move']} of")
    assert losing["kind"] in page.inner_text("#better")
    assert page.locator("#better li").count() == len(losing["winning_actions"])
    page.select_option("#game", index=0)
    page.focus("#game")
    for key in ("ArrowDown", "ArrowRight", "ArrowDown", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert page.input_value("#game") == "2" and page.inner_text("#caption").startswith("Move 3 of")
    page.select_option("#game", label=page.locator("#game option", has_text="won").inner_text())
    page.click("#last")
    assert (
        page.inner_text("#caption").startswith("Won")
        and page.locator(".pyramid .card").count() == 0
    )
    assert Path("r/report.html").stat().st_size < 5e6


@pytest.mark.parametrize("players", [1, 2])
def test_users_text_stays_text(visit, capsys, players):
    from p13agents.cli.summary import print_summary

    def raises_markup(observation, mask):
        raise type("ValueError<script>alert(2)</script>", (ValueError,), {})("\x1b[31m")

    agents = dict.fromkeys(HOSTILE, "greedy") | {"broken": raises_markup}
    print_summary(p13agents.evaluate(agents, 8, workers=0, out="r", players=players).statistics)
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
    for row in Path("r/report_files/results.md").read_text("utf-8").splitlines()[2:]:
        assert re.sub(r"\\.", "", row).count("|") == (12 if players == 1 else 10)
    for chart in Path("r/report_files").glob("*.svg"):
        assert "=1+1" in "".join(ElementTree.parse(chart).getroot().itertext())


@pytest.mark.usefixtures("no_charts")
def test_a_tournaments_page_names_each_seat_and_the_offender(visit):
    agents = {"tips": "tips", "greedy": "greedy", "cheat": lambda observation, mask: 99}
    summary = p13agents.evaluate(agents, 40, workers=0, out="r", players=2).summary
    page = visit("r/report.html")
    assert page.locator("#who_beats_whom tr:has-text('cheat') td.worse").count() == 2
    assert summary["agents"]["cheat"]["wins"] == 0
    assert page.inner_text(".lead").startswith("There is no clear winner: tips won")
    assert "not shown to beat greedy head to head" in page.inner_text(".lead")
    for agent, game in itertools.product(agents, range(3)):
        page.select_option("#agent", label=agent)
        page.select_option("#game", index=game)
        page.click("#last")
        title = page.inner_text("#playing")
        who, seat, other = re.match(r"(\w+), in seat (\d) against (\w+)", title).groups()
        seats = page.locator(".seat .title").all_text_contents()
        assert set(seats) == {f"Seat {seat}: {who}", f"Seat {1 - int(seat)}: {other}"}
        assert page.inner_text("#caption").startswith("Stopped: cheat") == ("cheat" in title)


@pytest.mark.usefixtures("no_charts")
def test_a_models_prompts_and_replies_are_kept_and_shown_as_text(visit):
    def model(prompt):
        return "1" if "was no move" in prompt else "<img src=x onerror=alert(1)>"

    played = p13agents.evaluate({"model": p13agents.from_text(model)}, 2, workers=0, out="a")
    assert p13agents.evaluate(["a"], out="r").transcripts == played.transcripts
    assert len(played.transcripts) == 2 * sum(row["steps"] for row in played.games)
    page = visit("r/report.html")
    assert page.locator("#calls > pre").all_text_contents() == [model(""), "1"]


@pytest.mark.usefixtures("no_charts")
def test_every_move_of_a_models_every_game_is_graded_beside_its_prompt(visit):
    model = p13agents.from_text(lambda prompt: "Move: 1")
    result = p13agents.evaluate({"model": model}, 10, task="open3", workers=0, out="r")
    page = visit("r/report.html")
    assert page.locator("#game option").count() == 10
    seen = set()
    for index, row in enumerate(result.games):
        page.select_option("#game", index=index)
        state, grades = State(row["deal"], task="open3"), page.locator("#moves small")
        for action, grade in zip(row["actions"].split(), grades.all_text_contents(), strict=True):
            winning, legal = winning_actions(state), state.mask().sum()
            words = "kept the win" if int(action) in winning else "left no win"
            if winning and legal > 1:
                assert grade.startswith(f"{words} ({len(winning)} of {legal} moves")
                seen.add(words)
            assert bool(winning) != (grade in ("this deal has no win", "no win was left"))
            state.step(int(action))
    assert len(seen) == 2
    for call in [call for call in result.transcripts if call["row"] == 9][:2]:
        assert page.inner_text("#prompts").strip() == call["prompt"].strip()  # which is on show
        assert page.inner_text("#grade") == page.inner_text("#moves .current small")
        page.click("#next")
    page.click("#prompt summary")
    page.click("#next")
    assert not page.is_visible("#prompts")


@pytest.mark.usefixtures("no_charts")
def test_a_replay_has_an_address_and_back_returns_to_it(visit):
    agents = {"a & b": ["greedy", "tips"], "careful": "careful"}
    p13agents.evaluate(agents, 30, workers=0, out="r", losing_moves=2)
    page = visit("r/report.html")

    def shown():
        picked = page.locator("#game option:checked").inner_text()
        assert f": {picked} (deal " in page.inner_text("#playing")
        assert page.inner_text("#playing").startswith(page.inner_text("#agent option:checked"))
        return page.inner_text("#playing"), page.inner_text("#caption")

    first = shown()
    page.select_option("#agent", label="a & b")
    page.select_option("#game", index=2)
    page.click("#next")
    address, second = page.url, shown()
    assert second[0].startswith("a & b, seed 2 of 2 (tips)") and second[1].startswith("Move 2 of")
    page.goto("about:blank")
    page.go_back()
    assert shown() == second
    page.go_back()
    page.go_back()
    assert shown() == first
    page.goto("about:blank")
    page.goto(address)
    assert shown() == second and not page.is_visible("#no-replay")
    page.goto(address.replace("run=2", "run=9"))
    expect(page.locator("#no-replay")).to_be_visible()


def test_a_page_alone_saves_its_tables_and_charts(visit):
    p13agents.evaluate(["greedy"], 4, workers=0, out="r", ceiling=False)
    page = visit(shutil.move("r/report.html", "report.html"))
    for name in ("results.tex", "results.md", "win_rates.pdf", "win_rates.svg"):
        with page.expect_download() as saved:
            page.click(f"a[download='{name}']")
        assert saved.value.path().read_bytes() == Path("r/report_files", name).read_bytes()
        assert saved.value.suggested_filename == name and page.url.endswith("report.html")


# All that is cut off at the page's edge or in a picker, or is printed over other words.
LOST = """() => {
    const box = (node) => node.getBoundingClientRect();
    const across = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left);
    const down = (a, b) => Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
    const meet = (a, b) => across(a, b) > 0.5 && down(a, b) > 1;
    const words = [...document.querySelectorAll("figure :is(text, .who, .value, .line, button)")]
        .filter((node) => node.textContent);
    const boxes = words.map(box);
    const isLost = (a, i) => a.left < 0 || a.right > innerWidth || a.height < 12
        || boxes.slice(0, i).some((b) => meet(a, b));
    const pen = document.createElement("canvas").getContext("2d");
    const isCut = (option) => {
        const picker = option.closest("select");
        pen.font = getComputedStyle(picker).font;
        return pen.measureText(option.text).width > picker.clientWidth - 40;
    };
    const options = [...document.querySelectorAll("option")].filter(isCut);
    return [...words.filter((_, i) => isLost(boxes[i], i)), ...options].map((a) => a.textContent);
}"""
BRIGHTNESS = """(node) => ["color", "backgroundColor"].map((part) =>
    getComputedStyle(node)[part].match(/\\d+/g).slice(0, 3).reduce((a, b) => a + +b, 0) / 3)"""


@pytest.mark.usefixtures("no_charts")
def test_a_suites_pages_lose_nothing_with_many_long_labels(visit):
    labels = [f"runs/a-long-name-for-a-sweep/learning-rate-{n:02}" for n in range(26)]
    curves = {a: {"all": [(0, 0), (500_000 * (n + 1), n / 30)]} for n, a in enumerate(labels)}
    options = {"task": "open3,memory", "losing_moves": 2, "workers": 0, "curves": curves}
    p13agents.evaluate(dict.fromkeys(labels, "greedy"), 6, out="r", **options)
    page, titles = visit("r/report.html"), set()
    assert page.locator("#suite tbody tr:not(.notes, .group)").count() == len(labels)
    for name in ("suite", "memory", "open3"):
        if name != "suite":
            page.goto(Path("r/report.html").resolve().as_uri())
            page.click(f"nav >> text={name}")
            page.wait_for_url(f"**/{name}/report.html")
        assert page.evaluate(LOST) == [] and name in page.title()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert {"rate-00", "rate-01"} <= {t[-7:] for t in page.locator(".who").all_text_contents()}
        assert "23 more tie: each" in page.inner_text(".lead")
        titles.add(page.title())
    assert len(titles) == 3 and page.locator(".strip .card").count() == 24  # the open stock too
    copied = page.inner_text("#results").splitlines()  # as the clipboard has it
    assert re.search(r"%\t\([\d.–]+\)\t", next(line for line in copied if labels[0] in line))

    page.select_option("#compared", index=3)
    assert f"The figures of {labels[3]} less" in page.inner_text(".compared:visible")
    page.click(".legend button >> nth=2")
    assert page.locator("g[data-key]:not(.faded) title").text_content().endswith("rate-02")
    page.set_viewport_size({"width": 1100, "height": 800})
    assert page.evaluate(LOST) == []
    assert page.eval_on_selector(".compared:visible .scroll", "a => a.scrollWidth <= a.clientWidth")
    ink, paper = page.eval_on_selector("body", BRIGHTNESS)
    page.emulate_media(color_scheme="dark")
    light_ink, dark_paper = page.eval_on_selector("body", BRIGHTNESS)
    assert max(ink, dark_paper) < 50 and min(paper, light_ink) > 200
