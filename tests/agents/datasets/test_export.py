import csv
import re
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import minari
import numpy as np
import pytest
from helpers import DATA, P13, STOPS, limit_file_size, ones, wait_until

from p13agents import evaluate, export
from p13env import TEST_DEALS, VALIDATION_DEALS, Deal, InputError, Rules, State, winning_actions

HERE = ["--workers", 0]


@pytest.fixture(autouse=True)
def _own_minari_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))


def written():
    return [path.name for path in Path("sets").rglob("*")]


def check_against_its_environment(dataset):
    """Returns the number of positions that had both a winning and a losing move."""
    env, mixed = dataset.recover_environment(illegal="raise"), 0
    # Minari would advise installing a requirement from PyPI, where the name is not ours.
    assert "requirements" not in dataset.storage.metadata
    assert not dataset.env_spec.additional_wrappers  # an older Gymnasium could not rebuild one
    starts = list(dataset.storage.get_episode_metadata(range(len(dataset))))
    for episode, start in zip(dataset, starts, strict=True):
        observation, info = env.reset(seed=start.get("seed"), options=start.get("options"))
        assert len(episode.observations) == len(episode.actions) + 1
        for move, stored in enumerate(episode.observations):
            assert stored in dataset.observation_space and (stored == observation).all()
            for name in ("action_mask", "is_success"):
                assert np.array_equal(episode.infos[name][move], info[name])
            if "winning_actions" in episode.infos:
                winning = winning_actions(env.unwrapped.get_state())
                assert ones(episode.infos["winning_actions"][move]) == winning
                mixed += 0 < len(winning) < info["action_mask"].sum()
            if move < len(episode.actions):
                observation, reward, over, _, info = env.step(episode.actions[move])
                assert (episode.rewards[move], episode.terminations[move]) == (reward, over)
        assert episode.truncations.tolist() == [False] * (move - 1) + [not over]
    return mixed


@pytest.mark.parametrize(
    ("flags", "rules"),
    [
        ([], Rules()),
        (["--task", "open2"], Rules(hand_size=2, sight="open")),
        (["--task", "memory"], Rules(hand_size=3, sight="top")),
        (["--goal", "all", "--hand-size", 4], Rules("all", 4)),
    ],
)
def test_a_data_set_holds_what_its_recovered_environment_gives(p13, flags, rules):
    assert p13("export", "tips", "p13/tips-v0", "--games", 10, *flags, *HERE).code == 0
    dataset = minari.load_dataset("p13/tips-v0")
    assert list(minari.list_local_datasets()) == ["p13/tips-v0"] and len(dataset) == 10
    assert dataset.total_steps == sum(len(episode) for episode in dataset)
    assert dataset.recover_environment().unwrapped.rules == rules
    assert dataset.env_spec.id == (rules.task or "Pyramid13-v0")
    assert "winning_actions" not in dataset[0].infos
    check_against_its_environment(dataset)


def test_a_tasks_data_set_has_reference_scores_and_unsigned_observations():
    for label, expected in (("random", 0), ("search", 1)):
        export("scoreboard", f"{label}-v0", 50, label=label, task="classic", held_out=True)
        dataset = minari.load_dataset(f"{label}-v0")
        returns = np.array([episode.rewards.sum() for episode in dataset])
        assert abs(minari.get_normalized_score(dataset, returns).mean() - expected) < 0.15
    with pytest.raises(InputError, match="moves of only a few games"):
        export("scoreboard", "more-v0", 100, label="search", task="classic", held_out=True)
    env = dataset.recover_environment()
    assert dataset[0].observations.dtype == env.reset()[0].dtype == np.uint8
    assert dataset.observation_space == env.observation_space


def test_winning_actions_are_the_solvers_at_every_position(monkeypatch):
    monkeypatch.setattr("p13agents.datasets.episodes._GAMES_PER_BATCH", 5)
    export("careful", "graded-v0", 12, task="hand2", winning_actions=True, workers=1)
    dataset = minari.load_dataset("graded-v0")
    assert check_against_its_environment(dataset) > 20
    assert 0 < sum(episode.infos["is_success"][-1] for episode in dataset) < 12


def test_a_result_of_the_first_format_goes_into_a_relative_folder(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "sets")
    stored = DATA / "format1/result"
    export(stored, "old-v0", label="run", winning_actions=True, workers=0)
    rows = csv.DictReader((stored / "games.csv").read_text("utf-8").splitlines())
    played = [row["actions"] for row in rows if row["agent"] == "run"]
    dataset = minari.load_dataset("old-v0")
    assert [" ".join(map(str, episode.actions)) for episode in dataset] == played
    check_against_its_environment(dataset)


def test_any_deal_can_be_dealt_again():
    export("greedy", "given-v0", deals=[Deal.from_seed(5), 2**64 - 1, 2**70], workers=0)
    check_against_its_environment(minari.load_dataset("given-v0"))


