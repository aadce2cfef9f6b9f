import csv
import itertools
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from browser import PHONE, chromium
from helpers import HOSTILE
from playwright.sync_api import expect

import p13agents
from p13env import State, decode, winning_actions


@pytest.fixture(scope="module")
def tab():
    """One page of one browser, and a list of all that a report must never do in it."""
    surprises = []
    with chromium() as browser:
        page = browser.new_page()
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


def is_bad_luck(chance, regret, moves, blunders):
    return chance and not blunders


def test_replays_step_and_mark_the_losing_move(visit):
    summary = p13agents.evaluate(["careful"], 60, workers=0, out="r").summary
    page = visit("r/report.html")
    regret = summary["agents"]["careful"]["regret"]
    losing = next(
        move
        for move in summary["agents"]["careful"]["losing_moves"]["moves"]
        if not is_bad_luck(*regret["grades"][0][move["deal"] - 10**9])
    )
    title = page.locator("#game option", has_text=f"game {losing['deal'] - 10**9 + 1}, lost")
    page.select_option("#game", label=title.inner_text())
    assert f"no win after move {losing['move']}." in page.inner_text("#explanation")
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
    assert_prints_whole(page)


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
        .filter((node) => node.textContent && node.checkVisibility());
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
    page.click("#curves .legend button >> nth=2")
    assert page.locator("#curves g:not(.faded) title").text_content().endswith("rate-02")
    page.set_viewport_size({"width": 1100, "height": 800})
    assert page.evaluate(LOST) == []
    assert page.eval_on_selector(".compared:visible .scroll", "a => a.scrollWidth <= a.clientWidth")
    ink, paper = page.eval_on_selector("body", BRIGHTNESS)
    page.emulate_media(color_scheme="dark")
    light_ink, dark_paper = page.eval_on_selector("body", BRIGHTNESS)
    assert max(ink, dark_paper) < 50 and min(paper, light_ink) > 200
    assert_prints_whole(page)


def first_legal(observation, mask):
    return int(mask.argmax())


def table_rows(page, name):
    """Each row of a table as a dict by heading, under the text of its first cell of words."""
    head, *rows = page.eval_on_selector_all(
        f"#{name} tr:not(.notes, .group)",
        "rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent))",
    )
    return {row[head.index("Agent")]: dict(zip(head, row, strict=True)) for row in rows}


def outcomes(page, agent):
    page.select_option("#agent", label=agent)
    return [title.split(", ", 1)[1] for title in page.locator("#game option").all_text_contents()]


@pytest.mark.usefixtures("no_charts")
def test_a_game_has_one_verdict_and_every_loss_says_why(visit):
    result = p13agents.evaluate(["ppo", "careful"], 20, task="hand2", workers=0, out="r")
    page, explanations = visit("r/report.html"), set()
    for agent, row in table_rows(page, "regrets").items():
        said = outcomes(page, agent)
        for verdict in ("Lost after a late blunder", "Lost with no late blunder"):
            assert said.count(verdict.lower()) == int(row[verdict])
        games = [game for game in result.games if game["agent"] == agent]
        for index, (outcome, game) in enumerate(zip(said, games, strict=True)):
            if "no late blunder" in outcome:
                page.select_option("#game", index=index)
                explanations.add(page.inner_text("#explanation"))
            elif "blunder" not in outcome and game["verdict"] == "unwinnable":
                assert outcome == "lost: the deal has no win"
            elif "blunder" not in outcome:
                assert re.fullmatch(r"won|lost: no win after move \d+", outcome)
    assert any("finds no win after move 4" in text for text in explanations)
    assert all("its earlier ones are not graded" in text for text in explanations)


@pytest.mark.usefixtures("no_charts")
def test_a_sample_of_replays_shows_a_mistake_bad_luck_and_a_win(visit):
    agents = {"ppo": "ppo", "two": ["careful", "tips"]}
    p13agents.evaluate(agents, 40, task="hand2", workers=0, out="r")
    page = visit("r/report.html")
    for agent in agents:
        said = outcomes(page, agent)
        assert len(set(said)) == 3 and {"won", "lost with no late blunder"} < set(said)


