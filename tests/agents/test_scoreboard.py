"""The shipped result of the built-in agents."""

import re

from helpers import ROOT

import p13agents
from p13agents.evaluation.scoreboard import FOLDER
from p13agents.evaluation.stored import read_summary
from p13agents.playing.catalogue import NAMED
from p13env import TASKS

SUMMARY = read_summary(FOLDER / "summary.json")
IDENTITY = ("version", "weights_sha256")


def test_the_built_in_agents_still_play_the_shipped_games():
    """One test for all tasks, since opening the scoreboard costs more than the games."""
    options = {"games": 3, "workers": 0, "losing_moves": 0}
    shipped = p13agents.evaluate(["scoreboard"], task="all", **options)
    for task in TASKS:
        stored = shipped.summary["tasks"][task]["agents"]
        names = [name for name in stored if name in NAMED]
        fresh = p13agents.evaluate(names, task=task, **options)
        assert len(fresh.games) >= 12
        for name in names:
            was, now = stored[name], fresh.summary["agents"][name]
            assert [was.get(key) for key in IDENTITY] == [now.get(key) for key in IDENTITY]
        kept = [game for game in shipped.games if game["task"] == task and game["agent"] in names]
        assert kept == [game | {"task": task} for game in fresh.games]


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
