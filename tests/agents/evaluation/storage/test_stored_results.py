"""A result's folder: nothing in it is lost, and it is a source of further results."""

import csv
import errno
import json
import pickle
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import DATA

import p13agents
from p13agents.evaluation import report
from p13env import TASKS, InputError

pytestmark = pytest.mark.usefixtures("no_charts")


def evaluate(agents, games=None, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0, "losing_moves": 3} | options)


def first_legal(observation, mask):
    return mask.argmax()


def figures(summary):
    """All but the timings and where it came from."""
    text = json.dumps(summary | {"made": None})
    return json.loads(text, object_hook=lambda found: found | {"seconds_per_move": None})


def contents(folder):
    files = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_results_join_as_if_played_together(monkeypatch):
    agents = {"greedy": "greedy", "=group": ["random", "tips"], "broken": lambda *seen: 99}
    whole = evaluate(agents | {"careful": "careful"}, 30, deals=7, task="open3")
    for name, (label, agent) in zip("abc", agents.items(), strict=True):
        evaluate({label: agent}, 30, deals=7, task="open3", out=name)
    joined = evaluate(["a", "b", Path("c"), "careful"], out="all")
    assert joined.games == whole.games and figures(joined.summary) == figures(whole.summary)
    assert [source["source"] for source in joined.summary["made"]["joined"]] == ["a", "b", "c"]

    monkeypatch.setattr("p13agents.evaluation.running.chunks.play", None)
    monkeypatch.setattr("p13agents.evaluation.analysis.losing_moves.find_losing_move", None)
    assert figures(evaluate(["all", "a", "greedy"]).summary) == figures(whole.summary)
    opened = p13agents.open_result("all")
    assert opened.games == whole.games and opened.summary == json.loads(json.dumps(joined.summary))
    assert evaluate({"other": "a"}, 10).games[9] == whole.games[9] | {"agent": "other"}


def test_a_stored_tournament_is_reported_again():
    played = evaluate(["greedy", "tips"], 10, players=3, out="t")
    assert figures(evaluate(["t"]).summary) == figures(played.summary)


def test_the_released_format_is_a_source():
    old = json.loads((DATA / "format1/result/summary.json").read_text("utf-8"))
    joined = evaluate([DATA / "format1/result", "tips"], out="r", losing_moves=None).summary
    assert list(joined["agents"]) == [*old["agents"], "tips"] and joined["deals"] == old["deals"]
    for label, was in old["agents"].items():
        for name in ("wins", "win_rate_interval", "mean_score"):
            assert joined["agents"][label][name] == pytest.approx(was[name])
        assert joined["agents"][label]["losing_moves"]["kinds"] == was["losing_moves"]["kinds"]
    unpickled = pickle.loads((DATA / "format1/evaluation.pickle").read_bytes())
    assert sum(row["won"] for row in unpickled.games) == sum(
        agent["wins"] for agent in unpickled.summary["agents"].values()
    )


def test_a_folder_with_weights_stays_a_run(tiny_run):
    shutil.copytree(tiny_run, "run")
    evaluate(["greedy"], 3, out="run")
    assert list(evaluate(["run"], 3).summary["agents"]) == ["run"]


@pytest.mark.parametrize(
    ("agents", "options", "cause"),
    [
        (["tips"], {"hand_size": 3}, "hand size 3"),
        (["tips"], {"deals": "validation"}, "other deals"),
        (["tips"], {"games": 4}, "--games 4"),
        ({"mine": "tips"}, {}, "label 'mine'.*version"),
        ({"mine": lambda observation, mask: 57 - mask[::-1].argmax()}, {}, "games differently"),
    ],
)
def test_what_cannot_be_joined_is_refused_with_the_difference(agents, options, cause):
    evaluate({"mine": first_legal}, 5, out="a", ceiling=False)
    evaluate(agents, **{"games": 5, "ceiling": False, "out": "b"} | options)
    with pytest.raises(InputError, match=cause):
        evaluate(["a", "b"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda lines: lines[:-1],
        lambda lines: [*lines, lines[-1]],
        lambda lines: [lines[0], *lines[:0:-1]],
        lambda lines: [line.replace(",0,", ",1,", 1) for line in lines],
        lambda lines: [line.replace("winnable", "won") for line in lines],
        lambda lines: [],
    ],
)
def test_edited_games_are_refused(damage):
    evaluate(["greedy"], 8, out="a")
    path = Path("a/games.csv")
    path.write_text("\n".join(damage(path.read_text("utf-8").splitlines())))
    with pytest.raises(InputError, match=r"damaged.*put back"):
        p13agents.open_result("a")


