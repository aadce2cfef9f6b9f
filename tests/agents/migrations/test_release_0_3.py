"""The kinds of file that release 0.3.0 added. `tests/data/0.3.0` is never made again."""

import csv
import json
import pickle
import shutil
from pathlib import Path

import pytest
from helpers import DATA

import p13agents

RELEASED = DATA / "0.3.0"


def actions_by_label(result):
    labels = dict.fromkeys(row["agent"] for row in result.games)
    return {label: [r["actions"] for r in result.games if r["agent"] == label] for label in labels}


def play(agents, **options):
    return p13agents.evaluate(agents, 4, task="hand3", workers=0, ceiling=False, **options)


@pytest.mark.parametrize("name", ["joined-result", "ladder-result", "sweep-result", "person"])
def test_a_stored_result_opens_whole_and_joins_another(name):
    result = p13agents.open_result(RELEASED / name)
    assert result.summary == json.loads((RELEASED / name / "summary.json").read_text("utf-8"))
    joined = p13agents.evaluate([RELEASED / name], workers=0)
    assert [row["won"] for row in joined.games] == [row["won"] for row in result.games] != []


@pytest.mark.parametrize("name", ["dqn", "alphazero", "transformer_ppo"])
def test_a_baselines_weights_play_with_no_consent_to_run_code(name):
    """Loading checks that a network answers its probes as it did when it was saved."""
    agent = play({name: RELEASED / name}).summary["agents"][name]
    assert (agent["games"], agent["faults"]) == (4, 0)


def test_a_methods_run_and_its_pickled_agent_play_as_they_did():
    agents = {
        "run": RELEASED / "stopped-sweep/width-2",
        "pickle": pickle.loads((RELEASED / "method-agent.pickle").read_bytes()),
    }
    then = actions_by_label(p13agents.open_result(RELEASED / "sweep-result"))["width-2"]
    assert actions_by_label(play(agents, allow_pickle=True)) == {"run": then, "pickle": then}


def test_a_stopped_sweep_goes_on_from_its_checkpoint(p13):
    shutil.copytree(RELEASED / "stopped-sweep", "sweep")
    run = Path("sweep/width-3/hand3/seed-1")
    log_so_far = (run / "log.csv").read_text("utf-8").splitlines()
    resume = ["--out", "sweep", "--resume", "--workers", 0]
    assert p13("train", "--method", run / "code/narrow.py", *resume).code == 0

    log = (run / "log.csv").read_text("utf-8").splitlines()
    assert log[: len(log_so_far)] == log_so_far  # whose times a new start would have changed
    assert float(list(csv.DictReader(log))[-1]["train/updates_made"]) == 8
    assert list(play(["sweep"], allow_pickle=True).summary["agents"]) == ["width-2", "width-3"]
