"""What a report says, whom it groups and ranks, and its files for a paper."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import HOSTILE
from markupsafe import Markup

import p13agents
from p13agents.evaluation.report.curves import learning_curves
from p13agents.evaluation.report.drawing import as_files, draw
from p13agents.evaluation.report.fonts import text_width
from p13agents.evaluation.report.gains import late_gain, late_gain_sentences
from p13agents.evaluation.report.latex import as_latex
from p13agents.evaluation.report.pages import pages_of
from p13agents.evaluation.report.roster import MOST_AGENTS, Roster, short_names
from p13agents.evaluation.report.twins import lack_sentences
from p13agents.evaluation.statistics.standings import standings

ROWS = ["search", "best", "default-short", "default-long", "mlp-short", "careful", "random"]


def plain(parts):
    return Markup(" ").join(parts).striptags()


def with_copies(result, **copies):
    """`label=(row, seeds, changes)` adds some of a row's games under a new label."""

    def copied(task):
        for label, (row, seeds, changes) in copies.items():
            for match in task.by_label()[row][:seeds]:
                about = replace(match.entrant.about, **changes)
                yield replace(match, lineup=(match.entrant._replace(label=label, about=about),))

    tasks = (replace(task, matches=(*copied(task), *task.matches)) for task in result.tasks)
    return replace(result, tasks=tuple(tasks))


@pytest.fixture(scope="module")
def board():
    """Some of the scoreboard on three twin tasks, beside two agents of a reader's."""
    result = p13agents.evaluate(["scoreboard"], task="hand3,open3,memory", workers=0)
    tasks = (
        replace(
            task,
            matches=tuple(match for match in task.matches if match.entrant.label in ROWS),
            curves={label: runs for label, runs in task.curves.items() if label in ROWS},
        )
        for task in result.tasks
    )
    return with_copies(
        replace(result, tasks=tuple(tasks)),
        mine=("mlp-short", 1, {"source": "runs/mine"}),
        shared=("default-short", 3, {"source": "runs/shared", "reference_network": 1}),
    )


def test_agents_stand_with_their_own_kind(board):
    assert [(label, *place) for label, place in standings(board.statistics).items()] == [
        ("mlp-short", "Short track, raw observation", "1"),
        ("shared", "Short track, reference network v1", "1"),
        ("default-short", "Short track, other inputs", "1"),
        ("mine", "No track, up to 1M moves", "1"),
        ("default-long", "Long track, other inputs", "1"),
        ("best", "No track", "1"),
        ("search", "Searching agents", "1"),
        ("careful", "Scripted agents", "1"),
        ("random", "Scripted agents", "2"),
    ]
    roster = Roster(board)
    assert set(roster.users_labels) == {"mine", "shared"}
    first, shared, mine = (one.striptags() for one in pages_of(board).main.findings())
    assert re.match(r"best reached a partial score of 86.7% .* cannot tell from search", first)
    assert "cannot tell it from default-short" in shared and "no track" not in shared
    assert "behind default-short, the best other trained on up to 1M moves" in mine
    assert mine.endswith("It is in no track: it has fewer than three seeds.")


def test_suite_scores_are_compared_deal_by_deal(board):
    statistics = board.statistics
    for first, second in combinations(statistics.across_tasks.suite, 2):
        ours, theirs = (statistics.across_tasks.suite[label].score for label in (first, second))
        assert statistics.lead(first, second).value == pytest.approx(ours.value - theirs.value)
    # Against a bootstrap of the deals, for two agents with no seeds.
    draws, gaps = np.random.default_rng(0).integers(10_000, size=(300, 10_000)), []
    for task in board.tasks:
        best, careful = (task.by_label()[label][0].won()[draws] for label in ("best", "careful"))
        gaps.append((best.sum(1) - careful.sum(1)) / (task.verdicts == "W")[draws].sum(1))
    gap = statistics.lead("best", "careful")
    assert gap.high - gap.low == pytest.approx(2 * 1.96 * np.mean(gaps, 0).std(), rel=0.25)


