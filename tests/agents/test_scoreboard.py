"""The shipped result of the built-in agents."""

import re

import pytest
from helpers import ROOT

import p13agents
from p13agents.evaluation.scoreboard import FOLDER
from p13agents.evaluation.stored import read_summary
from p13agents.playing.catalogue import NAMED
from p13env import TASKS

SUMMARY = read_summary(FOLDER / "summary.json")
IDENTITY = ("version", "weights_sha256")


@pytest.mark.parametrize("task", TASKS)
def test_the_built_in_agents_still_play_the_shipped_games(task):
    names = [name for name in SUMMARY["tasks"][task]["agents"] if name in NAMED]
    options = {"games": 3, "task": task, "workers": 0, "losing_moves": 0}
    shipped, fresh = (p13agents.evaluate(agents, **options) for agents in (["scoreboard"], names))
    assert len(fresh.games) >= 12
    for name in names:
        was, now = (result.summary["agents"][name] for result in (shipped, fresh))
        assert [was.get(key) for key in IDENTITY] == [now.get(key) for key in IDENTITY]
    kept = [game for game in shipped.games if game["agent"] in names]
    assert kept == list(fresh.games)


def test_the_readme_shows_the_shipped_scores():
    rows = re.findall(
        r"^\| `(\S+)` \| ([\d.]+) <sub>", (ROOT / "README.md").read_text("utf-8"), re.M
    )
    scores = {label: f"{100 * row['score']:.1f}" for label, row in SUMMARY["suite"].items()}
    assert dict(rows) == scores != {}


def test_no_deal_or_losing_move_is_undecided():
    for task in SUMMARY["tasks"].values():
        assert task["deals"]["count"] == 10_000 and task["ceiling"]["unknown"] == 0
        assert not any(row["losing_moves"]["undecided"] for row in task["agents"].values())
