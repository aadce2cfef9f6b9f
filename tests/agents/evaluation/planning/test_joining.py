"""A joined result keeps what its parts recorded, and passes on nothing private."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import DATA

import p13agents
from p13env import InputError

pytestmark = pytest.mark.usefixtures("no_charts")


def evaluate(agents, games=4, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0, "losing_moves": 0} | options)


def test_each_joined_agent_keeps_its_own_seed():
    for seed in (1, 2):
        assert evaluate({f"r{seed}": "random"}, seed=seed, out=str(seed)).summary["seed"] == seed
    summary = evaluate(["1", "2", "random"], out="all").summary
    assert [one["seed"] for one in summary["agents"].values()] == [1, 2, 0] and summary[
        "seed"
    ] is None
    assert "played with the seed 2" in Path("all/report.html").read_text("utf-8")
    with pytest.raises(InputError, match="seed is 1 in one and 5"):
        evaluate(["1", "r1=random"], seed=5)


def shared_text(folder):
    files = [
        path for path in Path(folder).rglob("*") if path.is_file() and "private" not in path.name
    ]
    return "".join(path.read_text("utf-8", "replace") for path in files)


def test_what_an_old_result_leaked_is_not_passed_on():
    old = DATA / "0.1.0/suite"
    assert "too few moves" in json.dumps(p13agents.open_result(old).summary)
    evaluate([old], out="r")
    assert "too few moves" not in shared_text("r") and "raised ValueError" in shared_text("r")


def test_the_home_folder_is_not_named(p13, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    run = shutil.copytree(DATA / "format1/run", tmp_path / "runs/seed-1")
    Path("at_home.py").write_text("def agent(observation, mask):\n    return 1 / 0")
    p13(
        "evaluate",
        run,
        f"all={run.parent}",
        "at_home:agent",
        "--games",
        2,
        "--workers",
        0,
        "--out",
        tmp_path / "a",
    )
    evaluate([tmp_path / "a", run.parent], 2, out="b")
    for text in map(shared_text, "ab"):
        assert str(tmp_path) not in text and "~/runs/seed-1" in text and "at_home.py" in text
    assert list(p13agents.open_result("b").summary["agents"])[-1] == "~/runs"