def test_each_agents_lack_is_named_and_forgetting_is_worse(board):
    roster = Roster(board)
    said = {a: one.striptags() for a, one in lack_sentences(board.statistics, roster).items()}
    shares = [task.agents["default-short"].share_of_winnable for task in board.statistics.tasks]
    on_hand3, _, on_memory = (100 * share.value for share in shares)
    lack = rf"plans, gaining .*; it lacks memory, losing {on_hand3 - on_memory:.1f}"
    assert re.match(lack, said["default-short"])
    assert said["careful"].startswith("lacks planning") and "lacks" not in said["search"]
    assert {a for a in said if "had the tracker" in said[a]} == {"search", "best", "careful"}
    assert {a for a in said if "too weak to tell" in said[a]} == {"random", "mlp-short", "mine"}
    twins = pages_of(board).main.tables()["twins"]
    rows = {row[0].text: row[1:] for row in twins.rows}
    assert [cell.mark for cell in rows["default-long"]] == ["better", "worse"]
    assert rows["random"] == ["too weak to tell"] * 2
    assert "Green" in twins.caption_for(has_colour=True)
    gain = re.fullmatch(r"\+\d+\.\d", rows["default-long"][0].text)[0]
    bold_by_form = {as_latex(twins): rf"\bfseries {gain}", twins.as_markdown(): f"**{gain}**"}
    for form, bold in bold_by_form.items():
        assert bold in form and "bold" in form and not re.search("Green|shade", form)


@pytest.mark.parametrize("order", [1, -1])
def test_ties_are_ties_in_any_order(order):
    agents = [("b", "greedy"), ("a", "greedy"), ("random", "random")][::order]
    result = p13agents.evaluate(dict(agents), 60, workers=0, ceiling=False)
    places = [(label, one.place) for label, one in standings(result.statistics).items()]
    assert places == [("a", "1="), ("b", "1="), ("random", "3")]
    assert plain(pages_of(result).main.findings()).startswith("a and b tie: each won")


def test_a_tournament_names_its_winner_and_its_best_team():
    for cooperative, words in ((False, "careful wins the tournament"), (True, "The best team is")):
        table = {"players": 2, "cooperative": cooperative}
        result = p13agents.evaluate(["random", "careful"], 60, workers=0, **table)
        assert plain(pages_of(result).main.findings()).startswith(words)


def curves_of(curves):
    result = p13agents.evaluate(["greedy"], 1, workers=0, ceiling=False, curves=curves)
    return result.statistics, Roster(result)


def test_a_short_run_can_be_read_beside_a_long_one():
    short = [[(step * 10_000, step * top) for step in range(7)] for top in (0.04, 0.06)]
    statistics, roster = curves_of({"long": [(0, 0), (14_000_000, 0.5)], "short": short})
    (panel,) = learning_curves(statistics, roster)["curves"].panels
    line = next(line for line in panel.lines if line.legend_index == 1)
    assert line.mean[-1][0] > 0.25 and line.mean[-1][1] == pytest.approx(1 - 0.3 / 0.5)
    assert sorted(y for x, y in line.band if x == line.mean[-1][0]) == [0.28, 0.52]
    assert plain(late_gain_sentences(statistics, roster)) == (
        "In the last third of its training, short gained 10.0 points (10.0–10.0), "
        "as the mean of 2 runs."
    )


@pytest.mark.parametrize(("points", "runs", "window"), [(10, 1, 1), (5, 3, 1), (300, 1, 10)])
def test_flat_curves_seldom_claim_a_change_and_rising_ones_mostly_do(points, runs, window):
    random, steps = np.random.default_rng(0), np.linspace(0, 3000, points)

    def gains(rise):
        for _ in range(300):
            rates = random.binomial(400, 0.43, (runs, points + window - 1)) / 400
            smoothed = [np.convolve(run, np.ones(window) / window, "valid") for run in rates]
            yield late_gain([np.c_[steps, run + rise * steps / 1000].tolist() for run in smoothed])

    assert np.mean([gain.low > 0 or gain.high < 0 for gain in gains(0)]) < 0.09
    assert np.mean([gain.low > 0 for gain in gains(0.25)]) > 0.8


def test_every_runs_whole_curve_is_drawn():
    chart = learning_curves(*curves_of({"a": [[(0, 0), (20, 0.2)], [(0, 0), (40, 0.5)]]}))["curves"]
    (line,) = chart.panels[0].lines
    assert line.mean[-1] == [0.5, 0.55] and line.runs == [[[0, 1], [1, 0]]]


def test_no_two_agents_look_alike():
    looks = curves_of({str(n): [(0, 0), (9, 1)] for n in range(MOST_AGENTS)})[
        1
    ].line_styles.values()
    for one, other in combinations(looks, 2):
        assert sum(a != b for a, b in zip(one, other, strict=True)) >= 2
        assert one.colour != other.colour or one.marker != other.marker


