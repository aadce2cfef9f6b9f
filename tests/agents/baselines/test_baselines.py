import importlib
import subprocess
import sys

import numpy as np
import pytest
import torch

import p13agents
from p13agents import nn
from p13agents.baselines import afterstates, runs
from p13env import InputError, State, States


@pytest.fixture(autouse=True)
def _validate_less(monkeypatch):
    monkeypatch.setattr(runs, "_VALIDATIONS", 2)
    monkeypatch.setattr(runs, "_VALIDATION_GAMES", 50)


def train(name, **settings):
    method = importlib.import_module(f"p13agents.baselines.{name}")
    return method.train(method.Settings(**{"out": "mine", "n_envs": 32, "n_steps": 8} | settings))


@pytest.mark.parametrize("name", ["ppo", "pqn", "afterstates", "recurrent_ppo"])
def test_a_baseline_learns_and_its_folder_is_scored_as_it_is(name):
    network = train(name, task="classic", steps=4096, batch_size=64)
    torch.manual_seed(1)
    agents = {"stored": "mine", "live": network, "untrained": type(network)()}
    result = p13agents.evaluate(agents, 50, "validation", task="classic", ceiling=False, workers=0)
    stored, live, untrained = (result.summary["agents"][label] for label in agents)
    assert stored["mean_score"] == live["mean_score"] < untrained["mean_score"] - 10
    agent = p13agents.load("mine/classic/seed-1")
    assert agent.curve[-1] == [4096, stored["win_rate"]] and len(agent.curve) == 2
    assert agent.about.training.finished and agent.about.reference_network == 1


def test_three_seeds_count_for_a_track_on_the_reference_network_and_a_seed_repeats(p13):
    for seed in (1, 2, 3):
        train("ppo", steps=256, seed=seed)
    train("ppo", steps=256, seed=3, out="again")
    digests = [p13agents.load(f"{out}/hand3/seed-3").weights_digest() for out in ("mine", "again")]
    assert digests[0] == digests[1]
    result = p13agents.evaluate(["mine", "greedy"], 4, task="hand3", ceiling=False, workers=0)
    mine, greedy = map(result.statistics.standing, ("mine", "greedy"))
    assert mine.outside_tracks == ["it played other deals than the 10,000 test deals"]
    assert (mine.reference_network, greedy.reference_network) == (1, None)
    with pytest.raises(InputError, match="holds a run"):
        train("pqn", steps=256, seed=3)
    assert "is a reference network" in p13("train", "--init", "mine/hand3/seed-1").err


@pytest.mark.parametrize("task", ["hand2", "open2"])
def test_an_afterstate_holds_no_card_that_the_agent_has_not_seen(task):
    games = States(State(number, task=task) for number in range(20))
    seen, masks = games.observations("int8"), games.masks()
    values, after = afterstates.look_ahead(nn.ValueNetwork(), seen, masks, games.rules, 1.0)
    game, action = masks.nonzero()
    real = games[game]
    real.step(action)
    after, real = (rows.reshape(-1, 13, 60) for rows in (after.numpy(), real.observations("int8")))
    assert np.array_equal(values.numpy() > -1, masks == 1)
    assert np.array_equal(after[..., :52], real[..., :52])
    known = real if task == "open2" else seen[game].reshape(-1, 13, 60)
    assert np.array_equal(after[..., 56:], known[..., 56:])
    assert np.array_equal(after[..., 52:].sum(2), real[..., 52:].sum(2))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--task", "memory"], "too little to look ahead"),
        (["--optimizer", "sgd"], "'muon', 'adam'"),
    ],
)
def test_bad_flags_get_one_line_and_make_no_folder(arguments, words, tmp_path):
    command = [sys.executable, "-m", "p13agents.baselines.afterstates", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode and words in done.stderr and done.stderr.count("\n") == 1
    assert not (tmp_path / "runs").exists()
