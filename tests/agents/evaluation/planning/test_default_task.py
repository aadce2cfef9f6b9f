"""With no task named, a run plays the one that it trained on."""

import json
import shutil
from pathlib import Path

import pytest

import p13agents
from p13agents.evaluation.planning.naming import parse_agents
from p13agents.evaluation.planning.selection import select_games
from p13env import InputError
from p13env.toolkit.game import find_task, rules_from


@pytest.fixture
def run_of(tiny_run):
    def copy(task, folder):
        path = shutil.copytree(tiny_run, Path(folder)) / "best.json"
        rules = rules_from({"task": task}).as_dict()
        path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | {"rules": rules}))
        return folder

    return copy


def tasks_of(agents, **options):
    selection = select_games(parse_agents(agents), options, deals=None, games=2, secret="")
    return [find_task(rules.task).name for rules in selection.task_rules]


@pytest.mark.parametrize("task", ["hand2", "endgame"])
def test_a_run_plays_the_task_that_it_trained_on(run_of, task, capsys):
    result = p13agents.evaluate([run_of(task, "run"), "greedy"], 2, workers=0, ceiling=False)
    assert [played.rules for played in result.tasks] == [rules_from({"task": task})]
    assert "other rules" not in capsys.readouterr().err


def test_seeds_and_weights_files_do_so_too(run_of):
    run_of("hand2", "runs/seed-1")
    for agents in (["runs"], ["runs/seed-1/best.safetensors"], ["scoreboard", "mine=runs"]):
        assert tasks_of(agents) == ["hand2"]


def test_runs_of_different_tasks_need_a_task(run_of):
    runs = [run_of("hand2", "a"), run_of("hand3", "b")]
    with pytest.raises(InputError, match=r"b trained on the task hand3.*hand2.*--task"):
        tasks_of(runs)
    with pytest.raises(InputError, match="--task"):
        tasks_of({"a": "a", "other": {"classic": "greedy"}})
    assert tasks_of(runs, task="classic") == ["classic"]


def test_a_result_of_another_task_does_not_decide_for_a_run(run_of):
    classic = p13agents.evaluate(["greedy"], 2, workers=0, ceiling=False)
    with pytest.raises(InputError, match=r"other rules.*than run.*--task"):
        tasks_of([classic, run_of("hand2", "run")])
