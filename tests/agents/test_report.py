import csv
import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

import p13agents
from p13agents.report.drawing import Cast, draw_curves, new_axes, short_names
from p13env import State, winning_actions

HOSTILE = ["</script><img src=x onerror=alert(1)>", "=1+1", "$a_{$ [red]牌\x1b[2J", "_{{ 7*7 }}"]
HOSTILE += [r"[1]*a_b % & \input{/no/file} #~^|é"]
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
    summary = p13agents.evaluate(["careful"], 60, workers=0, out="r").summary
    losing = summary["agents"]["careful"]["losing_moves"]["moves"][0]
    page = visit("r/report.html")
    page.select_option("#game", label=f"deal {losing['deal']}, lost at move {losing['move']}")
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
    print_summary(p13agents.evaluate(agents, 8, workers=0, out="r", players=players).figures)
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
        assert re.sub(r"\\.", "", row).count("|") == (11 if players == 1 else 9)
    for chart in Path("r/report_files").glob("*.svg"):
        assert "=1+1" in "".join(ElementTree.parse(chart).getroot().itertext())


@pytest.mark.usefixtures("no_charts")
@pytest.mark.skipif(not (shutil.which("pdflatex") or os.environ.get("CI")), reason="needs pdflatex")
def test_the_latex_compiles_with_labels_as_text():
    p13agents.evaluate(dict.fromkeys(HOSTILE, "greedy"), 8, workers=0, out="r")
    tables = "\n\n".join(rf"\input{{{path}}}" for path in Path("r").glob("*/*.tex"))
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    Path("paper.tex").write_text(start + tables + r"\end{document}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, input=b"")
    assert done.returncode == 0 and tables.count("input") == 7, done.stdout[-500:]


OVERLAPS = """() => [...document.querySelectorAll("figure svg")].flatMap((chart) => {
    const box = (node) => node.getBoundingClientRect();
    const across = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left);
    const down = (a, b) => Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
    const cut = (a) => across(a, box(chart)) < a.width - 2 || down(a, box(chart)) < a.height - 2;
    const meet = (a, b) => across(a, b) > 0 && down(a, b) > 1;
    return [...chart.querySelectorAll("text")]
        .filter((a, i, all) => cut(box(a)) || all.slice(0, i).some((b) => meet(box(a), box(b))))
        .map((text) => text.textContent);
})"""


@pytest.mark.parametrize("count", [2, 22])
def test_a_suites_pages_with_few_and_many_long_labels(visit, count):
    labels = [f"runs/a-long-name-for-a-sweep/learning-rate-{n:02}" for n in range(count)]
    curves = {label: {"all": [(0, 0), (12_500_000, n / 30)]} for n, label in enumerate(labels)}
    options = {"task": "open3,memory", "losing_moves": 2, "workers": 0, "curves": curves}
    p13agents.evaluate(dict.fromkeys(labels, "greedy"), 6, out="r", **options)
    page = visit("r/report.html")
    assert page.locator("#suite tr:not(.notes)").count() == count + 1
    for name in ("open3", None):
        assert page.evaluate(OVERLAPS) == []
        assert {"rate-00", "rate-01"} <= {
            t[-7:] for t in page.locator("svg text").all_text_contents()
        }
        if name:
            page.click(f"nav >> text={name}")
            page.wait_for_url(f"**/{name}/report.html")
    assert "cannot tell from" in page.inner_text(".lead") and "leads" not in page.inner_text(
        ".lead"
    )
    assert page.locator(".strip .card").count() == 24  # the open stock too
    copied = page.inner_text("#results").splitlines()  # as the clipboard has it
    assert re.search(r"%\t\([\d.–]+\)\t", next(line for line in copied if labels[0] in line))


@pytest.mark.usefixtures("no_charts")
def test_a_tournaments_page_names_each_seat_and_the_offender(visit):
    agents = {"tips": "tips", "greedy": "greedy", "cheat": lambda observation, mask: 99}
    summary = p13agents.evaluate(agents, 40, workers=0, out="r", players=2).summary
    page = visit("r/report.html")
    assert page.locator("#who_beats_whom tr:has-text('cheat') td.below").count() == 2
    assert summary["agents"]["cheat"]["wins"] == 0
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
        assert page.inner_text("#playing").endswith(picked)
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


def test_short_names_are_all_different():
    labels = [
        f"{'a' * 40}{middle}{'z' * 40}{end}" for middle in "123" for end in ("", "x" * 30 + "1")
    ]
    names = short_names([*labels, "a\x1b", "a\\x1b", "short"])
    assert len(set(names.values())) == 9 and max(map(len, names.values())) <= 26
    assert names["short"] == "short"


def test_every_runs_whole_curve_is_drawn():
    _, axes = new_axes(2)
    draw_curves(axes, {"a": [[[0, 0], [10, 0.2]], [[0, 0], [40, 0.4]]]}, Cast(["a"]))
    ends = [line.get_xydata()[-1].tolist() for line in axes.lines]
    assert ends == [[10, 0.2], [40, 0.4], [10, pytest.approx(0.15)]]