@pytest.mark.usefixtures("no_charts")
def test_a_replays_controls_do_what_they_say(visit):
    p13agents.evaluate(["greedy"], 8, workers=0, out="r", ceiling=False)
    page = visit("r/report.html")
    assert set(outcomes(page, "greedy")) == {"won", "lost, not analysed"}
    page = visit("r/report.html")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#caption").startswith("Move 1 of")
    page.click("nav >> text=Replays")
    page.select_option("#game", index=3)
    page.go_back()
    expect(page.locator("#playing")).to_contain_text("game 1,")

    page.select_option("#game", index=2)
    page.click("#felt")
    page.keyboard.press("ArrowRight")
    page.evaluate("scrollTo(0, 0)")
    page.keyboard.press("ArrowRight")
    page.click("nav >> text=Results")
    page.reload()
    assert "game 3," in page.inner_text("#playing")
    assert page.inner_text("#caption").startswith("Move 2 of")

    page.click("#address")
    link = page.input_value("#link input")
    assert link.endswith("report.html#agent=greedy&run=1&game=3&move=2")
    assert page.evaluate("getSelection().toString()") == link
    page.goto(link.replace("game=3", "game=99"))
    expect(page.locator("#no-replay")).to_be_visible()
    page.select_option("#game", index=1)
    expect(page.locator("#no-replay")).to_be_hidden()


@pytest.mark.usefixtures("no_charts")
def test_a_models_replay_says_who_knows_the_stock_and_keeps_its_buttons_in_view(visit):
    model = p13agents.from_text(lambda prompt: "Move: 1" if "was no move" in prompt else " \n")
    p13agents.evaluate({"model": model}, 12, task="tiny", workers=0, out="r")
    page, grades = visit("r/report.html"), []
    for index in range(12):
        page.select_option("#game", index=index)
        grades += page.locator("#moves small").all_text_contents()
    assert all(grade.startswith("knowing the stock: ") for grade in grades)
    assert any(
        grade.startswith("knowing the stock: this deal has no win; not knowing it: a blunder")
        for grade in grades
    )
    assert page.inner_text("#calls p") == "The reply was empty, which is no move."
    page.set_viewport_size({"width": 320, "height": 568})
    page.eval_on_selector("#calls", "reply => reply.scrollIntoView({block: 'center'})")
    for part in ("#calls", "#back", "#next", "#to-losing"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.eval_on_selector(".buttons", "row => row.scrollWidth <= row.clientWidth")


# The numbers in stacked bars that are on show, and how far each sticks out of its part.
OVERHANGS = """() => [...document.querySelectorAll(".bar i span")]
    .filter((number) => number.checkVisibility())
    .map((number) => number.offsetWidth - number.parentNode.offsetWidth)"""
PAPER_WIDTH = 680  # in pixels: A4, less margins of 15 mm


def assert_prints_whole(page):
    page.set_viewport_size({"width": PAPER_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open])").count() == 0
    right_edges = "tables => tables.map((table) => table.getBoundingClientRect().right)"
    assert max(page.eval_on_selector_all("table", right_edges)) <= PAPER_WIDTH + 0.5


@pytest.mark.usefixtures("no_charts")
def test_the_scoreboard_names_what_it_knows_and_fits_a_phone_and_paper(visit):
    p13agents.evaluate(["scoreboard"], 30, task="classic,memory", workers=0, out="r")
    for path, marked_tables in (
        ("r/report.html", ("suite", "iqm", "tracks")),
        ("r/report_files/memory/report.html", ("results", "regrets", "losing_moves", "tracks")),
    ):
        page = visit(path)
        assert ("ref-afterstates did not play memory." in page.inner_text("body")) == (
            "suite" in marked_tables
        )
        for name in marked_tables:
            assert {"ref-pqn†", "default-short"} <= table_rows(page, name).keys()
            assert "†Every run is the reference network" in page.text_content(f"#{name} + p")
        assert "ref-pqn†" in page.inner_text(".compared:visible")

        assert_prints_whole(page)

    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 320, "height": 568})
    overhangs = page.evaluate(OVERHANGS)
    assert len(overhangs) > 20 and max(overhangs) <= 0


