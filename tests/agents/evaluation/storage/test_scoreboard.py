"""The shipped rows, and what a new one must show."""

import csv
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT

import p13agents
from p13agents.evaluation.report.replays import choose_replays
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.storage import scoreboard
from p13agents.evaluation.storage.folder import write_result
from p13agents.loading.built_in import EVERY_BUILT_IN
from p13env import TASKS, TEST_DEALS, VALIDATION_DEALS, InputError, State, solve

IDENTITY = ("version", "weights_sha256")
QUICKLY = {"workers": 0, "losing_moves": 0}
SAMPLE = {"workers": 0, "losing_moves": 2}


def assert_same_games(compact, played):
    for game, played_game in zip(compact, played, strict=True):
        assert game in (played_game, played_game | {"actions": None})


@pytest.mark.parametrize("task", [*TASKS, "deck24", "deck32", "deck40"])
def test_the_built_in_agents_still_play_the_shipped_games(task):
    shipped = p13agents.evaluate(["scoreboard"], 3, task=task, **QUICKLY)
    names = [name for name in shipped.summary["agents"] if name in EVERY_BUILT_IN]
    fresh = p13agents.evaluate(names, 3, task=task, **QUICKLY)
    assert len(fresh.games) >= 21
    for name in names:
        was, now = (result.summary["agents"][name] for result in (shipped, fresh))
        assert [was.get(key) for key in IDENTITY] == [now.get(key) for key in IDENTITY]
    assert [game for game in shipped.games if game["agent"] in names] == list(fresh.games)


def test_the_docs_show_the_shipped_scores_and_nothing_is_undecided():
    summary = p13agents.open_result("scoreboard").summary
    manual, readme = ((ROOT / page).read_text("utf-8") for page in ("docs/suite.md", "README.md"))
    rows = re.findall(r"^\| `(\S+)` \| ([\d.]+) \(", manual, re.M)
    headline_rows = re.findall(r"^\| `(\S+)` \|[^|]*\|[^|]*\| ([\d.]+) \(", readme, re.M)
    assert set() < set(headline_rows) < set(rows)
    scores = {label: f"{100 * row['score']:.1f}" for label, row in summary["suite"].items()}
    assert dict(rows) == scores != {}
    for task in summary["tasks"].values():
        assert task["deals"]["count"] == 10_000 and task["ceiling"]["unknown"] == 0
        assert not any(row["losing_moves"]["undecided"] for row in task["agents"].values())
        assert all(
            row["losing_moves"]["analysed"] for a, row in task["agents"].items() if a != "solver"
        )


def labels(agents, **options):
    return set(p13agents.evaluate(agents, 2, task="hand3", **QUICKLY | options).summary["agents"])


def test_a_track_can_be_asked_for_and_the_rows_keep_their_names():
    short = {"default-short", "mlp-short", "ref-ppo", "ref-pqn", "ref-dqn", "raw-transformer"}
    assert labels(["scoreboard[track=short]"]) == short
    long = {"default-long", "ref-afterstates"}
    assert labels(["scoreboard[track=short+long]"]) == short | long
    assert labels({"scoreboard": "scoreboard"}) == labels(["scoreboard"]) > short
    assert labels({"mine": "scoreboard[track=short]"}) == {f"mine/{label}" for label in short}
    with pytest.raises(InputError, match="track=short"):
        labels(["scoreboard[track=medium]"])


def test_a_named_agent_that_is_a_row_is_kept_once():
    assert labels(["scoreboard[track=scripted]", "greedy"]) == {
        "random",
        "greedy",
        "tips",
        "careful",
    }


def first_legal(observation, mask):
    return mask.argmax()


class LooksItUp:
    """It knows the winning lines of the test deals, by their pyramids."""

    def __init__(self, deals):
        self.lines = {State(deal).observation().tobytes(): solve(deal).actions for deal in deals}

    def new_game(self, rng):
        lines = []

        def choose(observation, mask):
            if not lines:
                lines.append(iter(self.lines.get(observation.tobytes(), ())))
            return next(lines[0], np.flatnonzero(mask)[-1])

        return choose


@pytest.fixture
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")


@pytest.fixture
def add_rows(benchmarks, monkeypatch):
    """Adds rows of 40 test and 30 validation deals to an empty scoreboard in the working folder."""
    import scoreboard_rows

    monkeypatch.setattr(scoreboard, "FOLDER", Path("rows"))
    monkeypatch.setattr("scoreboard_moves.FOLDER", Path("moves"))
    monkeypatch.setattr(scoreboard_rows, "TEST_DEALS", TEST_DEALS[:40])
    monkeypatch.setattr(scoreboard_rows, "ROW_VALIDATION_DEALS", VALIDATION_DEALS[:30])
    monkeypatch.setattr(scoreboard_rows, "FEWEST_FRESH_DEALS", 40)
    monkeypatch.setattr("p13agents.evaluation.planning.fresh_secret.new_secret", lambda: "seeded")
    return scoreboard_rows.add_rows


