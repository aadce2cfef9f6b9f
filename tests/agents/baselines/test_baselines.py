import csv
import importlib
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import DATA

import p13agents
from p13agents import nn
from p13agents.baselines import (
    afterstates,
    alphazero,
    dqn,
    ppo,
    pqn,
    recurrent_ppo,
    runs,
    transformer_ppo,
)
from p13env import InputError, State, States

SHORT = {"task": "hand3", "steps": 512, "n_envs": 8, "n_steps": 16, "batch_size": 64}
SHORT |= {"validate_every": 256, "validation_games": 2}


def train(name, **settings):
    method = importlib.import_module(f"p13agents.baselines.{name}")
    small = {"out": "mine", "n_envs": 32, "n_steps": 8, "validate_every": 2048}
    return method.train(method.Settings(**small | {"validation_games": 50} | settings))


@pytest.mark.parametrize("name", ["ppo", "pqn", "afterstates", "recurrent_ppo"])
def test_a_baseline_learns_and_its_folder_is_scored_as_it_is(name):
    network = train(name, task="classic", steps=4096, batch_size=64)
    torch.manual_seed(1)
    method = sys.modules[f"p13agents.baselines.{name}"]
    untrained = method.make_network(method.Settings())
    agents = {"stored": "mine", "live": network, "untrained": untrained}
    result = p13agents.evaluate(agents, 50, "validation", task="classic", ceiling=False, workers=0)
    stored, live, untrained = (result.summary["agents"][label] for label in agents)
    assert stored["mean_score"] == live["mean_score"] < untrained["mean_score"] - 10
    agent = p13agents.load("mine/classic/seed-1")
    imagined_steps = agent.about.training.imagined_steps
    assert (imagined_steps > 2 * 4096) == (name == "afterstates")
    assert agent.curve[-1] == [4096 + imagined_steps, stored["win_rate"]] and len(agent.curve) == 2
    assert agent.about.training.finished and agent.about.reference_network == 1

    with Path("mine/classic/seed-1/log.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [int(row["steps"]) for row in rows] == list(range(256, 4097, 256))
    assert float(rows[-1]["validation/win_rate"]) == stored["win_rate"]
    for row in rows:
        assert 0 < float(row["train/entropy"]) < np.log(58) < float(row["time/moves_per_second"])
        assert float(row["train/explained_variance"]) < 1
        assert "ppo" not in name or 0 < float(row["train/approx_kl"]) < 1


# These are played by their own code. A small buffer is overwritten within a short run.
OWN_NETWORKS = {
    "dqn": {"buffer_size": 200, "replay_ratio": 1.0},
    "transformer_ppo": {},
    "alphazero": {"buffer_size": 200, "play_positions": 1},
}


@pytest.mark.parametrize(
    ("name", "inputs"),
    [("dqn", "reference"), ("transformer_ppo", "raw"), ("alphazero", "reference")],
)
def test_a_baseline_with_its_own_network_or_agent_learns_and_needs_no_consent(name, inputs):
    settings = OWN_NETWORKS[name] | {"buffer_size": 2000} if OWN_NETWORKS[name] else {}
    train(name, task="classic", steps=3072, batch_size=64, validate_every=3072, **settings)
    result = p13agents.evaluate(["mine", "random"], 50, "validation", ceiling=False, workers=0)
    mine, random = (result.summary["agents"][label] for label in ("mine", "random"))
    assert mine["mean_score"] < random["mean_score"] - 20
    assert mine["win_rate"] == p13agents.load("mine/classic/seed-1").curve[-1][1]
    assert mine["inputs"] == inputs


@pytest.mark.parametrize("name", ["ppo", "pqn", "afterstates", "recurrent_ppo", *OWN_NETWORKS])
def test_a_stopped_baseline_resumes_to_the_weights_of_an_unbroken_run(name):
    settings = SHORT | OWN_NETWORKS.get(name, {})
    p13agents.train(settings, "unbroken", method=name)
    p13agents.train(settings, "mine", lambda point: False, method=name)
    assert not p13agents.load("mine/hand3/seed-1").about.training.finished
    p13agents.train(None, "mine", resume=True)
    resumed, unbroken = (p13agents.load(f"{out}/hand3/seed-1") for out in ("mine", "unbroken"))
    assert resumed.weights_digest() == unbroken.weights_digest()
    assert resumed.curve == unbroken.curve


@pytest.mark.parametrize("name", ["ppo", "pqn", "afterstates", "recurrent_ppo"])
def test_a_released_baselines_copy_runs_and_its_run_plays_what_it_trained(name):
    released = runpy.run_path(DATA / f"0.2.0/baselines/{name}.py")
    network = released["train"](released["Settings"](out="released", **SHORT))
    agent = p13agents.load("released/hand3/seed-1")
    assert agent.about.training.finished and agent.about.reference_network == 1
    assert (
        agent.about.positions_per_move is None
    )  # so one that reports no imagined steps has no track
    for key, weight in agent.network.policy.state_dict().items():
        assert torch.equal(weight, network.state_dict()[key])


@pytest.mark.parametrize("method", [ppo, pqn, afterstates, recurrent_ppo, dqn, transformer_ppo])
def test_a_masked_action_is_not_drawn_even_where_the_noise_is_zero(method, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "exponential_", torch.Tensor.zero_)  # as MPS's can be
    masks = torch.eye(58)[[5, 57]]
    assert method.sample_actions(masks, masks).tolist() == [5, 57]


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
    with pytest.raises(InputError, match="already holds a run"):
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
        (["--device", "cuda:99"], "try cpu"),
        (["--seed", "1e20"], "seed must be a whole number from 0"),
        (["--seed", "999999999"], "would play test deals"),
        (["--learning-rate", "1e30"], "at most 1e+18"),
        (["--batch-size", "0"], "above 0"),
        (["--stpes", "5"], "did you mean 'steps'"),
        (["--task", "open2", "--hand-size", "3"], "has hand_size 2"),
        (["--deals", "test"], "no run trains on"),
    ],
)
def test_bad_flags_get_one_line_and_make_no_folder(arguments, words, monkeypatch):
    assert words in exit_message(afterstates, arguments, monkeypatch)
    assert not Path("runs").exists()


def exit_message(method, arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["method.py", *arguments])
    with pytest.raises(SystemExit) as ended:
        eval("main(Settings, train, '')", vars(method))
    assert ended.value.code.startswith("error: ") and "\n" not in ended.value.code
    return ended.value.code


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "method", [ppo, pqn, afterstates, recurrent_ppo, dqn, transformer_ppo, alphazero]
)
def test_a_diverged_baseline_says_so(method, monkeypatch):
    arguments = "--task hand3 --learning-rate 1e18 --steps 256 --n-envs 8 --validate-every 256"
    assert "diverged" in exit_message(method, arguments.split(), monkeypatch)


def test_a_folder_with_only_a_partial_file_is_free_and_one_in_use_is_not():
    Path("mine/hand3/seed-1").mkdir(parents=True)
    Path("mine/hand3/seed-1/.best.safetensors.0123abcd.partial").touch()
    first = runs.Run(ppo.Settings(out="mine"))
    with pytest.raises(InputError, match="another process is writing"):
        train("ppo", steps=256)
    del first
    train("ppo", steps=256)
    assert not list(Path("mine").rglob("*.partial"))