def box_of(text):
    """A text's least and greatest corner, with a tolerance of half a point."""
    width = text_width(text.text, text.size, text.is_bold)
    start = -width * {"start": 0, "middle": 0.5, "end": 1}[text.anchor]
    corners = np.array([[start, -0.76 * text.size], [start + width, 0.24 * text.size]])
    if text.reads_upwards:
        corners = corners[:, ::-1] * [1, -1]
    corners += [text.x, text.y]
    return corners.min(axis=0) + 0.5, corners.max(axis=0) - 0.5


def test_no_word_of_a_papers_chart_is_cut_off_or_printed_over(board):
    result = with_copies(board, **{f"W{n}" * 20: ("best", 1, {}) for n in range(2)})
    pages = pages_of(result)
    charts = pages.by_task["hand3"].charts() | pages.main.charts()
    assert {"shares", "win_rates", "scores", "curves", "profiles", "improvement"} <= charts.keys()
    for chart in charts.values():
        canvas = draw(chart)
        assert canvas.width * 72.27 / 72 <= 470
        boxes = {text: box_of(text) for text in canvas.texts}
        for text, (least, most) in boxes.items():
            assert all(least >= 0) and all(most <= [canvas.width, canvas.height]), text
        for a, b in combinations(boxes, 2):
            assert any(boxes[a][1] < boxes[b][0]) or any(boxes[b][1] < boxes[a][0]), (a, b)


def test_a_charts_pdf_holds_its_fonts_and_is_the_same_each_time():
    def files(label):
        return as_files(learning_curves(*curves_of({label: [(0, 0), (9, 0.5)]}))["curves"])

    first = files("λ <Ж> & 牌")
    files("other letters")
    assert files("λ <Ж> & 牌") == first
    assert first["pdf"].count(b"/BaseFont") == first["pdf"].count(b"/FontFile2") == 2
    assert "λ <Ж> & 牌" in ElementTree.fromstring(first["svg"]).itertext()


@pytest.mark.usefixtures("no_charts")
@pytest.mark.skipif(not (shutil.which("pdflatex") or os.environ.get("CI")), reason="needs pdflatex")
def test_every_table_compiles_and_fits_a_paper(board):
    labels = [*HOSTILE, "W" * 40, "runs/a-long-name-for-a-sweep/learning-rate-0.0003", "m m " * 9]
    agents = dict.fromkeys(labels, "greedy") | {"cheat": lambda observation, mask: 99}
    p13agents.evaluate(agents | {"seeds": ["tips", "careful"]}, 8, workers=0, out="solo")
    p13agents.evaluate(agents, 2, workers=0, out="table", players=2)
    p13agents.evaluate(["greedy", "random"], 5, workers=0, out="late", task="tiny")
    suite = p13agents.evaluate(["scoreboard"], 30, workers=0)
    suite = with_copies(suite, **dict.fromkeys(labels, ("best", 1, {"source": "W" * 99})))
    for number, one in enumerate((board, suite)):
        for name, table in pages_of(one).main.contents()["tables"].items():
            Path(f"{number}{name}.tex").write_text(as_latex(table), "utf-8")
    assert len(suite.statistics.headline().head) == 9
    files = sorted(Path().rglob("*.tex"))
    boxes = (rf"\setbox0\hbox{{\input{{{f}}}}}\typeout{{WIDE {f.stem} \the\wd0}}" for f in files)
    first_lines = {file.read_text("utf-8").splitlines()[0].removeprefix("% ") for file in files}
    captions = [
        rf"\begin{{table}}\caption{{{line}}}\end{{table}}\clearpage" for line in first_lines
    ]
    assert all(any(part in line for line in captions) for part in (r"95\%", r"\dag", r"\{"))
    start = r"\documentclass[12pt]{article}\usepackage{booktabs}\begin{document}"
    captions.insert(0, r"\hfuzz\maxdimen")  # A label may be longer than a caption's line.
    Path("paper.tex").write_text("\n".join([start, *boxes, *captions, r"\end{document}"]), "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, input=b"")
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0 and "Overfull" not in log, log[-1500:]
    widths = re.findall(r"WIDE \d?(\w+) ([\d.]+)pt", log)
    assert len(widths) == len(files) > 25
    assert [w for w in widths if float(w[1]) > (345 if w[0] in ("results", "suite") else 470)] == []


def test_short_names_are_all_different():
    labels = [
        f"{'a' * 40}{middle}{'z' * 40}{end}" for middle in "123" for end in ("", "x" * 30 + "1")
    ]
    names = short_names([*labels, "a\x1b", "a\\x1b", "short"])
    assert len(set(names.values())) == 9 and max(map(len, names.values())) <= 26
    assert names["short"] == "short"
