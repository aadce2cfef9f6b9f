"""The networks that ship, and weights files that are damaged."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import ones
from safetensors.numpy import save_file

import p13agents
from p13agents.core.play import play as play_games
from p13agents.loading import agent_for
from p13agents.loading.built_in import PRETRAINED, SHIPPED
from p13agents.support.weights import read_weights, write_weights
from p13env import VALIDATION_DEALS, InputError, State
from p13env.game.deal import as_decks
from p13env.plain.variant import rules_from


def batch(dtype=np.float32):
    observations, info = gym.make_vec("Pyramid13-v0", 8, dtype=dtype).reset(seed=0)
    return observations, info["action_mask"]


def play(spec, task, deals):
    rules = rules_from({"task": task})
    played = play_games([agent_for(spec, rules)], rules, as_decks(deals))
    assert not played.faults
    return played.records


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_weights_are_small_and_match_their_settings_file(name):
    from p13agents.migrations.runs import FORMAT_1
    from p13agents.training.config import make_config, read_settings

    path = PRETRAINED / f"{name}.safetensors"
    trained = read_weights(path).description["training"]
    assert path.stat().st_size < 5e6
    assert make_config(read_settings(path.with_suffix(".toml"))) == make_config(FORMAT_1 | trained)


@pytest.mark.parametrize("task", ["hand3", "hand2", "open3", "open2", "memory"])
def test_a_tasks_networks_are_its_own_and_play_it_well(capsys, task):
    ppo, best = (p13agents.load(name, task=task) for name in ("ppo", "best"))
    assert not capsys.readouterr().err  # which would say that one was trained on other rules
    assert ppo.network.weights.description["rules"] == State(0, task=task).rules.as_dict()
    assert best.tracked == (task == "memory") and not ppo.tracked
    deals = list(VALIDATION_DEALS[:60])
    wins = [play(agent, task, deals)["winners"].sum() for agent in ("greedy", ppo, best)]
    assert min(wins[1:]) >= wins[0] + 6


def test_other_rules_get_a_notice_and_a_table_agent_refuses_solo(capsys):
    p13agents.load("ppo")
    assert not capsys.readouterr().err
    p13agents.load("ppo", hand_size=4)
    assert "trained on other rules" in capsys.readouterr().err
    with pytest.raises(InputError, match="cannot play solo"):
        p13agents.load("duel")


def test_a_notice_names_both_tasks(capsys):
    p13agents.load("ppo-hand3", task="hand2")
    assert "(the task hand3) than it plays (the task hand2)" in capsys.readouterr().err


def edit_description(**changes):
    Path("best.json").write_text(
        json.dumps(json.loads(Path("best.json").read_text("utf-8")) | changes)
    )


def with_nan():
    weights = read_weights(Path("best.safetensors"))
    weights.tensors["network.idle_logit"] = np.array([np.nan], np.float32)
    write_weights(Path("best.safetensors"), weights)


def edit_tensors(change):
    Path("best.safetensors").write_bytes(change(Path("best.safetensors").read_bytes()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: edit_tensors(lambda data: data[:999]), "damaged"),
        (
            lambda: edit_tensors(lambda data: data[:-4] + bytes([data[-4] ^ 1]) + data[-3:]),
            "checksum",
        ),
        (lambda: save_file({"a": np.zeros(2)}, "best.safetensors"), "not from p13env"),
        (with_nan, "NaN"),
        (lambda: Path("best.json").unlink(), "needs best.json"),
        (lambda: Path("best.json").write_text("[1"), "damaged"),
        (lambda: edit_description(format=2), "upgrade"),
        (lambda: edit_description(architecture="rank-9"), "upgrade"),
        (lambda: edit_description(settings={"width": 1000}), "damaged"),
        (lambda: edit_description(curve=[3]), "damaged"),
    ],
)
def test_faulty_weights_say_so(tiny_run, damage, message):
    for name in ("best.json", "best.safetensors"):
        shutil.copy(tiny_run / name, name)
    assert ones(p13agents.load("best.safetensors").act(*batch()))
    damage()
    with pytest.raises(InputError, match=message):
        p13agents.load("best.safetensors")
