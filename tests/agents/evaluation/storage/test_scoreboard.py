"""The shipped rows, and what a new one must show."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT

import p13agents
from p13agents.evaluation.storage import scoreboard
from p13agents.loading.built_in import EVERY_BUILT_IN
from p13env import TASKS, TEST_DEALS, InputError, State, solve

IDENTITY = ("version", "weights_sha256")
QUICKLY = {"workers": 0, "losing_moves": 0}


@pytest.mark.parametrize("task", TASKS)
def test_the_built_in_agents_still_play_the_shipped_games(task):
    shipped = p13agents.evaluate(["scoreboard"], 3, task=task, **QUICKLY)
    names = [name for name in shipped.summary["agents"] if name in EVERY_BUILT_IN]
    fresh = p13agents.evaluate(names, 3, task=task, **QUICKLY)
    assert len(fresh.games) >= 21
    for name in names:
        was, now = (result.summary["agents"][name] for result in (shipped, fresh))
        assert [was.get(key) for key in IDENTITY] == [now.get(key) for key in IDENTITY]
    assert [game for game in shipped.games if game["agent"] in names] == list(fresh.games)


def test_the_readme_shows_the_shipped_scores_and_nothing_is_undecided():
    summary = p13agents.open_result("scoreboard").summary
    rows = re.findall(r"^\| `(\S+)` \| ([\d.]+) \(", (ROOT / "README.md").read_text("utf-8"), re.M)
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
    short = {"default-short", "mlp-short", "ref-ppo", "ref-pqn"}
    assert labels(["scoreboard[track=short]"]) == short
    assert labels(["scoreboard[track=short+long]"]) == short | {"default-long"}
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


def test_a_row_adds_its_own_files_and_only_if_it_holds_on_fresh_deals(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import scoreboard_rows

    few = TEST_DEALS[:40]
    monkeypatch.setattr(scoreboard, "FOLDER", Path(shutil.copytree(scoreboard.FOLDER, "rows")))
    monkeypatch.setattr(scoreboard_rows, "TEST_DEALS", few)
    monkeypatch.setattr(scoreboard_rows, "FEWEST_FRESH_DEALS", 40)
    monkeypatch.setattr("p13agents.evaluation.planning.fresh_secret.new_secret", lambda: "seeded")
    before = {path.name: path.read_bytes() for path in Path("rows").iterdir()}

    def results(agent):
        return [
            p13agents.evaluate({"new": agent}, 40, d, workers=0, losing_moves=2)
            for d in ("test", "fresh")
        ]

    (tested, fresh), cheat = results(first_legal), results(LooksItUp(few))
    for pair, cause in [
        (cheat, r"won 100.0% .* test deals, but 0.0%"),
        ((cheat[0], fresh), "has changed"),
        ((tested, tested), "--deals fresh"),
        ((fresh, fresh), "test deals"),
        ((replace(tested, joined=(tested.origin,)), fresh), "alone"),
    ]:
        with pytest.raises(InputError, match=cause):
            scoreboard_rows.add_rows(*pair)
    scoreboard_rows.add_rows(tested, fresh)
    after = {path.name: path.read_bytes() for path in Path("rows").iterdir()}
    assert after.items() > before.items() and after.keys() - before == {"new.json", "new.xz"}
    assert json.loads(after["new.json"])["fresh_deals"] == 40
    joined = p13agents.evaluate(["scoreboard[track=none]"], 40, task="classic", **QUICKLY)
    assert [row for row in joined.games if row["agent"] == "new"] == list(tested.games)
    moves = [result.summary["agents"]["new"]["losing_moves"] for result in (joined, tested)]
    assert moves[0] == moves[1]
    (stored,) = joined.tasks[0].by_label()["new"]
    assert stored.grades == tested.tasks[0].matches[0].grades != ()
