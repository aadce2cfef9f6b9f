"""Several tasks at once: their scores, the protocol, and the shipped scoreboard."""

import csv
from pathlib import Path

import numpy as np
import pytest

import p13agents
from p13agents.core.about import About, TrainingRecord
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, Match, TaskGames
from p13agents.evaluation.statistics import protocol
from p13agents.evaluation.statistics.serialising import as_json
from p13env import TASKS, TEST_DEALS, InputError, Rules

pytestmark = pytest.mark.usefixtures("no_charts")


def evaluate(agents, games=20, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0, "losing_moves": 0} | options)


def test_one_command_scores_the_suite(p13):
    flags = "--task", "all", "--games", 20, "--workers", 0, "--losing-moves", 1
    code, out, err = p13("evaluate", "greedy", "g=greedy,tips", "solver", *flags)
    summary = p13agents.open_result("report").summary
    assert code == 0 and "suite score" in out and tuple(summary["tasks"]) == TASKS
    assert "solver does not play classic, hand3, hand2, memory" in err
    assert list(summary["suite"]) == ["greedy", "g"] and not summary["partial"]
    shares = [task["agents"]["g"]["share_of_winnable"] for task in summary["tasks"].values()]
    group = summary["suite"]["g"]
    assert np.mean(group["scores"], 0) == pytest.approx(shares) and len(group["scores"]) == 2
    assert group["score_interval"][0] < group["score"] == pytest.approx(np.mean(shares))
    assert {twins["gap"] for twins in summary["twins"] if twins["agent"] == "greedy"} == {0}

    alone = evaluate(["greedy"], task="hand2")
    assert summary["tasks"][TASKS[2]].keys() == alone.summary.keys()
    rows = csv.DictReader(Path("report/games.csv").read_text("utf-8").splitlines())
    own = [row["actions"] for row in rows if (row["task"], row["agent"]) == (TASKS[2], "greedy")]
    assert own == [row["actions"] for row in alone.games]
    assert Path("report/report_files/open2/report.html").exists()


def test_a_label_may_have_an_agent_for_each_task():
    summary = evaluate({"mine": {"hand3": "random", "open3": ["solver", "solver"]}}).summary
    assert tuple(summary["tasks"]) == (TASKS[1], TASKS[3]) and summary["suite"]["mine"]["partial"]
    assert summary["suite"]["mine"]["scores"] == [[0, 1], [None, 1]]
    (twins,) = summary["twins"]
    assert (twins["first"], twins["gap"], twins["too_weak"]) == (TASKS[3], 1, False)


def test_the_summary_says_who_is_too_weak_for_a_gap_to_mean_anything(p13):
    flags = "--task", "hand3,open3", "--games", 20, "--workers", 0, "--losing-moves", 0
    out = p13("evaluate", "random", "careful", *flags).out
    twins = p13agents.open_result("report").summary["twins"]
    assert {pair["agent"]: pair["too_weak"] for pair in twins} == {"random": True, "careful": False}
    assert "random is too weak" in out and "careful is too weak" not in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--task", "hand4"], "memory (Pyramid13-Memory-v0)"),
        (["--task", "hand3,hand2", "--hand-size", 3], "hand2 has hand_size 2"),
        (["solver", "--task", "hand3,hand2"], "open3"),
        (["tips", "--trained", "tips"], "mine=1e6"),
        (["tips", "--trained", "other=5"], "no agent has that label"),
        (["tips", "--trained", "tips=5,luck"], "teacher"),
    ],
)
def test_refusals(refused, arguments, cause):
    assert cause in refused("evaluate", *arguments)


def standing(seeds=3, deals=TEST_DEALS, about=(), **training):
    record = {"steps": 1_000_000, "rollout": 4096} | training
    about = About(None, training=TrainingRecord(**record), **dict(about))
    matches = [Match([Entrant("a", run, about)], None) for run in range(seeds)]
    return as_json(protocol.standing([TaskGames(Rules(), Deals("", deals), matches)], "a"))


def test_a_run_may_finish_its_last_rollout():
    tracks = [standing(steps=n)["track"] for n in (1_004_095, 1_004_096, 10_004_095, 10_004_096)]
    assert tracks == ["short", "long", "long", None]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"deals": TEST_DEALS[:100]}, "other deals"),
        ({"deals": range(10_000)}, "other deals"),
        ({"seeds": 2}, "fewer than three seeds"),
        ({"about": {"weights_sha256": "the same three times"}}, "fewer than three seeds"),
        ({"run": "one run's checkpoints"}, "fewer than three seeds"),
        ({"finished": False}, "stopped early"),
        ({"steps": 2e7}, "too many moves"),
        ({"teacher": True}, "teacher"),
        ({"init": True}, "started from trained weights"),
        ({"about": {"kind": "tracker"}}, "tracker"),
        ({"about": {"trained_on": Rules(hand_size=3)}}, "another task"),
    ],
)
def test_whatever_keeps_a_result_out_of_a_track_is_named(change, reason):
    found = standing(**change)
    assert found["track"] is None and [reason in one for one in found["outside_tracks"]] == [True]


def test_the_track_comes_from_a_runs_record_or_the_users_word(monkeypatch, tiny_run):
    monkeypatch.setattr(protocol, "_TEST", Deals("test", TEST_DEALS[:4]))
    mine = [lambda observation, mask, seed=seed: mask.argmax() for seed in range(3)]
    agents = {"run": tiny_run, "told": mine, "taught": mine, "silent": mine, "ours": ["tips"] * 3}
    trained = {"run": 2e7, "told": 5e6, "taught": {"steps": 1, "teacher": True}, "ours": 1}
    found = evaluate(agents, 4, trained=trained).summary["agents"]
    assert [agent["track"] for agent in found.values()] == [None, "long", None, None, None]
    assert found["run"]["outside_tracks"] == ["it has fewer than three seeds"]
    assert found["silent"]["outside_tracks"] == ["its training is neither recorded nor declared"]
    with pytest.raises(InputError, match="steps"):
        evaluate(agents, trained={"told": -1})