def results(agent, deal_sets=("test", "validation"), **options):
    options |= {"workers": 0, "losing_moves": 2}
    return [
        p13agents.evaluate({"new": agent}, 30 if deals == "validation" else 40, deals, **options)
        for deals in deal_sets
    ]


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*"))


def test_a_row_adds_its_own_files_and_only_if_it_holds_on_fresh_deals(add_rows):
    all_sets = ("test", "validation", "fresh")
    tested, validated, fresh = results(first_legal, all_sets)
    cheat = results(LooksItUp(TEST_DEALS[:40]), all_sets)
    for given, cause in [
        (cheat, r"won 100.0% .* test deals, but 0.0%"),
        ((cheat[0], cheat[1], fresh), "has changed"),
        ((tested, validated), "--deals fresh"),
        ((tested, tested), "one result for each"),
        ((tested, fresh), "--deals validation"),
        ((validated,), "on the test deals: add both"),
        ((replace(tested, tasks=(tested.tasks[0].first(9),)), validated, fresh), "all the test"),
        ((tested, *results("greedy", ["validation"]), fresh), "other runs"),
        ((replace(tested, joined=(tested.origin,)), validated, fresh), "alone"),
    ]:
        with pytest.raises(InputError, match=cause):
            add_rows(given)
    assert files(".") == []

    add_rows([tested, validated, fresh])
    assert files("moves") == ["test/new.classic.xz", "validation/new.classic.xz"]
    assert len(files("rows")) == 4
    assert json.loads(Path("rows/test/new.classic.json").read_text("utf-8"))["fresh_deals"] == 40
    for played in (tested, validated):
        joined = p13agents.evaluate(
            ["scoreboard"], len(played.deals), played.deals.name, task="classic", **SAMPLE
        )
        assert_same_games(joined.games, played.games)
        assert joined.games[-1]["actions"] is None
        for key in ("losing_moves", "regret"):
            assert joined.summary["agents"]["new"][key] == played.summary["agents"]["new"][key]


def test_a_row_gains_tasks_and_keeps_its_weights(add_rows, tiny_run):
    from scoreboard_moves import disagreements

    add_rows(results("greedy", task="tiny"), is_ours=True)
    add_rows(results(str(tiny_run), task="classic,hand2"), is_ours=True)
    assert [name for name in files("moves") if name.startswith("test")] == [
        "test/new.classic.xz",
        "test/new.tiny.xz",
    ]
    with pytest.raises(InputError, match="all of those tasks again"):
        add_rows(results("greedy", task="hand2"), is_ours=True)
    assert list(disagreements()) == []

    mid_game = p13agents.evaluate(["scoreboard", "greedy"], 40, task="tiny", workers=0).summary
    shares = [agent["share_of_optimum"] for agent in mid_game["agents"].values()]
    assert shares[0] == shares[1]
    kept = ["kept=moves/weights/new", "scoreboard"]
    agents = p13agents.evaluate(kept, 40, **QUICKLY).summary["agents"]
    for key in ("weights_sha256", "training", "mean_score"):
        assert agents["kept"][key] == agents["new"][key]


def test_a_result_outlives_its_rows_and_stands_beside_their_next_versions(add_rows, no_charts):
    add_rows(results("greedy"), is_ours=True)
    earlier = p13agents.evaluate(["scoreboard"], 40, task="classic", out="r", **SAMPLE)
    assert list(p13agents.evaluate(["r", "scoreboard"], **SAMPLE).summary["agents"]) == ["new"]
    add_rows(results("tips"), is_ours=True)
    assert p13agents.open_result("r").games == earlier.games

    both = p13agents.evaluate(["r", "scoreboard"], out="both", **SAMPLE)
    versions = {label: agent["version"] for label, agent in both.summary["agents"].items()}
    (old_label,) = versions.keys() - {"new"}
    assert re.fullmatch("new@[0-9a-f]{6}", old_label)
    assert versions[old_label].startswith("greedy") and versions["new"].startswith("tips")
    assert Roster(both).scoreboard_labels == versions.keys()
    again = p13agents.evaluate(["both", "r", "scoreboard"], 10, **SAMPLE)
    assert again.summary["agents"].keys() == versions.keys()