@pytest.mark.parametrize("delimiter", ",;\t")
def test_games_that_a_spreadsheet_saved_again_still_open(delimiter):
    result = evaluate({"é; 1, 2": "greedy"}, 8, out="a")
    with Path("a/games.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = [result.games[0], *(game.values() for game in result.games), [""] * 11]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert p13agents.open_result("a").games == result.games


def test_what_a_folder_held_is_moved_aside(capsys):
    own = {Path(name): b"mine" for name in ("games.csv", "summary.json", "progress.jsonl")}
    Path("r").mkdir()
    for name, text in own.items():
        Path("r", name).write_bytes(text)
    evaluate(["greedy"], 3, out="r")
    assert contents("r/earlier-1") | contents("r/earlier-2") == own
    first = Path("r/games.csv").read_bytes()
    evaluate(["r", "tips"], out="r")
    assert Path("r/earlier-3/games.csv").read_bytes() == first
    assert str(Path("r/earlier-3")) in capsys.readouterr().err


def test_a_full_disk_leaves_the_old_result_whole(monkeypatch, refused):
    def fill(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    evaluate(["greedy"], 3, out="report")
    before = contents("report")
    monkeypatch.setattr(report, "write_bytes", fill)
    assert "Make room" in refused("evaluate", "tips", "--games", 3, "--workers", 0)
    assert contents("report").items() > before.items()
    assert contents("report").keys() - before.keys() == {Path("progress.jsonl")}


def test_a_file_that_another_program_holds_leaves_the_old_result_whole(monkeypatch, refused, p13):
    def as_on_windows(path, target):
        if path == Path("report/games.csv"):
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        return path.replace(target)

    evaluate(["greedy"], 3, out="report")
    before, command = contents("report"), ("evaluate", "tips", "--games", 3, "--workers", 0)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", as_on_windows)
        assert "close any program" in refused(*command)
    assert contents("report").items() > before.items() and not Path("report/earlier-1").exists()
    assert "going on" in p13(*command).err


def test_a_result_says_how_it_was_made(p13):
    p13("evaluate", "my tips=tips", "--games", 3, "--workers", 0, "--solver-budget", 77)
    made = p13agents.open_result("report").summary["made"]
    assert shlex.split(made["command"])[:5] == ["p13", "evaluate", "my tips=tips", "--games", "3"]
    assert made["solver_budget"] == 77 and {"p13env", "numba"} < made["versions"].keys()
    hashes = [evaluate(["tips"], 3, deals=d).summary["made"]["deals_sha256"] for d in (10**9, 0)]
    assert hashes[0] == made["deals_sha256"] != hashes[1]
    assert made["deals_sha256"] in Path("report/report.html").read_text("utf-8")


RUNS = [[[0, 0.0], [2000, 0.25]], [[0, 0.0], [1000, 0.5]]]


def test_curves_stand_beside_our_own_and_are_stored(p13, tiny_run):
    Path("theirs.csv").write_text("task,steps,win_rate\nclassic,0,0\nclassic,9,0.5\nhand2,0,0.1")
    p13("evaluate", f"ours={tiny_run}", "--curves", "theirs.csv", "--games", 2, "--workers", 0)
    curves = evaluate(["report"], curves={"more": {TASKS[0]: RUNS}}).summary["curves"]
    assert curves["theirs"] == [[[0, 0], [9, 0.5]]] and curves["more"] == RUNS
    assert curves["ours"][0][-1][0] == 1024