@pytest.mark.usefixtures("no_charts")
def test_a_suite_has_a_sentence_for_each_agent_and_judges_each_task_by_itself(visit):
    careful = p13agents.load("careful", task="hand3")

    def blinded(observation, mask):
        if decode(observation).stock:
            return int(mask.nonzero()[0][-1])  # It discards whenever it can.
        return int(careful.act(observation[None], mask[None])[0])

    noise = [0.02, -0.01, 0.0, -0.02, 0.03]
    rising = [(1000 * n, 0.1 + n / 50) for n in range(13)]
    falling = [(steps, 0.5 - rate) for steps, rate in rising]
    flat = [(1000 * n, 0.43 + noise[(n + 2) % 5]) for n in range(13)]
    curves = {"blinded": {"hand3": rising, "open3": falling}, "a": {"all": flat}}
    agents = {"blinded": blinded} | dict.fromkeys("abcdef", first_legal)
    options = {"task": "hand3,open3", "losing_moves": 0, "workers": 0, "curves": curves}
    p13agents.evaluate(agents, 40, out="r", **options)
    page = visit("r/report.html")

    leads = page.locator(".lead").all_text_contents()
    assert {text.split()[2] for text in leads[1:]} == set("abcdef")
    lack = page.inner_text("#lacks li:has-text('blinded')")
    assert re.fullmatch(r".* did worse on open3 than on hand3, by \d\d.\d points.", lack)
    assert "next to nothing" not in lack
    assert page.locator(".gain").all_text_contents() == [
        "In the last third of its training, blinded gained 8.0 points (8.0–8.0) on hand3; "
        "it lost 8.0 points (8.0–8.0) on open3.",
        "In the last third of its training, a showed no change beyond the noise on hand3, open3.",
    ]


@pytest.mark.usefixtures("no_charts")
def test_a_tournaments_first_sentence_agrees_with_its_paired_figures(visit):
    agents = {"tips": "tips", "careful": "careful", "random": "random", "first": first_legal}
    p13agents.evaluate(agents, 100, workers=0, out="r", players=2)
    page = visit("r/report.html")
    leader = page.inner_text(".lead b")
    assert next(iter(table_rows(page, "results"))) == leader
    cells = page.locator(f"#who_beats_whom tr:has(th:text-is('{leader}')) td")
    marks = dict(
        zip(
            page.locator("#who_beats_whom thead th").all_text_contents()[1:],
            cells.evaluate_all("cells => cells.map((cell) => cell.className)"),
            strict=True,
        )
    )
    not_beaten = {agent for agent, mark in marks.items() if mark != "better"}
    assert set(page.locator(".lead >> nth=0 >> b").all_text_contents()) == not_beaten
    assert "worse" not in marks.values()
    for agent in agents:
        said = outcomes(page, agent)
        assert "won" in said and {"lost to another seat", "lost: nobody won"} & set(said)


@pytest.mark.usefixtures("no_charts")
def test_the_best_team_is_compared_with_the_others_deal_by_deal(visit):
    table = {"players": 3, "cooperative": True}
    result = p13agents.evaluate(["greedy", "tips", "careful"], 100, workers=0, out="r", **table)
    page, teams = visit("r/report.html"), result.statistics.teams
    best = max(teams, key=lambda team: teams[team].win_rate.value)
    level = [team for team in teams if result.statistics.team_lead(best, team).low <= 0]
    overlapping = [team for team in teams if teams[team].win_rate.high >= teams[best].win_rate.low]
    named = re.findall(r"(\w+) with (\w+)", page.inner_text(".lead"))
    assert {(a, a if b == "itself" else b) for a, b in named} == set(level) < set(overlapping)
    assert page.inner_text(".lead").startswith("No team is clearly the best")
