"""The agent that is scored is the one that was named."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from helpers import DATA, interrupt

import p13agents
from p13agents.heuristics import Careful
from p13agents.search import Search
from p13env import Deal, InputError, Rules

pytestmark = pytest.mark.usefixtures("no_charts")


def evaluate(agents, games=4, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0, "ceiling": False} | options)


def lines(agent, **options):
    return [row["actions"] for row in evaluate({"it": agent}, **options).games]


@pytest.mark.parametrize("name", ["best", "greedy", "solver", "ppo-hand3", "scoreboard"])
@pytest.mark.parametrize("stored", ["run", "result", "run/model.zip"])
def test_a_built_in_name_that_is_also_a_path_is_refused(refused, name, stored):
    source = DATA / "format1" / stored
    (shutil.copytree if source.is_dir() else shutil.copy)(source, name)
    for argument in (name, f"mine={name}"):
        assert f"write ./{name} for yours, or p13:{name} for ours" in refused("evaluate", argument)
    assert f"./{name}" in refused("gif", name)


def test_each_can_be_written_and_other_files_of_that_name_do_no_harm(p13):
    ours = lines("greedy")
    Path("greedy").mkdir()
    assert lines("greedy") == ours
    shutil.copytree(DATA / "format1/run", "greedy", dirs_exist_ok=True)
    assert lines("p13:greedy") == ours != lines("./greedy") == lines(DATA / "format1/run")
    assert list(evaluate(["p13:greedy", "./greedy"]).summary["agents"]) == ["greedy", "./greedy"]
    assert p13("evaluate", "--players", 2, "--games", 1, "--workers", 0).code == 0


@pytest.mark.parametrize("name", ["test", "fresh", "7"])
def test_deals_that_are_also_a_file_are_refused(refused, name):
    Path(name).write_text(str(Deal.from_seed(1)))
    assert f"./{name}" in refused("evaluate", "greedy", "--deals", name)
    assert evaluate(["greedy"], None, deals=f"./{name}").games[0]["deal"] == str(Deal.from_seed(1))
    assert evaluate(["greedy"], 1).summary["deals"]["name"] == "test"
    assert name != "7" or "./7" in refused("gif", "--deal", 7)


def test_a_file_that_another_module_hides_is_refused(refused):
    Path("random.py").write_text("def choice(observation, mask):\n    return mask.argmax()")
    assert "rename your file" in refused("evaluate", "random:choice")


@pytest.mark.parametrize("name", ["ppo", "best"])
def test_the_same_rules_give_the_same_network(name):
    def weights(spec, **rules):
        return p13agents.load(spec, **rules).weights_digest()

    assert weights(name, hand_size=2) == weights(name, task="hand2") == weights(f"{name}-hand2")
    assert weights(name, goal="all") == weights(f"{name}-classic", task="hand2") == weights(name)
    assert weights(name) != weights(name, hand_size=2)


def by_rules(observation, mask, rules):
    return mask.nonzero()[0][-1 if rules.hand_size == 2 else 0]


@pytest.mark.parametrize("task", ["open2", "memory"])
def test_an_agent_that_was_made_for_other_rules_plays_the_task(task):
    load = p13agents.load
    for made, named in [
        (load("search", effort=2), "search[effort=2]"),
        (Search(Rules(goal="all"), 2), "search[effort=2]"),
        (Careful(Rules(goal="pyramid")), "careful"),
        (load(by_rules, task="hand2" if task == "memory" else "hand3"), by_rules),
        (load("ppo", task="hand3"), "ppo-hand3"),
    ]:
        assert lines(made, task=task) == lines(named, task=task)


def test_a_goal_is_no_rules():
    for kind in (Careful, Search):
        with pytest.raises(InputError, match="Rules"):
            kind("all")


@pytest.mark.parametrize("other", [".", "hand3", "hand3/seed-1"])
def test_a_folder_of_two_experiments_is_refused(refused, other):
    for place in ("seed-1", other):
        shutil.copytree(DATA / "format1/run", Path("mine", place), dirs_exist_ok=True)
    assert "two experiments" in refused("evaluate", "mine")
    assert "runs" in refused("gif", "mine")


def test_a_folders_runs_share_their_settings(refused):
    for seed, changes in enumerate([{}, {"device": "cpu"}, {"gamma": 0.5}]):
        path = Path(shutil.copytree(DATA / "format1/run", f"mine/seed-{seed}"), "best.json")
        described = json.loads(path.read_text("utf-8"))
        described["training"] |= {"seed": seed} | changes
        path.write_text(json.dumps(described))
        if seed == 1:
            assert len(evaluate(["mine"]).summary["agents"]["mine"]["runs"]) == 2
    assert "gamma is 0.99 in mine/seed-0 and 0.5 in mine/seed-2" in refused("evaluate", "mine")


EDITED = """
class Agent:
    version, games_at_once = "1", 4
    def __call__(self, observation, mask):
        return mask.nonzero()[0][{} if observation[:28].any() else 0]
"""


def test_an_edited_agent_with_its_old_version_is_another_agent(monkeypatch):
    def write(place):
        sys.modules.pop("edited", None)
        Path("edited.py").write_text(EDITED.format(place))

    write(0)
    old = evaluate(["edited:Agent"], out="whole").games
    assert evaluate(["whole", "edited:Agent"]).games == old
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("p13agents.evaluation.evaluate.write_files", interrupt)
        evaluate(["edited:Agent"], out="stopped")
    write(-1)
    assert (
        evaluate(["edited:Agent"], out="stopped").games == evaluate(["edited:Agent"]).games != old
    )
    with pytest.raises(InputError, match="two different agents"):
        evaluate(["whole", "edited:Agent"])
    del sys.modules["edited"]