def test_a_stored_result_is_exported_as_it_was_played(p13, refused):
    agents = {"seeds": ["random", "random"], "greedy": "greedy"}
    result = evaluate(agents, 8, 100, task="hand2,hand3", ceiling=False, workers=0, out="result")
    assert "hand3, hand2 with --task" in refused("export", "result", "a-v0")
    command = ["export", "result", "a-v0", "--task", "hand2"]
    assert "seeds, greedy with --label" in refused(*command)
    assert "no 'tips'" in refused(*command, "--label", "tips")
    assert p13(*command, "--label", "seeds").code == 0
    played = [g["actions"] for g in result.games if g["agent"] == "seeds" and "2" in g["task"]]
    dataset = minari.load_dataset("a-v0")
    assert [" ".join(map(str, episode.actions)) for episode in dataset] == played
    assert len(set(played)) == 16
    check_against_its_environment(dataset)


def test_test_and_validation_deals_must_be_asked_for(p13, refused):
    Path("mine.txt").write_text(f"{Deal.from_seed(3)}\n{Deal.from_seed(VALIDATION_DEALS[-1])}\n")
    command, into_the_test = ["export", "greedy", "a-v0", *HERE], TEST_DEALS[0] - 1
    assert "validation deals" in refused(*command, "--deals", "mine.txt")
    assert "test deals" in refused(*command, "--deals", into_the_test, "--games", 2)
    with pytest.raises(InputError, match="test deals"):
        export(evaluate(["greedy"], 2, ceiling=False, workers=0), "a-v0")
    assert not written()
    assert p13(*command, "--deals", "mine.txt", "--held-out").code == 0
    export("greedy", "b-v0", 1, "test", workers=0)
    assert next(minari.load_dataset("b-v0").storage.get_episode_metadata([0]))["seed"] == 10**9


def test_games_that_an_agent_broke_off_are_truncated_or_left_out(capfd):
    def cannot_discard(observation, mask):
        return ones(mask[:45])[0]

    stuck = next(deal for deal in range(999) if not State(deal, task="hand2").mask()[:45].any())
    deals = [stuck + 1, stuck, stuck + 2]
    export(cannot_discard, "broken-v0", deals=deals, winning_actions=True, task="hand2", workers=0)
    dataset = minari.load_dataset("broken-v0")
    assert "3 of 3 games were broken off" in capfd.readouterr().err and len(dataset) == 2
    assert all(episode.truncations[-1] for episode in dataset)
    check_against_its_environment(dataset)
    with pytest.raises(InputError, match="no move to export"):
        export(lambda observation, mask: 1 / 0, "empty-v0", 3, workers=0)
    assert "empty-v0" not in written()


def test_bad_requests_are_refused_and_nothing_is_lost(refused):
    for name in ("careful", "../careful-v0", "my set-v0"):
        assert "Minari id" in refused("export", "careful", name)
    for name in ("data/a-v0", "mine/data/a-v0", "a-v0/b-v0"):
        assert "rename that part" in refused("export", "careful", name)
    assert "stock's order" in refused("export", "solver", "a-v0")
    assert "one task" in refused("export", "greedy", "a-v0", "--task", "all")
    with pytest.raises(InputError, match="solo"):
        export("greedy", "a-v0", 2, players=2)
    assert not written()
    export("greedy", "a-v0", 2, workers=0)
    assert "exists already" in refused("export", "tips", "a-v0")
    assert len(minari.load_dataset("a-v0")) == 2


def test_without_minari_the_error_says_what_to_install(refused, monkeypatch):
    for name in ("episodes", "minari_files"):
        monkeypatch.delitem(sys.modules, f"p13agents.datasets.{name}", raising=False)
        monkeypatch.delattr(sys.modules["p13agents.datasets"], name, raising=False)
    monkeypatch.setitem(sys.modules, "minari.data_collector", None)
    assert "pip install" in refused("export", "greedy", "a-v0")


@pytest.mark.parametrize("stop", STOPS)
def test_a_stopped_export_leaves_no_data_set(stop):
    command = [*P13, "export", "random", "a-v0", "--games", "3000", "--workers", "0"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE)
    wait_until(lambda: any(file.stat().st_size > 5e5 for file in Path("sets").rglob("*.hdf5")))
    process.send_signal(stop)
    said = process.communicate(timeout=60)[1]
    assert not minari.list_local_datasets()
    if stop == signal.SIGINT:
        assert said.strip() == b"Stopped. No data set was written." and not written()
    export("random", "a-v0", 2, workers=0)
    assert sorted(written()) == ["a-v0", "data", "main_data.hdf5", "metadata.json"]


@pytest.mark.parametrize("limit", [10**6, 8 * 10**6])
def test_a_full_disk_is_one_line_and_leaves_nothing(limit):
    done = subprocess.run(
        [*P13, "export", "random", "mine/a-v0", "--games", "400", "--workers", "0"],
        preexec_fn=limit_file_size(limit),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
    assert "Make room" in done.stderr and not written()


def test_episodes_are_let_go_once_they_are_written(monkeypatch):
    held = []
    monkeypatch.setattr(
        "minari.dataset._storages.hdf5_storage.HDF5Storage.update_episodes",
        lambda *_: held.append(tracemalloc.get_traced_memory()[0]),
    )
    result = evaluate(["random"], 600, 0, ceiling=False, workers=0)
    tracemalloc.start()
    export(result, "a-v0")
    tracemalloc.stop()
    assert len(held) > 10 and max(held) < 1.5 * held[0]


def test_the_example_clones_the_solver(run_example):
    out = run_example("clone_solver", 120)
    first, *_, last = map(float, re.findall(r"loss (\S+)", out))
    assert last < 0.7 * first and re.search(r"clone: won [1-9]", out), out