def test_a_row_of_the_ladder_keeps_its_blunders_and_shares_kept_weights(add_rows, tiny_run):
    add_rows(results(str(tiny_run)), is_ours=True)
    weights = files("moves/weights")
    played = [
        p13agents.evaluate(
            {"other": "moves/weights/new/classic"}, games, deals, task="deck24,hand2", **SAMPLE
        )
        for games, deals in [(40, "test"), (30, "validation")]
    ]
    add_rows(played, is_ours=True)
    assert files("moves/weights") == weights

    joined = p13agents.evaluate("scoreboard", 40, task="deck24,hand2", **SAMPLE)
    assert joined.statistics.across_rungs == played[0].statistics.across_rungs
    regrets = [one.statistics.rungs[0].agents["other"].regret for one in (joined, played[0])]
    assert regrets[0] == regrets[1] and regrets[0].blunders


def test_the_shipped_rows_follow_from_their_moves(benchmarks, monkeypatch):
    from scoreboard_moves import disagreements

    assert list(disagreements(games=100)) == []

    # One row's moves are not those of another.
    Path("moves/validation").mkdir(parents=True)
    tips = ROOT / "benchmarks/scoreboard_data/validation/tips.classic.xz"
    shutil.copy(tips, "moves/validation/greedy.classic.xz")
    parts = [part for part in scoreboard.list_parts("validation") if part.label == "greedy"]
    monkeypatch.setattr(scoreboard, "list_parts", lambda deal_set: parts)
    monkeypatch.setattr("scoreboard_moves.FOLDER", Path("moves"))
    assert "does not end as" in next(disagreements(games=100))


def test_a_row_unpacks_to_every_move(benchmarks):
    from scoreboard_moves import unpack_row

    row = unpack_row("greedy", "validation", "hand2")
    played = p13agents.evaluate(["greedy"], 2000, "validation", task="hand2", **QUICKLY)
    assert row.games == played.games


def test_on_the_validation_deals_the_rows_without_them_are_named(capsys):
    lost = {part.label for part in scoreboard.list_parts("test") if "Pyramid13-v0" in part.task_ids}
    result = p13agents.evaluate(["scoreboard"], deals="validation", task="classic", **QUICKLY)
    assert (result.deals.name, len(result.deals)) == ("validation", 2000)
    assert result.summary["agents"].keys() >= {"random", "careful", "best", "search"}
    notices = capsys.readouterr().err
    assert all(label in notices for label in lost - result.summary["agents"].keys())
    with pytest.raises(InputError, match="--games 2000"):
        p13agents.evaluate(["scoreboard"], 2001, "validation", task="classic", **QUICKLY)


@pytest.fixture(scope="module")
def joined():
    """An agent of the user's after some rows, on more games than they have the moves of."""
    agents = ["scoreboard[track=scripted]", first_legal]
    return p13agents.evaluate(agents, 70, task="open3,open2", **QUICKLY)


def test_joined_rows_leave_the_csv_and_open_again(joined):
    write_result(Path(), joined)
    with Path("games.csv").open(newline="") as file:
        written = [(row["agent"], row["actions"]) for row in csv.DictReader(file)]
    assert written == [("first_legal", game["actions"]) for game in joined.games[:140]]
    opened = p13agents.open_result(".")
    assert opened.games == joined.games and len(opened.games) == 5 * 140
    assert opened.summary["format"] == 2


def test_a_sample_stops_at_the_moves_that_a_row_has(no_charts):
    options = {"task": "hand2", "workers": 0, "losing_moves": 200}
    result = p13agents.evaluate(["scoreboard[track=scripted]"], 300, out="r", **options)
    for agent in result.summary["agents"].values():
        assert 50 <= agent["losing_moves"]["analysed"] < 200
        assert 50 <= len(agent["regret"]["grades"][0]) < 200
    assert p13agents.open_result("r").games == result.games
    replays = choose_replays(result.tasks[0], ["careful"])["agents"][0]["games"]
    assert sorted("won" in replay["title"] for replay in replays) == [False, True]


def claim_a_win(path):
    arrays = dict(np.load(path))
    arrays["outcomes"]["won_and_score"][-1] = 1 << 15
    np.savez(path, **arrays)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (claim_a_win, "not the one that summary.json has a hash of"),
        (Path.unlink, "has no scoreboard.npz"),
        (lambda path: path.write_bytes(path.read_bytes()[:-30]), "cannot be read"),
        (lambda path: path.write_bytes(b""), "cannot be read"),
    ],
)
def test_damaged_rows_are_refused(joined, damage, cause):
    write_result(Path(), joined)
    damage(Path("scoreboard.npz"))
    with pytest.raises(InputError, match=cause):
        p13agents.open_result(".")


def test_the_moves_of_joined_rows_are_replayed(joined):
    task = joined.tasks[0]
    records = task.matches[0].records.copy()
    records["score"][0] += 1
    edited = replace(task, matches=(replace(task.matches[0], records=records),))
    write_result(Path(), replace(joined, tasks=(edited,)))
    with pytest.raises(InputError, match=r"does not end as scoreboard\.npz says"):
        p13agents.open_result(".")
